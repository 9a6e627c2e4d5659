"""Each state's likelihood of an observation, under a Student-t for each of its values.

A value may also be an outlier, which is as likely in one state as in another. So a sensor that has gone wrong
costs every state the same, and the others keep the filter in its place.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streamer.engine.simd import (
    WIDTH,
    larger,
    largest_of,
    power_of_two,
    read_simd,
    simd_zeros,
    spread,
    write_simd,
)
from streamer.engine.weights import (
    EXPONENT,
    MANTISSA,
    NEGLIGIBLE_BITS,
    NEVER,
    normalised,
    store_eight,
    without_entropy,
)
from streamer.jit.arrays import Floats, inlined, kernel, subroutine
from streamer.jit.references import Matrix

# With three degrees of freedom the density is a ratio of polynomials, and needs no logarithm.
PEAK = 2 / (math.pi * math.sqrt(3))  # of the standard density
MAX_SCALES = 1e12  # a value is at most this far from a mean, so that no finite reading is impossible


class Marginals(NamedTuple):
    means: Matrix  # (D, N)
    precisions: Matrix  # (D, N): 1 / scale, and 0 in the padding
    outlier_share: float
    outlier_means: Floats  # (D,)
    outlier_precisions: Floats  # (D,)


def marginals_of(means: Floats, scales: Floats, share: float, outliers: tuple[Floats, Floats]) -> Marginals:
    """`means` and `scales` are (N, D), and `outliers` holds a mean and a scale for each value."""
    states, dimension = means.shape
    padded = simd_zeros(2, dimension, states)
    padded[:, :, :states] = means.T, 1 / scales.T
    return Marginals(padded[0], padded[1], share, outliers[0], 1 / outliers[1])


def no_marginals() -> Marginals:
    return marginals_of(np.zeros((1, 1)), np.ones((1, 1)), 0.0, (np.zeros(1), np.ones(1)))


@kernel
def student_likelihoods(marginals: Marginals, observations: Floats, out: Floats) -> None:
    for t in range(len(observations)):
        fill_row(marginals, observations[t], out[t])


@kernel
def relative_likelihoods(
    marginals: Marginals, observations: Floats, least: float, scratch: Floats, out: Floats
) -> float:
    """Each row of `out` has about 1 as its largest, and none below `least`. Returns ln of what they lack."""
    bits = 0.0
    for t in range(len(observations)):
        x, row, tops = observations[t], out[t], spread(NEVER)
        for j in range(0, scratch.shape[1], WIDTH):
            mantissa, exponent = _product(marginals, x, j)
            store_eight(scratch, j, (mantissa, mantissa, exponent))
            tops = larger(tops, exponent)
        largest = largest_of(tops)
        for j in range(0, scratch.shape[1], WIDTH):
            factor = power_of_two(larger(read_simd(scratch, EXPONENT, j) - largest, NEGLIGIBLE_BITS))
            write_simd(scratch, MANTISSA, j, larger(read_simd(scratch, MANTISSA, j) * factor, least))
        for j in range(len(row)):
            row[j] = scratch[MANTISSA, j]
        bits += largest
    return bits * math.log(2)


@subroutine
def fill_row(marginals: Marginals, x: Floats, row: Floats) -> None:
    """With the weights of one observation. A NaN is a value that is missing."""
    for j in range(0, row.shape[1], WIDTH):
        mantissa, exponent = _product(marginals, x, j)
        store_eight(row, j, without_entropy(mantissa, exponent))


@inlined
def _product(marginals: Marginals, x: Floats, j: int) -> tuple[Any, Any]:
    """Of the values' densities in eight states, as mantissas and exponents."""
    mantissa, exponent = spread(1.0), spread(0.0)
    for d in range(len(x)):
        if not math.isnan(x[d]):
            density = _densities(marginals, d, j, x[d])
            mantissa, _, exponent = normalised((mantissa * density, mantissa, exponent))
    return mantissa, exponent


@inlined
def _densities(marginals: Marginals, d: int, j: int, value: float) -> Any:
    mean, precision = marginals.outlier_means[d], marginals.outlier_precisions[d]
    distance = min(max((value - mean) * precision, -MAX_SCALES), MAX_SCALES)
    outlier = marginals.outlier_share * PEAK * precision / (1 + distance * distance / 3) ** 2
    precisions = read_simd(marginals.precisions, d, j)
    distances = (read_simd(marginals.means, d, j) - value) * precisions
    base = distances * distances * (1 / 3) + 1.0
    return precisions * ((1 - marginals.outlier_share) * PEAK) / (base * base) + outlier
