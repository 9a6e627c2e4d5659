"""A learned model's verdict, from the signatures that tracking itself makes of the recording."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from streamer.common.tuning import Tunable
from streamer.engine.model import Model
from streamer.engine.spec import ModelSpec
from streamer.jit.arrays import Bools, Floats, Ints
from streamer.learning.bands import fit_bands, short, short_means, spread_of
from streamer.learning.builder import Document
from streamer.learning.kinds.base import DeviceKind
from streamer.learning.resampling import Resampler
from streamer.learning.segmentation.cycles import Cycle
from streamer.tracking.changes import Changes
from streamer.tracking.playing import end_of, pieces
from streamer.tracking.readings import Moment, Readings
from streamer.tracking.table import DeviceTable
from streamer.verdicts.calibration import alarms_for, alert_limit, calibrated, stand_apart
from streamer.verdicts.judge import MIN_HEALTHY, Judge
from streamer.verdicts.memory import Memory
from streamer.verdicts.normal import Bands, Normal
from streamer.verdicts.signature import GREATEST, LEAST, SPREAD, STRETCHES, Signature, by_sensor

STANDS_APART = "stands apart"
MAX_DROPOUT = 86400.0


class Tuning(Tunable):
    healthy = 300  # cycles in the model file, the latest
    faulty = 10  # of each fault, likewise
    folds = 5  # blocks of time, each measured by the bands of the others
    band_floor = 0.01  # of a value's spread
    heating = 0.5  # of a power's peak
    blip = 0.2  # of the shortest healthy cycle
    steps_for_a_level = 5  # a run that is far briefer than usual, and than this, shows only its start


@dataclass(frozen=True)
class VerdictSummary:
    rate: float  # the share of healthy cycles that the limits are set for
    cycles: int
    held_out_abnormal: int
    replayed_abnormal: int
    alert_above: float
    set_apart: tuple[Cycle, ...]
    faults: tuple[tuple[str, int], ...]  # with the number of cycles that the history marked so

    def lines(self) -> list[str]:
        faults = ", ".join(f"{name!r} ({count})" for name, count in self.faults)
        return [
            f"  judged abnormal  {self.held_out_abnormal} of {self.cycles} cycles, "
            f"and {self.replayed_abnormal} in a replay with this model",
            f"The limits of `abnormal` are set to flag up to {100 * self.rate:.3g}% of cycles like these.",
            f"The alert `abnormal` fires when such cycles' scores add up to more than {self.alert_above:g}.",
            *[f"It knows these faults by name: {faults}."] * bool(faults),
        ]


class _Steps(NamedTuple):
    """The steps of work in healthy cycles."""

    times: Floats
    states: Ints
    values: Floats


def with_verdict(
    kind: DeviceKind, faulty: Sequence[Cycle], readings: Resampler, document: Document, rate: float
) -> tuple[Document, VerdictSummary | None]:
    cycles = [kind.cycles[index] for index in kind.kept[-Tuning.healthy :]]
    faulty = [
        own for _, alike in groupby(sorted(faulty, key=_name), _name) for own in list(alike)[-Tuning.faulty :]
    ]
    replay = _Replay(readings, Model.from_dict(document).spec, [*cycles, *faulty])
    steps = replay.steps(len(cycles))
    if len(cycles) < MIN_HEALTHY or not len(steps.times):
        return document, None

    # Each cycle is measured by bands that it had no part in, as a new one will be.
    starts = [cycle.start for cycle in cycles]
    folds = min(Tuning.folds, len(cycles))
    cuts = [-math.inf, *(starts[len(starts) * fold // folds] for fold in range(1, folds)), math.inf]
    bands = [
        _bands(kind, replay.spec, steps, (steps.times < first) | (steps.times >= after))
        for first, after in pairwise(cuts)
    ]
    normal = _without_cycles(kind, _bands(kind, replay.spec, steps, np.ones(len(steps.times), bool)))
    signatures = replay.signatures(normal, list(zip(cuts[1:], bands, strict=True)))
    if readings.recording.is_thinned and not normal.is_power:
        for own in signatures.values():  # means hide what live readings will show within a step
            by_sensor(own.features)[:, [SPREAD, LEAST, GREATEST]] = math.nan
    healthy = [(cycles[index], own) for index, own in signatures.items() if index < len(cycles)]
    if len(healthy) < MIN_HEALTHY:
        return document, None

    members, apart = np.array([own.features for _, own in healthy]), list[Cycle]()
    if kind.traits.makes_scrap:
        is_apart = stand_apart(normal, members) & [not cycle.is_good for cycle, _ in healthy]
        apart = [replace(healthy[index][0], flaw=STANDS_APART) for index in np.flatnonzero(is_apart)]
        healthy, members = (
            [own for own, out in zip(healthy, is_apart, strict=True) if not out],
            members[~is_apart],
        )
    limits, scores = calibrated(normal, members, rate, may_hold_scrap=kind.traits.makes_scrap)
    marked = [
        (_name(faulty[index - len(cycles)]), own.features)
        for index, own in signatures.items()
        if index >= len(cycles)
    ]
    normal = replace(
        normal,
        bands=normal.bands._replace(alarms=alarms_for(normal, members, rate)),
        healthy=members.astype(np.float32),
        started_at=tuple(own.started_at for _, own in healthy),
        faults=tuple(marked),
        limits=limits,
    )
    judge, above = Judge(normal), alert_limit(rate, _seconds_apart(kind))
    replayed = sum(judge.judge(own, Memory()).score > 1 for _, own in healthy)
    counts = tuple(Counter(name for name, _ in marked).most_common())
    summary = VerdictSummary(
        rate, len(members), int((scores > 1).sum()), replayed, above, tuple(apart), counts
    )
    alerts = document["alerts"] | {"abnormal": {"above": above}}
    return document | {"alerts": alerts, "verdict": _document(normal)}, summary


def _name(cycle: Cycle) -> str:
    return cycle.fault or ""


class _Replay:
    """The recording through tracking, as far as it holds these cycles."""

    def __init__(self, readings: Resampler, spec: ModelSpec, cycles: list[Cycle]) -> None:
        # No dropout is to end a cycle that learning has found whole.
        self._settings = replace(readings.settings(), lateness=MAX_DROPOUT)
        self.spec, self._cycles = spec, cycles
        self._starts = np.array([cycle.start for cycle in cycles])
        self._ends = self._starts + spec.period * np.array([len(cycle) - 1 for cycle in cycles])
        self._devices = np.array([cycle.device for cycle in cycles])
        # Enough on either side for the filter to find its place, and to see the last one end.
        longest = (self._ends - self._starts).max() + 10 * spec.period
        self._readings = readings.between(self._starts.min() - longest, self._ends.max() + 3 * longest)
        if readings.reports == "periodic":  # the middle of a long rest costs the most, and changes nothing
            order, times = np.argsort(self._starts), self._readings.times
            latest = np.searchsorted(self._starts[order] - longest / 2, times, side="right") - 1
            until = np.maximum.accumulate(self._ends[order]) + longest
            self._readings = self._readings[np.flatnonzero((latest >= 0) & (times <= until[latest]))]

    def steps(self, count: int) -> _Steps:
        """Of the first so many cycles."""
        table = DeviceTable("", self.spec, self._settings, with_steps=True, with_details=False)
        parts = []
        for steps in (own for changes in self._play(table, self._readings) for own in changes.steps):
            work = np.flatnonzero(steps.is_active & ~self.spec.phases.idle[steps.state])
            owners = self._owners(np.array(steps.names)[work], steps.times[work])
            work = work[(owners >= 0) & (owners < count)]
            parts.append((steps.times[work], steps.state[work].astype(np.int64), steps.observations[work]))
        return _Steps(*map(np.concatenate, zip(*parts, strict=True)))

    def signatures(self, normal: Normal, bands: list[tuple[float, Bands]]) -> dict[int, Signature]:
        """By the places of the cycles. Each of the bands serves until its time."""
        in_use = normal.bands._replace(
            means=normal.bands.means.copy(), precisions=normal.bands.precisions.copy()
        )
        table = DeviceTable("", replace(self.spec, normal=replace(normal, bands=in_use)), self._settings)
        ended, first = [], 0
        for until, own in bands:
            in_use.means[:], in_use.precisions[:] = own.means, own.precisions
            after = int(np.searchsorted(self._readings.times, until - self.spec.period))
            played = self._play(table, self._readings[first:after], is_last=until == math.inf)
            ended += [
                (e.device, e.record.signature)
                for c in played
                for e in c.events
                if e.record and e.record.signature
            ]
            first = after
        ended.sort(
            key=lambda pair: pair[1].ended_at - pair[1].started_at
        )  # of a split one, the longest counts
        middles = np.array([(own.started_at + own.ended_at) / 2 for _, own in ended])
        owners = self._owners(np.array([name for name, _ in ended]), middles).tolist()
        found = {
            owner: own
            for owner, (_, own) in zip(owners, ended, strict=True)
            if owner >= 0 and len(own.features)
        }
        return {owner: replace(found[owner], chain=normal.chain) for owner in sorted(found)}

    def _play(self, table: DeviceTable, readings: Readings, *, is_last: bool = True) -> Iterator[Changes]:
        for piece in pieces(readings, self.spec.period) if len(readings) else ():
            yield table.apply(piece, Moment())
        if is_last:
            yield table.apply(end_of(table), Moment())

    def _owners(self, devices: np.ndarray, times: Floats) -> Ints:
        """The place of the cycle that each time lies in, or -1."""
        owners, slack = np.full(len(times), -1), self.spec.period / 2
        for device in set(devices.tolist()) & set(self._devices.tolist()):
            own, asked = np.flatnonzero(self._devices == device), devices == device
            own = own[np.argsort(self._starts[own], kind="stable")]
            latest = own[(np.searchsorted(self._starts[own], times[asked] + slack) - 1).clip(0)]
            is_within = (self._starts[latest] - slack <= times[asked]) & (
                times[asked] <= self._ends[latest] + slack
            )
            owners[asked] = np.where(is_within, latest, -1)
        return owners


def _bands(kind: DeviceKind, spec: ModelSpec, steps: _Steps, are_used: Bools) -> Bands:
    phases, (sources, targets, _) = spec.phases, spec.transitions
    are_used = are_used | ~are_used.any()
    states, values = steps.states[are_used], steps.values[are_used]
    joined = np.zeros(len(spec.states) - 1, dtype=bool)
    joined[sources[targets == sources + 1]] = True
    joined &= (np.diff(phases.roles) == 0) & (np.diff(phases.programme_of_state) == 0)
    places = np.column_stack([phases.programme_of_state, phases.roles, phases.positions // (1 / STRETCHES)])
    groups = np.unique(places, axis=0, return_inverse=True)[1].ravel()
    means, scales = fit_bands(states, values, joined, groups, Tuning.band_floor * spread_of(values))
    levels = kind.segmentation.levels
    heating_above = Tuning.heating * levels.peak if levels and spec.dimension == 1 else math.nan
    return Bands(means, 1 / scales, np.full(spec.dimension, math.inf), heating_above)


def _without_cycles(kind: DeviceKind, bands: Bands) -> Normal:
    found, lengths = kind.segmentation, [len(kind.values[index]) for index in kind.kept]
    least = (
        Tuning.blip * min(lengths)
        if kind.traits.has_course
        else min(np.median(lengths) / 2, Tuning.steps_for_a_level)
    )
    least *= found.period * bool(found.levels and not found.by_batch)
    return Normal(bands, found.period, kind.traits.has_course, kind.traits.starts_by_itself, float(least))


def _seconds_apart(kind: DeviceKind) -> float:
    """From one of a device's cycles to its next, on average, but for holidays and gaps in the recording."""
    cycles = sorted(kind.segmentation.cycles, key=lambda cycle: (cycle.device, cycle.start))
    gaps = np.concatenate([np.diff([c.start for c in own]) for _, own in groupby(cycles, lambda c: c.device)])
    longest = max(len(cycle) for cycle in cycles) * kind.segmentation.period
    return float(np.minimum(gaps, np.quantile(gaps, 0.9)).mean()) if gaps.any() else longest


def _document(normal: Normal) -> Document:
    def known(numbers: Floats, digits: int = 6) -> list[float | None]:
        return [own if math.isfinite(own) else None for own in short(numbers, digits)]

    bands = normal.bands
    return {
        "format": 2,
        "has_course": normal.has_course,
        "starts_by_itself": normal.starts_by_itself,
        "min_seconds": normal.min_seconds,
        "heating_above": None if math.isnan(bands.heating_above) else bands.heating_above,
        "limits": {name: known(own, 4) for name, own in normal.limits._asdict().items()},
        "alarms": known(bands.alarms, 4),
        "means": short_means(bands.means, 1 / bands.precisions),
        "scales": short(1 / bands.precisions, 3),
        "started_at": list(normal.started_at),
        "healthy": [known(own) for own in normal.healthy.astype(float)],
        "faults": [{"name": name, "features": known(features)} for name, features in normal.faults],
    }
