"""One monitor's share in a subtask: a batch of messages and timers moves its devices."""

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic_core import to_json
from threadpoolctl import threadpool_limits

from streamer.cluster.device_messages import EXPECTED, DeviceMessage, readings_of
from streamer.cluster.keyed_state import KeyedState
from streamer.config import Monitor
from streamer.engine.model import Model
from streamer.inputs.payloads.topics import own_topic
from streamer.outputs.metrics.counters import IngestCounters
from streamer.outputs.mqtt.outgoing import Outgoing
from streamer.tracking.changes import Changes
from streamer.tracking.commands import Retire
from streamer.tracking.events import EVENTS_IN_A_STATUS, Json
from streamer.tracking.packing import PackedDevice, has_run
from streamer.tracking.readings import END, Moment
from streamer.tracking.table import DeviceTable, Remembered

SOON = 0.002  # Flink's timers count milliseconds, and a tick acts only after its time


class Arrival(NamedTuple):
    device: str
    message: DeviceMessage
    time: float  # the record's timestamp, so no backlog or restart passes for silence


class Shard:
    """Flink's state is the truth. The table is a copy that is written through, which scrapes can read."""

    def __init__(self, monitor: Monitor, model: Model, prefix: str, *, is_live: bool = True) -> None:
        # With more threads, OpenBLAS overruns the megabyte that a Java thread has for its stack.
        threadpool_limits(1, user_api="blas")
        self.monitor, self.counters = monitor, IngestCounters(monitor.name)
        settings = (
            monitor.settings(model) if is_live else replace(monitor.settings(model), max_devices=math.inf)
        )
        self.table = DeviceTable(
            monitor.name,
            model.spec,
            settings,
            recall=self._recall,
            recall_memory=lambda name: self._memories.get(name, {}),
        )
        # A message that was decoded for other values, before a change of the config, is of no use.
        self.meaning = f"{zlib.crc32(to_json([model.spec.dimension, model.spec.symbols, monitor.counter])):x}"
        self._prefix = prefix
        self._forgotten: dict[str, PackedDevice | None] = {}  # of this batch, and not in the table
        self._memories: dict[str, dict[str, bytes]] = {}  # packed, by device and part
        self._events: defaultdict[str, list[Json]] = defaultdict(list)
        self._changed: set[str] = set()
        self._removed: set[str] = set()

    def _recall(self, name: str) -> Remembered:
        return Remembered(self._forgotten.get(name))

    def restore(self, state: KeyedState) -> None:
        name = state.device.name
        if state.memory:
            self._memories[name] = dict(state.memory)
        if state.is_forgotten:
            self._forgotten[name] = state.device
            return
        self._write(self.table.restore([state.device], Moment()))
        if name in self.monitor.overrides and self.monitor.overrides[name].ignore:
            self._write(self.table.execute(Retire(name), Moment()))

    def take_history(self, name: str, message: DeviceMessage) -> None:
        """As `replay` does: only its readings move a device's clock."""
        self._write(self.table.apply(message.readings(name, self.table.dimension), Moment()))
        if message.flags == END:
            self._changed.add(name)

    def take(self, arrivals: Iterable[Arrival]) -> None:
        """In rounds, each with a device at most once, since a tick may be due between two of its messages."""
        rounds: defaultdict[int, list[Arrival]] = defaultdict(list)
        counts: Counter[str] = Counter()
        for arrival in arrivals:
            if arrival.message.flags == EXPECTED:
                self._write(self.table.expect([arrival.device], Moment(arrival.time, arrival.time)))
            else:
                counts[arrival.device] += 1
                rounds[counts[arrival.device]].append(arrival)
        for some in rounds.values():
            names, messages, stamps = zip(*some, strict=True)
            times, first = np.array(stamps), min(stamps)
            # What timers would have done by now, so that nothing depends on when the watermark moved.
            self._write(self.table.tick_each(names, times))
            self._write(self.table.apply(readings_of(names, messages), Moment(first, first), (times, times)))

    def tick(self, names: Sequence[str], now: float) -> None:
        if names:
            self._write(self.table.tick_each(names, np.full(len(names), now)))

    def due(self, names: Iterable[str]) -> dict[str, float]:
        """When `tick` next has something to do, for those that are in the table."""
        known = [name for name in names if name in self.table]
        return dict(zip(known, (self.table.next_ticks(known) + SOON).tolist(), strict=True))

    def _write(self, changes: Changes) -> None:
        self.counters.write(changes)
        for event in changes.events:
            self._events[event.device].append(event.to_json())
        self._changed.update(changes.status_due, (change.device for change in changes.phases))
        for name, memory in changes.memories.items():
            self._memories.setdefault(name, {}).update(memory.pack())
        self.table.memories.in_use.clear()
        for device in changes.removed:
            self._forgotten[device.name] = device if has_run(device) else None
            self._removed.add(device.name)

    def outgoing(self) -> dict[str, list[Outgoing]]:
        """What the calls since the last have given, for each device. A status follows its events."""
        events, changed, removed = self._events, self._changed, self._removed
        self._events, self._changed, self._removed = defaultdict(list), set(), set()
        messages: defaultdict[str, list[Outgoing]] = defaultdict(list)
        for name, own in events.items():
            messages[name] += [Outgoing(self._topic(name, "event"), to_json(event)) for event in own]
        for name in removed:
            messages[name].append(Outgoing(self._topic(name, "status"), b"", retain=True))
        for devices in self.table.view([*changed.union(events)]):
            for name, status in zip(devices.names, devices.statuses(), strict=True):
                if status["phase"] or status["alerts"]:
                    payload = to_json({**status, "events": events[name][-EVENTS_IN_A_STATUS:]})
                    messages[name].append(Outgoing(self._topic(name, "status"), payload, retain=True))
        return messages

    def leave(self, names: Sequence[str]) -> dict[str, KeyedState]:
        """The batch is over. Returns what keyed state is to hold, for those that have any."""
        states = {
            name: KeyedState(kept, True, tuple(self._memories.pop(name, {}).items()))
            for name, kept in self._forgotten.items()
            if kept and name not in self.table
        }
        self._forgotten.clear()
        for device in self.table.packed(names):
            states[device.name] = KeyedState(
                device, False, tuple(self._memories.get(device.name, {}).items())
            )
        return states

    def _topic(self, name: str, leaf: str) -> str:
        return own_topic(self._prefix, self.monitor.name, name, leaf)
