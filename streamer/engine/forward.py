"""The forward recursion with path entropy (BHMM-EFA): O(N) a step, or O(edges) with jumps."""

import math
from typing import NamedTuple

import numpy as np

from streamer.engine.simd import (
    WIDTH,
    any_above,
    larger,
    largest_of,
    preceding,
    read_simd,
    simd_zeros,
    spread,
    sum_of,
    where_positive,
    write_simd,
)
from streamer.engine.weights import (
    EXPONENT,
    MANTISSA,
    NEVER,
    Weight,
    as_weights,
    from_logs,
    load,
    load_eight,
    normalised,
    plus,
    rescaled,
    store,
    store_eight,
    times,
    to_logs,
)
from streamer.jit.arrays import Floats, Ints, inlined, kernel, subroutine
from streamer.jit.references import Matrix

# A belief is all that a filter keeps, as an array of shape (2, N):
LOG2_ALPHA = 0  # log2 P(state now = j | observations so far)
H = 1  # entropy of the earlier states, given that the state now is j

# A step changes a mantissa by a factor under 4 N <= 2^14, so this keeps it far from NEGLIGIBLE_BITS.
STEPS_BETWEEN_REBASING = 32
# After a wild reading, rebase at once: exponents must stay small enough to be exact whole numbers.
LOWEST_TOP = -(2.0**30)


class Edges(NamedTuple):
    """A transition matrix as weights: the two diagonals of a Bakis model, and a list of the rest."""

    stay: Matrix  # (3, N): from j to j
    advance: Matrix  # (3, N): from j - 1 to j
    jump: Matrix  # (3, E): skips and loops
    jump_from: Ints
    jump_to: Ints
    first_jumps: Ints  # from each eight states, and then the number of jumps


def edges_of(transitions: Floats) -> Edges:
    sources, targets = np.nonzero(np.tril(transitions, -1) + np.triu(transitions, 2))
    return Edges(
        stay=as_weights(np.diag(transitions)),
        advance=as_weights(np.r_[0, np.diag(transitions, 1)]),
        jump=as_weights(transitions[sources, targets]),
        jump_from=sources.astype(np.int64),
        jump_to=targets.astype(np.int64),
        first_jumps=np.searchsorted(sources, np.arange(0, len(transitions) + WIDTH, WIDTH)).astype(np.int64),
    )


def new_workspace(states: int) -> Floats:
    """Room for the weights before and after a step, and for the totals of eight steps."""
    return simd_zeros(3, 3, states)


@subroutine
def take_steps(
    edges: Edges,
    start: Floats,
    is_first: bool,
    likelihoods: Floats,
    rows: Ints,
    belief: Floats,
    workspace: Floats,
    path_entropy: Floats,
    log_likelihood: Floats,
) -> int:
    """Take a step for each of `rows`, which index `likelihoods`, of shape (any, 3, N).

    Writes each step's path entropy, and the log-likelihood since the call began. Returns the number
    of steps before the first impossible one. `belief` changes only if all were possible.
    """
    before, after, totals = workspace[0], workspace[1], workspace[2]
    if not is_first:
        _unpack(belief, before, after)
    total, top, scale = 1.0, 0.0, 0.0
    # A single step is mostly of a device at rest, whose ruled-out states are worth skipping.
    is_dense = len(rows) > 1
    for t in range(len(rows)):
        before, after = after, before
        if is_first and t == 0:
            _begin(start, likelihoods[rows[t]], after)
        else:
            _step(edges, likelihoods[rows[t]], before, after, is_dense)
        total, entropy_term, top = _total(after, is_dense)
        if total == 0:
            return t
        store(totals, t % WIDTH, (total, entropy_term, scale + top))
        if (t + 1) % WIDTH == 0 or t + 1 == len(rows):
            _report(totals, t - t % WIDTH, t + 1, path_entropy, log_likelihood)
        if (t + 1) % STEPS_BETWEEN_REBASING == 0 or top < LOWEST_TOP:
            _rebase(after, top)
            top, scale = 0.0, scale + top
    if len(rows):
        _pack(after, top, math.log2(total), before, belief)
    return len(rows)


forward = kernel(take_steps)  # for Python to call


@subroutine
def log_explained(distribution: Floats, likelihood: Floats, workspace: Floats) -> float:
    """ln P(an observation | its state is drawn from `distribution`)."""
    _begin(distribution, likelihood, workspace[0])
    total, _, top = _total(workspace[0], is_dense=False)
    return (top + math.log2(total)) * math.log(2) if total else -math.inf


@inlined
def _begin(start: Floats, likelihood: Floats, after: Floats) -> None:
    for j in range(0, after.shape[1], WIDTH):
        store_eight(after, j, times(load_eight(start, j), load_eight(likelihood, j)))


@inlined
def _step(edges: Edges, likelihood: Floats, before: Floats, after: Floats, is_dense: bool) -> None:
    previous = spread(0.0), spread(0.0), spread(NEVER)
    for j in range(0, after.shape[1], WIDTH):
        here = load_eight(before, j)
        behind = (
            preceding(previous[0], here[0]),
            preceding(previous[1], here[1]),
            preceding(previous[2], here[2]),
        )
        previous = here
        if is_dense or any_above(here[MANTISSA] + behind[MANTISSA], 0.0):
            stayed = times(here, load_eight(edges.stay, j))
            advanced = times(behind, load_eight(edges.advance, j))
            here = times(plus(stayed, advanced), load_eight(likelihood, j))
        store_eight(after, j, here)
    for eight in range(len(edges.first_jumps) - 1 if len(edges.jump_to) else 0):
        if not any_above(read_simd(before, MANTISSA, eight * WIDTH), 0.0):
            continue
        for edge in range(edges.first_jumps[eight], edges.first_jumps[eight + 1]):
            i, j = edges.jump_from[edge], edges.jump_to[edge]
            if before[MANTISSA, i] > 0:
                jumped = times(load(before, i), load(edges.jump, edge))
                store(after, j, plus(load(after, j), times(jumped, load(likelihood, j))))


@inlined
def _report(totals: Floats, first: int, end: int, path_entropy: Floats, log_likelihood: Floats) -> None:
    """One logarithm an event is much of a small model's time, so eight are taken at once."""
    whole, fraction, entropy = to_logs(load_eight(totals, 0))
    write_simd(totals, 0, 0, larger(entropy, 0.0))
    write_simd(totals, 1, 0, (whole + fraction) * math.log(2))
    for t in range(first, end):
        path_entropy[t], log_likelihood[t] = totals[0, t - first], totals[1, t - first]


@inlined
def _rebase(weights: Floats, top: float) -> None:
    for j in range(0, weights.shape[1], WIDTH):
        mantissa, entropy_term, exponent = load_eight(weights, j)
        store_eight(weights, j, normalised((mantissa, entropy_term, exponent - top)))


@inlined
def _total(weights: Floats, is_dense: bool) -> Weight:
    tops = spread(NEVER)
    for j in range(0, weights.shape[1], WIDTH):
        tops = larger(tops, load_eight(weights, j)[EXPONENT])
    top = largest_of(tops)
    totals = entropy_terms = spread(0.0)
    for j in range(0, weights.shape[1], WIDTH):
        if is_dense or any_above(read_simd(weights, MANTISSA, j), 0.0):
            term = rescaled(load_eight(weights, j), top)
            totals, entropy_terms = totals + term[0], entropy_terms + term[1]
    return sum_of(totals), sum_of(entropy_terms), top


@subroutine
def _unpack(belief: Floats, spare: Floats, weights: Floats) -> None:
    """A belief is not padded, so its last states go by way of `spare`."""
    last = spare.shape[1] - WIDTH
    for j in range(last, spare.shape[1]):
        spare[LOG2_ALPHA, j], spare[H, j] = (
            (belief[LOG2_ALPHA, j], belief[H, j]) if j < belief.shape[1] else (NEVER, 0.0)
        )
    for j in range(0, spare.shape[1], WIDTH):
        logs = belief if j < last else spare
        log2_alpha = read_simd(logs, LOG2_ALPHA, j)
        if any_above(log2_alpha, NEVER):
            store_eight(weights, j, from_logs(log2_alpha, read_simd(logs, H, j)))
        else:
            store_eight(weights, j, (spread(0.0), spread(0.0), spread(NEVER)))


@subroutine
def _pack(weights: Floats, top: float, log2_total: float, spare: Floats, belief: Floats) -> None:
    last = spare.shape[1] - WIDTH
    for j in range(0, spare.shape[1], WIDTH):
        logs, own = belief if j < last else spare, load_eight(weights, j)
        log2_alpha = entropy = spread(0.0)
        if any_above(own[MANTISSA], 0.0):
            whole, fraction, entropy = to_logs(own)
            log2_alpha = (whole - top) + (fraction - log2_total)
        write_simd(logs, LOG2_ALPHA, j, where_positive(own[MANTISSA], log2_alpha, -math.inf))
        write_simd(logs, H, j, where_positive(own[MANTISSA], larger(entropy, 0.0), 0.0))
    for j in range(last, belief.shape[1]):
        belief[LOG2_ALPHA, j], belief[H, j] = spare[LOG2_ALPHA, j], spare[H, j]
