"""Work on demand that is simply on or off, such as a kettle's, or a printer's as a slow plug shows it."""

import numpy as np

from streamer.common.tuning import Tunable
from streamer.jit.arrays import Floats
from streamer.learning import calibration
from streamer.learning.builder import Document
from streamer.learning.evaluation.evidence import regularity
from streamer.learning.evaluation.held_out import Fault
from streamer.learning.kinds import on_off
from streamer.learning.kinds.on_demand import SLEEP, OnDemandKind
from streamer.learning.kinds.on_off import OnOffKind, cut_runs
from streamer.learning.resampling import Resampler
from streamer.learning.segmentation.cycles import Segmentation
from streamer.learning.segmentation.runs import find_runs


class Tuning(Tunable):
    max_job = 15 * 60.0  # a usual one. What runs for longer is stopped by a person, unless it has a programme


class BriefJobKind(OnOffKind):
    name = OnDemandKind.name
    tried_at = 70
    busy_phase, idle_phase = "awake", SLEEP

    @classmethod
    def segment(
        cls, readings: Resampler, period: float | None = None, *, is_given: bool = False
    ) -> Segmentation | None:
        """It claims that a job ends by itself, so that the other jobs foretell how long each lasts."""
        runs = find_runs(readings, period)
        if not runs or len(lengths := runs.seconds()) < 2 or np.median(lengths) > Tuning.max_job:
            return None
        is_bounded = np.average(regularity(lengths), weights=np.sqrt(lengths)) > 0
        return cut_runs(readings, runs) if is_bounded else None

    @classmethod
    def inject_faults(cls, cycle: Floats, rng: np.random.Generator) -> list[Fault]:
        return OnDemandKind.inject_faults(cycle, rng)

    def stall_rules(self) -> Document:
        return calibration.restless(self.segmentation)

    def phase_limits(self, chance: float) -> dict[str, float]:
        least = on_off.Tuning.by_hand * (self.longest_run() + self.segmentation.period)
        return {self.busy_phase: self.run_limit(chance, least)}
