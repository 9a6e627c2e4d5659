from itertools import product

import numpy as np
import pytest

from streamer.power import Observed, activity, fitting
from streamer.power.habits import INPUTS


def fitted(inputs, gaps, rounds):
    model = np.zeros((), activity.ACTIVITY)
    fitting.begin(model)
    fitting.improve(model, np.zeros(fitting.PARAMETERS), inputs, gaps, rounds)
    return model


def test_costs_are_those_of_the_mixture_over_every_path():
    random = np.random.default_rng(0)
    inputs, gaps = random.normal(size=(100, INPUTS)), random.lognormal(5, 2, 100)
    model = fitted(inputs, gaps, 3)
    live = activity.ActivityFilter(model, np.zeros((2, activity.STATES)))
    live.follow(inputs[:2], gaps[:2], afresh=True)
    live.follow(inputs[2:3], gaps[2:3])

    chances = activity.ending_chances(model, inputs[:4])
    seen = activity.likelihoods_of(chances, activity.spans_of(gaps[:3]))
    states = np.zeros(activity.STATES)
    for path in product(range(activity.STATES), repeat=4):
        states[path[3]] += seen[range(3), path[:3]].prod() * model["transitions"][path[:3], path[1:]].prod()
    spans = np.arange(activity.SPANS + 1)
    shares = activity.likelihoods_of(chances[[3] * len(spans)], spans) @ states
    mixture = Observed([*model["typical_gaps"], 1e6], shares)
    expected = mixture.time_awake(activity.TIMEOUTS) + 300 * mixture.survival(activity.TIMEOUTS)
    assert live.costs(inputs[3], 300) == pytest.approx(expected)


def test_fitting_finds_the_input_that_matters():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(1500, INPUTS))
    model = fitted(inputs, random.exponential(1000 * np.exp(-0.5 * inputs[:, 3])), 10)
    effects = model["input_log_odds"][:, activity.spans_of(np.array([300.0]))[0]]
    assert effects[3] == pytest.approx(0.5, abs=0.12)
    assert np.abs(np.delete(effects, 3)).max() < 0.15
