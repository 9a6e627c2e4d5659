"""A steady load, such as a router. It has no cycles."""

import numpy as np

from streamer.common.tuning import Tunable
from streamer.jit.arrays import Floats, Ints
from streamer.learning.builder import Document, ModelBuilder
from streamer.learning.codebook import OnOff
from streamer.learning.evaluation.held_out import Fault
from streamer.learning.kinds.base import DeviceKind, TooFewCyclesError
from streamer.learning.kinds.on_off import on_off_model
from streamer.learning.resampling import Resampler
from streamer.learning.segmentation.cycles import Cycle, Segmentation, finest_period
from streamer.learning.segmentation.levels import Levels
from streamer.learning.segmentation.levels import Tuning as LevelTuning
from streamer.learning.segmentation.noise import is_noise
from streamer.tracking.kind_table import Kind

KIND = Kind(
    name="steady",
    habit="is always on",
    examples="a router",
    alerts="It has no runs, so only its silence raises an alert.",
    sign="it stays at one level",
    listed_at=5,
    has_runs=False,
)


class Tuning(Tunable):
    band = 0.5  # of its level: a router draws that much more when it is busy
    max_excess = 0.002  # the share of its energy that it may draw above that band, in spikes
    # Sooner than this, it may just as well be a machine that nobody has used yet.
    min_watched = 2 * 86400.0
    flicker_range = 3.0  # times its usual height
    period = 60.0
    busy = 3.0  # times its level: should it ever draw this much, that is a run


class SteadyKind(DeviceKind):
    name = KIND.name
    tried_at = 40
    idle_phase = "steady"
    min_cycles = 0
    codebook: OnOff

    def __init__(self, segmentation: Segmentation, cycles: list[Cycle], seed: int) -> None:
        assert segmentation.levels
        level, watched = segmentation.levels.rest, len(segmentation.between) * segmentation.period
        if watched < Tuning.min_watched or level <= 0:
            raise TooFewCyclesError(
                f"found no cycles: the readings stay at about {level:.3g}. Record the device at work; "
                "or, if it never idles, record its batch or job id, "
                "and name that with --cycle-column, or in a config as cycle"
            )
        self.segmentation, self.values = segmentation, []
        self.codebook = OnOff(segmentation.levels.working)
        self._set_aside([], {})

    @classmethod
    def segment(
        cls, readings: Resampler, period: float | None = None, *, is_given: bool = False
    ) -> Segmentation | None:
        """It claims that one level, with some noise, is all that there is."""
        steps = readings.steps(period or finest_period(readings))
        if (
            steps.values.shape[1] > 1
            or len(steps.ticks) <= 4 * LevelTuning.spikes
            or not np.ptp(steps.values)
        ):
            return None
        values = steps.values[:, 0]
        level = float(np.median(values))
        high = values[values > (1 + Tuning.band) * level]
        if len(high) and is_noise(readings, level, usual := float(np.median(high))):
            high = high[
                high - level >= min(LevelTuning.standby_watts, Tuning.flicker_range * (usual - level))
            ]
        if level < 0 or ((high - level).sum() > Tuning.max_excess * values.sum() and not is_given):
            return None
        low = values[values < (1 - Tuning.band) * level]
        may_rest = len(low) > LevelTuning.min_rest * len(values) and not is_given
        if may_rest and not is_noise(readings, float(np.median(low)), level):
            return None
        working = max(Tuning.busy * level, level + LevelTuning.standby_watts, float(values.max()))
        steps = readings.steps(period or max(steps.period, Tuning.period))
        return Segmentation(
            steps.period, Levels(0, level, level, working, working, working), [], steps.values, False
        )

    def build(self, cycles: Ints) -> ModelBuilder:
        return on_off_model(self.codebook, 1, 0, "busy", self.idle_phase)

    def document(self, cycles: Ints) -> Document:
        return {"format": 1, "alerts": {}, **self.build(cycles).document(self.idle_phase)}

    @classmethod
    def inject_faults(cls, cycle: Floats, rng: np.random.Generator) -> list[Fault]:
        return []
