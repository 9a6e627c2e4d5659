"""A thermostat or pump, which starts again by itself: a fridge, a water heater, a sump pump."""

import numpy as np

from streamer.common.tuning import Tunable
from streamer.jit.arrays import Floats
from streamer.learning.builder import Document
from streamer.learning.calibration import DAY
from streamer.learning.evaluation.evidence import MIN_REGULARITY, regularity
from streamer.learning.evaluation.held_out import Fault
from streamer.learning.kinds.on_off import OnOffKind, cut_runs
from streamer.learning.lengths import longest_healthy
from streamer.learning.resampling import Resampler
from streamer.learning.segmentation.cycles import Segmentation
from streamer.learning.segmentation.runs import Runs, find_runs
from streamer.tracking.kind_table import Kind

KIND = Kind(
    name="thermostat",
    habit="starts by itself",
    examples="a fridge or a sump pump",
    alerts="It stalls when it does not stop, does not start again, or short-cycles.",
    sign="its runs are level, and its rests have about the same length",
    listed_at=3,
    starts_by_itself=True,
)


class Tuning(Tunable):
    max_rest = 6 * 3600.0  # people's habits are regular too, but they come round once or twice a day
    max_range = 2.5  # between the levels of a run. A compressor sags by a third; stages differ by more
    overdue = 3.0  # usual cycles, before which nothing is: a warm load or a cold night takes a while
    growth = 2.0  # times its latest rests
    # Of the lower quartiles. Rain or a warm day shortens rests alone, so usual runs must outweigh any rests.
    short_run, short_rest = 0.3, 0.8
    proof = 12.0  # nats, which about ten regular rests give


class ThermostatKind(OnOffKind):
    name = KIND.name
    tried_at = 30
    busy_phase, idle_phase = "running", "resting"

    @classmethod
    def segment(
        cls, readings: Resampler, period: float | None = None, *, is_given: bool = False
    ) -> Segmentation | None:
        """It claims that the other rests foretell each one, for most of the time that was watched."""
        runs = find_runs(readings, period)
        if runs and is_given:
            return cut_runs(readings, runs)
        if not (runs and runs.holds_the_work() and runs.usual_range() < Tuning.max_range):
            return None
        rests = _known_rests(runs)
        if len(rests) < 2 or np.median(rests) > Tuning.max_rest:
            return None
        is_regular = np.average(regularity(rests), weights=rests) > MIN_REGULARITY
        return cut_runs(readings, runs) if is_regular else None

    @classmethod
    def inject_faults(cls, cycle: Floats, rng: np.random.Generator) -> list[Fault]:
        """It does not stop."""
        return [Fault.after(cycle, rng.choice(cycle, Fault.ENDLESS))]

    def phase_limits(self, chance: float) -> dict[str, float]:
        rests = _known_rests(self.runs)
        least = Tuning.overdue * float(np.median(self.runs.seconds()) + np.median(rests))
        limits = {self.busy_phase: self.run_limit(chance, least)}
        if self._is_proven():
            limits[self.idle_phase] = longest_healthy(rests, chance, least)
        return limits

    def stall_rules(self) -> Document:
        if not self._is_proven():
            return {}
        run, rest = (float(np.quantile(own, 0.25)) for own in (self.runs.seconds(), _known_rests(self.runs)))
        period = self.segmentation.period  # a slow plug shows no run as shorter than one reading
        run = max(Tuning.short_run * run, Tuning.short_rest * min(run, 2 * period), period)
        return {
            "short_cycles": {"run": round(run, 2), "rest": round(Tuning.short_rest * rest, 2)},
            "rests_may_grow": Tuning.growth,
        }

    def _is_proven(self) -> bool:
        """A kettle can be regular for a morning, and must not stall in the night."""
        rests = _known_rests(self.runs)
        return bool(rests.sum() + self.runs.seconds().sum() >= DAY or regularity(rests).sum() >= Tuning.proof)


def _known_rests(runs: Runs) -> Floats:
    """Those that the recording cuts off count only where they are already too long to be usual."""
    rests = runs.rests()
    whole = rests[1:-1][~np.isnan(rests[1:-1])]
    ends = rests[[0, -1]]
    return np.r_[whole, ends[ends > whole.max(initial=0)]] if len(whole) > 1 else whole
