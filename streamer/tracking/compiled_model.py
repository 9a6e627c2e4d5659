"""The part of the kernel's parameters that follows from a model alone, whatever a monitor's settings."""

import math
from functools import cached_property

import numpy as np

from streamer.engine.emissions import Categorical, StudentT
from streamer.engine.forward import edges_of
from streamer.engine.phases import RUNNING
from streamer.engine.spec import ModelSpec
from streamer.engine.weights import as_weights
from streamer.errors import InputError
from streamer.jit.arrays import Floats
from streamer.tracking.kernel import params as kernel
from streamer.tracking.kernel.remaining import TimeLeft
from streamer.tracking.readings import cycle_key
from streamer.verdicts.judge import Judge

FALL_BACK = 0.1  # in a model with fault states, a fall in progress that is more than a wobble
UNDER_WAY = 0.01  # P(a device of which nothing is known is in mid-cycle)
RARE_TRANSITION = 0.02
QUIET_MARGIN = 1.25  # on a programme's longest quiet spell, since the next cycle's may be longer
MAX_TIME_BINS = 2048


class CompiledModel:
    def __init__(self, spec: ModelSpec) -> None:
        """Raises InputError if no cycle can start."""
        self.spec = spec
        self.cycle, self.fault_states = _cycle_and_fault_states(spec)
        self.recipes = {cycle_key(own.recipe): CompiledModel(own) for own in spec.other_recipes}
        self._digests: dict[float, str] = {}

    @cached_property
    def judge(self) -> Judge | None:
        return Judge(self.spec.normal) if self.spec.normal and len(self.spec.normal.healthy) else None

    def digest(self, joules_per_count: float) -> str:
        if joules_per_count not in self._digests:
            self._digests[joules_per_count] = self.spec.digest(joules_per_count)
        return self._digests[joules_per_count]


def without_states() -> tuple[kernel.CycleParams, kernel.FaultStates]:
    weights, floats, ints = as_weights(np.ones(1)), np.zeros(0), np.zeros(0, np.int64)
    time_left = TimeLeft(np.zeros((0, 0), np.int16), np.zeros((0, 2)), 1.0, 0.0, 0.0, floats)
    edges = edges_of(np.ones((1, 1)))
    return (
        kernel.CycleParams(edges, weights, weights, True, floats, floats, ints, ints, floats, 0.0, time_left),
        kernel.FaultStates(ints, floats, weights, floats, weights, 0.0, 0.0, False, 0),
    )


def _cycle_and_fault_states(spec: ModelSpec) -> tuple[kernel.CycleParams, kernel.FaultStates]:
    phases, idle, count = spec.phases, spec.phases.idle, len(spec.states)
    sources, targets, probabilities = spec.transitions
    exit_ = np.zeros(count) if spec.exit is None else spec.exit.copy()
    absorbing = np.bincount(sources, minlength=count) == 1
    absorbing &= np.bincount(sources[sources == targets], minlength=count) == 1
    from_idle = np.bincount(targets, probabilities * idle[sources], count).astype(float)
    opening = _first_with_mass(spec.start * ~idle, from_idle * ~idle)
    if not opening.any():
        raise InputError(
            "no cycle can start: neither start nor an idle state leads to a state that is not idle"
        )
    falls = (phases.positions[sources] - phases.positions[targets])[~idle[sources]]
    resting = _first_with_mass(spec.start * idle, idle.astype(float))
    cycle = kernel.CycleParams(
        edges=spec.edges,
        opening=as_weights(opening if idle.any() else spec.start),
        resting=as_weights(resting),
        has_idle=bool(idle.any()),
        ended=np.where(idle | (absorbing & (exit_ == 0)), 1.0, exit_),
        exit=exit_,
        phase_of_state=phases.of_state,
        programme_of_state=phases.programme_of_state,
        positions=phases.positions,
        loop_back=FALL_BACK if spec.has_fault_states else float(falls[falls > 0].min(initial=math.inf) / 2),
        time_left=_time_left(spec),
    )
    return cycle, _fault_states(spec, opening, resting) if spec.has_fault_states else without_states()[1]


def _first_with_mass(preferred: Floats, otherwise: Floats) -> Floats:
    chosen = preferred if preferred.any() else otherwise
    return chosen / (chosen.sum() or 1)


def _time_left(spec: ModelSpec) -> TimeLeft:
    seconds, unit = spec.phases.seconds_left, spec.period or 1.0
    unit *= max(1, math.ceil(float(np.nan_to_num(seconds).max(initial=0)) / unit / MAX_TIME_BINS))
    bins = np.nan_to_num(np.rint(seconds / unit), nan=-1).astype(np.int16)
    timing = spec.phases.timing / [unit, 1]
    longest = min((bins.max(axis=1, initial=0) + timing.prod(axis=1)).max(), 2 * MAX_TIME_BINS)
    return TimeLeft(bins, timing, unit, spec.widen, spec.follow, np.zeros(math.ceil(longest) + 1))


def _fault_states(spec: ModelSpec, opening: Floats, resting: Floats) -> kernel.FaultStates:
    running = spec.phases.roles == RUNNING
    working = running / max(running.sum(), 1)
    unknown = (1 - UNDER_WAY) * (resting if resting.any() else opening) + UNDER_WAY * working
    lengths = np.bincount(spec.phases.programme_of_state[running] + 1, minlength=1)
    with np.errstate(divide="ignore"):
        return kernel.FaultStates(
            roles=spec.phases.roles,
            depths=_depths(spec, opening),
            working=as_weights(working),
            unknown=np.log2(unknown),
            unknown_weights=as_weights(unknown),
            abandon_after=spec.abandon_after,
            longest_quiet=QUIET_MARGIN * _longest_quiet(spec, resting) * spec.period,
            never_rests=isinstance(spec.emissions, StudentT) and not resting.any(),
            longest_silence=int(1.5 * lengths.max()),
        )


def _depths(spec: ModelSpec, opening: Floats) -> Floats:
    phases, (sources, targets, probabilities) = spec.phases, spec.transitions
    running, depths = phases.roles == RUNNING, np.full(len(opening), math.inf)
    # A rare leap along a chain, or into another, says nothing of how deep a state lies.
    leads = running[sources] & (probabilities > np.where(running[targets], RARE_TRANSITION, 0))
    sources, targets, front, depth = sources[leads], targets[leads], opening > 0, 0
    while front.any():
        depths[front], depth = depth, depth + 1
        front = (np.bincount(targets[front[sources]], minlength=len(front)) > 0) & np.isinf(depths)
    return np.where((phases.programme_of_state >= 0) & ~phases.idle, depths, math.inf)


def _longest_quiet(spec: ModelSpec, resting: Floats) -> int:
    """The most states in a row, within a chain, whose readings are mostly those of rest."""
    if isinstance(emissions := spec.emissions, StudentT):
        return 0
    table = emissions.probabilities if isinstance(emissions, Categorical) else emissions.weights
    quiet = (np.minimum(table, resting @ table).sum(axis=1) > 0.5) & (spec.phases.roles == RUNNING)
    edges = np.flatnonzero(np.diff(quiet, prepend=False, append=False))
    return int((edges[1::2] - edges[::2]).max(initial=0))
