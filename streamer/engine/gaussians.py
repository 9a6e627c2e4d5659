"""Each state's likelihood of an observation, under its mixture of one pool of Gaussians."""

import math
from typing import NamedTuple

import numpy as np

from streamer.arrays import Floats, Ints, inlined, kernel, subroutine
from streamer.engine.weights import NEVER, as_weights, from_log, load, normalised, plus, store, times

LOG2_E = 1 / math.log(2)
LOG2_TWO_PI = math.log2(2 * math.pi)
LOWEST_LOG2_DENSITY = -1e100  # far above the exponent of zero, so that no finite reading is impossible


class Pool(NamedTuple):
    means: Floats  # (K, D)
    covariances: Floats  # (K, D, D)
    factors: Floats  # (K, D, D): lower Cholesky factors
    # The weights that are not zero: state j has entries first_entry[j] up to first_entry[j + 1].
    first_entry: Ints
    entry_component: Ints
    entry_weight: Floats


def pool_of(means: Floats, covariances: Floats, weights: Floats) -> Pool:
    states, components = np.nonzero(weights)
    return Pool(
        means=means,
        covariances=covariances,
        factors=np.linalg.cholesky(covariances).astype(float),
        first_entry=np.searchsorted(states, np.arange(len(weights) + 1)).astype(np.int64),
        entry_component=components.astype(np.int64),
        entry_weight=as_weights(weights[states, components]),
    )


def new_scratch(pool: Pool) -> tuple[Floats, Floats]:
    components, dimension = pool.means.shape
    return as_weights(np.zeros(components)), np.zeros((dimension + 1, dimension))


@kernel
def mixture_likelihoods(
    pool: Pool, observations: Floats, scratch: tuple[Floats, Floats], out: Floats
) -> None:
    """Fill out[t] with the weights of observations[t]. A NaN is a value that is missing."""
    densities, matrix = scratch
    for t in range(len(observations)):
        for k in range(len(pool.means)):
            store(densities, k, from_log(_log2_density(pool, k, observations[t], matrix), 0.0))
        for j in range(len(pool.first_entry) - 1):
            total = 0.0, 0.0, NEVER
            for entry in range(pool.first_entry[j], pool.first_entry[j + 1]):
                term = times(load(pool.entry_weight, entry), load(densities, pool.entry_component[entry]))
                total = plus(total, term)
            # The choice of component is no part of the path, so its entropy is left out.
            mantissa, _, exponent = normalised(total)
            store(out[t], j, (mantissa, -mantissa * math.log2(mantissa), exponent))


@inlined
def _log2_density(pool: Pool, k: int, x: Floats, matrix: Floats) -> float:
    factor, whitened = pool.factors[k], matrix[-1]
    for value in x:
        if math.isnan(value):
            factor = matrix[:-1]
            _factor_of_present(pool.covariances[k], x, factor)
            break
    log2_density = 0.0
    for i in range(len(x)):
        whitened[i] = 0.0
        if not math.isnan(x[i]):
            residual = x[i] - pool.means[k, i]
            for j in range(i):
                residual -= factor[i, j] * whitened[j]
            whitened[i] = residual / factor[i, i]
            log2_density -= 0.5 * (LOG2_E * whitened[i] ** 2 + LOG2_TWO_PI) + math.log2(factor[i, i])
    return log2_density if log2_density > LOWEST_LOG2_DENSITY else LOWEST_LOG2_DENSITY


@subroutine
def _factor_of_present(covariance: Floats, x: Floats, factor: Floats) -> None:
    """The Cholesky factor of the marginal over the values present, with zeros for the others."""
    for i in range(len(x)):
        for j in range(i + 1):
            factor[i, j] = 0.0
            if not (math.isnan(x[i]) or math.isnan(x[j])):
                rest = covariance[i, j]
                for column in range(j):
                    rest -= factor[i, column] * factor[j, column]
                factor[i, j] = math.sqrt(rest) if i == j else rest / factor[j, j]
