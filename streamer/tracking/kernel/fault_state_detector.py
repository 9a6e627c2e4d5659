"""Cycles of a model with fault states, whose posterior itself says when one starts, sticks and ends.

Beside its chains, such a model has states for a device that is stuck, paused, or idle after giving up,
and transitions that lead from the end or a pause to a new start. See docs/internals/learning.md.
"""

import math

import numpy as np

from streamer.engine import phases
from streamer.engine.alert_table import ENDS_FROM, ENDS_UNTIL
from streamer.engine.emitter import UNOBSERVED
from streamer.engine.forward import LOG2_ALPHA, H, log_explained
from streamer.jit.arrays import Floats, subroutine
from streamer.tracking.kernel.cycles import SURE, mark_active, start_cycle
from streamer.tracking.kernel.evidence import end_signed_cycle
from streamer.tracking.kernel.filtering import (
    filter_from,
    filter_step,
    join_cycle_under_way,
    keep_only_ended_states,
)
from streamer.tracking.kernel.output import ABANDONED, FINISHED, OutputBuffer
from streamer.tracking.kernel.params import FaultStates, KernelParams
from streamer.tracking.kernel.remaining import correct
from streamer.tracking.kernel.state import Device
from streamer.tracking.names import NO_PHASE

GOING_ON, OVER, BEGUN_AGAIN = range(3)

HELD_UP, MOVING_AGAIN = 0.5, 0.1  # shares of the belief in stuck and paused states
RESTARTED, NOT_RESTARTED = 0.9, 0.01  # shares of the belief that are back at the beginning
BEGINNING = 1 / 3  # of the depth that the cycle had reached
MIN_DEPTH = 6.0  # before this, a new start cannot be told from a slow one
MIN_RESTART_STEPS = 4  # a drain pump's blip, after a cycle that went wrong, looks like a start for fewer
JOINED_BEFORE, NEARLY_DONE = 0.5, 0.85  # progress
LOG2_NEGLIGIBLE = -40.0


@subroutine
def bridge_silence(
    params: KernelParams, output: OutputBuffer, device: Device, belief: Floats, time: float
) -> None:
    """The device went on while nothing was heard of it, so the belief moves on by time alone."""
    period = params.timing.period
    missed = round((time - device.last_step) / period) - 1 if period else 0
    if device.phase == NO_PHASE or missed > (params.fault_states.longest_silence if device.in_cycle else 0):
        if device.in_cycle and not device.cycle_key:
            _end(params, output, device, time)
        _forget(params.fault_states, belief)
        device.depth, device.unseen_until = 0.0, time
        if params.fault_states.never_rests and not device.cycle_key:
            device.starts_next = False  # its readings must show where it is
        elif device.starts_next and not params.cycle.has_idle:  # the batch may be well under way
            start_cycle(output, device, time)
    elif not device.starts_next:
        params.scratch.row[0] = UNOBSERVED
        for _ in range(missed):
            filter_step(params, belief, False)


@subroutine
def update(params: KernelParams, output: OutputBuffer, device: Device, belief: Floats, time: float) -> float:
    """Move the belief on, or start afresh with a new batch. Returns ln P(reading)."""
    if params.fault_states.never_rests and device.unseen_until == time:
        # As at the start of any cycle, or the first would run a state ahead of the rest.
        return filter_from(params, belief, params.fault_states.unknown_weights, True)
    is_first = device.starts_next
    log_likelihood = filter_step(params, belief, is_first)
    if is_first and log_likelihood > -math.inf:
        start_cycle(output, device, time)
    return log_likelihood


@subroutine
def may_join(faults: FaultStates, device: Device) -> bool:
    """For a machine that never rests and has no ids. Of a cycle that is mostly over, too little is seen."""
    if not faults.never_rests or device.in_cycle or device.cycle_key:
        return False
    return bool(device.progress < JOINED_BEFORE or faults.roles[device.state] == phases.STUCK)


@subroutine
def judge(params: KernelParams, output: OutputBuffer, device: Device, belief: Floats, time: float) -> None:
    """After a step that held a value."""
    faults = params.fault_states
    if not device.in_cycle:
        _drop_negligible_states(faults, belief)
        return
    likelihood, workspace = params.emitter.table[params.scratch.row[0]], params.scratch.workspace
    at_rest = log_explained(params.cycle.resting, likelihood, workspace)
    is_quiet = at_rest > log_explained(faults.working, likelihood, workspace)
    if not is_quiet:
        mark_active(device, time)
    finding, quiet_for = _weigh(faults, belief, device, time, is_quiet), time - device.last_active
    # A cycle that went wrong may yet run its last steps, after as long a wait as a healthy one has.
    may_go_on = not device.ends_well and device.depth >= MIN_DEPTH and quiet_for <= faults.longest_quiet
    worked = device.last_active - device.cycle_start
    if finding == OVER and not may_go_on:
        _end(params, output, device, time)
        keep_only_ended_states(params.cycle, belief)
    elif finding == BEGUN_AGAIN and not device.cycle_key:
        began = device.unbroken_until + params.timing.period
        device.last_active = device.active_before_break
        device.joules_at_active = device.joules_at_rest = device.joules_before_break
        _end(params, output, device, time)
        join_cycle_under_way(output, device, belief, time)
        device.cycle_start = min(began, time)
    elif is_quiet and -device.allowed[ENDS_FROM] <= worked <= device.allowed[ENDS_UNTIL]:
        device.held_since = math.inf  # a cycle that was marked good ended about here
        if quiet_for > faults.longest_quiet + MIN_RESTART_STEPS * params.timing.period:
            device.reached[ENDS_FROM], device.reached[ENDS_UNTIL] = -worked, worked
            end_signed_cycle(params, output, device, time, FINISHED)
            _forget(faults, belief)
    elif is_quiet and quiet_for > faults.abandon_after:
        end_signed_cycle(params, output, device, time, ABANDONED)
        _forget(faults, belief)


@subroutine
def _end(params: KernelParams, output: OutputBuffer, device: Device, time: float) -> None:
    if device.ends_well:
        correct(params.cycle.time_left, device)
    end_signed_cycle(params, output, device, time, FINISHED if device.ends_well else ABANDONED)


@subroutine
def _weigh(faults: FaultStates, belief: Floats, device: Device, time: float, is_quiet: bool) -> int:
    """Note whether the cycle is held up, and how it would end. Returns what has become of it."""
    stuck = paused = finished = abandoned = placed = depth = restarted = 0.0
    beginning = BEGINNING * device.depth if device.depth >= MIN_DEPTH else 0.0
    for j in range(belief.shape[1]):
        if belief[LOG2_ALPHA, j] > LOG2_NEGLIGIBLE:
            probability, role = np.exp2(belief[LOG2_ALPHA, j]), faults.roles[j]
            stuck += probability * (role == phases.STUCK)
            paused += probability * (role == phases.PAUSED)
            finished += probability * (role == phases.FINISHED)
            abandoned += probability * (role == phases.ABANDONED)
            if faults.depths[j] < math.inf:
                placed += probability
                depth += probability * faults.depths[j]
                restarted += probability * (role == phases.RUNNING and faults.depths[j] < beginning)

    if stuck + paused >= HELD_UP:
        device.held_since, device.is_paused = min(device.held_since, time), paused > stuck
    elif stuck + paused < MOVING_AGAIN:
        device.held_since = math.inf
    if placed > 0.5:
        # On its way to seeing that a device is stuck, the belief may have run ahead of it.
        device.depth = depth / placed if stuck + paused >= HELD_UP else max(device.depth, depth / placed)
    device.active_since_break += not is_quiet
    if restarted < NOT_RESTARTED:
        device.unbroken_until, device.active_since_break = time, 0
        device.active_before_break, device.joules_before_break = device.last_active, device.joules_at_active
        if is_quiet or finished + abandoned > 0.5:
            device.ends_well = finished >= paused + abandoned
        else:
            device.ends_well = device.progress >= NEARLY_DONE
    device.has_rested |= is_quiet and beginning > 0
    if restarted >= RESTARTED:
        if (
            device.ends_well
            or faults.never_rests
            or (device.has_rested and device.active_since_break >= MIN_RESTART_STEPS)
        ):
            return BEGUN_AGAIN
        if not device.has_rested:
            device.depth = depth / placed  # the belief has only changed its mind about the programme
    # No reading can tell a pause from the end, so that doubt alone does not hold a cycle open.
    is_over = finished + abandoned + paused >= SURE and finished + abandoned > 2 * paused
    return OVER if is_over else GOING_ON


@subroutine
def keep_only_busy_states(faults: FaultStates, belief: Floats) -> None:
    """Once a cycle has started, it can reach an idle state only by ending."""
    kept = 0.0
    for j in range(belief.shape[1]):
        if faults.roles[j] < phases.FINISHED:
            kept += np.exp2(belief[LOG2_ALPHA, j])
    for j in range(belief.shape[1]):
        belief[LOG2_ALPHA, j] -= math.log2(kept) if faults.roles[j] < phases.FINISHED else math.inf


@subroutine
def _drop_negligible_states(faults: FaultStates, belief: Floats) -> None:
    """A trickle from idle would fill every chain, and cost an idle device a logarithm for each state."""
    for j in range(belief.shape[1]):
        # Nor is a device paused in a cycle that nobody saw: no reading at rest would ever refute that.
        if belief[LOG2_ALPHA, j] < LOG2_NEGLIGIBLE or faults.roles[j] == phases.PAUSED:
            belief[LOG2_ALPHA, j] = -math.inf


@subroutine
def _forget(faults: FaultStates, belief: Floats) -> None:
    for j in range(belief.shape[1]):
        belief[LOG2_ALPHA, j], belief[H, j] = faults.unknown[j], 0.0
