"""One step of one device: the filter moves on, a cycle may start or end, and the alerts follow."""

import math

from streamer.engine.emitter import STUDENT, UNOBSERVED, likelihood_row
from streamer.jit.arrays import Floats, subroutine
from streamer.tracking.kernel import (
    alerts,
    evidence,
    fault_state_detector,
    level_detector,
    restart_detector,
    rests,
)
from streamer.tracking.kernel.cycles import SURE, mark_active, set_phase, start_cycle
from streamer.tracking.kernel.entries import NO_BATCH
from streamer.tracking.kernel.filtering import join_cycle_under_way
from streamer.tracking.kernel.output import COUNT, IMPOSSIBLE, NO_ALERT, STEP, OutputBuffer, note
from streamer.tracking.kernel.params import BY_BATCH, BY_FAULT_STATES, BY_LEVEL, BY_RESTART, KernelParams
from streamer.tracking.kernel.posterior import describe, likeliest_programme, summarise
from streamer.tracking.kernel.remaining import foretell
from streamer.tracking.kernel.repeating import weigh_repetition
from streamer.tracking.kernel.scores import SURPRISE, add_surprise, pause_timers
from streamer.tracking.kernel.state import Device
from streamer.tracking.names import STALLED

PROGRESS_THAT_COUNTS = 0.01
# While a machine stands, its belief wavers among the states that look alike, and creeps on through them.
PROGRESS_OF_A_MACHINE, PROGRESS_AFTER_A_JAM = 0.05, 0.25
MAX_EMPTY_STEPS_SHOWN = 10  # of one gap; a machine that is quiet between cycles has thousands


@subroutine
def take_step(
    params: KernelParams, output: OutputBuffer, device: Device, belief: Floats, time: float
) -> None:
    """Step on `params.scratch.observation`."""
    period, observation, is_seen = params.timing.period, params.scratch.observation[0], False
    for value in observation:
        is_seen |= not math.isnan(value)
    if device.cycle_key == NO_BATCH:
        device.last_step, device.joules_at_rest = time, device.joules
    elif params.detector >= BY_RESTART:
        _with_model(params, output, device, belief, time, is_seen)
    else:
        _without_model(params, output, device, time, is_seen)
    if is_seen or not period:
        rests.update(params.thresholds.rests, device, time, period)
        alerts.review(params.thresholds, output, device, time)
    else:
        pause_timers(device, period)

    if output.with_steps and (is_seen or time <= device.last_reading + MAX_EMPTY_STEPS_SHOWN * period):
        if output.with_details:
            describe(params, belief, device, output.details[output.cursor[COUNT]])
        for column, value in enumerate(observation):
            output.observations[output.cursor[COUNT], column] = value
        note(output, device, time, STEP, NO_ALERT)


@subroutine
def _without_model(
    params: KernelParams, output: OutputBuffer, device: Device, time: float, is_seen: bool
) -> None:
    if is_seen and params.detector == BY_LEVEL:
        watts = params.scratch.observation[0, 0] * params.timing.watts_per_value
        level_detector.update(params.levels, output, device, time, watts)
    elif is_seen and params.detector == BY_BATCH:
        if device.starts_next:
            start_cycle(output, device, time)
        if device.in_cycle:
            mark_active(device, time)
        device.joules_at_rest = device.joules
        set_phase(output, device, time, int(device.in_cycle))
    elif is_seen:
        set_phase(output, device, time, 0)
    device.last_step = time


@subroutine
def _with_model(
    params: KernelParams, output: OutputBuffer, device: Device, belief: Floats, time: float, is_seen: bool
) -> None:
    cycle, scratch, has_fault_states = params.cycle, params.scratch, params.detector == BY_FAULT_STATES
    row = likelihood_row(params.emitter, scratch.observation) if is_seen else UNOBSERVED
    if has_fault_states and not (device.starts_next and device.start_was_seen):
        fault_state_detector.bridge_silence(params, output, device, belief, time)
    device.last_step, device.is_active, scratch.row[0], log_likelihood = time, False, row, -math.inf
    if row >= 0 and has_fault_states:
        log_likelihood = fault_state_detector.update(params, output, device, belief, time)
    elif row >= 0:
        log_likelihood = restart_detector.update(params, output, device, belief, time, is_seen)
    if is_seen:
        add_surprise(device, -log_likelihood / math.log(2), params.thresholds.firing[SURPRISE])
    if log_likelihood == -math.inf:
        if is_seen:
            device.interruptions += 1
            note(output, device, time, IMPOSSIBLE, NO_ALERT)
        return
    device.path_entropy = scratch.results[0, 0]
    device.log_likelihood += log_likelihood

    phase, ended = summarise(cycle, scratch.shares, belief, device)
    if cycle.has_idle and not device.in_cycle and ended < 0.5 and is_seen and not device.cycle_key:
        if has_fault_states:
            fault_state_detector.keep_only_busy_states(params.fault_states, belief)
            phase, ended = summarise(cycle, scratch.shares, belief, device)
        join_cycle_under_way(output, device, belief, time)
    elif is_seen and fault_state_detector.may_join(params.fault_states, device):
        join_cycle_under_way(output, device, belief, time)
    if has_fault_states and is_seen:
        fault_state_detector.judge(params, output, device, belief, time)
        weigh_repetition(params, device, log_likelihood)
    if device.is_active:
        device.programme = likeliest_programme(scratch.shares, device.programme)
    # Missing readings move the belief on by time alone, which is no evidence that a stall or a cycle is over.
    if is_seen or not device.firing[STALLED]:
        set_phase(output, device, time, phase)
        _note_progress(params, device, time, is_seen)
    if is_seen and device.in_cycle:
        evidence.observe(params, output, device)
        foretell(cycle.time_left, belief, device)
    if is_seen and (not has_fault_states or not cycle.has_idle):
        restart_detector.end_if_sure(params, output, device, belief, time, ended)
    if device.in_cycle or ended >= SURE:
        device.joules_at_rest = device.joules


@subroutine
def _note_progress(params: KernelParams, device: Device, time: float, is_seen: bool) -> None:
    """A place that was only predicted is no peak, or a device that is behind it would seem to stand still."""
    counts = PROGRESS_THAT_COUNTS
    if params.emitter.family == STUDENT:
        counts = PROGRESS_AFTER_A_JAM if device.firing[STALLED] else PROGRESS_OF_A_MACHINE
    if device.progress >= device.peak + counts or device.progress < device.peak - params.cycle.loop_back:
        device.peak, device.peak_since = device.progress if is_seen else -math.inf, time
