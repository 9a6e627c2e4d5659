"""A recording's readings through a table, in pieces small enough that their steps fit in memory."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from streamer.tracking.changes import Changes
from streamer.tracking.names import MAX_HELD_STEPS
from streamer.tracking.readings import END, Moment, Readings
from streamer.tracking.table import DeviceTable

STEPS_IN_A_PIECE = 4000  # each comes with a copy of its device, of 1.5 kB


def pieces(readings: Readings, period: float) -> Iterator[Readings]:
    steps = np.ones(len(readings))
    for own in readings.by_device().values() if period else ():
        steps[own[1:]] += np.clip(np.diff(readings.times[own]) / period, 0, MAX_HELD_STEPS)
    cuts = np.flatnonzero(np.diff(steps.cumsum() // STEPS_IN_A_PIECE)) + 1
    for first, after in pairwise([0, *cuts.tolist(), len(readings)]):
        yield readings[first:after]


def end_of(table: DeviceTable) -> Readings:
    """The news that the recording is over, which closes each device's open step."""
    return Readings.news(list(table), END, table.dimension)


def play(table: DeviceTable, readings: Readings, *, held_for: float = 0.0) -> Iterator[Changes]:
    """`held_for` is how long each device's last value lasted."""
    for piece in pieces(readings, table.common.period):
        yield table.apply(piece, Moment())
    yield table.apply(end_of(table), Moment(connected=held_for))
