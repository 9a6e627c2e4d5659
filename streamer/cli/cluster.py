"""streamer cluster"""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamer.cli.kafka_options import KAFKA, PropertiesFile, definitions, topic_and_properties
from streamer.cli.recording_options import with_read_options
from streamer.cli.replay.command import prepare
from streamer.cli.run import ConfigFile
from streamer.errors import InputError

if TYPE_CHECKING:
    from streamer.config import Config
    from streamer.engine.model import Model
    from streamer.inputs.files import ReadOptions


@with_read_options()
def cluster(
    config: ConfigFile,
    recordings: Annotated[
        list[Path] | None, typer.Argument(metavar="[RECORDING]...", help="A history to replay in parallel.")
    ] = None,
    kafka: Annotated[
        str | None, typer.Option(metavar="HOST:PORT/TOPIC", help="Follow the messages in a Kafka topic.")
    ] = None,
    kafka_properties: PropertiesFile = None,
    messages: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A file in the place of a Kafka partition. Repeat it for several."),
    ] = None,
    flink: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Submit to this cluster, and not an embedded one.")
    ] = None,
    parallelism: Annotated[int | None, typer.Option(metavar="N", min=1, max=720, help="Subtasks.")] = None,
    from_savepoint: Annotated[
        str | None, typer.Option(metavar="PATH", help="Go on from a savepoint or a checkpoint.")
    ] = None,
    define: Annotated[
        list[str] | None,
        typer.Option(
            "-D", metavar="KEY=VALUE", help="An option of Flink or, after `kafka.`, of its consumer."
        ),
    ] = None,
    *,
    read_options: "ReadOptions",
) -> None:
    """Track a fleet that has outgrown one daemon, as an Apache Flink job."""
    from streamer.cluster.history import stage
    from streamer.common.logs import configure_logs

    if sum(map(bool, (recordings, kafka, messages))) != 1:
        raise InputError("give one input: recordings, --kafka or --messages")
    options = _options(define or [], parallelism, from_savepoint)
    settings, models = _load(config)
    topic, properties = topic_and_properties(kafka, kafka_properties, options) if kafka else ("", {})
    _check_files(messages or [])
    _check_flink()

    from streamer.cluster import job
    from streamer.cluster.launch import environment, is_embedded, launch
    from streamer.cluster.operators import Plan

    configure_logs()
    folder, plan, staged = settings.state_dir / "cluster", Plan(settings, models), None
    if recordings:
        history = prepare(recordings, config, read_options)
        name = settings.monitor(read_options.monitor).name
        staged = stage(name, history.devices, history.readings, folder / "input")
    env = environment(folder, flink, {key: options[key] for key in options if not key.startswith(KAFKA)})
    if staged:
        stream = job.from_history(env, staged)
    elif kafka:
        stream = job.from_kafka(env, plan, topic, properties)
    else:
        stream = job.from_files(env, plan, messages or [])
    job.track(stream, plan, is_live=not staged)
    if is_embedded(env):
        _check_broker(settings)
    if launch(env) and staged:
        shutil.rmtree(staged)


def _options(defined: list[str], parallelism: int | None, savepoint: str | None) -> dict[str, str]:
    options = definitions(defined)
    if parallelism:
        options["parallelism.default"] = str(parallelism)
    if savepoint:
        is_local = ":/" not in savepoint
        options["execution.state-recovery.path"] = (
            f"file://{Path(savepoint).resolve()}" if is_local else savepoint
        )
    return options


def _load(path: Path) -> "tuple[Config, dict[str, Model]]":
    """With absolute paths, since TaskManagers have working directories of their own."""
    from streamer.config import load_with_models

    config, models = load_with_models(path.absolute())
    config.check_is_all_mqtt()
    if not config.mqtt.url:
        raise InputError(f"{path}: mqtt.url: a cluster needs a real broker, for its events and statuses")
    for monitor in config.monitors:
        if not monitor.model:
            raise InputError(
                f"{path}: monitor {monitor.name!r} needs a model, since a cluster does not learn"
            )
        if monitor.power:
            raise InputError(f"{path}: monitor {monitor.name!r}: power is only for the daemon")
        if monitor.is_sparkplug:
            raise InputError(f"{path}: monitor {monitor.name!r}: Sparkplug B is only for the daemon")
    if config.notify:
        raise InputError(f"{path}: notify is only for the daemon")
    if config.mqtt.home_assistant:
        raise InputError(f"{path}: mqtt.home_assistant is only for the daemon")
    return config, {name: model for name, model in models.items() if model}


def _check_files(files: list[Path]) -> None:
    if absent := [file for file in files if not file.is_file()]:
        raise InputError(f"--messages {absent[0]}: no such file")


def _check_flink() -> None:
    if not find_spec("pyflink"):
        raise InputError(
            "this needs the extra `cluster`, in its own environment; see docs/operating/cluster.md"
        )
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        raise InputError("Flink needs Java 17, on PATH or in JAVA_HOME")


def _check_broker(config: "Config") -> None:
    from streamer.cluster.mqtt_sink import MqttSink
    from streamer.inputs.mqtt.link import CONNECT_TIMEOUT, Endpoint

    sink = MqttSink(endpoint := Endpoint.of(config.mqtt))
    has_connected = sink.has_connected(CONNECT_TIMEOUT)
    sink.close()
    if not has_connected:
        raise InputError(f"mqtt.url: the broker at {endpoint} does not answer, or refuses the connection")
