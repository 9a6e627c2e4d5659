"""A machine that repeats a cycle, which its batch id or else its own repetition marks."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from streamer.common.tuning import Tunable
from streamer.inputs.files.quantities import is_power
from streamer.jit.arrays import Floats, Ints
from streamer.learning import calibration
from streamer.learning.builder import Document, ModelBuilder
from streamer.learning.chain.fitting import first_guess, fit_chains
from streamer.learning.chain.machine_model import MachineBuilder, Regime
from streamer.learning.chain.machine_phases import phases_of_states
from streamer.learning.chain.naming import programme_names
from streamer.learning.chain.programmes import CUT_SHORT, TOO_LONG, UNLIKE
from streamer.learning.chain.regimes import are_odd, outlines, regimes
from streamer.learning.chain.student import StudentEmissions
from streamer.learning.evaluation.held_out import Fault, HeldOutRun
from streamer.learning.kinds.base import DeviceKind, ProgrammeSummary
from streamer.learning.kinds.programme import ProgrammeKind
from streamer.learning.resampling import Resampler
from streamer.learning.segmentation.batches import are_rests, segment_by_batch
from streamer.learning.segmentation.cycles import Cycle, Segmentation, finest_period
from streamer.learning.segmentation.levels import find_levels
from streamer.learning.segmentation.pauses import UNNAMED
from streamer.learning.segmentation.repetition import segment_by_repetition
from streamer.learning.segmentation.rough import rough_cycles
from streamer.tracking.kind_table import Kind

KIND = Kind(
    name="machine",
    habit="repeats a cycle",
    examples="a press or an autoclave",
    alerts="It stalls when it is stuck in mid-cycle.",
    sign="a batch id, or its own repetition, marks its cycles",
    listed_at=6,
    has_course=True,
    makes_scrap=True,
)

MIN_STILL = 0.5  # of the values that move: a temperature goes on falling while an appliance rests
ODD_LENGTH = 1.4  # times that of all other cycles but one, or as much shorter
STALL_UNIT = 0.1  # of a cycle: the margin on the time without progress


class Tuning(Tunable):
    max_examples = 100  # cycles of a regime: more cost time, and hardly move its chain
    min_states = 4  # room for the longest advance


class MachineKind(DeviceKind):
    name = KIND.name
    tried_at = 10

    def __init__(self, segmentation: Segmentation, cycles: list[Cycle], seed: int) -> None:
        self.segmentation, self.values = segmentation, [cycle.values for cycle in cycles]
        self.family = StudentEmissions(self.values)
        self.lengths = self.family.lengths
        shapes = outlines(self.values, self.family.centre, self.family.spread)
        self._set_aside(cycles, _flaws(are_odd(shapes), self.lengths))
        numbers = regimes(shapes[self.kept], self.lengths[self.kept])
        self.members = [self.kept[numbers == number] for number in range(numbers.max() + 1)]
        self.names = programme_names(
            [[self.values[cycle] for cycle in own] for own in self.members], segmentation
        )
        self.regimes = [self._regime(own, None, seed) for own in self.members]

    @classmethod
    def segment(
        cls, readings: Resampler, period: float | None = None, *, is_given: bool = False
    ) -> Segmentation | None:
        found = segment_by_batch(readings, period)
        if not found and (is_given or _may_repeat(readings, period)):
            found = segment_by_repetition(readings, period)
        return found if found and not found.levels else None

    def _regime(self, cycles: Ints, whole: Regime | None, seed: int = 0) -> Regime:
        """A fold takes its phases from the `whole` regime: they are slow to find, and set no limit."""
        count, cycles = len(cycles), cycles[:: -(-len(cycles) // Tuning.max_examples)]
        states = max(int(np.median(self.lengths[cycles])), Tuning.min_states)
        (chain,) = fit_chains([first_guess(self.family, cycles, states)], cycles)
        if whole:
            phases = [whole.phases[state * len(whole.phases) // len(chain)] for state in range(len(chain))]
        else:
            phases = phases_of_states([self.cycles[cycle] for cycle in cycles], chain.paths, len(chain), seed)
        return Regime(chain, phases, count)

    def build(self, cycles: Ints) -> ModelBuilder:
        chosen = dict(zip(self.names, self.regimes, strict=True))
        if len(cycles) < len(self.kept):
            members = (np.intersect1d(own, cycles) for own in self.members)
            pairs = zip(chosen.items(), members, strict=True)
            chosen = {name: self._regime(own, whole) for (name, whole), own in pairs if len(own)}
        return MachineBuilder(chosen, self.segmentation.period, loops=not self.segmentation.by_batch)

    def document(self, cycles: Ints) -> Document:
        return {
            "format": 1,
            "period": self.segmentation.period,
            **self.build(cycles).document(self.idle_phase),
        }

    def calibrated(self, document: Document, runs: Sequence[HeldOutRun], rate: float) -> Document:
        """Only stalls get a limit. Other alerts would say in each cycle what `abnormal` says once."""
        period = self.segmentation.period
        unit = (
            max(STALL_UNIT * float(np.median(self.lengths)), 2)
            * period
            * (1 + calibration.Tuning.few / len(runs))
        )
        after = (
            calibration.limit([run.since(run.devices.peak_since).max() for run in runs], rate / 10, unit)
            + unit
        )
        # A fault can hold the filter back while the machine runs on, but not for longer than the cycle.
        after = max(after, float(np.median(self.lengths)) * period)
        return document | {
            "alerts": {"stalled": {"after": calibration.in_whole_steps(after, period)}},
            "remaining": document["remaining"] | {"widen": calibration.widening(runs)},
        }

    @classmethod
    def inject_faults(cls, cycle: Floats, rng: np.random.Generator) -> list[Fault]:
        return ProgrammeKind.inject_faults(cycle, rng)

    def programme_summaries(self) -> list[ProgrammeSummary]:
        found = []
        for name, members, regime in zip(self.names, self.members, self.regimes, strict=True):
            runs = groupby(regime.phases)
            phases = tuple((phase, len(list(states)) * self.segmentation.period) for phase, states in runs)
            found.append(ProgrammeSummary(name, tuple(self.cycles[cycle] for cycle in members), phases))
        return found


class RestingMachineKind(ProgrammeKind):
    """Its batch id stays the same while it waits for the next, so it needs a programme's states for rest."""

    name = KIND.name
    tried_at = 20

    @classmethod
    def segment(
        cls, readings: Resampler, period: float | None = None, *, is_given: bool = False
    ) -> Segmentation | None:
        return segment_by_batch(readings, period)


def _may_repeat(readings: Resampler, period: float | None) -> bool:
    """A lone power that repeats is a thermostat's, and a device that rests is cut where it does."""
    if readings.values.shape[1] > 1:
        if not (rough := rough_cycles(readings, period)) or len(rough.groups) < 2:
            return True
        work = np.searchsorted(rough.steps.ticks, rough.bursts.spans(rough.groups))
        return not are_rests(
            rough.steps, work, np.column_stack([work[:-1, 1] + 1, work[1:, 0] - 1]), MIN_STILL
        )
    name = readings.recording.columns[0]
    if readings.joules_per_count or readings.reports == "on_change" or is_power(name) or name in UNNAMED:
        return False
    steps = readings.steps(period or finest_period(readings))
    return find_levels(steps.values, steps.period) is None


def _flaws(is_odd: np.ndarray, lengths: Ints) -> dict[int, str]:
    flaws = dict.fromkeys(np.flatnonzero(is_odd).tolist(), UNLIKE)
    if len(lengths) > 4:
        short, long = np.quantile(lengths, [0.1, 0.9], method="nearest").clip(*np.sort(lengths)[[1, -2]])
        company = (np.abs(np.log(lengths[:, None] / lengths)) < 0.1).sum(axis=1) >= max(
            5, 0.04 * len(lengths)
        )
        flaws |= dict.fromkeys(np.flatnonzero(~company & (lengths < short / ODD_LENGTH)).tolist(), CUT_SHORT)
        flaws |= dict.fromkeys(np.flatnonzero(~company & (lengths > long * ODD_LENGTH)).tolist(), TOO_LONG)
    return flaws
