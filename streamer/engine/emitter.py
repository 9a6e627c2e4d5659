"""Emissions of any family in one form, for compiled code that takes one observation at a time."""

from functools import cache
from typing import NamedTuple

import numpy as np

from streamer.engine import gaussians, student
from streamer.engine.emissions import Categorical, Emissions, GaussianMixture, StudentT
from streamer.engine.simd import WIDTH, read_simd
from streamer.engine.weights import as_weights, from_probabilities, store_eight
from streamer.jit.arrays import Floats, subroutine
from streamer.jit.references import Matrices, Matrix

SYMBOLS, BINS, GAUSSIANS, STUDENT = range(4)
FILLED, UNOBSERVED, OUTSIDE_BINS = 0, 1, -1  # the first two are the rows of the table


class Emitter(NamedTuple):
    family: int
    table: Matrices  # likelihoods, as weights
    by_symbol: Matrix
    filled_for: Floats  # (1,): the symbol whose likelihoods are in the table
    bins: Floats
    pool: gaussians.Pool
    scratch: gaussians.Scratch
    marginals: student.Marginals


def emitter_of(emissions: Emissions | None, states: int) -> Emitter:
    emitter = _without_states()._replace(table=as_weights(np.ones((2, states))), filled_for=np.full(1, -1.0))
    if isinstance(emissions, GaussianMixture):
        pool = emissions.pool
        return emitter._replace(family=GAUSSIANS, pool=pool, scratch=gaussians.new_scratch(pool))
    if isinstance(emissions, StudentT):
        return emitter._replace(family=STUDENT, marginals=emissions.marginals)
    if isinstance(emissions, Categorical):
        emitter = emitter._replace(by_symbol=emissions.by_symbol)
        return emitter if emissions.bins is None else emitter._replace(family=BINS, bins=emissions.bins)
    return emitter


@cache
def _without_states() -> Emitter:
    pool = gaussians.pool_of(np.zeros((1, 1)), np.ones((1, 1, 1)), np.ones((1, 1)))
    table, by_symbol, scratch = np.zeros((0, 0, 0)), np.zeros((0, 0)), gaussians.new_scratch(pool)
    return Emitter(SYMBOLS, table, by_symbol, np.zeros(0), np.zeros(0), pool, scratch, student.no_marginals())


@subroutine
def likelihood_row(emitter: Emitter, observation: Floats) -> int:
    """Work out the likelihoods of an observation, of shape (1, D). Returns their row in the table."""
    if emitter.family == GAUSSIANS:
        gaussians.fill_row(emitter.pool, observation[0], emitter.scratch, emitter.table[FILLED])
    elif emitter.family == STUDENT:
        student.fill_row(emitter.marginals, observation[0], emitter.table[FILLED])
    else:
        value = observation[0, 0]
        symbol = int(value) if emitter.family == SYMBOLS else bin_of(emitter.bins, value)
        if symbol < 0:
            return OUTSIDE_BINS
        if symbol != emitter.filled_for[0]:
            row, emitter.filled_for[0] = emitter.table[FILLED], symbol
            for j in range(0, row.shape[1], WIDTH):
                store_eight(row, j, from_probabilities(read_simd(emitter.by_symbol, symbol, j)))
    return FILLED


@subroutine
def bin_of(edges: Floats, value: float) -> int:
    for edge in range(len(edges)):
        if value < edges[edge]:
            return edge - 1
    return -1
