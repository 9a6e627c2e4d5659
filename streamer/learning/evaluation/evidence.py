"""Tests of what a kind of device claims, each on cycles that are held out. Evidence is in nats."""

import numpy as np

from streamer.common.tuning import Tunable
from streamer.jit.arrays import Floats
from streamer.learning.chain.symbols import SymbolEmissions
from streamer.learning.codebook import Codebook

BY_CHANCE = 1 + np.euler_gamma  # the entropy of the logarithm of a memoryless wait
MIN_REGULARITY = 0.3  # lengths that are mostly within a factor of two of the usual one reach this


class Tuning(Tunable):
    outliers = 0.1  # the share of lengths that may be anything, such as a rest while a fridge was unplugged
    prior_spread = 0.5  # of the logarithms; it counts for one length, so that a few cannot seem too regular
    max_compared = 20  # cycles, the latest: each is compared with every other


def regularity(seconds: Floats) -> Floats:
    """How much better than chance each length is foretold by a log-normal fitted to the alternate ones."""
    logs, gains = np.log(seconds), np.zeros(len(seconds))
    for half in (0, 1):
        known = logs[1 - half :: 2]
        centre = np.median(known)
        spread = np.quantile(np.abs(known - centre), 0.68)
        spread = np.sqrt((len(known) * spread**2 + Tuning.prior_spread**2) / (len(known) + 1))
        ratios = np.exp(BY_CHANCE - ((logs[half::2] - centre) / spread) ** 2 / 2) / (
            spread * np.sqrt(2 * np.pi)
        )
        gains[half::2] = np.log((1 - Tuning.outliers) * ratios + Tuning.outliers)
    return gains


def direction(codebook: Codebook, cycles: list[Floats]) -> float:
    """How much better the other cycles explain each one than they explain it backwards, for each step.

    A programme heats early and spins late. A load that is level, or that wanders, reads the same both ways.
    """
    # The first and last steps are only partly work, and which part depends on how the plug reports.
    cycles = [own[1:-1] if len(own) > 2 else own for own in cycles[-Tuning.max_compared :]]
    count = len(cycles)
    symbols = SymbolEmissions(codebook, [*cycles, *(own[::-1] for own in cycles)])
    scores = np.array([symbols.like(cycle).scores(np.arange(2 * count)) for cycle in range(count)])
    forwards, backwards = np.where(np.tile(np.eye(count), 2), -np.inf, scores).max(axis=0).reshape(2, count)
    return float(np.mean((forwards - backwards) / symbols.lengths[:count]))
