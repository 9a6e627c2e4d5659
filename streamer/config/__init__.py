"""The config file. docs/reference/config.md explains its keys."""

from streamer.config.connections import DEFAULT_PORTS, Http, Mqtt, split_address
from streamer.config.file import Config, History, load_config, load_with_models
from streamer.config.monitor import Monitor
from streamer.config.power import Power
from streamer.config.shipped import SHIPPED_MODELS, find_model, load_model

__all__ = [
    "DEFAULT_PORTS",
    "SHIPPED_MODELS",
    "Config",
    "History",
    "Http",
    "Monitor",
    "Mqtt",
    "Power",
    "find_model",
    "load_config",
    "load_model",
    "load_with_models",
    "split_address",
]
