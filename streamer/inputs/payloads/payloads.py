"""A message's payload to a reading."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic_core import from_json

from streamer.inputs.payloads.paths import ABSENT, JsonPath, paths_in
from streamer.inputs.payloads.relays import Relays
from streamer.inputs.payloads.source import OTHER_PATHS, Source
from streamer.inputs.payloads.timestamps import Timestamps
from streamer.inputs.payloads.topics import TopicPattern
from streamer.inputs.payloads.truths import plain, runs
from streamer.inputs.payloads.values import MISSING_WORDS, Numbers, RejectedError, Symbols, shown
from streamer.tracking.readings import UNCHANGED

MAX_PAYLOAD_BYTES = 64 * 1024
MAX_NAME_LENGTH = 200

AVAILABILITY_WORDS = {"online": True, "true": True, "1": True, "offline": False, "false": False, "0": False}
AVAILABILITY_KEYS = ("state", "value")  # in JSON, as Zigbee2MQTT and Z-Wave JS UI send it

# How C and Arduino print a float that is no number. Strings are matched too, so as to be passed over.
_FAILED_SENSOR = re.compile(
    r"""(?P<text>"(?:[^"\\]|\\.)*+"?)|[-+]?\b(?:nan|inf|infinity|ovf)\b""", re.IGNORECASE
)

_NUMBER = re.compile(r"-?\d+(\.\d+)?")

_new_tuple = tuple.__new__  # a third of the time of a named tuple's own constructor

Find = Callable[[JsonPath, Any], Any]


class Reading(NamedTuple):
    device: str
    time: float  # its own, or NaN
    values: list[float]  # NaN if missing, UNCHANGED if the payload left it out
    cycle: str | None  # "" if the id is empty, and None if the payload left it out
    step: str | None = None
    is_zoneless: bool = False  # its time names no zone, and the config gives none
    running: bool | None = None
    recipe: str | None = None


class NoValueError(RejectedError):
    """The payload has none of the values. From a device that reports on change, it is a sign of life."""

    def __init__(self, device: str, explain: Callable[[], str]) -> None:
        super().__init__("no_value", "")
        self.device, self._explain = device, explain

    def __str__(self) -> str:
        return self._explain()


class PayloadReader:
    def __init__(self, source: Source, values: Numbers | Symbols, dimension: int = 1) -> None:
        self._read_value = values.read
        self._paths = [JsonPath(path) for path in source.value]
        self._dimension = dimension
        others = [JsonPath(path) if (path := getattr(source, key)) else None for key in OTHER_PATHS]
        self._time, self._device, self._cycle, self._step, self._running, self._recipe = others
        self._labels = {
            level: path
            for path in filter(None, others[2:] * (not self._device))
            for level in (path.text, "/".join(path.names()))
        }
        self._has_labels = any(others[2:])
        self._every_path = [*self._paths, *filter(None, others)]
        self._picks = any(path.picks for path in self._every_path)
        self._timestamps = Timestamps(source.timezone)
        self._infers_zones = "timezone" not in source.model_fields_set
        self._pattern = TopicPattern(source.topic)
        is_power = len(self._paths) == 1 and not (values.words or source.counter)
        self._relays = Relays.beside(self._paths[0]) if is_power else None
        self._sensors = {
            level: index
            for index, path in enumerate(self._paths * (not self._device))
            for level in (path.text, "/".join(path.names()))
        }
        self._has_sensor_topics = False

    def read(self, device: str, payload: bytes, arrival: float, topic: str = "") -> list[Reading]:
        """One, unless a list holds several samples. `device` is the topic's. Raises RejectedError."""
        if len(payload) > MAX_PAYLOAD_BYTES:
            raise RejectedError(
                "too_large", f"{len(payload):,} bytes, over the limit of {MAX_PAYLOAD_BYTES:,}"
            )
        if not self._paths:
            return [Reading(device, math.nan, self._whole(payload), None)]
        try:
            document = from_json(payload)
        except ValueError as error:
            document = self._not_quite_json(payload, topic, error)
        if type(document) is not dict and type(document) is not list:
            return [self._bare(device, document, topic)]
        if not self._picks:
            return [self._reading(device, document, arrival, JsonPath.find)]
        found = {path: path.find_all(document) for path in self._every_path}

        def sample(number: int) -> Find:
            def find(path: JsonPath, _: Any) -> Any:
                own = found[path]
                return (
                    own[number]
                    if number < len(own)
                    else own[-1]
                    if own and path not in self._paths
                    else ABSENT
                )

            return find

        count = max(1, *(len(found[path]) for path in self._paths))
        return [self._reading(device, document, arrival, sample(number)) for number in range(count)]

    def _not_quite_json(self, payload: bytes, topic: str, error: ValueError) -> Any:
        text = _text(payload)
        if text.startswith(("{", "[")):
            with suppress(ValueError):
                return from_json(_FAILED_SENSOR.sub(lambda match: match["text"] or "null", text))
        elif text.lower() in MISSING_WORDS or self._has_sensor_topics or self._is_named(topic):
            return text
        raise RejectedError("not_json", f"{shown(text)} is not JSON: {error}")

    def _is_named(self, topic: str) -> bool:
        return _last_level(topic) in self._sensors or _last_level(topic) in self._labels

    def _bare(self, device: str, value: Any, topic: str) -> Reading:
        """One sensor's value, if the topic ends in its name. Otherwise at most that all are missing."""
        if self._device:
            raise RejectedError("no_device", _nothing_at(self._device, value))
        if (sensor := self._sensors.get(_last_level(topic))) is not None:
            values = [UNCHANGED] * len(self._paths)
            values[sensor], self._has_sensor_topics = self._read_value(value), True
            return Reading(self._pattern.device_above(topic), math.nan, values, None)
        if label := self._labels.get(_last_level(topic)):
            values = [UNCHANGED] * len(self._paths)
            reading = Reading(self._pattern.device_above(topic), math.nan, values, None)
            return self._labelled(reading, value, lambda path, _: value if path is label else ABSENT)
        if self._has_sensor_topics:
            above = self._pattern.device_above(topic)
            raise NoValueError(
                above, lambda: f"{shown(_last_level(topic))} is not among the monitor's values"
            )
        if str(value).lower() not in MISSING_WORDS:
            raise NoValueError(device, lambda: _nothing_at(self._paths[0], value))
        return Reading(device, math.nan, [math.nan] * len(self._paths), None)

    def _reading(self, device: str, document: Any, arrival: float, find: Find) -> Reading:
        if self._device:
            if (name := find(self._device, document)) is ABSENT:
                raise RejectedError("no_device", _nothing_at(self._device, document))
            name = checked_name(name, self._device.text, "no_device")
            device = f"{device}/{name}" if self._pattern.has_captures else name
        values = []
        for path in self._paths:  # this runs for every message, and a comprehension would cost a call
            value = find(path, document)
            values.append(self._read_value(value) if type(value) is float else self._value(path, value))
        time, is_zoneless = math.nan, False
        if self._time and (stamp := find(self._time, document)) is not ABSENT and stamp is not None:
            time = self._timestamps.read(stamp, device, arrival)
            is_zoneless = self._infers_zones and type(stamp) is str and self._timestamps.was_zoneless
        reading = _new_tuple(Reading, (device, time, values, None, None, is_zoneless, None, None))
        if self._has_labels:
            reading = self._labelled(reading, document, find)
        if values.count(UNCHANGED) == len(values) and not _is_news(reading):
            raise NoValueError(device, lambda: _nothing_at(self._paths[0], document))
        if self._relays:
            values[0] = self._relays.true_power(device, document, values[0])
        return reading

    def _labelled(self, reading: Reading, document: Any, find: Find) -> Reading:
        device, time, values, cycle, step, is_zoneless, running, recipe = reading
        if self._cycle and (id_ := find(self._cycle, document)) is not ABSENT:
            cycle = name_in(id_, self._cycle.text, "bad_cycle")
            if not cycle and not all(map(math.isnan, values)):  # or it only says that all is unknown
                cycle = ""
        if self._step and (step := name_in(find(self._step, document), self._step.text, "bad_step")):
            step = step_name(step)
        if self._running:
            running = running_in(find(self._running, document), self._running.text)
        if self._recipe:
            recipe = recipe_in(find(self._recipe, document), self._recipe.text)
        return Reading(device, time, values, cycle, step, is_zoneless, running, recipe)

    def _value(self, path: JsonPath, value: Any) -> float:
        if value is ABSENT:
            return UNCHANGED
        if type(value) is list:
            raise RejectedError(
                "not_a_number", f"found a list at {path.text}; pick an item, as {path.text}[0]"
            )
        if type(value) is dict:
            inside = ", ".join(paths_in(value))
            raise RejectedError("not_a_number", f"found an object at {path.text}, which holds: {inside}")
        return self._read_value(value)

    def _whole(self, payload: bytes) -> list[float]:
        text = _text(payload)
        if text.lower() in MISSING_WORDS:
            return [self._read_value(text)] * self._dimension
        if not text.startswith(("{", "[", '"')) and self._dimension == 1:
            return [self._read_value(text)]
        try:
            document = from_json(text)
        except ValueError as error:
            raise RejectedError("not_json", f"{shown(text)} is not JSON: {error}") from None
        items = document if isinstance(document, list) else [document]
        if len(items) != self._dimension or any(isinstance(item, dict | list) for item in items):
            found = "a list" if isinstance(document, list) else "JSON"
            paths = ", ".join(paths_in(document))
            raise RejectedError("no_value", f"found {found}, so set `value` to a path; it has: {paths}")
        return [self._read_value(item) for item in items]


def is_online(payload: bytes) -> bool | None:
    """What a message on an availability topic says, if anything."""
    try:
        document = from_json(payload[:MAX_NAME_LENGTH])
    except ValueError:
        document = payload[:MAX_NAME_LENGTH].decode(errors="replace")
    if isinstance(document, dict):
        document = next((document[key] for key in AVAILABILITY_KEYS if key in document), None)
    return AVAILABILITY_WORDS.get(str(document).strip().lower())


def _text(payload: bytes) -> str:
    try:
        return payload.decode().strip()
    except UnicodeDecodeError:
        raise RejectedError("not_text", "the payload is not UTF-8 text") from None


def _last_level(topic: str) -> str:
    return topic.rpartition("/")[2]


def checked_name(name: Any, place: str, reason: str) -> str:
    if not isinstance(name, str | int | float) or not 0 < len(str(name)) <= MAX_NAME_LENGTH:
        raise RejectedError(
            reason, f"{shown(name)} at {place} is not a name of 1 to {MAX_NAME_LENGTH} characters"
        )
    return str(name)


def _is_news(reading: Reading) -> bool:
    """Even without a value."""
    return bool(reading.step or reading.recipe) or reading.cycle == "" or reading.running is not None


def name_in(found: Any, place: str, reason: str) -> str | None:
    """A PLC pads an empty string with spaces."""
    is_empty = found is ABSENT or found is None or (type(found) is str and not found.strip())
    return None if is_empty else checked_name(found, place, reason)


def recipe_in(found: Any, place: str) -> str | None:
    """As a recording would spell it."""
    name = name_in(found, place, "bad_recipe")
    return plain(name.strip()) if name and name.strip().lower() not in MISSING_WORDS else None


def running_in(found: Any, place: str) -> bool | None:
    if isinstance(found, bool):
        return found
    if found is ABSENT:
        return None
    if (is_running := runs(text := str(found).strip())) is None and text.lower() not in MISSING_WORDS:
        raise RejectedError("bad_running", f"{shown(found)} at {place} is neither true nor false")
    return is_running


def step_name(text: str) -> str:
    """A bare number would read badly in a reason, and pass for a sensor in a recording."""
    return f"step {text.removesuffix('.0')}" if _NUMBER.fullmatch(text) else text


def _nothing_at(path: JsonPath, document: Any) -> str:
    return f"nothing at {path.text}; the payload has: {', '.join(paths_in(document)) or 'no keys'}"
