"""The job's graph: a source, read into messages, keyed by monitor and device, and tracked."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pyflink.common import Duration, Types, WatermarkStrategy
from pyflink.datastream import DataStream, StreamExecutionEnvironment
from pyflink.datastream.connectors.file_system import FileSource, StreamFormat
from pyflink.datastream.connectors.kafka import KafkaOffsetsInitializer, KafkaSource
from pyflink.java_gateway import get_gateway
from pyflink.util.java_utils import load_java_class

from streamer.cluster.device_messages import key_of
from streamer.cluster.operators import Plan, Read, Stamp, Track
from streamer.errors import InputError

OUT_OF_ORDER_SECONDS = 2
IDLE_SECONDS = 60  # then a quiet partition no longer holds the others' timers back
KAFKAS_DESERIALIZER = "org.apache.kafka.common.serialization.StringDeserializer"


def from_history(env: StreamExecutionEnvironment, folder: Path) -> DataStream:
    lines = env.from_source(_lines(folder).build(), WatermarkStrategy.no_watermarks(), "recordings")
    return lines.uid("recordings")


def from_files(env: StreamExecutionEnvironment, plan: Plan, files: Sequence[Path]) -> DataStream:
    """Each file stands for a partition of a topic: it is read in order, and has no end."""
    streams = []
    for index, file in enumerate(files):
        source = _lines(file).monitor_continuously(Duration.of_days(1)).build()
        lines = env.from_source(source, WatermarkStrategy.no_watermarks(), file.name).uid(f"messages-{index}")
        # PyFlink gives the steps that it adds here the job's parallelism, which would shuffle the lines.
        parallelism = env.get_parallelism()
        env.set_parallelism(1)
        stamped = lines.set_parallelism(1).assign_timestamps_and_watermarks(
            _watermarks().with_timestamp_assigner(Stamp())
        )
        streams.append(stamped.process(Read(plan), Types.STRING()).set_parallelism(1))
        env.set_parallelism(parallelism)
    return streams[0].union(*streams[1:]) if streams[1:] else streams[0]


def from_kafka(
    env: StreamExecutionEnvironment, plan: Plan, topic: str, properties: Mapping[str, str]
) -> DataStream:
    return kafka_values(env, topic, properties).process(Read(plan), Types.STRING())


def kafka_values(env: StreamExecutionEnvironment, topic: str, properties: Mapping[str, str]) -> DataStream:
    try:
        builder = KafkaSource.builder()
    except TypeError:
        raise InputError(
            "--kafka needs Flink's Kafka connector; give -D pipeline.jars=file:///PATH/flink-sql-connector-kafka.jar"
        ) from None
    own = {key: _shaded(value) for key, value in properties.items()}
    builder.set_topics(topic).set_properties({"group.id": "streamer", **own})
    builder._j_builder.setDeserializer(_text_or_null())
    # A time and not "the end", which would move if the job failed before its first checkpoint.
    start = KafkaOffsetsInitializer.timestamp(round(1000 * time.time()))
    if properties.get("auto.offset.reset") == "earliest":
        start = KafkaOffsetsInitializer.earliest()
    watermarks = _watermarks().with_idleness(Duration.of_seconds(IDLE_SECONDS))
    return env.from_source(builder.set_starting_offsets(start).build(), watermarks, topic).uid("kafka")


def _shaded(value: str) -> str:
    """The connector has renamed Kafka's classes, such as the login module that begins `sasl.jaas.config`."""
    return f"org.apache.flink.kafka.shaded.{value}" if value.startswith("org.apache.kafka.") else value


def _text_or_null() -> Any:
    """Kafka's own deserializer. Flink's fails on a null value, and would do so again after each restart."""
    schema = get_gateway().jvm.org.apache.flink.connector.kafka.source.reader.deserializer
    return schema.KafkaRecordDeserializationSchema.valueOnly(load_java_class(_shaded(KAFKAS_DESERIALIZER)))


def track(messages: DataStream, plan: Plan, *, is_live: bool) -> None:
    """A savepoint finds its state by the `uid`s, so they must not change."""
    keyed = messages.key_by(key_of, Types.STRING())
    keyed.process(Track(plan, is_live=is_live), Types.STRING()).name("track").uid("track")


def _lines(path: Path) -> Any:
    return FileSource.for_record_stream_format(StreamFormat.text_line_format(), f"file://{path.resolve()}")


def _watermarks() -> Any:
    return WatermarkStrategy.for_bounded_out_of_orderness(Duration.of_seconds(OUT_OF_ORDER_SECONDS))
