"""A first look for cycles, from levels alone, which several kinds of device start from."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from streamer.common.tuning import Tunable
from streamer.jit.arrays import Ints
from streamer.learning.resampling import Resampler, Steps
from streamer.learning.segmentation.bursts import Bursts
from streamer.learning.segmentation.cycles import finest_period, suitable_period
from streamer.learning.segmentation.levels import Levels, find_levels
from streamer.learning.segmentation.noise import is_noise


class Tuning(Tunable):
    min_profile_steps = 5  # fewer show no course


@dataclass(frozen=True, eq=False)
class RoughCycles:
    steps: Steps
    levels: Levels
    bursts: Bursts
    groups: Ints

    def usual_length(self) -> float:
        return self.bursts.typical(self.bursts.length(self.groups), self.groups)


_FOUND = WeakKeyDictionary[Resampler, dict[float | None, RoughCycles | None]]()  # by period


def rough_cycles(readings: Resampler, period: float | None) -> RoughCycles | None:
    """None for a device that never rests. Without a period, it chooses one."""
    if period not in (found := _FOUND.setdefault(readings, {})):
        found[period] = _look(readings, period)
    return found[period]


def _look(readings: Resampler, period: float | None) -> RoughCycles | None:
    steps = readings.steps(period or finest_period(readings))
    levels = find_levels(steps.values, steps.period)
    levels = levels and levels.above(readings.guidance.least)
    if not levels or (steps.values.shape[1] == 1 and is_noise(readings, levels.floor, levels.peak)):
        return None
    bursts = Bursts(steps, levels)
    groups = bursts.cycles()
    if period is None and (period := suitable_period(readings, steps, bursts.spans(groups))) != steps.period:
        return rough_cycles(readings, period)
    return RoughCycles(steps, levels, bursts, groups)


def why_no_cycles(readings: Resampler) -> str:
    steps = readings.steps(finest_period(readings))
    values = steps.values[:, 0][~np.isnan(steps.values[:, 0])]
    if len(values) < 20:
        return f"found no cycles in only {len(values)} steps; record at least 3 whole cycles"
    if np.ptp(np.nan_to_num(steps.values, nan=values[0]), axis=0).max() == 0:
        return f"found no cycles: every reading is {values[0]:g}"
    if find_levels(-steps.values, steps.period):
        return (
            "found no cycles: the readings rest at their highest; "
            f"for a plug wired backwards, give {readings.guidance.option('scale', '-1')}"
        )
    return (
        "found no cycles: the readings never come to rest. If the machine never idles, "
        f"record its batch or job id, and {readings.guidance.how_to_name_the_batch_id()}"
    )
