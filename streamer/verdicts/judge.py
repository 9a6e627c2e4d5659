"""A cycle's verdict, from its model's healthy cycles and its device's memory."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from streamer.jit.arrays import Floats
from streamer.verdicts.calibration import score_of
from streamer.verdicts.comparison import Comparison, HealthySet, compressed
from streamer.verdicts.memory import BAD, GOOD, Memory
from streamer.verdicts.normal import Normal
from streamer.verdicts.signature import (
    ASPECTS,
    CHAIN,
    OUTLINE,
    RESIDUAL,
    RUNNING_PEAK,
    TOTALS,
    Signature,
    aspects_of,
    by_sensor,
)
from streamer.verdicts.tuning import Tuning

MIN_HEALTHY = 3
ANOTHER_CHAIN = 3  # times the tolerance, for residuals from bands that may have been wider
# A defrost comes round after hours, and its timer may count only the time that the compressor runs.
MIN_RETURN, RETURN_VARIES = 4 * 3600.0, 1.6


class Verdict(NamedTuple):
    score: float
    comparison: Comparison
    healthy: HealthySet
    shift: Floats  # from the healthy cycles to what is usual for this device now
    is_like_a_good_one: bool = False  # that a person marked
    is_from_peaks: bool = False  # only `under_way` finds it abnormal
    resembles: str | None = None


class Judge:
    """The devices that share a model share its judge."""

    def __init__(self, normal: Normal) -> None:
        self.normal = normal
        self._marked = WeakKeyDictionary[Signature, Comparison]()
        self._without: tuple[bytes, Judge] | None = None

    @cached_property
    def _healthy(self) -> HealthySet:
        return HealthySet(self.normal, self.normal.healthy.astype(float))

    def judge(self, signature: Signature, memory: Memory) -> Verdict:
        """It leaves the memory as it is."""
        if (judge := self._for_device(memory)) is not self:
            return judge.judge(signature, memory)
        offset = memory.offset if memory.chain == self.normal.chain else np.zeros(len(signature.features))
        found = self._healthy.compare(signature.features - offset)
        directions = self._fault_directions(memory)
        score = max(score_of(found, self.normal.limits), self._along_faults(found, directions))
        verdict = Verdict(score, found, self._healthy, np.nan_to_num(offset))
        if score > 1:
            verdict = self._vouched_for(signature, found, memory) or verdict
        peaks = self.under_way(by_sensor(signature.features)[:, RUNNING_PEAK], memory)
        if peaks > verdict.score and not verdict.is_like_a_good_one:
            verdict = verdict._replace(score=peaks, is_from_peaks=verdict.score <= 1)
        return verdict._replace(resembles=_nearest_fault(found, directions) if verdict.score > 1 else None)

    def under_way(self, running_peaks: Floats, memory: Memory) -> float:
        """The score that the residuals along the chain give a cycle so far, or 0 while they are usual."""
        alarms = self.normal.bands.alarms
        if memory.chain == self.normal.chain:
            alarms = alarms + by_sensor(memory.offset)[:, RUNNING_PEAK].clip(0)
        for good in memory.good():
            if self._fits(good):
                margin = 1 + Tuning.tolerance * (1 if good.chain == self.normal.chain else ANOTHER_CHAIN)
                alarms = np.fmax(alarms, margin * by_sensor(good.features)[:, RUNNING_PEAK])
        score = float(np.nan_to_num(running_peaks / alarms).max())
        return score if score > 1 else 0.0

    def follow(self, verdict: Verdict, memory: Memory) -> None:
        """What is usual moves a little towards a healthy cycle."""
        if verdict.is_like_a_good_one:
            return
        if memory.chain != self.normal.chain:
            memory.chain, memory.offset = self.normal.chain, np.zeros(len(verdict.shift))
        scales = np.nan_to_num(verdict.healthy.scales, posinf=0.0)
        memory.offset = memory.offset + Tuning.followed * verdict.comparison.departures.clip(-2, 2) * scales

    def those_like(self, signature: Signature, others: list[Signature]) -> list[Signature]:
        """Those that would be healthy if it were marked good."""
        fitting = [own for own in others if self._fits(own)]
        return [own for own in fitting if self._like(own, self._compared(own), signature)]

    def returns_by_the_clock(self, signature: Signature, memory: Memory) -> list[Signature]:
        """The two like cycles before it, if the three came at even intervals with healthy ones between."""
        if not self.normal.starts_by_itself:
            return []
        like = self.those_like(signature, [own for own in memory.odd if own.cycle not in memory.marks])
        three = [*like[-2:], signature]
        waits, between = np.diff([[own.started_at, own.cycle] for own in three], axis=0).T
        is_even = len(three) == 3 and MIN_RETURN <= waits.min() >= waits.max() / RETURN_VARIES
        return three[:2] if is_even and between.min() > 1 else []

    def _vouched_for(self, signature: Signature, found: Comparison, memory: Memory) -> Verdict | None:
        """The last word counts, so a good cycle vouches for none once a like one has been called faulty."""
        later_faults: list[Signature] = []
        for word, own in reversed(memory.marks.values()):
            if word != GOOD:
                later_faults.append(own)
            elif (like := self._like(signature, found, own)) and not self.those_like(own, later_faults):
                return like
        return None

    def _fits(self, signature: Signature) -> bool:
        return len(signature.features) == self.normal.healthy.shape[1]

    def _features(self, signature: Signature) -> Floats:
        if signature.chain == self.normal.chain:
            return signature.features
        return np.where(aspects_of(self.normal.dimension) == CHAIN, np.nan, signature.features)

    def _compared(self, signature: Signature) -> Comparison:
        if signature not in self._marked:
            self._marked[signature] = self._healthy.compare(self._features(signature))
        return self._marked[signature]

    def _like(self, signature: Signature, found: Comparison, good: Signature) -> Verdict | None:
        """Its verdict, if it departs as the good cycle does, and is healthy once that departure is taken off.

        So a heater that was accepted in one programme is accepted in all, and a weak one still shows.
        """
        if not self._fits(good):
            return None
        healthy, marked = self._healthy, self._compared(good)
        own, theirs = compressed(found.departures), compressed(marked.departures)
        largest = [np.abs(theirs[healthy.aspects == aspect]).max(initial=0) for aspect in ASPECTS]
        weights = [(healthy.aspects == aspect) * theirs**3 for aspect in ASPECTS]
        if not any(
            size >= max(largest) / 2 and own @ weight >= Tuning.alike * (theirs @ weight) > 0
            for size, weight in zip(largest, weights, strict=True)
        ):
            return None
        sizes = np.abs(marked.departures) * np.where(
            healthy.aspects == TOTALS, Tuning.on_totals, Tuning.tolerance
        )
        for block in np.split(by_sensor(sizes), [OUTLINE, RESIDUAL], axis=1)[1:]:
            block[:] = block.max(axis=1, keepdims=True)  # it may come sooner or later in the next cycle
        # One cycle is as noisy as the one that it is compared with, which the 1 allows for.
        slack = np.nan_to_num(healthy.scales, posinf=0.0) * np.hypot(1, sizes)
        shift = self._features(good) - marked.usual
        like = healthy.compare(self._features(signature) - shift, slack)
        score = score_of(like, self.normal.limits)
        return Verdict(score, like, healthy, np.nan_to_num(shift), True) if score <= 1 else None

    def _for_device(self, memory: Memory) -> "Judge":
        """A cycle that was learned as healthy, and has been marked since, leaves the set."""
        starts = np.array(self.normal.started_at)
        is_kept = np.ones(len(starts), bool)
        for _, own in memory.faulty():
            is_kept &= np.abs(starts - own.started_at) > (own.ended_at - own.started_at) / 2
        if is_kept.all() or is_kept.sum() < MIN_HEALTHY:
            return self
        if not self._without or self._without[0] != is_kept.tobytes():
            rest = replace(
                self.normal, healthy=self.normal.healthy[is_kept], started_at=tuple(starts[is_kept])
            )
            self._without = is_kept.tobytes(), Judge(rest)
        return self._without[1]

    @cached_property
    def _learned_faults(self) -> list[tuple[str, Comparison]]:
        return [(name, self._healthy.compare(features)) for name, features in self.normal.faults]

    def _fault_directions(self, memory: Memory) -> list[tuple[str, Floats]]:
        marked = [(word, self._compared(own)) for word, own in memory.faulty() if self._fits(own)]
        return [(name, _unit(compressed(own.departures))) for name, own in self._learned_faults + marked]

    def _along_faults(self, found: Comparison, directions: list[tuple[str, Floats]]) -> float:
        """A departure too slight to tell among all features may be plain along a known fault's direction."""
        sums = defaultdict[str, Floats | float](float)
        for name, direction in directions:
            sums[name] += direction
        score = 0.0
        for direction in map(_unit, map(np.asarray, sums.values())):
            healthy = self._healthy.own_departures @ direction
            limit = max(Tuning.least_departure * max(healthy.std(), 1.0), healthy.max())
            score = max(score, float(compressed(found.departures) @ direction / limit))
        return score


def _nearest_fault(found: Comparison, directions: list[tuple[str, Floats]]) -> str | None:
    own = _unit(compressed(found.departures))
    named = [(own @ direction, name) for name, direction in directions if name not in (GOOD, BAD)]
    cosine, name = max(named, default=(0.0, None))
    return name if cosine >= Tuning.alike / 2 else None


def _unit(vector: Floats) -> Floats:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)
