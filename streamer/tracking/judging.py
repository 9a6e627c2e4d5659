"""The judge's place on the path: after the kernel, for each cycle that has ended or has become suspect.

It owns the alerts `abnormal` and `drifting`. The kernel reads nothing that it decides, so a verdict does not
depend on where one batch of readings ends and the next begins.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from streamer.engine.alert_table import ENDS_FROM, ENDS_UNTIL, FAULTS, SLOTS, faults_among
from streamer.jit.arrays import Floats
from streamer.tracking import signing
from streamer.tracking.changes import Changes
from streamer.tracking.events import CycleRecord, Kind
from streamer.tracking.group import ModelGroup
from streamer.tracking.kernel.scores import SLOT_OF_TIMER
from streamer.tracking.kernel.state import Device
from streamer.tracking.limits import Breach, breaches
from streamer.tracking.names import ABNORMAL, ALERTS, DRIFTING, STALLED
from streamer.verdicts import signature as at
from streamer.verdicts.drift import follow_drift, seed_baseline
from streamer.verdicts.judge import Judge, Verdict
from streamer.verdicts.memory import GOOD, DeviceMemory, Memory
from streamer.verdicts.normal import Normal
from streamer.verdicts.reasons import Departure
from streamer.verdicts.signature import Signature, by_sensor
from streamer.verdicts.tuning import Tuning

MAX_MISSED = 0.2  # of a cycle's steps; with more, it is not judged as a whole
ONE_LENGTH = 0.1  # where lengths spread by less, a cycle of the usual length was seen whole
CUT_SHORT = 0.9  # of the progress at which healthy cycles end
FORGIVEN = 0.5  # the share of the suspicion that a healthy cycle leaves
WORTH_REASONS = 0.8  # the score from which a record has departures
DRIFT_RESOLVES = 0.5  # of its limit


class AlertChange(NamedTuple):
    alert: int
    is_firing: bool
    why: str | None = None


@dataclass
class Conclusion:
    record: CycleRecord
    kind: Kind | None = None  # where the verdict knows better than the filter how the cycle ended
    alerts: list[AlertChange] = field(default_factory=list)
    is_vouched_for: bool = False  # it is healthy only because it is like a cycle that was marked good


class Memories:
    """Each device's, by name. A holder that stores them may drop them, and they are recalled."""

    def __init__(self, recall: Callable[[str], Mapping[str, bytes]]) -> None:
        self._recall, self.in_use = recall, dict[str, DeviceMemory]()

    def of(self, name: str) -> DeviceMemory:
        if name not in self.in_use:
            self.in_use[name] = DeviceMemory(self._recall(name))
        return self.in_use[name]

    def changing(self, name: str, changes: Changes) -> DeviceMemory:
        changes.memories[name] = self.of(name)
        return changes.memories[name]


def allowances(memory: Memory) -> Floats:
    """No level or timer alerts again where a cycle that was marked good had brought it."""
    allowed = np.full(SLOTS, -math.inf)
    for good in memory.good():
        count = min(len(good.reached), SLOTS)
        allowed[:count] = np.maximum(allowed[:count], with_allowance(good.reached[:count]))
    return allowed


def with_allowance(reached: Floats) -> Floats:
    return reached + (Tuning.allowance - 1) * np.abs(np.nan_to_num(reached, neginf=0.0))


def reached_by(device: Device) -> Floats:
    """A cycle that ends in a pause may be a programme that ends there. It shows no length of a pause."""
    reached = np.array(device.reached, float)
    if np.isfinite(reached[ENDS_UNTIL]) or (device.is_paused and device.held_since < math.inf):
        worked = device.last_active - device.cycle_start
        reached[list(SLOT_OF_TIMER)] = -math.inf
        reached[[ENDS_FROM, ENDS_UNTIL]] = -worked, worked
    return reached


def last_fault_at(device: Device) -> float:
    return float(device.fired_at[[ALERTS.index(own) for own in FAULTS]].max())


def while_under_way(
    then: Device, now: Device, evidence: Floats, group: ModelGroup, memory: Memory
) -> list[AlertChange]:
    """`then` is the device as the kernel noted it, and `now` has what the judge has decided since."""
    if not group.judge or now.firing[ABNORMAL] or then.is_cleared or then.fired_in_cycle[STALLED]:
        return []
    if then.may_be_partial or then.estimated_until >= then.cycle_start or then.is_marked:
        return []
    score = group.judge.under_way(peaks := signing.running_peaks(evidence), memory)
    if not score or now.suspicion + score <= group.abnormal_above:
        return []
    return [AlertChange(ABNORMAL, True, _why_so_far(then, evidence, peaks, group)["why"])]


def conclude(
    record: CycleRecord,
    then: Device,
    now: Device,
    evidence: Floats | None,
    tally: Floats | None,
    group: ModelGroup,
    memory: Memory,
) -> Conclusion:
    """The record with its signature and its verdict. The memory takes the cycle in."""
    normal, features = group.spec.normal if group.spec else None, np.zeros(0)
    if normal and evidence is not None:
        record = replace(record, estimated=record.estimated or _lacks_its_start(then, normal))
        if not record.estimated and _is_whole(then, evidence, normal):
            features = signing.features_of(then, evidence, normal)
    times = record.started_at, record.ended_at
    signature = Signature(
        int(then.cycles),
        *times,
        normal.chain if normal else 0,
        features,
        reached_by(then),
        group.recipe,
    )
    word = memory.word_on(signature.cycle, last_fault_at(then)) if then.is_marked else None
    if len(features) and group.spec:
        memory.follow_order(group.spec.values)
    result = Conclusion(replace(record, signature=signature, marked=word))
    if group.judge and evidence is not None and not record.estimated:
        _add_verdict(result, signature, then, evidence, group, group.judge, memory)
    found = breaches(group.limits, record, tally) if group.limits and tally is not None else None
    if found is not None:
        result.record = _within_limits(result.record, found)
    if word:
        memory.mark(signature, word)
    elif result.record.abnormal or faults_among(record.alerts):
        memory.note_odd(signature)
    if result.record.abnormal is not None:
        _review_suspicion(result, then, now, group.abnormal_above, is_breach=bool(found))
    if group.judge and len(features) and result.record.abnormal is False and word in (None, GOOD):
        _review_drift(result, signature, now, group, memory)
    return result


def _add_verdict(
    result: Conclusion,
    signature: Signature,
    then: Device,
    evidence: Floats,
    group: ModelGroup,
    judge: Judge,
    memory: Memory,
) -> None:
    if not len(signature.features):  # what was seen of it can show a fault, but not health
        if score := judge.under_way(peaks := signing.running_peaks(evidence), memory):
            so_far = (_why_so_far(then, evidence, peaks, group),)
            result.record = replace(result.record, score=short(score), abnormal=True, departures=so_far)
        return
    verdict = judge.judge(signature, memory)
    if verdict.score > 1 and (earlier := judge.returns_by_the_clock(signature, memory)):
        for own in earlier:
            memory.mark(own, GOOD)
        verdict = judge.judge(signature, memory)
    is_unread = np.isnan(by_sensor(signature.features)[:, at.MEAN])
    if verdict.score <= 1 and is_unread.any():
        return
    if verdict.score <= 1:
        judge.follow(verdict, memory)
    departures: tuple[Departure, ...] = ()
    if verdict.score >= WORTH_REASONS:
        peaks_at = signing.peaks_of(evidence, group.phases)
        phases = signing.phases_of_parts(then, evidence, judge.normal, group.phases)
        departures = group.wording.departures(signature.features, verdict, peaks_at, phases)
        if verdict.is_from_peaks:
            sensor = _furthest(signing.running_peaks(evidence), group)
            departures = group.wording.led_by(
                sensor, peaks_at[sensor], signature.features, verdict, departures
            )
    result.record = replace(
        result.record,
        score=short(verdict.score),
        abnormal=verdict.score > 1,
        departures=departures,
        resembles=verdict.resembles,
    )
    result.is_vouched_for = verdict.is_like_a_good_one
    # A machine goes on to its next cycle however far the last had come, so only the verdict can tell.
    never_rests = group.params.fault_states.never_rests
    if (never_rests or then.cycle_key) and _was_cut_short(signature, verdict):
        result.kind = "abandoned"
    elif never_rests or verdict.is_like_a_good_one:
        result.kind = "finished"


def _within_limits(record: CycleRecord, found: list[Breach]) -> CycleRecord:
    if not found:
        return replace(record, abnormal=bool(record.abnormal), departures=record.departures or ())
    departures = (*(own.departure for own in found), *(record.departures or ()))
    score = short(max(found[0].score, record.score or 0.0))
    return replace(record, score=score, abnormal=True, departures=departures)


def _review_suspicion(
    result: Conclusion, then: Device, now: Device, above: float, *, is_breach: bool
) -> None:
    record, is_firing = result.record, bool(now.firing[ABNORMAL])
    score = record.score or 0.0
    now.last_score = now.last_score if record.score is None else score
    if not record.abnormal or record.marked == GOOD:
        now.suspicion = FORGIVEN * min(now.suspicion, above)
        result.alerts.append(AlertChange(ABNORMAL, False))
    elif is_firing or is_breach or not then.fired_in_cycle[STALLED]:  # one fault is one alert
        reasons = [own["why"] for own in record.departures or ()]
        reasons += [f"it resembles {record.resembles}"] * bool(record.resembles)
        reasons += ["earlier cycles were abnormal too"] * bool(
            now.suspicion and score <= above and not is_breach
        )
        now.suspicion += score
        if is_breach or now.suspicion > above:
            result.alerts.append(AlertChange(ABNORMAL, True, "; ".join(reasons)))


def _review_drift(
    result: Conclusion, signature: Signature, now: Device, group: ModelGroup, memory: Memory
) -> None:
    assert group.judge
    if group.number:  # a model from the config may have been learned from another device
        seed_baseline(group.judge.normal, memory)
    if not (
        drift := follow_drift(group.judge.normal, signature, memory, is_vouched_for=result.is_vouched_for)
    ):
        return
    if drift.share > 1:
        result.record = replace(result.record, trend=(trend := group.wording.drift(drift)))
        now.drifted_recipe = now.drifted_recipe if now.firing[DRIFTING] else group.recipe
        result.alerts.append(AlertChange(DRIFTING, True, trend["why"]))
    elif drift.share < DRIFT_RESOLVES and now.drifted_recipe in (0, group.recipe):
        result.alerts.append(AlertChange(DRIFTING, False))


def _furthest(peaks: Floats, group: ModelGroup) -> int:
    return int(np.argmax(peaks / group.params.bands.alarms))


def _why_so_far(then: Device, evidence: Floats, peaks: Floats, group: ModelGroup) -> Departure:
    sensor = _furthest(peaks, group)
    peak = signing.peaks_of(evidence, group.phases)[sensor]
    assert group.judge
    return group.wording.so_far(sensor, peak, group.judge.normal)


def _lacks_its_start(device: Device, normal: Normal) -> bool:
    if not (device.may_be_partial and len(normal.healthy)):
        return False
    low, usual, high = normal.usual_lengths
    is_usual = math.log(signing.seconds_of(device, normal.period)) > low - max(usual - low, ONE_LENGTH / 2)
    return not (high - low < 2 * ONE_LENGTH and is_usual)


def _is_whole(device: Device, evidence: Floats, normal: Normal) -> bool:
    seconds = signing.seconds_of(device, normal.period)
    if seconds < normal.min_seconds or device.missed_steps * normal.period > MAX_MISSED * seconds:
        return False
    return signing.has_work(evidence) and not (
        device.ended_unseen and device.progress_judged < CUT_SHORT * normal.usual_progress
    )


def _was_cut_short(signature: Signature, verdict: Verdict) -> bool:
    """A cycle that ran its full time was not, even if a fault kept the filter from reaching the end."""
    usual = verdict.comparison.usual[at.PROGRESS]
    is_early = verdict.comparison.departures[[at.LENGTH, at.SPAN]].min() < -1
    return bool(verdict.score > 1 and is_early and signature.features[at.PROGRESS] < CUT_SHORT * usual)


def short(number: float) -> float:
    return float(f"{number:.6g}")
