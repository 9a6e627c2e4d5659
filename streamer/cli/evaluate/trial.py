"""A history cut in two: a model from the earlier cycles, and what it makes of each later one."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streamer.engine.alert_table import faults_among
from streamer.errors import InputError
from streamer.inputs.files import Recording
from streamer.jit.arrays import Bools, Ints
from streamer.learning import pipeline
from streamer.learning.faults import commonest, rows_of_cycles
from streamer.learning.kinds.base import TooFewCyclesError
from streamer.learning.segmentation.cycles import Cycle, Segmentation
from streamer.replay.preparation import plain_monitor
from streamer.replay.records import records_of
from streamer.tracking.events import CycleRecord, Event


@dataclass(frozen=True, eq=False)
class Part:
    """A cycle, with what the recording says of it."""

    cycle: Cycle
    rows: Ints
    batch: str | None
    recipe: str | None
    fault: str | None
    seconds: float


@dataclass(frozen=True, eq=False)
class Outcome:
    part: Part
    record: CycleRecord | None  # the worst, if tracking split the cycle
    off_time: float  # a timer's score: the seconds by which it was longer or shorter than usual

    @property
    def is_flagged(self) -> bool | None:
        """None without a verdict."""
        return (
            None if self.rank == -math.inf else bool(self.record and (self.record.abnormal or self.rank > 1))
        )

    @property
    def rank(self) -> float:
        return _rank(self.record)

    @property
    def is_wrong(self) -> bool:
        return bool(self.is_flagged) != bool(self.part.fault)


@dataclass(frozen=True, eq=False)
class Trial:
    kept: int  # the earlier cycles that were learned as healthy
    columns: tuple[str, ...]
    period: float  # of the parts' values
    earlier: list[Part]
    later: list[Outcome]


def run_trial(
    recording: Recording, learn_from: float, settings: dict[str, Any], tell: Callable[[str], object]
) -> Trial:
    """`settings` are those of `learn`. The later cycles' marks reach neither the model nor a verdict."""
    unmarked = replace(recording, faults=None, good=None)
    monitor = plain_monitor(scale=settings["scale"], counter=settings["counter"])
    found = pipeline.look_over(unmarked, counter=settings["counter"], reports=settings["reports"])
    parts = _parts(found, recording)
    count = int(learn_from if learn_from > 1 else learn_from * len(parts))
    if not 0 < count < len(parts):
        raise InputError(f"found {len(parts)} cycle(s), too few for --learn-from {learn_from:g}")
    earlier, later = parts[:count], parts[count:]
    is_later = _later_rows(recording, earlier, later)
    if not (found.by_batch or found.levels):
        tell(
            "Warning: The cycles were found by repetition, and need not start where the machine's do, "
            "so one marked part may count as two. A column `cycle` settles that."
        )
    tell(f"Learning from the first {count:,} of {len(parts):,} cycles")
    try:
        learned = pipeline.learn(recording.rows(np.flatnonzero(~is_later)), **settings)
    except TooFewCyclesError as error:
        raise InputError(
            f"too few of the first {count} cycles are healthy ({error}); see --learn-from"
        ) from None
    for warning in learned.warnings():
        tell(f"Warning: {warning}")
    tell(f"Judging the other {len(later):,}")
    events = records_of(monitor, learned.model, unmarked.rows(np.flatnonzero(is_later)), tell)
    records, strays = _matched(later, events)
    if strays:
        tell(f"Warning: {strays} more run(s) were flagged between these cycles, and are not in the figures.")
    off_time = _timer(earlier)
    outcomes = [Outcome(part, records.get(part), off_time(part)) for part in later]
    kept = sum(summary.kept for summary in learned.summaries.values())
    return Trial(kept, recording.columns, found.period, earlier, outcomes)


def other_alerts(record: CycleRecord) -> list[str]:
    """The alert `abnormal` is about several cycles, and each has its own verdict."""
    return [name for name in faults_among(record.alerts) if name != "abnormal"]


def _rank(record: CycleRecord | None) -> float:
    """A cycle that stalled is flagged whatever the limit on scores, and one without a verdict never is."""
    if record and (other_alerts(record) or (record.abnormal and (record.score or 0) <= 1)):
        return math.inf
    return -math.inf if record is None or record.score is None else record.score


def _parts(found: Segmentation, recording: Recording) -> list[Part]:
    def part(cycle: Cycle, rows: Ints) -> Part:
        is_all_work = found.by_batch and not found.levels  # and then the readings time it finer than steps
        seconds = float(np.ptp(recording.times[rows])) if is_all_work else len(cycle) * found.period
        labels = (recording.cycles if found.by_batch else None, recording.recipes, recording.faults)
        batch, recipe, fault = (commonest(own, rows) for own in labels)
        return Part(cycle, rows, batch, recipe, fault, seconds)

    pairs = zip(found.cycles, rows_of_cycles(found, recording), strict=True)
    return [part(cycle, rows) for cycle, rows in pairs if len(rows)]


def _later_rows(recording: Recording, earlier: Sequence[Part], later: Sequence[Part]) -> Bools:
    """Each device's readings are cut half-way between two of its cycles, so that no cycle is."""
    ends = {part.cycle.device: part.rows[-1] for part in earlier}
    starts = {part.cycle.device: part.rows[0] for part in reversed(later)}
    cuts = [
        len(recording.times)
        if name not in starts
        else (ends[name] + starts[name] + 1) // 2
        if name in ends
        else 0
        for name in recording.devices
    ]
    return np.asarray(np.arange(len(recording.times)) >= np.array(cuts)[recording.device_rows])


def _matched(parts: Sequence[Part], events: Sequence[Event]) -> tuple[dict[Part, CycleRecord], int]:
    """Each part's worst record, and how many flagged records are of none. The two need not agree on times."""
    by_device = defaultdict[str, list[Part]](list)
    for part in parts:
        by_device[part.cycle.device].append(part)
    starts = {name: np.array([part.cycle.start for part in own]) for name, own in by_device.items()}
    records, strays = dict[Part, CycleRecord](), 0
    for event in events:
        record = event.record
        assert record
        first, after = np.searchsorted(starts.get(event.device, []), [record.started_at, record.ended_at])
        near = by_device[event.device][max(first - 1, 0) : after + 1]
        owners = [part for part in near if _is_of(part, record, event.cycle_id)]
        strays += not owners and _rank(record) > 1
        for part in owners:
            records[part] = max(records.get(part, record), record, key=_rank)
    return records, strays


def _is_of(part: Part, record: CycleRecord, batch: str | None) -> bool:
    """With the same id or, if there is none, where half of the shorter of the two is within the other."""
    if part.batch and batch and part.batch != batch:
        return False
    start, end = part.cycle.start, part.cycle.start + part.seconds
    overlap = min(end, record.ended_at) - max(start, record.started_at)
    return overlap >= min(part.seconds, record.ended_at - record.started_at) / 2


def _timer(earlier: Sequence[Part]) -> Callable[[Part], float]:
    """It knows the median length of each recipe's healthy cycles."""
    lengths = defaultdict[str | None, list[float]](list)
    for part in earlier:
        for recipe in () if part.fault else {None, part.recipe}:
            lengths[recipe].append(part.seconds)
    usual = {recipe: float(np.median(own)) for recipe, own in lengths.items()}
    return lambda part: round(abs(part.seconds - usual.get(part.recipe, usual[None])), 6)
