"""From a belief over states to what people read: the phase, progress and their like."""

import math

import numpy as np

from streamer.engine.forward import LOG2_ALPHA
from streamer.jit.arrays import Floats, Ints, Record, Records, kernel, subroutine
from streamer.tracking.kernel.params import BY_RESTART, CycleParams, KernelParams, params_at
from streamer.tracking.kernel.remaining import time_left
from streamer.tracking.kernel.state import States
from streamer.tracking.names import NO_PHASE

# A state below this adds nothing that a float could hold to any sum, so its exponential is saved.
LOG2_NEGLIGIBLE = -64.0
OF_PHASES, OF_PROGRAMMES = range(2)  # the rows of `shares`


@subroutine
def summarise(cycle: CycleParams, shares: Floats, belief: Floats, device: Record) -> tuple[int, float]:
    """Set the device's progress and phase entropy. Returns its phase, and P(the cycle has ended)."""
    _clear(shares)
    progress, ended, exiting, most = 0.0, 0.0, 0.0, 0.0
    for j in range(belief.shape[1]):
        if belief[LOG2_ALPHA, j] > LOG2_NEGLIGIBLE:
            probability = np.exp2(belief[LOG2_ALPHA, j])
            _add(cycle, shares, j, probability)
            progress += probability * cycle.positions[j]
            ended += probability * cycle.ended[j]
            exiting += probability * cycle.exit[j]
            if probability > most:
                device.state, most = j, probability
    entropy = 0.0
    for share in shares[OF_PHASES]:
        if share > 0:
            entropy -= share * math.log2(share)
    device.progress, device.exiting, device.phase_entropy = min(progress, 1.0), exiting, max(entropy, 0.0)
    return _largest(shares[OF_PHASES]), ended


@subroutine
def likeliest_programme(shares: Floats, otherwise: int) -> int:
    """After `summarise`. A last blip belongs to no programme, and changes nothing."""
    programme, total = _largest(shares[OF_PROGRAMMES]), 0.0
    for share in shares[OF_PROGRAMMES]:
        total += share
    return programme if total >= 0.5 else otherwise


@subroutine
def describe(params: KernelParams, belief: Floats, device: Record, detail: Record) -> None:
    detail.state_entropy = detail.remaining = detail.remaining_low = detail.remaining_high = math.nan
    detail.programme_now = NO_PHASE
    if params.detector < BY_RESTART:
        return
    shares, entropy = params.scratch.shares, 0.0
    _clear(shares)
    for j in range(belief.shape[1]):
        if belief[LOG2_ALPHA, j] > LOG2_NEGLIGIBLE:
            probability = np.exp2(belief[LOG2_ALPHA, j])
            entropy -= probability * belief[LOG2_ALPHA, j]
            _add(params.cycle, shares, j, probability)
    detail.state_entropy = max(entropy, 0.0)
    for rank in range(len(detail.likeliest_phases)):
        phase = _largest(shares[OF_PHASES])
        detail.likeliest_phases[rank], detail.their_probabilities[rank] = phase, shares[OF_PHASES, phase]
        shares[OF_PHASES, phase] = 0.0
    if device.in_cycle:
        programme = _largest(shares[OF_PROGRAMMES])
        detail.programme_now = programme if shares[OF_PROGRAMMES, programme] > 0 else NO_PHASE
        detail.remaining, detail.remaining_low, detail.remaining_high = time_left(
            params.cycle.time_left, belief, device
        )


@kernel
def describe_rows(states: States, rows: Ints, details: Records) -> None:
    for index, row in enumerate(rows):
        params = params_at(states.params[row])
        describe(params, params.beliefs[states.slots[row]], states.devices[row], details[index])


@subroutine
def _clear(shares: Floats) -> None:
    for index in range(shares.shape[1]):
        shares[OF_PHASES, index] = shares[OF_PROGRAMMES, index] = 0.0


@subroutine
def _add(cycle: CycleParams, shares: Floats, state: int, probability: float) -> None:
    shares[OF_PHASES, cycle.phase_of_state[state]] += probability
    if cycle.programme_of_state[state] >= 0:
        shares[OF_PROGRAMMES, cycle.programme_of_state[state]] += probability


@subroutine
def _largest(shares: Floats) -> int:
    best = 0
    for index in range(1, len(shares)):
        if shares[index] > shares[best]:
            best = index
    return best
