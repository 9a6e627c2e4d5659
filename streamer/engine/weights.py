"""Probabilities that carry their entropy and cannot underflow.

A weight stands for a set of state paths, with total probability p and entropy H among them:

    (m, g, e)    where  p = m 2^e,  g = m (H - log2 m),  and e is a whole number

`times` extends the paths and `plus` merges two sets. Neither takes a logarithm, and since each
weight has its own exponent, a state at 1e-2000 is as exact as one at 0.5. See docs/internals/method.md.
The three parts are floats, or SIMD vectors that hold eight weights at once.
"""

import math
from typing import Any

import numpy as np

from streamer.engine.series import exp2_near_zero, log2_near_one
from streamer.engine.simd import (
    exponent_of,
    larger,
    nearest_whole,
    power_of_two,
    read_simd,
    simd_zeros,
    spread,
    where_positive,
    write_simd,
)
from streamer.jit.arrays import Floats, inlined

Weight = tuple[Any, Any, Any]
MANTISSA, ENTROPY, EXPONENT = range(3)

# The exponent of zero. It is finite, so that the difference of two is never NaN.
NEVER = -1e200

# A term this many bits below another is raised to that: it still cannot change the sum, and
# never becomes a subnormal number, which is slow.
NEGLIGIBLE_BITS = -700.0


@inlined
def times(a: Weight, b: Weight) -> Weight:
    return a[0] * b[0], a[1] * b[0] + a[0] * b[1], a[2] + b[2]


@inlined
def plus(a: Weight, b: Weight) -> Weight:
    exponent = larger(a[2], b[2])
    a, b = rescaled(a, exponent), rescaled(b, exponent)
    return a[0] + b[0], a[1] + b[1], exponent


@inlined
def rescaled(weight: Weight, exponent: Any) -> Weight:
    """The same weight, written as a multiple of 2^exponent."""
    m, g, e = weight
    shift = larger(e - exponent, NEGLIGIBLE_BITS)
    factor = power_of_two(shift)
    return m * factor, (g - m * shift) * factor, exponent


@inlined
def normalised(weight: Weight) -> Weight:
    """The same weight, with its mantissa within a factor of sqrt(2) of 1."""
    m, g, e = weight
    shift = exponent_of(m * math.sqrt(2))
    factor = power_of_two(shift * -1.0)
    return m * factor, (g + m * shift) * factor, e + shift


@inlined
def from_logs(log2_probabilities: Any, entropies: Any) -> Weight:
    """Eight weights, of which one at NEVER or below is zero."""
    logs = larger(log2_probabilities, NEVER)
    exponent = nearest_whole(logs)
    fraction = logs - exponent
    mantissa = where_positive(logs - NEVER, exp2_near_zero(fraction), 0.0)
    return mantissa, mantissa * (entropies - fraction), exponent


@inlined
def from_probabilities(probabilities: Any) -> Weight:
    """Eight weights without entropy. They are scaled up first, since a subnormal number has no exponent."""
    return without_entropy(probabilities * 2.0**64, where_positive(probabilities, spread(-64.0), NEVER))


@inlined
def without_entropy(mantissas: Any, exponents: Any) -> Weight:
    """Eight weights that each stand for one path."""
    m, _, e = normalised((mantissas, mantissas, exponents))
    return m, m * log2_near_one(m) * -1.0, e


@inlined
def to_logs(weights: Weight) -> tuple[Any, Any, Any]:
    """For eight weights: the log2 probability as a whole and a fractional part, and the entropy."""
    m, g, e = normalised(weights)
    fraction = log2_near_one(m)
    return e, fraction, g / m + fraction


def zero_weights(*shape: int) -> Floats:
    """Of shape (..., 3, N padded to whole SIMD vectors), for a `shape` of (..., N)."""
    weights = simd_zeros(*shape[:-1], 3, shape[-1])
    weights[..., EXPONENT, :] = NEVER
    return weights


def as_weights(probabilities: Floats) -> Floats:
    """Probabilities of shape (..., N) as weights of shape (..., 3, N padded to whole SIMD vectors)."""
    count, weights = probabilities.shape[-1], zero_weights(*probabilities.shape)
    half, exponent = np.frexp(probabilities)
    weights[..., MANTISSA, :count] = 2 * half
    weights[..., ENTROPY, :count] = -2 * half * np.log2(np.maximum(2 * half, 1))
    weights[..., EXPONENT, :count] = np.where(half, exponent - 1.0, NEVER)
    return weights


@inlined
def load(weights: Floats, j: int) -> Weight:
    return weights[MANTISSA, j], weights[ENTROPY, j], weights[EXPONENT, j]


@inlined
def store(weights: Floats, j: int, weight: Weight) -> None:
    weights[MANTISSA, j], weights[ENTROPY, j], weights[EXPONENT, j] = weight


@inlined
def load_eight(weights: Floats, j: int) -> Weight:
    return read_simd(weights, MANTISSA, j), read_simd(weights, ENTROPY, j), read_simd(weights, EXPONENT, j)


@inlined
def store_eight(weights: Floats, j: int, weight: Weight) -> None:
    write_simd(weights, MANTISSA, j, weight[0])
    write_simd(weights, ENTROPY, j, weight[1])
    write_simd(weights, EXPONENT, j, weight[2])
