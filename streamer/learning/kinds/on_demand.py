"""A short looping model for a device that works on demand, such as a printer.

Between jobs such a device may keep warm with short pulses, and draw no more between them than it does
asleep. So "ready" is a run of quiet states, which each pulse starts again.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from streamer.common.tuning import Tunable
from streamer.jit.arrays import Floats, Ints
from streamer.learning import calibration
from streamer.learning.builder import Document, ModelBuilder
from streamer.learning.chain.programmes import TOO_LONG
from streamer.learning.codebook import Codebook, normalised
from streamer.learning.evaluation.held_out import Fault, HeldOutRun
from streamer.learning.kinds.base import DeviceKind
from streamer.learning.kinds.base import Tuning as KindTuning
from streamer.learning.resampling import Resampler
from streamer.learning.segmentation.bursts import Bursts
from streamer.learning.segmentation.cycles import Cycle, Segmentation, cut
from streamer.learning.segmentation.levels import Levels, runs_of
from streamer.learning.segmentation.rough import Tuning as RoughTuning
from streamer.learning.segmentation.rough import rough_cycles
from streamer.tracking.kind_table import Kind

KIND = Kind(
    name="on_demand",
    habit="does short jobs",
    examples="a kettle or a printer",
    alerts="It stalls when a job lasts far too long, or it never rests.",
    sign="it works in short spells, at no regular times",
    listed_at=2,
    may_be_pieces=True,
    may_be_a_printer=True,
)

SLEEP = "sleep"


class Tuning(Tunable):
    # A job is as long as someone makes it, so the longest so far says little of the next.
    warm_up, working = 2, 10  # times the limits that their lengths would give
    # A job of one step, such as a page or a cup, looks like a pulse, yet it starts the timeout again.
    brief_job, unseen_jobs = 10.0, 2  # seconds, and timeouts in a row
    full_power = 0.25  # of the peak; a slow plug shows pulses only as a mean below this
    waking = 0.1  # of the peak: less wakes nothing
    max_wait = 200  # steps; tracking pays for a state for each
    sharp_burst = 20  # steps: in fewer, a job cannot be told from a pulse
    min_pulses, max_busy = 3, 0.6  # in a usual burst of use, and the share of it that is work
    max_late = 0.65  # of its energy, in the second half: a bread maker waits too, but works hardest last
    stray = 0.03  # of the usual energy: less is a pulse in its sleep


class OnDemandKind(DeviceKind):
    name = KIND.name
    tried_at = 50
    idle_phase = SLEEP

    def __init__(self, segmentation: Segmentation, cycles: list[Cycle], seed: int) -> None:
        super().__init__(segmentation, cycles, seed)
        lengths = self.symbols.lengths
        self.blurred = bool(np.median(lengths) < Tuning.sharp_burst)
        endless = np.flatnonzero(lengths > 5 * np.quantile(lengths, 0.75, method="lower") + 5)
        self._set_aside(
            cycles, dict.fromkeys(endless.tolist() if len(cycles) > KindTuning.min_cycles else [], TOO_LONG)
        )

    @classmethod
    def segment(
        cls, readings: Resampler, period: float | None = None, *, is_given: bool = False
    ) -> Segmentation | None:
        rough = rough_cycles(readings, period)
        if not rough:
            return None
        # With several values, no kind that is simply on or off will take cycles too brief for a profile.
        is_brief = rough.steps.values.shape[1] > 1 and rough.usual_length() < RoughTuning.min_profile_steps
        if not (is_given or is_brief or _works_on_demand(rough.bursts, rough.groups)):
            return None
        spans = rough.bursts.spans(_bursts_of_use(rough.bursts))
        return replace(cut(readings, rough.steps, rough.levels, spans), on_demand=True)

    def build(self, cycles: Ints) -> ModelBuilder:
        levels, quiet = self.segmentation.levels, self.assembly.quiet
        assert levels is not None
        assert quiet is not None
        return looping_model(
            self.codebook, levels, [self.values[cycle] for cycle in cycles], quiet, self.blurred
        )

    @classmethod
    def inject_faults(cls, cycle: Floats, rng: np.random.Generator) -> list[Fault]:
        """It never sleeps. Its last few steps are most likely a wait, so half of the cycle recurs."""
        endless = np.resize(cycle[len(cycle) // 2 :], (Fault.ENDLESS, cycle.shape[1]))
        return [Fault.after(Fault.opening(cycle, rng), endless)]

    def calibrated(self, document: Document, runs: Sequence[HeldOutRun], rate: float) -> Document:
        phases = dict(document["phases"])  # every fold has the same ones, in the same order
        timeouts = Tuning.unseen_jobs if self.segmentation.period >= Tuning.brief_job else 1
        allowances = {"warm-up": Tuning.warm_up, "working": Tuning.working, "ready": timeouts}
        for index, (name, phase) in enumerate(phases.items()):
            if not phase.get("idle"):
                limit = allowances.get(name, 1) * calibration.phase_limit(runs, index, rate)
                phases[name] = {"limit": limit} | phase
        document = super().calibrated(document, runs, rate) | {"phases": phases}
        if rules := calibration.restless(self.segmentation):
            document["alerts"]["stalled"] = rules
        return document


def _works_on_demand(bursts: Bursts, groups: Ints) -> bool:
    """Its bursts of use are mostly waiting between short pulses, which keep it warm after its work."""
    lengths = bursts.length(groups)
    pulses = bursts.typical(groups[:, 1] - groups[:, 0], groups)
    busy = bursts.typical(bursts.work(groups) / lengths, groups)
    halves = np.searchsorted(bursts.first, bursts.spans(groups).mean(axis=1))
    late = bursts.energy(np.column_stack([halves, groups[:, 1]])) / bursts.energy(groups)
    return (
        pulses >= Tuning.min_pulses
        and busy < Tuning.max_busy
        and bursts.typical(late, groups) < Tuning.max_late
    )


def _bursts_of_use(bursts: Bursts) -> Ints:
    """Even a faint pulse shows that it is awake, but one alone is no use."""
    groups = bursts.cycles(are_blips_work=True)
    energy = bursts.energy(groups)
    return groups[energy > Tuning.stray * bursts.typical(energy, groups)]


def looping_model(
    codebook: Codebook, levels: Levels, cycles: Sequence[Floats], quiet: Floats, blurred: bool
) -> ModelBuilder:
    """Where readings are too `blurred` to tell a job from a pulse, there is one phase beside sleep."""
    powers = [np.nan_to_num(cycle[:, levels.column], nan=levels.rest) for cycle in cycles]
    waits = np.concatenate([np.diff(runs_of(power <= levels.working), axis=0)[0] for power in powers])
    later = np.concatenate([np.diff(runs_of(_is_full(power, levels)), axis=0)[0][1:] for power in powers])
    longest_pulse = int(np.quantile(later, 0.9)) + 1 if len(later) >= 2 * len(cycles) else 0
    wait = min(int(1.25 * waits.max(initial=0)) + 2, Tuning.max_wait)
    paths = [_path(power, levels, longest_pulse) for power in powers]
    labels, values = np.concatenate(paths), np.concatenate(cycles)

    waking = levels.floor + Tuning.waking * (levels.peak - levels.floor)
    asleep = quiet + 1e-4 * codebook.flicker(waking)  # a little above rest wakes nothing

    def emissions(state: str) -> Floats:
        own = codebook.estimate(codebook.total(values[labels == state]) + 0.1 * codebook.stray)
        own[codebook.below(max(waking, levels.working) if state == "warm-up" else levels.working)] *= 1e-4
        return normalised(own)

    builder = ModelBuilder(codebook)
    waiting = [f"quiet-{step + 1}" for step in range(wait)]
    warm_up, working, ready = ["awake"] * 3 if blurred else ["warm-up", "working", "ready"]
    builder.add("warm-up", emissions("warm-up"), warm_up, 0.0)
    builder.add("working", emissions("working"), working, 0.25)
    builder.add("pulse", emissions("pulse"), ready, 0.5)
    for step, state in enumerate(waiting):
        builder.add(state, quiet, ready, 0.5 + 0.5 * step / wait)
    builder.add(SLEEP, asleep, SLEEP, 1.0)

    transitions = [transition for path in paths for transition in pairwise([*path, "quiet"])]
    for state in ("warm-up", "working", "pulse"):
        targets = {"working": "working", "pulse": "pulse", "quiet": waiting[0], state: state}
        builder.link(
            state, {name: transitions.count((state, label)) + 0.1 for label, name in targets.items()}
        )
    resumes = {target: transitions.count(("quiet", target)) + 0.1 for target in ("working", "pulse")}
    rate = min(sum(resumes.values()) / (np.sum(labels == "quiet") + wait * len(cycles)), 0.3)
    for state, following in pairwise([*waiting, SLEEP]):
        builder.link(state, resumes, rate / sum(resumes.values()))
        builder.link(state, {following: 1 - rate})
    builder.link(SLEEP, {SLEEP: 1, "warm-up": 1e-4})
    builder.start = {SLEEP: 1.0}
    return builder


def _is_full(power: Floats, levels: Levels) -> np.ndarray:
    return power - levels.floor > Tuning.full_power * (levels.peak - levels.floor)


def _path(power: Floats, levels: Levels, longest_pulse: int) -> np.ndarray:
    path = np.where(power > levels.working, "pulse", "quiet").astype(object)
    begins, ends = runs_of(_is_full(power, levels))
    for begin, end in zip(begins, ends, strict=True):
        if end - begin > longest_pulse:
            path[begin:end] = "working"
    path[: ends[0] if len(ends) and "quiet" not in path[: ends[0]] else 1] = "warm-up"
    return path
