"""Time left: each state's table of the time that was left in past cycles, mixed by the posterior."""

import math
from typing import Annotated, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from streamer.engine.forward import LOG2_ALPHA
from streamer.jit.arrays import Floats, subroutine
from streamer.jit.references import Matrix
from streamer.tracking.kernel.state import PARTS_OF_A_CYCLE, Device
from streamer.tracking.names import HIGH, LOW, MIN_WIDTH

LOG2_TOO_LITTLE = -20.0  # to move a quantile
MAX_ERROR = 0.03  # of a cycle: one that was cut short or held up corrects no more than a season does


class TimeLeft(NamedTuple):
    # (N, Q): equally likely times in units, or -1 for a state with no table
    bins: Annotated[NDArray[np.int16], numba.int16[:, ::1]]
    timing: Matrix  # (N, 2): the units usually elapsed in a state, and the share of a delay that is made up
    unit: float  # seconds
    widen: float
    follow: float
    histogram: Floats  # scratch


@subroutine
def time_left(table: TimeLeft, belief: Floats, device: Device) -> tuple[float, float, float]:
    """The median and the ends of the 80% interval, in seconds. NaN where the model does not say."""
    elapsed = math.nan if device.may_be_partial else device.last_step - device.cycle_start
    histogram, total = table.histogram, 0.0
    for index in range(len(histogram)):
        histogram[index] = 0.0
    for j in range(belief.shape[1]):
        if belief[LOG2_ALPHA, j] > LOG2_TOO_LITTLE and table.bins[j, 0] >= 0:
            probability = np.exp2(belief[LOG2_ALPHA, j])
            delay = 0.0 if math.isnan(elapsed) else elapsed / table.unit - table.timing[j, 0]
            sooner = np.rint(table.timing[j, 1] * delay)
            for column in range(table.bins.shape[1]):
                left = table.bins[j, column]
                # A cycle that has outlasted its timer was held up, and only its state still tells.
                timed = left if sooner > left else min(left - sooner, len(histogram) - 1)
                histogram[int(timed)] += probability
                total += probability
    if total == 0:
        return math.nan, math.nan, math.nan
    low, median, high, below = 0, 0, 0, 0.0
    for index in range(len(histogram)):
        below += histogram[index] / total
        low, median, high = low + (below < LOW), median + (below < 0.5), high + (below < HIGH)
        if below >= HIGH:
            break
    shift = int(np.rint(device.corrections[_part(device)] / table.unit))
    low, median, high = max(low + shift, 0), max(median + shift, 0), max(high + shift, 0)
    margin = np.rint(table.widen * (high - low + 1 + MIN_WIDTH * median))
    lowest, highest = min(max(low - margin, 0.0), median), max(high + margin, median)
    return median * table.unit, lowest * table.unit, highest * table.unit


@subroutine
def foretell(table: TimeLeft, belief: Floats, device: Device) -> None:
    """After each step of a cycle, note how long it is said to last."""
    if table.follow:
        part, left = _part(device), time_left(table, belief, device)[0]
        device.foretold[part] += device.last_step - device.cycle_start + left
        device.times_foretold[part] += 1


@subroutine
def correct(table: TimeLeft, device: Device) -> None:
    """When a cycle has finished. Colder water or other habits make the next ones err in the same way."""
    length = device.last_active - device.cycle_start
    most = MAX_ERROR * length
    for part in range(PARTS_OF_A_CYCLE):
        if device.foretold[part] > 0:
            error = length - device.foretold[part] / device.times_foretold[part]
            device.corrections[part] += table.follow * min(max(error, -most), most)


@subroutine
def _part(device: Device) -> int:
    return min(int(device.progress * PARTS_OF_A_CYCLE), PARTS_OF_A_CYCLE - 1)
