"""A device that runs programmes, such as a washing machine: a profile HMM for each."""

from itertools import groupby, permutations

import numpy as np

from streamer.common.tuning import Tunable
from streamer.jit.arrays import Bools, Floats, Ints
from streamer.learning.builder import Document, ModelBuilder
from streamer.learning.chain import naming
from streamer.learning.chain.appliance_model import add_leaps, add_switches
from streamer.learning.chain.programmes import CycleClustering, Programme, counterparts
from streamer.learning.codebook import Bins, normalised
from streamer.learning.evaluation.evidence import direction
from streamer.learning.evaluation.held_out import Fault
from streamer.learning.kinds.base import DeviceKind, ProgrammeSummary
from streamer.learning.kinds.base import Tuning as KindTuning
from streamer.learning.resampling import Resampler
from streamer.learning.segmentation.blips import trim_blips
from streamer.learning.segmentation.cycles import Cycle, Segmentation, cut, with_lead_in
from streamer.learning.segmentation.levels import Levels, runs_of
from streamer.learning.segmentation.rough import Tuning as RoughTuning
from streamer.learning.segmentation.rough import rough_cycles
from streamer.tracking.kind_table import Kind

KIND = Kind(
    name="programme",
    habit="runs programmes",
    examples="a washer or a dryer",
    alerts="It stalls when it is stuck, or quiet in mid-run.",
    sign="its runs take a like course",
    listed_at=1,
    has_course=True,
    may_be_chance=True,
)


class Tuning(Tunable):
    min_direction = 0.5  # nats a step; a compressor's sag gives less, and a washer twice as much
    # Few or coarse cycles show little direction. Long ones with a pump and a heater are a programme anyway.
    nats_by_range = 0.2  # for each factor of e between the low and the high levels of work
    min_long = 15 * 60.0
    timed, min_timed = 0.1, 5  # lengths that spread by less than this share, in so many cycles, are a timer's
    heatings, cooling = 5, 0.125  # so many, and none this share of a cycle from the next, are a thermostat's
    # A dishwasher that is opened while it dries lacks its last drain. Until cycles show how common that is,
    # time left expects the whole programme, as strongly as this many cycles would.
    run_to_the_end = 15
    follow = 0.1  # of each cycle's error in time left: a season is followed within some twenty cycles
    tail, alike = 0.1, 0.05  # a tail is at least this share of a cycle; lengths this near are alike


class ProgrammeKind(DeviceKind):
    name = KIND.name
    tried_at = 60

    def __init__(self, segmentation: Segmentation, cycles: list[Cycle], seed: int) -> None:
        super().__init__(segmentation, cycles, seed)
        self.clustering = CycleClustering(self.symbols, self.values)
        everything = np.arange(len(cycles))
        self.programmes = self.clustering.programmes(everything)
        flaws = self.clustering.misfits(self.programmes)
        self._set_aside(cycles, flaws if len(cycles) - len(flaws) >= KindTuning.min_cycles else {})
        if len(self.kept) < len(cycles):
            self.programmes = self.clustering.programmes(self.kept)
        if segmentation.levels:
            share = len(cycles) / (len(cycles) + Tuning.run_to_the_end)
            self.recency[_lack_their_tail(self.values, segmentation.levels)] *= share
        self.names = naming.programme_names(
            [[self.values[cycle] for cycle in own.cycles] for own in self.programmes], segmentation
        )
        self.labels = naming.label_steps(self.programmes, cycles, segmentation.levels, seed)

    @classmethod
    def segment(
        cls, readings: Resampler, period: float | None = None, *, is_given: bool = False
    ) -> Segmentation | None:
        """It claims that its cycles follow a course, which the other cycles foretell."""
        if not (rough := rough_cycles(readings, period)):
            return None
        steps, levels = rough.steps, rough.levels
        spans = rough.bursts.spans(trim_blips(rough.bursts, rough.groups))
        has_one_value = steps.values.shape[1] == 1
        if has_one_value and rough.usual_length() < RoughTuning.min_profile_steps:
            return None
        found = cut(readings, steps, levels, with_lead_in(steps, levels, spans))
        return found if is_given or not has_one_value or _has_a_course(found, levels) else None

    def build(self, cycles: Ints) -> ModelBuilder:
        programmes: list[Programme] = self.programmes
        if len(cycles) < len(self.kept):
            programmes = self.clustering.programmes(cycles)
        names = naming.programme_names(
            [[self.values[cycle] for cycle in own.cycles] for own in programmes], self.segmentation
        )
        shares = normalised(np.array([self.recency[own.cycles].sum() + 0.3 for own in programmes]))
        builder = self.assembly.builder(
            chains=dict(zip(names, programmes, strict=True)),
            phases=[naming.phases_of_states(own, self.labels) for own in programmes],
            shares=shares,
            novel=min((len(self.cycles) - len(self.kept) + 1) / (len(self.cycles) + 2), 0.2),
        )
        for index, own in enumerate(programmes):
            low, usual, high = np.quantile(self.clustering.lengths[own.cycles], [0.25, 0.5, 0.9])
            self.assembly.add_waits(builder, index, own, [self.values[cycle] for cycle in own.cycles])
            add_leaps(builder, index, len(own), (high - low) / usual)
        for (index, own), (other, rival) in permutations(enumerate(programmes), 2):
            add_switches(builder, index, other, counterparts(own, rival), shares[other])
        return builder

    def document(self, cycles: Ints) -> Document:
        document = super().document(cycles)
        return document | {"remaining": document["remaining"] | {"follow": Tuning.follow}}

    @classmethod
    def inject_faults(cls, cycle: Floats, rng: np.random.Generator) -> list[Fault]:
        """It sticks at a random point, and repeats its last few steps."""
        before = Fault.opening(cycle, rng)
        return [Fault.after(before, rng.choice(before[-3:], max(2 * len(cycle), 200)))]

    def programme_summaries(self) -> list[ProgrammeSummary]:
        found = []
        for name, programme in zip(self.names, self.programmes, strict=True):
            usual = programme.cycles[
                np.argsort(self.symbols.lengths[programme.cycles])[len(programme.cycles) // 2]
            ]
            runs = groupby(self.labels[usual])
            phases = tuple((phase, len(list(steps)) * self.segmentation.period) for phase, steps in runs)
            found.append(
                ProgrammeSummary(name, tuple(self.cycles[cycle] for cycle in programme.cycles), phases)
            )
        return found


def _has_a_course(found: Segmentation, levels: Levels) -> bool:
    cycles = [cycle.values for cycle in found.cycles if not cycle.flaw] or [c.values for c in found.cycles]
    lengths, values = np.array(list(map(len, cycles))), np.concatenate(cycles)
    low, usual, high = np.quantile(lengths, [0.16, 0.5, 0.84])
    is_long = usual * found.period >= Tuning.min_long
    if is_long and len(cycles) >= Tuning.min_timed and high - low < 2 * Tuning.timed * usual:
        return True
    if np.mean([_only_holds_its_heat(own[:, 0] > (levels.rest + levels.peak) / 2) for own in cycles]) > 0.5:
        return False
    evidence = direction(Bins(levels, values), cycles) if len(cycles) > 1 else 0.0
    if is_long:
        gentle, hard = np.quantile(values[values > levels.working] - levels.floor, [0.2, 0.95])
        evidence += Tuning.nats_by_range * np.log(hard / gentle)
    return evidence >= Tuning.min_direction


def _only_holds_its_heat(is_heating: Bools) -> bool:
    """An oven heats up first, which is a direction, but then goes on for as long as it was set to."""
    begins, ends = runs_of(is_heating)
    if len(begins) < Tuning.heatings:
        return False
    longest_off = np.max(np.r_[begins, len(is_heating)] - np.r_[0, ends])
    return bool(longest_off < Tuning.cooling * len(is_heating))


def _lack_their_tail(cycles: list[Floats], levels: Levels) -> Bools:
    """Those that end where another goes quiet for long, before a last blip."""
    lengths, bodies = np.array(list(map(len, cycles))), []
    for cycle in cycles:
        working = np.flatnonzero(cycle[:, levels.column] > levels.working)
        before_quiet = working[:-1][np.diff(working) > Tuning.tail * len(cycle)]
        if len(before_quiet) and np.sum(working > before_quiet[-1]) < Tuning.alike * len(cycle):
            bodies.append(before_quiet[-1] + 1)
    return np.asarray(
        (np.abs(lengths[:, None] - np.array(bodies)) <= Tuning.alike * lengths[:, None]).any(axis=1)
    )
