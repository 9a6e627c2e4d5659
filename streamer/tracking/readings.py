"""What a `DeviceTable` takes: readings, and the moment at which they came."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from streamer.jit.arrays import Floats, Ints
from streamer.tracking.kernel.entries import (
    ALIVE,
    AT_QOS_0,
    END,
    ESTIMATED,
    GATEWAY_DOWN,
    GATEWAY_UP,
    GUESSED_TIME,
    MAY_BE_CACHED,
    MAY_BE_LOST,
    MAY_BE_SILENT,
    NO_BATCH,
    NOT_A_READING,
    OFFLINE,
    OWN_TIME,
    REDELIVERED,
    RETAINED,
    RUNS,
    STOPS,
    TICK,
    UNCHANGED,
    UNNAMED,
    UNREADABLE,
    VIA_GATEWAY,
    ZONELESS,
    Batch,
)
from streamer.tracking.names import EVERY_DEVICE

__all__ = [
    "ALIVE",
    "AT_QOS_0",
    "END",
    "ESTIMATED",
    "EVERY_DEVICE",
    "GATEWAY_DOWN",
    "GATEWAY_UP",
    "GUESSED_TIME",
    "MAY_BE_CACHED",
    "MAY_BE_SILENT",
    "NOT_A_READING",
    "NO_BATCH",
    "OFFLINE",
    "RECORDED",
    "REDELIVERED",
    "RETAINED",
    "RUNS",
    "STOPS",
    "TICK",
    "UNCHANGED",
    "UNNAMED",
    "UNREADABLE",
    "VIA_GATEWAY",
    "ZONELESS",
    "Moment",
    "Readings",
    "cycle_key",
]

RECORDED = OWN_TIME | MAY_BE_SILENT  # the flags of a recording's row


class Moment(NamedTuple):
    """When something arrives. The default serves a recording, whose readings alone move the clocks."""

    time: float = 0.0  # by the host's clock
    connected: float = 0.0  # by a clock that runs only while readings can arrive
    outage: tuple[float, float] = (-math.inf, -math.inf)  # the last time that they could not, by the host's
    resumed: float = -math.inf  # its end, by the connected clock
    session_lost: bool = False  # so that what was sent in the outage will never arrive


@dataclass(frozen=True, eq=False)
class Readings:
    """One monitor's entries, in order of arrival. Flags mark those that are other news than a reading."""

    devices: list[str]
    times: Floats  # their own, or NaN
    values: Floats  # (entries, D): NaN if missing, UNCHANGED if the report left it out
    flags: Ints
    cycle_keys: Ints  # of the batch id, NO_BATCH for an empty one, UNNAMED, or 0 if the entry does not say
    cycle_ids: Mapping[int, str] = field(default_factory=dict)  # by their keys
    steps: Sequence[str | None] = ()  # the machine's own names, for learning; empty if no entry has one
    recipes: Sequence[str | None] = ()  # likewise empty

    @classmethod
    def news(
        cls, devices: list[str], flags: int, dimension: int, times: Floats | float = math.nan
    ) -> "Readings":
        """The same news of each device. Without a time, it comes at the present of the device's clock."""
        zeros, values = np.zeros(len(devices), np.int64), np.full((len(devices), dimension), UNCHANGED)
        return cls(devices, zeros + np.asarray(times, float), values, zeros + flags, zeros)

    @classmethod
    def joined(cls, parts: Sequence["Readings"]) -> "Readings":
        columns = zip(
            *((part.times, part.values, part.flags, part.cycle_keys) for part in parts), strict=True
        )
        times, values, flags, keys = map(np.concatenate, columns)
        ids = {key: text for part in parts for key, text in part.cycle_ids.items()}
        steps = _joined([part.steps for part in parts], parts)
        recipes = _joined([part.recipes for part in parts], parts)
        devices = [name for part in parts for name in part.devices]
        return cls(devices, times, values, flags, keys, ids, steps, recipes)

    def __len__(self) -> int:
        return len(self.devices)

    def __getitem__(self, some: Ints | slice) -> "Readings":
        devices, keys = _picked(self.devices, some), self.cycle_keys[some]
        names = (own and _picked(own, some) for own in (self.steps, self.recipes))
        ids = {
            key: self.cycle_ids[key] for key in self.cycle_ids and set(keys.tolist()) & self.cycle_ids.keys()
        }
        return Readings(devices, self.times[some], self.values[some], self.flags[some], keys, ids, *names)

    def as_batch(self, rows: Ints, now: Moment, arrivals: tuple[Floats, Floats] | None = None) -> Batch:
        """For the kernel, with the row of each entry's device."""
        count = len(rows)
        arrived, connected = arrivals or (
            np.full(count, float(now.time)),
            np.full(count, float(now.connected)),
        )
        return Batch(
            rows=rows,
            times=np.array(self.times, float),
            values=np.require(self.values, float, ("C", "W")),
            flags=self.flags | (MAY_BE_LOST * now.session_lost),
            cycle_keys=np.require(self.cycle_keys, np.int64, ("C", "W")),
            claimed_keys=np.zeros(count, np.int64),
            recipe_keys=np.array([*map(cycle_key, self.recipes)] or np.zeros(count), np.int64),
            arrivals=arrived,
            connected=connected,
            results=np.zeros(count, np.int64),
            outage=now.outage,
            resumed=now.resumed,
        )

    def by_device(self) -> dict[str, Ints]:
        """Where each device's entries are."""
        if len(names := set(self.devices)) == 1:
            return {names.pop(): np.arange(len(self))}
        places: dict[str, list[int]] = {}
        for index, name in enumerate(self.devices):
            places.setdefault(name, []).append(index)
        return {name: np.array(own) for name, own in places.items()}


def _joined(names: list[Sequence[str | None]], parts: Sequence[Readings]) -> list[str | None]:
    if not any(names):
        return []
    return [name for own, part in zip(names, parts, strict=True) for name in own or [None] * len(part)]


def _picked(items: Sequence[Any], some: Ints | slice) -> list[Any]:
    return list(items[some]) if isinstance(some, slice) else [items[index] for index in some.tolist()]


@lru_cache(maxsize=4096)
def cycle_key(cycle_id: str | None) -> int:
    """A batch id or a recipe as a number that is exact as a float. It is stored, and must not change."""
    return int.from_bytes(hashlib.blake2b(cycle_id.encode(), digest_size=6).digest()) + 1 if cycle_id else 0
