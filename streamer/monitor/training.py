"""Whether a device is ready for a first model, or for a better one: a pure function of its past.

A new model is adopted unless the one in use has standing, and does as well on later cycles.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamer.common.wording import duration
from streamer.config import Monitor
from streamer.engine.model import Model
from streamer.errors import InputError
from streamer.inputs.files import Recording
from streamer.jit.arrays import Floats
from streamer.learning.pipeline import assess, learn, look_over
from streamer.learning.resampling import Guidance
from streamer.learning.segmentation.cycles import LEAD_IN, Cycle, Segmentation
from streamer.learning.summary import Learned
from streamer.monitor.comparing import in_words, is_better, is_no_worse
from streamer.monitor.healthy import healthy_recording, unbroken_times
from streamer.monitor.messages import JobResult, progress
from streamer.store.entries import DOUBT_BEGINS, FAULT_BEGINS, TAG, TIME
from streamer.store.models import packed
from streamer.tracking.kind_table import kind_named
from streamer.verdicts.memory import Mark

MAX_SOAK = 0.5  # of a cycle; until then, the last one may not be over
ALIKE = 1.25  # the ratio of two cycles' lengths, or of their means
FIRST_LOOK = 6 * 3600.0  # cycles that are not alike may be the pieces of one, until it is this long
EXPLAIN_AFTER = 86400.0
MIN_NEW_WHILE_YOUNG, MIN_NEW, MAX_NEW = 3, 10, 50  # cycles between two tries
MIN_HELD_OUT = 5
# Each job reads all of a device's past, so the next waits for it to grow by a share.
GROWTH_SOON, GROWTH_LATER = 1 / 50, 1 / 8
GROWTH_WITH_A_MODEL = 1 / 2
SAME_USE, MAX_PIECES = 20 * 60.0, 50
MAX_YOUNG = 15  # cycles: a model learned from more has outlasted its first few


@dataclass(frozen=True, eq=False)
class Past:
    entries: Floats  # of the reading log
    until: float  # on the device's clock. Later readings are left to the next job, so a replay gives the same
    names: Mapping[int, str] = field(default_factory=dict)  # of steps and recipes, by their terms
    marks: tuple[Mark, ...] = ()
    model: Model | None = None  # in use
    learned_from: int = 0  # cycles
    tried_until: float = -math.inf  # the last reading when a model was last learned, adopted or not
    is_guided_anew: bool = False  # its kind or least power has changed since
    is_thinned: bool = False
    recipe: str | None = None  # that all of it is of
    faults: Mapping[float, str] = field(default_factory=dict)  # that an import names, by a reading's time


class _Cycles(NamedTuple):
    found: Segmentation
    whole: list[Cycle]
    recording: Recording  # cut before a cycle that may be under way
    may_be_under_way: bool


def train(past: Past, monitor: Monitor, device: str, kind: str | None) -> JobResult:
    training = _Training(past, monitor, Guidance(kind, monitor.least_value(device), is_from_config=True))
    result = training.result()
    return replace(result, withdraws=bool(past.model and past.is_guided_anew and not result.model))


class _Training:
    def __init__(self, past: Past, monitor: Monitor, guidance: Guidance) -> None:
        self._past, self._monitor, self._guidance, entries = past, monitor, guidance, past.entries
        self._model = None if past.is_guided_anew else past.model
        self._kind = past.model.spec.kind if past.model else None
        readings = np.flatnonzero(entries[:, TAG] >= 0)
        in_time = readings[entries[readings, TIME] <= past.until]
        if len(in_time) and len(later := readings[readings > in_time[-1]]):
            entries = entries[: later[0]]
        self._until = float(entries[in_time[-1], TIME]) if len(in_time) else past.until
        tried = in_time[entries[in_time, TIME] == past.tried_until]
        self._seen_until = float(unbroken_times(entries)[tried[-1]]) if len(tried) else -math.inf
        self._unmarked = entries[~np.isin(entries[:, TAG], (FAULT_BEGINS, DOUBT_BEGINS))]
        # The alerts of a model of the wrong kind say nothing, so then no fault is cut out.
        is_wrong = past.is_guided_anew and guidance.kind not in (None, self._kind)
        self._recording = self._healthy(self._unmarked if is_wrong else entries)
        times = self._recording.times
        self._now = times[-1] + past.until - self._until if len(times) else 0.0
        self._watched = float(np.minimum(np.diff(times, append=self._now), EXPLAIN_AFTER).sum())

    def _healthy(self, entries: Floats) -> Recording:
        past, columns = self._past, tuple(self._monitor.value) or ("value",)
        margin = (LEAD_IN + 1) * past.model.spec.period if past.model else 0.0
        recording = healthy_recording(entries, columns, margin, past.names, past.marks, past.faults)
        return replace(recording, is_thinned=past.is_thinned)

    def result(self) -> JobResult:
        try:
            overturned = self._overturning() if self._model else None
            cycles = overturned or self._finished_cycles(self._recording)
            is_other_kind = self._kind not in (None, cycles.found.kind) and self._are_enough(cycles)
            incumbent = None if overturned or is_other_kind else self._model
            return self._why_not_yet(cycles, incumbent) or self._decided(cycles, incumbent)
        except InputError as error:
            if self._model:
                return self._kept(str(error), MIN_NEW)
            return self._not_yet(0, f"; {error}" * (self._watched > EXPLAIN_AFTER or bool(self._past.model)))

    def _why_not_yet(self, cycles: _Cycles, incumbent: Model | None) -> JobResult | None:
        found, whole, _, may_be_under_way = cycles
        if incumbent:
            new, needed = len(self._new(cycles)), new_cycles_needed(self._past.learned_from)
            needed = max(needed, MIN_NEW * self._has_standing(cycles))
            return self._kept("", needed - new) if new < needed else None
        if self._model:
            return None
        if not kind_named(found.kind).has_runs and self._watched > EXPLAIN_AFTER:
            return self._not_yet(0, "; so far a steady load, which has none")
        if not self._are_enough(cycles):
            return self._not_yet(_separate_uses(found, whole), "", may_be_under_way)
        are_cycles = found.by_batch or (
            not found.on_demand and _are_alike(whole[-self._monitor.learning.cycles :])
        )
        if self._watched < FIRST_LOOK and not are_cycles:
            return self._not_yet(len(whole), f", and watching for {duration(FIRST_LOOK)} to be sure of them")
        return None

    def _has_standing(self, cycles: _Cycles) -> bool:
        """A few cycles can neither spare some for a comparison, nor decide one."""
        return self._past.learned_from >= MAX_YOUNG or self._kind not in (None, cycles.found.kind)

    def _decided(self, cycles: _Cycles, incumbent: Model | None) -> JobResult:
        if not (incumbent and self._has_standing(cycles)):
            learned = self._learn(cycles.recording)
            count, kind = learned.summary.expected.cycles, learned.summary.kind
            if self._model and not incumbent:
                return self._adopted(
                    learned, f"later readings call for another model: {kind}, from {count} cycles"
                )
            return self._adopted(learned, f"learned{' again,' * bool(incumbent)} from {count} cycles")
        new, known = self._new(cycles), self._past.learned_from
        split = _just_before(new[-max(len(new) // 3, MIN_HELD_OUT)], cycles.found)
        learned = self._learn(_until(cycles.recording, split))
        before, after = (
            assess(
                model, cycles.recording, since=split, counter=self._monitor.counter, guidance=self._guidance
            )
            for model in (incumbent, learned.model)
        )
        compared = f"on {after.cycles} later cycles, {in_words(before, after)}"
        # A verdict's limits are wide while its cycles are few, which no figure of an assessment shows.
        is_surer = learned.summary.expected.cycles >= 2 * known and is_no_worse(after, before)
        if is_surer or is_better(after, before) or _limits(learned.model) > _limits(incumbent):
            return self._adopted(learned, compared)
        return self._kept(compared, new_cycles_needed(known), self._until)

    def _overturning(self) -> _Cycles | None:
        """A bad first model alerts on healthy cycles, which are then cut out and can never correct it.

        So a young model is also judged on the uncut readings. A fault adds odd cycles to the healthy ones,
        and only these two findings change what the earlier readings were.
        """
        if self._past.learned_from >= MAX_YOUNG:
            return None
        uncut = self._healthy(self._unmarked)
        if np.array_equal(uncut.values, self._recording.values, equal_nan=True):
            return None
        try:
            cycles = self._finished_cycles(uncut)
        except InputError:
            return None
        if not self._are_enough(cycles):
            return None
        has_no_course = kind_named(self._kind).may_be_chance and not kind_named(cycles.found.kind).has_course
        was_standby = -math.inf < self._seen_until <= cycles.found.cycles[0].start  # beside the later work
        return cycles if has_no_course or was_standby else None

    def _are_enough(self, cycles: _Cycles) -> bool:
        return _separate_uses(cycles.found, cycles.whole) >= self._monitor.learning.cycles

    def _new(self, cycles: _Cycles) -> list[Cycle]:
        return [cycle for cycle in cycles.whole if cycle.start > self._seen_until]

    def _finished_cycles(self, recording: Recording) -> _Cycles:
        monitor, may_be_under_way = self._monitor, False
        found = look_over(
            recording, counter=monitor.counter, reports=monitor.reports, guidance=self._guidance
        )
        if cycles := found.cycles:
            usual = np.quantile([len(cycle) for cycle in cycles], 0.9) * found.period
            rested = self._now - cycles[-1].start - len(cycles[-1]) * found.period
            if may_be_under_way := bool(found.by_batch or rested < MAX_SOAK * usual):
                recording, cycles = _until(recording, _just_before(cycles[-1], found)), cycles[:-1]
        return _Cycles(found, [cycle for cycle in cycles if not cycle.flaw], recording, may_be_under_way)

    def _learn(self, recording: Recording) -> Learned:
        monitor = self._monitor
        return learn(
            recording,
            false_alarms=monitor.learning.false_alarms,
            counter=monitor.counter,
            reports=monitor.reports,
            guidance=self._guidance,
            recipe=self._past.recipe,
        )

    def _not_yet(self, found: int, more: str, may_be_under_way: bool = False) -> JobResult:
        """Tracking counts cycles roughly, so time alone brings the next job too."""
        wanted = self._monitor.learning.cycles
        is_near = found > 0 and (may_be_under_way or found >= wanted)
        # A job costs a start of the learner. At the pace so far, the missing cycles take longer than this.
        later = max(GROWTH_LATER * self._watched, min((1 - found / wanted) * self._watched, FIRST_LOOK))
        wait = GROWTH_SOON * self._watched if is_near else later
        return JobResult(progress(found, wanted) + more, found, wait_seconds=wait, wait_cycles=1)

    def _kept(self, note: str, wait_cycles: int, tried_until: float | None = None) -> JobResult:
        return JobResult(note, tried_until=tried_until, wait_seconds=self._wait(), wait_cycles=wait_cycles)

    def _adopted(self, learned: Learned, note: str) -> JobResult:
        cautions = tuple(own.text for own in learned.summary.cautions if not own.passes_with_time)
        cycles, model = learned.summary.expected.cycles, packed(learned.model)
        return JobResult(note, cycles, model, self._until, self._wait(), new_cycles_needed(cycles), cautions)

    def _wait(self) -> float:
        """A model that sees no cycles would otherwise never be looked at again."""
        return max(GROWTH_WITH_A_MODEL * self._watched, FIRST_LOOK)


def new_cycles_needed(known: int) -> int:
    return min(max(known // 2, MIN_NEW_WHILE_YOUNG if known < MAX_YOUNG else MIN_NEW), MAX_NEW)


def _separate_uses(found: Segmentation, cycles: list[Cycle]) -> int:
    """Plain runs that follow each other closely may yet prove to be the pieces of one programme."""
    if not kind_named(found.kind).may_be_pieces:
        return len(cycles)
    rests = [b.start - a.start - len(a) * found.period for a, b in pairwise(cycles)]
    return len(cycles) - sum(rest < SAME_USE for rest in rests) if len(cycles) < MAX_PIECES else len(cycles)


def _limits(model: Model) -> set[str]:
    """The phases that can stall. A thermostat gains one once its rests are proven."""
    return {name for name, limit in model.spec.phases.limits.items() if limit}


def _are_alike(cycles: list[Cycle]) -> bool:
    figures = np.abs([[len(cycle), *np.nanmean(cycle.values, axis=0)] for cycle in cycles])
    usual = np.median(figures, axis=0)
    return bool(((figures <= ALIKE * usual) & (usual <= ALIKE * figures)).all())


def _just_before(cycle: Cycle, found: Segmentation) -> float:
    """A whole step earlier would take the last reading from the batch before."""
    return cycle.start - (0.5 if found.by_batch else LEAD_IN) * found.period


def _until(recording: Recording, time: float) -> Recording:
    return recording.rows(slice(np.searchsorted(recording.times, time)))
