"""The keys of a monitor that say where its readings are, and how they are written."""

import re
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from streamer.common.documents import Section, as_list
from streamer.engine.schema import Unit
from streamer.inputs.payloads.paths import JsonPath
from streamer.inputs.payloads.sparkplug.topics import NAMESPACE, SparkplugPattern
from streamer.inputs.payloads.topics import TopicPattern

JOULES_IN = {"kWh": 3.6e6, "Wh": 3600.0, "Wmin": 60.0, "J": 1.0}
OTHER_PATHS = ("time", "device", "cycle", "step", "running", "recipe")
AVAILABILITY_LEVELS = ("availability", "LWT")  # as Zigbee2MQTT and Tasmota name them


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone; use a name like Europe/Berlin") from None
    return name


def _unit(name: Any) -> Any:
    return {unit.lower(): unit for unit in (*JOULES_IN, "pages")}.get(str(name).lower(), name)


def _checked_topic(text: str, info: ValidationInfo) -> str:
    TopicPattern(text)
    if info.field_name == "topic" and text.startswith(NAMESPACE):
        SparkplugPattern(text)
    return text


def _checked_path(text: str, info: ValidationInfo) -> str:
    """A Sparkplug metric's name is any text."""
    return text if text and info.data.get("topic", "").startswith(NAMESPACE) else JsonPath(text).text


Topic = Annotated[str, AfterValidator(_checked_topic)]
Path = Annotated[str, AfterValidator(_checked_path)]
Paths = Annotated[list[Path], BeforeValidator(as_list, json_schema_input_type=str | list[str])]
Zone = Annotated[str, AfterValidator(_known_zone)]


class Source(Section):
    topic: Topic = ""
    """An MQTT filter, in which {device} stands for the level that names the device."""
    value: Paths = Field(default_factory=list)
    """A path into JSON, a Sparkplug metric or a topic's last level, or a list of them."""
    units: dict[str, Unit] = Field(default_factory=dict)
    """For the page's charts of several values, by their paths."""
    time: Path | None = None
    """The path of the reading's own time. Without it, the time of arrival."""
    timezone: Zone = "UTC"
    """For times that name no zone. Without it, a live device's zone is found from its arrivals."""
    device: Path | None = None
    """The path of the device's name."""
    cycle: Path | None = None
    """The path of a batch or job id, whose change ends a cycle."""
    step: Path | None = None
    """The path of the machine's own name for its step, which a learned model's phases then take."""
    running: Path | None = None
    """The path of a value that is true while the machine is in a cycle, which ends when it turns false."""
    recipe: Path | None = None
    """The path of the product's name. Each is learned and judged on its own."""
    scale: float = 1.0
    """Multiplies each value."""
    range: tuple[float, float] | None = None
    """The lowest and highest value that can be real, after scaling. Others are counted and left out."""
    counter: Annotated[Literal["kWh", "Wh", "Wmin", "J", "pages"], BeforeValidator(_unit)] | None = None
    """The value is a cumulative counter: of energy in this unit, or of pages, whose rise is a job."""
    availability: Topic | None = None
    """The topic of a device's `online` and `offline`. By default `availability` or `LWT`, beside `topic`."""
    gateway: Topic | None = None
    """The same of a bridge that all the devices depend on. By default Zigbee2MQTT's `bridge/state`."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.value and (keys := [key for key in OTHER_PATHS if getattr(self, key)]):
            raise ValueError(f"{keys[0]} is a path into JSON, so value must be one too")
        if self.is_sparkplug and (self.time or self.device or not self.value):
            raise ValueError("Sparkplug B needs a metric's name as value, and brings its own time and device")
        if absent := [path for path in self.units if path not in self.value]:
            raise ValueError(f"units: {absent[0]!r} is not among the paths of value")
        if not self.scale:
            raise ValueError("scale must not be 0")
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range must be [lowest, highest]")
        return self

    def gateway_topic(self) -> str | None:
        if "gateway" in self.model_fields_set:
            return self.gateway
        named = re.match("[^{+#]*?(?:zigbee|z2m)[^{+#/]*(?=/)", self.topic, re.IGNORECASE)
        base = named or re.match("[^{+#/]+(?=/.+/availability$)", self.availability or "")
        return f"{base[0]}/bridge/state" if base else None

    @property
    def is_sparkplug(self) -> bool:
        return self.topic.startswith(NAMESPACE)

    @property
    def has_time(self) -> bool:
        return bool(self.time) or self.is_sparkplug

    def availability_patterns(self) -> list[TopicPattern]:
        if "availability" in self.model_fields_set:
            return [TopicPattern(self.availability)] if self.availability else []
        return (
            [] if self.device or self.is_sparkplug else TopicPattern(self.topic).siblings(AVAILABILITY_LEVELS)
        )
