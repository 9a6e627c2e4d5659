"""Messages to each monitor's readings, for the daemon, the recorder and the cluster alike."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np
from pydantic_core import from_json

from streamer.inputs.payloads.paths import paths_in
from streamer.inputs.payloads.payloads import MAX_NAME_LENGTH, NoValueError, PayloadReader, Reading, is_online
from streamer.inputs.payloads.routes import Router
from streamer.inputs.payloads.source import Source
from streamer.inputs.payloads.sparkplug.births import Births
from streamer.inputs.payloads.unread import Keys, UnreadPaths
from streamer.inputs.payloads.values import Numbers, RejectedError, Symbols
from streamer.tracking.changes import Rejection
from streamer.tracking.readings import (
    ALIVE,
    AT_QOS_0,
    EVERY_DEVICE,
    GATEWAY_DOWN,
    GATEWAY_UP,
    MAY_BE_CACHED,
    NO_BATCH,
    OFFLINE,
    REDELIVERED,
    RETAINED,
    RUNS,
    STOPS,
    UNCHANGED,
    UNREADABLE,
    VIA_GATEWAY,
    ZONELESS,
    Readings,
    cycle_key,
)
from streamer.tracking.table import DeviceTable

CACHE_REPLAY_SECONDS = 60.0  # after its start, Zigbee2MQTT publishes each device's last known state
RUNNING_FLAGS = {None: 0, True: RUNS, False: STOPS}


class Message(Protocol):
    @property
    def topic(self) -> str: ...
    @property
    def payload(self) -> bytes: ...
    @property
    def retain(self) -> bool: ...
    @property
    def duplicate(self) -> bool: ...
    @property
    def packet_id(self) -> int | None:
        """None at QoS 0."""


class Input(NamedTuple):
    """What the decoder needs of a monitor."""

    source: Source  # with its paths in the model's order
    values: Numbers | Symbols
    dimension: int
    is_known: Callable[[str], bool]
    reports_on_change: Callable[[str], bool]
    max_devices: float = math.inf

    @classmethod
    def of(cls, source: Source, values: Numbers | Symbols, table: DeviceTable) -> "Input":
        def on_change(name: str) -> bool:
            return table.group_of(name).on_change

        return cls(source, values, table.dimension, table.__contains__, on_change, table.settings.max_devices)


class Decoded(NamedTuple):
    readings: Readings
    rejected: list[Rejection]


class Entries(NamedTuple):
    """The same as `Decoded`, before it is put into arrays."""

    names: list[str]
    rows: list[tuple[Any, ...]]  # flags, cycle key, time, and then the values
    cycle_ids: dict[int, str]
    steps: dict[int, str]  # by row
    recipes: dict[int, str]  # likewise
    rejected: list[Rejection]


class NoValues(Numbers):
    def read(self, value: object) -> float:
        return math.nan


class _Collector(ABC):
    """One monitor's part of a batch."""

    def __init__(self, given: Input) -> None:
        self._input = given
        self._via_gateway = VIA_GATEWAY * bool(given.source.gateway_topic())
        self._cached_until = -math.inf
        self._unread = UnreadPaths(given.source)
        self._begin()

    def _begin(self) -> None:
        self._names: list[str] = []
        self._entries: list[tuple[Any, ...]] = []
        self._cycle_ids: dict[int, str] = {}
        self._steps: dict[int, str] = {}
        self._recipes: dict[int, str] = {}
        self._rejected: list[Rejection] = []

    def take(self, device: str, message: Message, arrival: float) -> None:
        """It runs for every message, so it does little."""
        flags = self._via_gateway
        if message.duplicate:
            flags |= REDELIVERED
        if message.packet_id is None:
            flags |= AT_QOS_0
        if arrival < self._cached_until:
            flags |= MAY_BE_CACHED
        try:
            for name, time, values, cycle, step, is_zoneless, running, recipe in self._read(
                device, message, arrival
            ):
                if len(name) > MAX_NAME_LENGTH:
                    raise RejectedError(
                        "no_device", f"the device's name is over {MAX_NAME_LENGTH} characters"
                    )
                key = 0 if cycle is None else NO_BATCH
                if cycle:
                    self._cycle_ids[key := cycle_key(cycle)] = cycle
                if step:
                    self._steps[len(self._names)] = step
                if recipe:
                    self._recipes[len(self._names)] = recipe
                self._names.append(name)
                own = flags | ZONELESS if is_zoneless else flags
                self._entries.append((own | RUNNING_FLAGS[running], key, time, *values))
                if self._unread.paths:
                    self._check_paths(name, values, message, arrival)
        except RejectedError as error:
            self._take_rejected(device, message, arrival, error)

    @abstractmethod
    def _read(self, device: str, message: Message, arrival: float) -> list[Reading]: ...

    @abstractmethod
    def keys(self, message: Message) -> Keys:
        """What a message that was read has to offer."""

    def _check_paths(self, name: str, values: list[float], message: Message, arrival: float) -> None:
        keys, on_change = partial(self.keys, message), self._input.reports_on_change(name)
        if complaint := self._unread.complaint(name, values, arrival, keys, on_change=on_change):
            self._rejected.append(Rejection("unread_value", 1, complaint, {"topic": message.topic}))

    def _device_of(self, device: str, message: Message, arrival: float) -> str:
        """For a message whose value could not be read."""
        return device

    def _take_rejected(self, device: str, message: Message, arrival: float, error: RejectedError) -> None:
        given = self._input
        if isinstance(error, NoValueError) and given.reports_on_change(name := error.device):
            is_known = given.is_known(name) or name in self._names
            if is_known:
                if arrival >= self._cached_until:
                    self.take_news(name, ALIVE)
                return
        error.__traceback__ = error.__context__ = None  # their frames would keep every payload of the batch
        self._rejected.append(Rejection(error.reason, 1, error, {"topic": message.topic}))
        if error.reason == "unknown_symbol":
            with suppress(RejectedError):
                self.take_news(self._device_of(device, message, arrival), UNREADABLE)

    def take_availability(self, device: str, online: bool, is_retained: bool, arrival: float) -> None:
        if device != EVERY_DEVICE:
            self.take_news(device, (ALIVE if online else OFFLINE) | RETAINED * is_retained)
            return
        self.take_news(device, GATEWAY_UP if online else GATEWAY_DOWN)
        if online and not is_retained:
            self._cached_until = arrival + CACHE_REPLAY_SECONDS

    def take_news(self, name: str, flags: int) -> None:
        self._names.append(name)
        self._entries.append((flags, 0, math.nan, *[UNCHANGED] * self._input.dimension))

    def entries(self) -> Entries | None:
        if not (self._entries or self._rejected):
            return None
        entries = Entries(
            self._names, self._entries, self._cycle_ids, self._steps, self._recipes, self._rejected
        )
        self._begin()
        return entries

    def finish(self) -> Decoded | None:
        if not (entries := self.entries()):
            return None
        table = np.fromiter(chain.from_iterable(entries.rows), float).reshape(-1, 3 + self._input.dimension)
        flags, keys = table[:, :2].T.astype(np.int64, order="C")
        names = (
            list(map(own.get, range(len(table)))) if own else [] for own in (entries.steps, entries.recipes)
        )
        readings = Readings(entries.names, table[:, 2], table[:, 3:], flags, keys, entries.cycle_ids, *names)
        return Decoded(readings, entries.rejected)


class _TextCollector(_Collector):
    def __init__(self, given: Input) -> None:
        super().__init__(given)
        self._reader = PayloadReader(given.source, given.values, given.dimension)
        self._name_reader = PayloadReader(given.source, NoValues())

    def _read(self, device: str, message: Message, arrival: float) -> list[Reading]:
        if message.retain:
            raise RejectedError("retained", "the broker had stored it, so it is no sign of the present")
        return self._reader.read(device, message.payload, arrival, message.topic)

    def _device_of(self, device: str, message: Message, arrival: float) -> str:
        return self._name_reader.read(device, message.payload, arrival, message.topic)[0].device

    def keys(self, message: Message) -> Keys:
        try:
            return Keys(paths_in(from_json(message.payload)))
        except ValueError:
            return Keys([])


class _SparkplugCollector(_Collector):
    def __init__(self, given: Input, births: Births) -> None:
        from streamer.inputs.payloads.sparkplug.reader import SparkplugReader  # it loads protobuf

        super().__init__(given)
        self._reader = SparkplugReader(given.source, given.values, births)

    def _read(self, device: str, message: Message, arrival: float) -> list[Reading]:
        readings, dead = self._reader.read(message.topic, message.payload, is_retained=message.retain)
        for name in dead:
            self.take_news(name, OFFLINE)
        return readings

    def _take_rejected(self, device: str, message: Message, arrival: float, error: RejectedError) -> None:
        super()._take_rejected(device, message, arrival, error)
        if error.reason == "no_birth" and (self._input.is_known(device) or device in self._names):
            self.take_news(device, OFFLINE)  # or its last values would be held for good

    def keys(self, message: Message) -> Keys:
        names = self._reader.metrics(message.topic)
        return Keys(names, are_all=bool(names))


class Decoder:
    def __init__(self, inputs: Sequence[Input], own_prefix: str, births: Births | None = None) -> None:
        births = births or Births()
        topics = sum(given.max_devices * (given.dimension + 1) for given in inputs)  # one is its availability
        self._router = Router([given.source for given in inputs], own_prefix, topics)
        self._collectors = [
            _SparkplugCollector(given, births) if given.source.is_sparkplug else _TextCollector(given)
            for given in inputs
        ]
        self.filters = self._router.filters

    def decode(self, messages: Iterable[Message], arrival: float) -> list[Decoded | None]:
        """For each monitor, in order. None is for one that no message concerned."""
        self._collect(messages, arrival)
        return [collector.finish() for collector in self._collectors]

    def decode_one(self, message: Message, arrival: float) -> list[Entries | None]:
        """Likewise, without the arrays, which for one message cost more than they save."""
        self._collect([message], arrival)
        return [collector.entries() for collector in self._collectors]

    def keys(self, monitor: int, message: Message) -> Keys:
        return self._collectors[monitor].keys(message)

    def _collect(self, messages: Iterable[Message], arrival: float) -> None:
        routes, collectors = self._router.routes, self._collectors
        for message in messages:
            for source, device, is_availability in routes(message.topic):
                if not is_availability:
                    collectors[source].take(device, message, arrival)
                elif (online := is_online(message.payload)) is not None:
                    collectors[source].take_availability(device, online, message.retain, arrival)
