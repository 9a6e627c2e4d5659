from math import inf, nan

import numpy as np
import pytest

from benchmarks.sleep_offices import INDEPENDENT, spells, team
from benchmarks.sleep_policy import ratios
from streamer.errors import InputError
from streamer.power import AdaptivePolicy
from streamer.power.energy import DAY, excess_seconds
from streamer.power.jobs import Jobs
from streamer.power.policy import ALLOWANCE, WINDOW
from streamer.power.replay import adaptive_timeouts


def instants(gaps):
    times = 1.7e9 + np.cumsum([0, *gaps])
    return Jobs(times, times)


def feed(policy, starts, ends):
    return list(map(policy.job_ended, starts, ends))


@pytest.fixture(scope="module")
def jobs():
    return Jobs.merged(*spells(np.random.default_rng(0), 500))


def test_with_little_data_it_is_break_even():
    assert set(adaptive_timeouts(instants([5000] * 30), 300)) == {300}


@pytest.mark.parametrize("changed", [120, 260, 290])
def test_a_gap_changes_neither_its_own_timeout_nor_an_earlier_one(jobs, changed):
    delay = 7200.0 * (np.arange(len(jobs)) > changed)
    before = adaptive_timeouts(jobs, 300)
    after = adaptive_timeouts(Jobs(jobs.starts + delay, jobs.ends + delay), 300)
    assert list(before[: changed + 1]) == list(after[: changed + 1])
    assert list(before) != list(after)


def test_it_beats_the_best_fixed_timeout_where_activity_comes_in_spells():
    assert ratios(Jobs.merged(*spells(np.random.default_rng(1), 2000)), 300)[0] < 0.95


def test_it_learns_when_the_office_closes():
    day = np.arange(9, 12.1, 0.2) * 3600
    times = (DAY * np.arange(60)[:, None] + day).ravel()
    last_day = feed(AdaptivePolicy(900), times, times)[-len(day) :]
    assert min(last_day[:-3]) >= 720
    assert last_day[-1] < 60


@pytest.mark.parametrize("count", [8, 60, 300])
@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_gaps_cost_little_more_than_break_even(name, count):
    gaps = 300 * INDEPENDENT[name](np.random.default_rng(count), count)
    assert ratios(instants(gaps), 300)[2] <= 1.03


def test_its_allowance_holds_when_every_choice_turns_out_wrong():
    policy, now, paid, par = AdaptivePolicy(300), 0.0, 0.0, 0.0
    for _ in range(600):
        timeout = policy.job_ended(now, now)
        gap = timeout + 1
        now += gap
        paid, par = paid + excess_seconds(gap, timeout, 300), par + excess_seconds(gap, 300, 300)
        assert paid <= (1 + ALLOWANCE) * par + 1e-6
    assert paid > par


def test_a_stored_policy_goes_on_exactly(jobs):
    whole, policy, resumed = feed(AdaptivePolicy(300), jobs.starts, jobs.ends), AdaptivePolicy(300), []
    for start, end in zip(jobs.starts, jobs.ends, strict=True):
        policy = AdaptivePolicy(300, stored=policy.to_bytes())
        resumed.append(policy.job_ended(start, end))
    assert resumed == whole


def test_past_its_window_it_still_predicts_and_does_not_grow():
    policy = AdaptivePolicy(300)
    size = len(policy.to_bytes())
    times = instants(np.tile([20, 4000], WINDOW // 2 + 100)).starts
    before_long, before_short = feed(policy, times, times)[-2:]
    assert before_long < 20 <= before_short
    assert len(policy.to_bytes()) == size


def test_overlapping_jobs_count_as_the_merged_job():
    starts, ends = team(np.random.default_rng(0), 400)
    merged, one_by_one, at_once = Jobs.merged(starts, ends), AdaptivePolicy(300), AdaptivePolicy(300)
    assert len(merged) < len(starts)
    feed(one_by_one, starts, ends)
    feed(at_once, merged.starts, merged.ends)
    assert one_by_one.to_bytes() == at_once.to_bytes()


def test_gaps_across_outages_teach_nothing():
    policy = AdaptivePolicy(300)
    assert {policy.job_ended(time, time, after_outage=True) for time in range(0, 10**6, 5000)} == {300}


def test_a_wild_clock_does_not_wedge_it():
    policy = AdaptivePolicy(300)
    policy.job_ended(4e9, 4e9)
    times = instants([5000] * 300).starts
    assert feed(policy, times, times)[-1] < 10


def test_a_new_break_even_time_keeps_the_model_but_not_the_credit(jobs):
    policy = AdaptivePolicy(300)
    feed(policy, jobs.starts, jobs.ends)
    assert AdaptivePolicy(100, stored=policy.to_bytes()).job_ended(jobs.ends[-1], jobs.ends[-1]) == 100


@pytest.mark.parametrize("break_even", [0, 1e6, inf])
def test_extreme_break_even_times_are_followed(break_even):
    assert set(adaptive_timeouts(instants([3, 50_000] * 40), break_even)) == {break_even}


@pytest.mark.parametrize("job", [(10, 5), (nan, 5), (5, inf)])
def test_an_impossible_job_leaves_it_as_it_was(job):
    policy = AdaptivePolicy(300)
    before = policy.to_bytes()
    with pytest.raises(InputError):
        policy.job_ended(*job)
    assert policy.to_bytes() == before


def test_damaged_state_is_refused():
    with pytest.raises(InputError, match="format 1"):
        AdaptivePolicy(300, stored=AdaptivePolicy(300).to_bytes()[:-1])
