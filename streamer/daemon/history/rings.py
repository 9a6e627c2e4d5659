"""Logs that the whole fleet shares, so a few devices get a long past and many get a short one."""

import asyncio
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Ints

Columns = dict[str, NDArray[Any]]

MOST_VALUES = 4  # of one observation; each has a key of its own, counting up from the device's
LIKELIEST_PHASES = 4
SCANNED_AT_ONCE = 2**16


class Ring:
    """The latest `size` entries, each with a key, a time and these columns. Unused ones cost no memory."""

    def __init__(self, size: int, **columns: str) -> None:
        self._size, self._written = size, 0
        self._keys = np.zeros(size, np.int64)
        self._columns = {name: np.zeros(size, kind) for name, kind in {"time": "f8", **columns}.items()}
        self._arrays = self._keys, *self._columns.values()

    def write(self, keys: Ints, *columns: NDArray[Any]) -> None:
        """The columns are in the order of their definition, after the time."""
        start = self._written % self._size
        if len(keys) > (room := self._size - start):
            self.write(keys[:room], *(column[:room] for column in columns))
            self.write(keys[room:], *(column[room:] for column in columns))
            return
        place = slice(start, start + len(keys))
        for array, column in zip(self._arrays, (keys, *columns), strict=True):
            array[place] = column
        self._written += len(keys)

    async def read(self, keys: Sequence[int], since: float = -np.inf) -> Columns:
        """A copy of these keys' entries, oldest first. Intake goes on between the pieces of the scan."""
        wanted = np.array(keys, np.int64)
        sieve = np.zeros(2**16, bool)  # on the low bits, which is far quicker than `isin` on everything
        sieve[wanted.astype(np.uint16)] = True
        columns = {"key": self._keys, **self._columns}
        pieces = {name: [column[:0]] for name, column in columns.items()}
        position, end = 0, self._written
        while (position := max(position, self._written - self._size)) < end:
            start = position % self._size
            some = self._keys[start : start + min(SCANNED_AT_ONCE, end - position)]
            found = start + np.flatnonzero(sieve.take(some.astype(np.uint16)))
            found = found[np.isin(self._keys[found], wanted) & (columns["time"][found] >= since)]
            for name, column in columns.items():
                pieces[name].append(column[found])
            position += len(some)
            await asyncio.sleep(0)
        return await asyncio.to_thread(lambda: {name: np.concatenate(pieces[name]) for name in columns})


class History:
    """47 MB when full."""

    def __init__(self) -> None:
        self.readings = Ring(1_000_000, value="f4", phase_entropy="f4", path_entropy="f4")
        self.phases = Ring(400_000, phase="i4")
        self.events = Ring(200_000, kind="i1", alert="i1", cycle="i4", cycle_start="f8", last_active="f8")
        self.beliefs = Ring(
            50_000,
            entropies="3f4",  # of the phase, the state and the path
            remaining="3f4",  # the median, and the ends of the interval
            phases=f"{LIKELIEST_PHASES}i4",
            probabilities=f"{LIKELIEST_PHASES}f2",
        )
        self.beliefs_affordable_at = -np.inf
        self.phase_codes: dict[str, int] = {}  # by name, so that the past outlives a change of model

    def codes_of(self, phases: Sequence[str]) -> Ints:
        return np.array([self.phase_codes.setdefault(name, len(self.phase_codes)) for name in phases])


def key_of(monitor: str, device: str) -> int:
    return hash((monitor, device)) // MOST_VALUES * MOST_VALUES
