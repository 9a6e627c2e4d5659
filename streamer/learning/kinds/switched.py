"""Something that people switch, such as a television. Its runs may be of any length."""

import numpy as np

from streamer.common.tuning import Tunable
from streamer.jit.arrays import Floats
from streamer.learning.codebook import OnOff
from streamer.learning.evaluation.held_out import Fault
from streamer.learning.kinds import on_off
from streamer.learning.kinds.on_off import OnOffKind, cut_runs
from streamer.learning.resampling import Resampler
from streamer.learning.segmentation.cycles import Segmentation
from streamer.learning.segmentation.runs import find_runs
from streamer.tracking.kind_table import Kind

KIND = Kind(
    name="switched",
    habit="is on for any time",
    examples="a TV or a computer",
    alerts="It stalls only when it is on for far longer than ever. Given this kind, it never does.",
    sign="it is on or off, and its runs are of any length",
    listed_at=4,
    may_be_pieces=True,
    may_be_a_printer=True,
)


class Tuning(Tunable):
    highest_rest = 0.995  # as a quantile: above it lie only the steps in which a run begins or ends


class SwitchedKind(OnOffKind):
    name = KIND.name
    tried_at = 80
    busy_phase, idle_phase = "on", "off"

    @classmethod
    def segment(
        cls, readings: Resampler, period: float | None = None, *, is_given: bool = False
    ) -> Segmentation | None:
        """It claims nothing of its runs, so two levels are enough."""
        runs = find_runs(readings, period)
        return cut_runs(readings, runs) if runs else None

    def _new_codebook(self, seed: int) -> OnOff:
        """People may turn it down to near its threshold, where it must not seem to go on and off."""
        values, working = self.runs.steps.values[:, 0], self.runs.levels.working
        return OnOff(
            working, (float(np.quantile(values[values <= working], Tuning.highest_rest)) + working) / 2
        )

    def phase_limits(self, chance: float) -> dict[str, float]:
        """An irregular pump looks just like a television, so only one that is known to stay on has none."""
        stays_on = self.is_given or on_off.Tuning.by_hand * self.longest_run() > self.stuck_on_after()
        return {} if stays_on else {self.busy_phase: self.stuck_on_after()}

    @classmethod
    def inject_faults(cls, cycle: Floats, rng: np.random.Generator) -> list[Fault]:
        return []
