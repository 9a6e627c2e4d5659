"""One monitor's readings, kept once: for the page, for training, and for recovery after a crash.

A batch is appended to the tail as one row, so that a commit writes about one page. Now and then the tail
is sorted into a compressed chunk for each device, whose state is checkpointed in the same transaction.
"""

import itertools
import math
from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamer.jit.arrays import Floats, Ints, Records
from streamer.store import entries, training_room
from streamer.store.database import Database
from streamer.store.devices import DeviceStore
from streamer.store.entries import MOMENT, NO_INPUT, TAG, TIME, VALUES, Tail
from streamer.store.step_names import StepMarks
from streamer.tracking.changes import Changes, Taken
from streamer.tracking.readings import ALIVE, ESTIMATED, GUESSED_TIME, OFFLINE, Moment, Readings

# The tail's length bounds the time of a recovery, and sets how often each state is written.
ENTRIES_A_DEVICE, MIN_TAIL, MAX_TAIL = 64, 4096, 500_000
MAX_TAIL_SECONDS = 3600.0
# A checkpoint costs as much as four readings, so a fleet's are spread out, and hold no alert up.
ENTRIES_FOR_A_CHECKPOINT, MIN_DEVICES_AT_ONCE, DEVICES_AT_A_TICK = 8, 4, 100
CHUNKS_SHRUNK_AT_ONCE = 100


class Unsaved(NamedTuple):
    """Entries that came after their devices' checkpoints."""

    readings: Readings
    now: Moment  # the last one's
    arrivals: tuple[Floats, Floats]


class _Round(NamedTuple):
    """The tail up to a position, on its way into chunks."""

    position: int
    tail: Tail
    devices: Iterator[tuple[int, Floats, Ints]]  # an id, its entries, and their positions


class ReadingLog:
    def __init__(
        self, database: Database, devices: DeviceStore, monitor: str, meaning: str, training_bytes: float = 0
    ) -> None:
        """With `training_bytes`, each device's readings are kept up to that size, whatever their age."""
        self.meaning = meaning
        self._database, self._devices, self._training_bytes = database, devices, training_bytes
        self._monitor, self._type = database.term(monitor), entries.tail_type(meaning)
        self._steps = StepMarks(database, monitor) if training_bytes else None
        self._round: _Round | None = None
        self._tail, self._positions = bytearray(), array("q")  # a position for each entry
        self._began: float | None = None
        latest = database.value("SELECT max(position) FROM log_tail WHERE monitor = ?", self._monitor)
        self.position = int(
            latest or database.fact(f"log_position of {self._monitor}", 0)
        )  # of the latest row

    def recover(self, now: Moment) -> list[Unsaved]:
        """At a start. Values that meant something else go straight into chunks."""
        query = "SELECT meaning, position, data FROM log_tail WHERE monitor = ? ORDER BY id"
        found, unsaved = self._database.execute(query, (self._monitor,)).fetchall(), list[Unsaved]()
        for term, alike in itertools.groupby(found, lambda row: row[0]):
            rows, meaning = [row[1:] for row in alike], self._database.text_of(term)
            tail, positions = entries.joined_rows(rows, meaning)
            if meaning == self.meaning:
                self._tail += tail.tobytes()
                self._positions.frombytes(positions.tobytes())
                unsaved += self._unsaved(rows, tail, positions)
            else:
                for device in _by_device(tail, positions):
                    self._add_chunk(*device, term, rows[-1][0], now)
                self._drop_tail(rows[-1][0])
        return unsaved

    def _unsaved(
        self, rows: Sequence[tuple[int, bytes]], tail: Records, positions: Ints
    ) -> Iterator[Unsaved]:
        saved, ids = self._devices.positions_at_start, tail["device"].tolist()
        is_new = (positions > np.array([saved.get(id_, math.inf) for id_ in ids])) & (
            tail["flags"] != NO_INPUT
        )
        moments = np.frombuffer(b"".join(data[: MOMENT.itemsize] for _, data in rows), MOMENT)
        moments = moments[np.searchsorted([position for position, _ in rows], positions[is_new])]
        tail = tail[is_new]
        outages = np.flatnonzero(moments["ended"][1:] != moments["ended"][:-1]) + 1
        for some, at in zip(np.split(tail, outages), np.split(moments, outages), strict=True):
            if len(some):
                names = [self._devices.names[id_] for id_ in some["device"].tolist()]
                flags, keys = some["flags"].astype(np.int64), some["cycle_key"]
                readings = Readings(names, some["own_time"], some["entry"][:, VALUES:], flags, keys)
                time, connected, began, ended, resumed, lost = at[-1].item()
                now = Moment(time, connected, (began, ended), resumed, bool(lost))
                yield Unsaved(readings, now, (at["time"].copy(), at["connected"].copy()))

    def write(self, changes: Changes) -> None:
        parts = [self._inputs(changes.taken)] if changes.taken and len(changes.taken.times) else []
        if self._steps and (steps := self._steps.of(changes)):
            parts.insert(0, self._marks(steps))  # a job reads only up to its last reading
        if changes.phases:
            term = self._database.term
            marks = [
                (name, time, entries.PHASE, entries.phase_value(term(before) if before else 0, term(phase)))
                for name, time, phase, before in changes.phases
            ]
            parts.append(self._marks(marks))
        if parts:
            self._append(b"".join(part.tobytes() for part in parts), changes.now)
        count = len(changes.taken.times) // ENTRIES_FOR_A_CHECKPOINT if changes.taken else DEVICES_AT_A_TICK
        self._sort_some(changes, max(count, MIN_DEVICES_AT_ONCE))

    def mark(self, marks: Sequence[tuple[str, float, int]], now: Moment, value: float = 0) -> None:
        """Each is a device, a time and a tag."""
        self._append(self._marks([(*mark, value) for mark in marks]).tobytes(), now)

    def clear(self, device: int) -> None:
        """An empty chunk stands for the entries that are still in the tail."""
        database, term = self._database, self._database.term(self.meaning)
        database.execute("DELETE FROM log_chunks WHERE device = ? AND meaning = ?", (device, term))
        database.execute(
            "INSERT INTO log_chunks VALUES (NULL, ?, ?, ?, NULL, 0, 0, x'')", (device, term, self.position)
        )

    def tail_of(self, devices: Sequence[int]) -> Tail:
        """From memory, for `read_entries`, which would otherwise read the whole fleet's from the disk."""
        tails = [self._round.tail, self._open_tail()] if self._round else [self._open_tail()]
        records, positions = zip(*(tail.of(devices) for tail in tails), strict=True)
        return Tail(np.concatenate(records), np.concatenate(positions))

    def _open_tail(self) -> Tail:
        """It shares their memory, so they cannot grow while it lives."""
        return Tail(np.frombuffer(self._tail, self._type), np.frombuffer(self._positions, np.int64))

    def _inputs(self, taken: Taken) -> Records:
        readings, ids, part = taken.readings, self._devices.ids, np.empty(len(taken.times), self._type)
        part["device"] = [ids[name] for name in readings.devices]
        part["flags"], part["own_time"], part["cycle_key"] = (
            readings.flags,
            readings.times,
            readings.cycle_keys,
        )
        entry, counted = part["entry"], taken.are_readings()
        entry[:, TIME], entry[:, TAG], entry[:, VALUES:] = taken.times, taken.cycle_keys, readings.values
        if not counted.all() or np.bitwise_or.reduce(taken.flags) & (ESTIMATED | GUESSED_TIME):
            is_sign = taken.are_news() & (taken.flags & (ALIVE | OFFLINE) != 0)
            entry[~counted, TAG] = math.nan
            entry[is_sign | (counted & (taken.flags & GUESSED_TIME != 0)), TAG] = entries.SIGN
            entry[counted & (taken.flags & ESTIMATED != 0), TAG] = entries.ESTIMATED_READING
            entry[taken.flags & OFFLINE != 0, VALUES:] = math.nan
        return part

    def _marks(self, marks: Sequence[tuple[str, float, int, float]]) -> Records:
        part, ids = np.zeros(len(marks), self._type), self._devices.ids
        part["device"], part["flags"] = [ids[mark[0]] for mark in marks], NO_INPUT
        part["entry"][:, : VALUES + 1] = [mark[1:] for mark in marks]
        return part

    def _append(self, data: bytes, now: Moment) -> None:
        moment = np.array(
            [now.time, now.connected, *now.outage, now.resumed, now.session_lost], "<f8"
        ).tobytes()
        self.position += 1
        row = self._monitor, self.position, self._database.term(self.meaning), moment + data
        self._database.defer("INSERT INTO log_tail VALUES (NULL, ?, ?, ?, ?)", row)
        self._tail += data
        self._positions += array("q", [self.position]) * (len(data) // self._type.itemsize)

    def _sort_some(self, changes: Changes, count: int) -> None:
        if not self._round and self._positions:
            self._began = changes.now.connected if self._began is None else self._began
            longest = min(max(ENTRIES_A_DEVICE * len(self._devices.ids), MIN_TAIL), MAX_TAIL)
            is_old = changes.now.connected - self._began > MAX_TAIL_SECONDS
            if is_old or len(self._tail) >= longest * self._type.itemsize:
                tail = self._open_tail()
                self._round = _Round(self._positions[-1], tail, _by_device(*tail))
                self._tail, self._positions, self._began = bytearray(), array("q"), None
        if self._round:
            position, _, devices = self._round
            some, term = list(itertools.islice(devices, count)), self._database.term(self.meaning)
            for device in some:
                self._add_chunk(*device, term, position, changes.now)
                if name := self._devices.names.get(device[0]):
                    changes.changed.add(name)
            if len(some) < count:
                self._drop_tail(position)
                self._round = None

    def _add_chunk(
        self, device: int, own: Floats, positions: Ints, meaning: int, position: int, now: Moment
    ) -> None:
        database = self._database
        own = own[
            (positions > entries.last_chunk_position(database, device, meaning)) & ~np.isnan(own[:, TAG])
        ]
        if not len(own) or not (
            device in self._devices.names or database.value("SELECT 1 FROM devices WHERE id = ?", device)
        ):
            return
        stored_at = None if self._training_bytes else now.connected
        last_time = own[:, TIME].max()
        if not entries.are_readings(
            own
        ).any():  # a mark may be about the past, and readers stop at an old chunk
            query = (
                "SELECT last_time FROM log_chunks WHERE device = ? AND meaning = ? ORDER BY id DESC LIMIT 1"
            )
            last_time = max(last_time, database.value(query, device, meaning) or 0)
        row = device, meaning, position, stored_at, last_time, len(own), entries.compressed(own)
        database.execute("INSERT INTO log_chunks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)
        if self._training_bytes:
            training_room.shrink(database, device, self._training_bytes, CHUNKS_SHRUNK_AT_ONCE)

    def _drop_tail(self, position: int) -> None:
        self._database.execute_deferred()
        self._database.set_fact(
            f"log_position of {self._monitor}", self.position
        )  # so that the numbers go on
        self._database.execute(
            "DELETE FROM log_tail WHERE monitor = ? AND position <= ?", (self._monitor, position)
        )


def _by_device(tail: Records, positions: Ints) -> Iterator[tuple[int, Floats, Ints]]:
    order = np.argsort(tail["device"], kind="stable")
    ids = tail["device"][order]
    cuts = [0, *(np.flatnonzero(np.diff(ids)) + 1).tolist(), len(ids)]
    for first, after in itertools.pairwise(cuts):
        own = order[first:after]
        yield int(ids[first]), tail["entry"][own], positions[own]
