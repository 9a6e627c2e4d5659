"""One rule for all alerts: a score over its threshold for a time, with hysteresis."""

import math
from typing import NamedTuple

from streamer.jit.arrays import Floats, subroutine
from streamer.jit.references import Matrix
from streamer.tracking.kernel.output import FIRING, RESOLVED, OutputBuffer, note
from streamer.tracking.kernel.rests import RestRules, allowed_rest, outlasts_cycle
from streamer.tracking.kernel.scores import (
    ALERT_OF_LEVEL,
    ALERT_OF_TIMER,
    AT_REST,
    SLOT_OF_LEVEL,
    SLOT_OF_TIMER,
    level,
    timer_start,
)
from streamer.tracking.kernel.state import ALERT_COUNT, Device
from streamer.tracking.names import SILENT, STALLED

# Silence is the clock's to decide, and the others are the judge's.
HAS_SCORES = tuple(alert in ALERT_OF_LEVEL + ALERT_OF_TIMER for alert in range(ALERT_COUNT))
EXCUSED_UP_TO = 2.0  # times a score that a person calls false, in case it goes on growing


class Thresholds(NamedTuple):
    """Infinite where none is set."""

    firing: Floats  # by level
    resolving: Floats  # by level: lower, so that an alert cannot flap
    lasting: Floats  # by alert: the seconds for which a level must stay over
    timers: Matrix  # by timer and phase: seconds
    rests: RestRules


@subroutine
def due(thresholds: Thresholds, device: Device, alert: int) -> float:
    """When the alert fires if nothing changes."""
    time = device.over_since[alert] + thresholds.lasting[alert]
    for timer in range(len(ALERT_OF_TIMER)):
        if ALERT_OF_TIMER[timer] == alert:
            limit = max(thresholds.timers[timer, device.phase], device.allowed[SLOT_OF_TIMER[timer]])
            if timer == AT_REST:
                limit = max(limit, allowed_rest(thresholds.rests, device))
            time = min(time, timer_start(device, timer) + limit)
    return float(time)


@subroutine
def first_due(thresholds: Thresholds, device: Device) -> tuple[float, int]:
    """The time and the alert, among those not yet firing."""
    time, first = math.inf, 0
    for alert in range(ALERT_COUNT):
        if not device.firing[alert] and due(thresholds, device, alert) < time:
            time, first = due(thresholds, device, alert), alert
    return time, first


@subroutine
def review(thresholds: Thresholds, output: OutputBuffer, device: Device, time: float) -> None:
    """Bring the alerts up to date after a step."""
    for alert in range(ALERT_COUNT):
        if HAS_SCORES[alert]:
            review_one(thresholds, output, device, time, alert)


@subroutine
def review_one(thresholds: Thresholds, output: OutputBuffer, device: Device, time: float, alert: int) -> None:
    limits, is_over = thresholds.resolving if device.firing[alert] else thresholds.firing, False
    for which in range(len(ALERT_OF_LEVEL)):
        limit = max(limits[which], device.allowed[SLOT_OF_LEVEL[which]])
        is_over |= ALERT_OF_LEVEL[which] == alert and level(device, which) > limit
    device.over_since[alert] = min(device.over_since[alert], time) if is_over else math.inf
    set_alert(output, device, time, alert, due(thresholds, device, alert) <= time)
    if device.firing[alert]:
        _raise_to_scores(device.reached, device, time, alert, 1.0)


@subroutine
def excuse(output: OutputBuffer, device: Device, time: float) -> None:
    """A person has said that nothing is wrong, so the alerts end, and their limits rise."""
    for alert in range(ALERT_COUNT):
        if HAS_SCORES[alert] and device.firing[alert]:
            end_alert(output, device, time, alert, RESOLVED)
            device.over_since[alert] = math.inf
            _raise_to_scores(device.allowed, device, time, alert, EXCUSED_UP_TO)
            _raise_to_scores(device.reached, device, time, alert, 1.0)


@subroutine
def _raise_to_scores(slots: Floats, device: Device, time: float, alert: int, factor: float) -> None:
    for which in range(len(ALERT_OF_LEVEL)):
        if ALERT_OF_LEVEL[which] == alert:
            _raise(slots, SLOT_OF_LEVEL[which], level(device, which), factor)
    for which in range(len(ALERT_OF_TIMER)):
        if ALERT_OF_TIMER[which] == alert:
            _raise(slots, SLOT_OF_TIMER[which], time - timer_start(device, which), factor)


@subroutine
def _raise(slots: Floats, slot: int, score: float, factor: float) -> None:
    if math.isfinite(score):
        slots[slot] = max(slots[slot], score + (factor - 1) * abs(score))


@subroutine
def set_alert(output: OutputBuffer, device: Device, time: float, alert: int, firing: bool) -> None:
    if firing and not device.firing[alert]:
        device.firing[alert] = device.fired_in_cycle[alert] = True
        device.began_in[alert], device.fired_at[alert] = device.phase, time
        device.interruptions += alert == SILENT
        note(output, device, time, FIRING, alert)
    elif not firing:
        end_alert(output, device, time, alert, RESOLVED)


@subroutine
def end_alert(output: OutputBuffer, device: Device, time: float, alert: int, kind: int) -> None:
    if device.firing[alert]:
        device.firing[alert] = False
        # A tick may have fired it at a time that a delayed reading has not reached.
        note(output, device, max(time, device.fired_at[alert]), kind, alert)


@subroutine
def resolve_with_cycle(output: OutputBuffer, device: Device, time: float) -> None:
    for alert in range(ALERT_COUNT):
        if alert == STALLED and outlasts_cycle(device):
            continue
        if HAS_SCORES[alert]:
            end_alert(output, device, time, alert, RESOLVED)
            device.over_since[alert] = math.inf
    device.held_since, device.surprise = math.inf, math.nan
