"""Tables of the time that was really left, whenever the filter believed in a state."""

from typing import Any

import numpy as np

from streamer.common.tuning import Tunable
from streamer.engine.model import Model
from streamer.engine.smoother import Smoother
from streamer.jit.arrays import Floats, Ints
from streamer.learning.builder import ModelBuilder
from streamer.learning.chain.fitting import Chain
from streamer.learning.chain.symbols import SymbolEmissions


class Tuning(Tunable):
    times = 10  # for each state: enough for a median and an 80% interval
    by_position = 0.02  # cycles: what a state's place in its chain counts for, in case none reached it
    unknown = 5.0  # cycles: in a programme that was never seen, any time left is about as likely
    by_timer = 1.0  # squared steps: where cycles reach a state at the same time, they are taken to be timed


def tables(
    builder: ModelBuilder, model: Model, family: SymbolEmissions, cycles: Ints, weights: Floats
) -> dict[str, list[float]]:
    """For each state that is not idle."""
    period, idle = model.spec.period or 1, model.spec.phases.idle
    opening = model.start * ~idle if not idle.any() else model.transitions[idle].sum(axis=0) * ~idle
    smoother, emissions = (
        Smoother(opening, model.transitions * ~idle),
        np.array([*builder.emissions.values()]),
    )
    histogram = np.zeros((family.lengths[cycles].max(), len(idle)))
    weights = weights / family.lengths[cycles]  # a long cycle counts for no more than a short one
    for cycle, weight in zip(cycles.tolist(), weights / weights.max(), strict=True):
        beliefs = smoother.filter(family.likelihoods(emissions, cycle))
        histogram[: len(beliefs)] += weight * beliefs[::-1]

    by_state = dict(zip(model.states, histogram.T, strict=True))
    for states in builder.programmes.values():
        chain = [state for state in states if state not in builder.stands_for]
        for left, state in enumerate(reversed(chain)):
            by_state[state][min(left, len(histogram) - 1)] += Tuning.by_position
    anywhere, result = histogram.sum(axis=1) / histogram.sum(), {}
    for state, is_idle in zip(model.states, idle, strict=True):
        if not is_idle:
            own = sum(by_state[other] for other in builder.stands_for.get(state, [state]))
            own = own + (Tuning.unknown if state.startswith("other") else 1e-6) * anywhere
            result[state] = (_equally_likely(own) * period).round(2).tolist()
    return result


def timed_tables(chain: Chain[Any]) -> tuple[Floats, Floats, Floats]:
    """For each state, in steps: the times left, the usual time elapsed, and the share of a delay made up.

    That share is the slope of a regression. It is 1 where a timer ends the cycle whatever the sensors say,
    and 0 where a cycle that is late here ends as much later.
    """
    count, lengths = len(chain), chain.family.lengths[chain.cycles]
    beliefs = np.concatenate([chain.smoother.filter(chain.likelihoods(cycle)) for cycle in chain.cycles])
    steps, states = np.nonzero(beliefs > 1e-3)
    elapsed = np.concatenate([np.arange(length) for length in lengths])[steps]
    left, places = lengths.repeat(lengths)[steps] - 1 - elapsed, np.arange(count)
    weights = np.r_[beliefs[steps, states], np.full(count, Tuning.by_position)]
    states, elapsed, left = np.r_[states, places], np.r_[elapsed, places], np.r_[left, places[::-1]]

    def mean(values: Any) -> Floats:
        return np.bincount(states, weights * values) / np.bincount(states, weights)

    usual = mean(elapsed).round()
    delays = elapsed - usual[states]
    variance, covariance = (
        mean(delays**2) - mean(delays) ** 2,
        mean(delays * left) - mean(delays) * mean(left),
    )
    made_up = ((Tuning.by_timer - covariance) / (Tuning.by_timer + variance)).clip(0, 1).round(2)
    histogram = np.zeros((count, 2 * lengths.max() + count))
    np.add.at(histogram, (states, (left + made_up[states] * delays).round().clip(0).astype(int)), weights)
    return np.array([_equally_likely(own) for own in histogram]), usual, made_up


def _equally_likely(histogram: Floats) -> Ints:
    below = np.cumsum(histogram)
    return np.searchsorted(below, (np.arange(Tuning.times) + 0.5) / Tuning.times * below[-1])
