"""What happens to a device when a cycle starts, goes on and ends, whichever detector says so."""

import math

from streamer.jit.arrays import subroutine
from streamer.tracking.kernel.alerts import resolve_with_cycle
from streamer.tracking.kernel.output import NEW_PHASE, NO_ALERT, STARTED, OutputBuffer, note
from streamer.tracking.kernel.rests import outlasts_cycle
from streamer.tracking.kernel.state import Device
from streamer.tracking.names import NO_PHASE, STALLED

SURE = 0.99  # the probability at which a cycle counts as ended


@subroutine
def start_cycle(output: OutputBuffer, device: Device, time: float) -> None:
    device.cycles += 1
    device.in_cycle, device.is_active, device.starts_next = True, True, False
    device.cycle_start = device.last_active = device.phase_since = time
    device.joules_at_start, device.joules_at_active = device.joules_at_rest, device.joules
    device.log_likelihood = device.exit_odds = device.depth = 0.0
    device.ends_well = device.has_rested = False
    device.is_cleared = device.is_marked = False
    for slot in range(len(device.reached)):
        device.reached[slot] = -math.inf
    for part in range(len(device.foretold)):
        device.foretold[part] = device.times_foretold[part] = 0
    device.peak, device.programme = -math.inf, NO_PHASE
    for alert in range(len(device.firing)):
        device.fired_in_cycle[alert] = False
    device.fired_in_cycle[STALLED] = device.firing[STALLED] and outlasts_cycle(device)
    note(output, device, time, STARTED, NO_ALERT)


@subroutine
def mark_active(device: Device, time: float) -> None:
    """The cycle lasts at least until now."""
    device.last_active, device.joules_at_active, device.is_active = time, device.joules, True


@subroutine
def end_cycle(output: OutputBuffer, device: Device, time: float, kind: int) -> None:
    resolve_with_cycle(output, device, time)
    note(output, device, time, kind, NO_ALERT)
    device.in_cycle = device.is_active = False
    device.previous_end = device.last_active


@subroutine
def set_phase(output: OutputBuffer, device: Device, time: float, phase: int) -> None:
    if phase != device.phase:
        before, device.phase, device.phase_since = device.phase, phase, time
        note(output, device, time, NEW_PHASE, before)
