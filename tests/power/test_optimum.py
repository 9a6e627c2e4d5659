"""Worked examples, for a printer at 100 W idle and 10 W asleep that breaks even at 300 s."""

from itertools import combinations_with_replacement
from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013

from streamer.errors import InputError
from streamer.power import (
    Exponential,
    Gamma,
    Lognormal,
    Lomax,
    Mixture,
    Observed,
    Printer,
    SleepMode,
    Weibull,
    expected_cost,
    optimal_timeouts,
)

PRINTER = Printer(100, [SleepMode(10, 18_000)], wake_price_joules=9000)


def two_exponentials(busy):
    return Mixture([Exponential(60), Exponential(3600)], [busy, 1 - busy])


@pytest.mark.parametrize(
    ("gaps", "best", "costs", "oracle"),
    [
        (Exponential(200), inf, [20000, 29000, 22008.171, 20000], 15983.657),
        (Exponential(600), 0, [33000, 33000, 43623.672, 60000], 27247.344),
        (Weibull(0.5, 600), 37.5, [35889.515, 39000, 42406.997, 120000], 29094.142),
        (Weibull(2, 300), inf, [26586.808, 29658.681, 32755.677, 26586.808], 22822.932),
        (Gamma(0.5, 2000), 17.5904, [35622.792, 37000, 45127.087, 100000], 29362.262),
        (Gamma(0.5, 250), inf, [12500, 28250, 13498.714, 12500], 10222.662),
        (Lomax(2, 400), 200, [28000, 31000, 28244.898, 40000], 19428.571),
        (Lognormal(120, 1.5), 209.8457, [24290.781, 30696.260, 24530.753, 36962.602], 17223.312),
    ],
)
def test_single_families(gaps, best, costs, oracle):
    assert optimal_timeouts(gaps, PRINTER) == approx([best], abs=1e-4)
    assert [expected_cost(gaps, PRINTER, [time]) for time in (best, 0, 300, inf)] == approx(costs, abs=1e-3)
    assert 10 * gaps.mean() + 90 * gaps.time_awake(np.array(300.0)) == approx(oracle, abs=1e-3)


@pytest.mark.parametrize(("busy", "best", "cost"), [(0.8, 174.4841, 21153.493), (0.1, 0, 59460)])
def test_two_exponentials(busy, best, cost):
    assert optimal_timeouts(two_exponentials(busy), PRINTER) == approx([best], abs=1e-4)
    assert expected_cost(two_exponentials(busy), PRINTER, [best]) == approx(cost, abs=1e-3)


def test_the_lowest_of_several_minima_wins():
    gaps = Mixture([Lognormal(20, 0.5), Lognormal(400, 0.2), Lognormal(20000, 0.5)], [0.5, 0.35, 0.15])
    assert optimal_timeouts(gaps, PRINTER) == approx([48.384], abs=1e-3)
    costs = [expected_cost(gaps, PRINTER, [time]) for time in (0, 48.384, 513.472)]
    assert costs == approx([62536.050, 52734.059, 61214.020], abs=1e-3)


@pytest.mark.parametrize(
    ("joules", "break_evens", "best", "cost"),
    [(9000, [150, 600], [9.375, 150], 34625.119), (24000, [300, 300], [37.5, 37.5], 35889.515)],
)
def test_two_modes_and_a_useless_one_passed_through(joules, break_evens, best, cost):
    printer = Printer(100, [SleepMode(40, joules), SleepMode(10, 27000)])
    assert printer.break_evens() == break_evens
    assert optimal_timeouts(Weibull(0.5, 600), printer) == approx(best, abs=1e-4)
    assert expected_cost(Weibull(0.5, 600), printer, best) == approx(cost, abs=1e-3)


def test_a_filtered_mixture_gives_each_gap_its_timeout():
    from streamer.engine.forward import LOG2_ALPHA, edges_of, forward, new_workspace
    from streamer.engine.weights import as_weights

    transitions, means = np.array([[0.9, 0.1], [0.4, 0.6]]), np.array([60, 3600])
    likelihoods = as_weights(np.exp(-np.array([[30], [45], [2000], [5000], [20]]) / means) / means)
    model, belief, timeouts = (edges_of(transitions), as_weights(np.array([0.8, 0.2]))), np.zeros((2, 2)), []
    for n in range(5):
        forward(*model, n == 0, likelihoods, np.array([n]), belief, new_workspace(2), *np.empty((2, 1)))
        timeouts += optimal_timeouts(two_exponentials((2 ** belief[LOG2_ALPHA] @ transitions)[0]), PRINTER)
    assert timeouts == approx([221.7045, 222.6200, 65.1564, 65.1564, 213.3590], abs=1e-4)


def test_a_narrow_component_is_not_stepped_over():
    gaps = Mixture([Lognormal(200, 1e-4), Exponential(1e5)], [0.9, 0.1])
    assert optimal_timeouts(gaps, PRINTER) == approx([200.1], abs=0.1)


@pytest.mark.parametrize(("shape", "best"), [(1, 200), (0.5, 50)])
def test_an_infinite_mean_still_has_an_optimum(shape, best):
    assert optimal_timeouts(Lomax(shape, 100), PRINTER) == approx([best], abs=1e-3)
    assert expected_cost(Lomax(shape, 100), PRINTER, [inf]) == inf


def test_only_offered_settings_are_chosen():
    assert optimal_timeouts(Lomax(2, 400), PRINTER, settings=[900, 60, 240]) == [240]
    assert optimal_timeouts(Exponential(200), PRINTER, settings=[60, 900]) == [900]
    assert optimal_timeouts(Exponential(200), PRINTER, settings=[60, inf]) == [inf]


def test_useless_sleep_is_never_entered_and_free_sleep_at_once():
    assert optimal_timeouts(Exponential(1e4), Printer(10, [SleepMode(10, 5)])) == [inf]
    assert optimal_timeouts(Exponential(1), Printer(100, [SleepMode(10, 0)])) == [0]


@given(
    st.lists(st.integers(1, 2000), min_size=1, max_size=8),
    st.integers(0, 60_000),
    st.integers(0, 60_000),
    st.integers(0, 20_000),
)
def test_no_ordered_pair_of_timeouts_beats_the_optimum(gaps, light, extra, price):
    printer = Printer(100, [SleepMode(40, light), SleepMode(10, light + extra)], price)
    gaps = np.array(gaps, dtype=float)

    def replayed(timeouts):
        return (printer.joules(gaps, timeouts) + price * (gaps > timeouts[0])).mean()

    best = optimal_timeouts(Observed(gaps), printer)
    assert expected_cost(Observed(gaps), printer, best) == approx(replayed(best))
    assert replayed(best) == approx(min(map(replayed, combinations_with_replacement([0, *sorted(gaps)], 2))))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Printer(float("nan"), [SleepMode(1, 1)]),
        lambda: Printer(100, []),
        lambda: Printer(100, [SleepMode(5, 1), SleepMode(9, 2)]),
        lambda: Weibull(0, 1),
        lambda: Observed([]),
        lambda: Mixture([Exponential(1)], [0]),
        lambda: optimal_timeouts(Exponential(1), PRINTER, settings=[-1]),
    ],
)
def test_nonsense_is_refused(make):
    with pytest.raises(InputError):
        make()
