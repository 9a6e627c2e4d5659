"""Why an alert is firing, in words."""

import math
from itertools import count

import numpy as np

from streamer.common.wording import duration
from streamer.engine.alert_table import LEVELS, TIMERS
from streamer.tracking.group import ModelGroup
from streamer.tracking.kernel.alerts import Thresholds
from streamer.tracking.kernel.rests import allowed_rest
from streamer.tracking.kernel.scores import (
    IN_PHASE,
    NO_PROGRESS,
    PAUSED,
    REPETITION,
    RESTLESS,
    STUCK,
    level,
    timer_start,
)
from streamer.tracking.kernel.state import Device
from streamer.tracking.names import NO_PHASE, SILENT, STALLED


def why(alert: int, device: Device, time: float, group: ModelGroup) -> str:
    """Of the kernel's alerts. The judge gives its reasons with its own."""
    thresholds, phases = group.params.thresholds, group.phases
    if alert == SILENT:
        if device.offline_since <= time:
            return "the device is reported offline"
        if device.gateway_down_since <= time:
            return "its gateway is reported offline"
        return f"no reading for {duration(time - device.last_heard)}"
    phase = None if device.phase == NO_PHASE else phases[device.phase]
    if alert == STALLED and (held_up := _how_held_up(device, time, thresholds, phases[device.phase])):
        return held_up
    return _furthest_over(alert, device, time, thresholds, phase)


def _furthest_over(alert: int, device: Device, time: float, thresholds: Thresholds, phase: str | None) -> str:
    """In the words that its row has for that score."""
    levels = zip(LEVELS, (level(device, which) for which in count()), thresholds.firing, strict=False)
    seconds = (time - timer_start(device, which) for which in count())
    timers = zip(TIMERS, seconds, thresholds.timers[:, device.phase], strict=False)
    found = [
        (score, value, limit)
        for (own, score), value, limit in (*levels, *timers)
        if own == alert and score.why
    ]
    score, value, limit = max(found, key=lambda each: np.nan_to_num(each[1] - each[2], nan=-math.inf))
    shown = duration if score.is_timer else float
    return score.why.format(
        score=shown(value),
        limit=shown(limit),
        lasted=duration(max(time - device.over_since[alert], 0.0)),
        in_phase=f" in {phase}" if phase else "",
    )


def _how_held_up(device: Device, time: float, thresholds: Thresholds, phase: str) -> str | None:
    """Several of a stall's timers may be over at once, and the one that says the most is told."""
    limits, held_for = thresholds.timers[:, device.phase], time - device.held_since
    rests, restless_for = thresholds.rests, time - device.restless_since
    if device.short_cycling_since <= time:
        return (
            f"short cycles: it keeps running for under {duration(rests.short_run)}, "
            f"or resting for under {duration(rests.short_rest)}"
        )
    if restless_for >= limits[RESTLESS]:
        return (
            f"no rest of {duration(rests.proper_rest)} for {duration(restless_for)}, "
            f"limit {duration(limits[RESTLESS])}"
        )
    if held_for >= min(limits[STUCK], limits[PAUSED]):
        how, limit = ("quiet in mid-cycle", limits[PAUSED]) if device.is_paused else ("stuck", limits[STUCK])
        passed = f", limit {duration(limit)}" if limit <= held_for else ""
        return f"{how} in {phase} for {duration(held_for)}{passed}"
    if level(device, REPETITION) > thresholds.resolving[REPETITION]:
        return f"stuck in {phase} for {duration(held_for)}, with readings that repeat themselves"
    no_progress = device.peak_since + limits[NO_PROGRESS]
    if not device.in_cycle or device.phase_since + limits[IN_PHASE] <= no_progress:
        limit = max(limits[IN_PHASE], 0 if device.in_cycle else allowed_rest(rests, device))
        return f"{phase} for {duration(time - device.phase_since)}, limit {duration(limit)}"
    return None
