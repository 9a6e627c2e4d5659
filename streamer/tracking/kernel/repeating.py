"""Evidence that a device which is held up repeats itself.

A phase that is merely long, as in a programme with a larger load, goes on varying as the model expects. A
device that is stuck is foretold better by its own latest readings. The evidence is a CUSUM of the log
likelihood ratio of the two.
"""

import math

from streamer.engine.emitter import BINS, bin_of
from streamer.jit.arrays import subroutine
from streamer.tracking.kernel.params import KernelParams
from streamer.tracking.kernel.state import Device
from streamer.tracking.names import STALLED

FADING = 0.9  # of a reading's weight, with each later one
UNFORESEEN = 0.002  # the probability of a reading like none of the latest
MAX_MISFIT = 3.0  # bits: a reading that the model explains badly may only be of a programme that it lacks
FOR_A_STEP = 0.5  # bits, so that time counts too where the model expects a steady level


@subroutine
def weigh_repetition(params: KernelParams, device: Device, log_likelihood: float) -> None:
    """After a step that held a value, and had this likelihood under the model."""
    if params.emitter.family != BINS or not device.in_cycle:
        return
    symbol, latest = bin_of(params.emitter.bins, params.scratch.observation[0, 0]), device.latest_symbols
    same = total = 0.0
    for age in range(len(latest) - 1, -1, -1):
        same, total = FADING * same + (latest[age] == symbol), FADING * total + 1
        latest[age] = latest[age - 1] if age else symbol
    bits = math.log2(same / total + UNFORESEEN) + min(-log_likelihood / math.log(2), MAX_MISFIT) + FOR_A_STEP
    if device.held_since == math.inf:
        device.repetition = 0.0
    elif not device.firing[STALLED]:  # once it has stalled, only moving on resolves that
        device.repetition = 0.0 if device.is_paused else max(device.repetition + bits, 0.0)
