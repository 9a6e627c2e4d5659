"""How odd a device is, as numbers. `alerts` compares them with thresholds.

A level is known anew at each step. A timer is a number of seconds that grows by itself, so the moment at
which it passes a threshold is known beforehand.
"""

import math

from streamer.engine.alert_table import LEVELS, TIMERS
from streamer.jit.arrays import subroutine
from streamer.tracking.kernel.state import Device
from streamer.tracking.names import NO_PHASE, STALLED

LEVEL = {score.name: which for which, (_, score) in enumerate(LEVELS)}
TIMER = {score.name: which for which, (_, score) in enumerate(TIMERS)}
PHASE_ENTROPY, PATH_ENTROPY, SURPRISE = LEVEL["phase_entropy"], LEVEL["path_entropy"], LEVEL["surprise"]
REPETITION = LEVEL["repetition"]
NO_PROGRESS, IN_PHASE, AT_REST = TIMER["no_progress"], TIMER["in_phase"], TIMER["at_rest"]
STUCK, PAUSED = TIMER["stuck"], TIMER["paused"]
RESTLESS, SHORT_CYCLES = TIMER["restless"], TIMER["short_cycles"]

# Tuples of numbers, which compiled code can read.
ALERT_OF_LEVEL, ALERT_OF_TIMER = (tuple(alert for alert, _ in own) for own in (LEVELS, TIMERS))
SLOT_OF_LEVEL, SLOT_OF_TIMER = (tuple(score.slot for _, score in own) for own in (LEVELS, TIMERS))

SURPRISE_WEIGHT = 0.25  # of the newest step in the mean: one wild reading counts for little
MAX_SURPRISE = 1000.0  # bits, which an impossible reading counts for


@subroutine
def level(device: Device, which: int) -> float:
    """NaN where it does not apply."""
    if which == SURPRISE:
        return float(device.surprise)
    if not device.in_cycle:
        return math.nan
    if device.held_since < math.inf:  # doubt about where it is held up would be a second alert for one fault
        return float(device.repetition) if which == REPETITION else math.nan
    if which == PHASE_ENTROPY:
        return float(device.phase_entropy)
    return float(device.path_entropy) if which == PATH_ENTROPY else math.nan


@subroutine
def timer_start(device: Device, which: int) -> float:
    """Infinity where it is not running."""
    if which in (IN_PHASE, AT_REST):  # a fridge that does not start again is stuck
        is_running = device.phase != NO_PHASE and device.in_cycle == (which == IN_PHASE)
        return device.phase_since if is_running else math.inf
    if which == SHORT_CYCLES:
        return float(device.short_cycling_since)
    if which == RESTLESS and device.firing[STALLED] and device.restless_since < math.inf:
        return -math.inf  # whatever raised the stall, only a proper rest ends it
    if not device.in_cycle:
        return math.inf
    if which == NO_PROGRESS:
        return float(device.peak_since)
    if which == RESTLESS:
        return float(device.restless_since)
    if which in (STUCK, PAUSED):
        # Once it has stalled both run, so going from one kind of hold-up to the other resolves nothing.
        is_running = device.firing[STALLED] or device.is_paused == (which == PAUSED)
        return float(device.held_since) if is_running else math.inf
    return math.inf


@subroutine
def add_surprise(device: Device, bits: float, scale: float) -> None:
    """With caps around `scale`, one wild reading neither raises the mean far nor keeps it up for hours."""
    room = max(abs(scale), 4.0)
    bits = min(bits, scale + 2 * room if scale < math.inf else MAX_SURPRISE)
    if math.isnan(device.surprise):
        device.surprise = min(bits, scale)
    mean = device.surprise + SURPRISE_WEIGHT * (bits - device.surprise)
    device.surprise = min(mean, scale + room / 2)


@subroutine
def pause_timers(device: Device, seconds: float) -> None:
    """Time in which nothing was known of the device counts towards no alert."""
    device.peak_since += seconds
    device.phase_since += seconds
    device.held_since += seconds
    device.restless_since += seconds
    device.starts_at += seconds
    for alert in range(len(device.over_since)):
        device.over_since[alert] += seconds
