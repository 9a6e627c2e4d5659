import numpy as np
import pytest

from streamer.verdicts.calibration import alert_limit, calibrated, score_of, stand_apart
from streamer.verdicts.comparison import HealthySet
from streamer.verdicts.normal import Bands, Normal
from streamer.verdicts.signature import LENGTH, OF_A_CYCLE, SPAN, unknown_features

NORMAL = Normal(Bands(np.zeros((1, 2)), np.ones((1, 2)), np.ones(2), np.nan), 0.01, has_course=True)
WIDTH = len(unknown_features(2))


def cycles(rng, count):
    """Some features have light tails and some heavy ones, and all move with one hidden load."""
    features = rng.standard_t(np.linspace(3, 30, WIDTH), (count, WIDTH)) + rng.normal(size=(count, 1))
    features[:, [LENGTH, SPAN]] = 3 + features[:, [SPAN]] / 50
    return features


@pytest.mark.parametrize("rate", [0.03, 0.2])
def test_the_rate_that_is_asked_for_is_approached_and_not_exceeded(rate):
    rng, obtained = np.random.default_rng(0), []
    for _ in range(4):
        members = cycles(rng, 150)
        limits, healthy = calibrated(NORMAL, members, rate)[0], HealthySet(NORMAL, members)
        obtained += [score_of(healthy.compare(own), limits) > 1 for own in cycles(rng, 300)]
    assert rate / 4 <= np.mean(obtained) <= rate


def test_one_steady_feature_is_not_lost_among_many_that_vary():
    rng = np.random.default_rng(2)
    members, later = cycles(rng, 15), cycles(rng, 50)
    limits, healthy = calibrated(NORMAL, members, 0.03)[0], HealthySet(NORMAL, members)
    later[:, SPAN] += 2
    assert all(score_of(healthy.compare(own), limits) > 1 for own in later)


def test_features_that_no_longer_move_together_are_abnormal():
    rng = np.random.default_rng(3)
    loads = rng.uniform(-2, 2, (200, 1))
    members = loads + rng.normal(0, 0.1, (200, WIDTH)) + 3 * (np.arange(WIDTH) == SPAN)
    limits, healthy = calibrated(NORMAL, members, 0.03)[0], HealthySet(NORMAL, members)
    mixed = np.where(np.arange(WIDTH) % 2, members[loads.argmin()] / 2, members[loads.argmax()] / 2)
    mixed[SPAN] = 3
    assert ((members.min(axis=0) < mixed) & (mixed < members.max(axis=0))).all()
    assert score_of(healthy.compare(mixed), limits) > 1


def test_scrap_stands_apart_although_it_is_alike_and_a_clean_history_keeps_all():
    members = cycles(np.random.default_rng(1), 100)
    assert not stand_apart(NORMAL, members).any()
    members[::10, OF_A_CYCLE:] += 40 * (-1) ** np.arange(WIDTH - OF_A_CYCLE)
    assert np.flatnonzero(stand_apart(NORMAL, members)).tolist() == list(range(0, 100, 10))


def test_the_alert_takes_more_evidence_the_more_cycles_a_month_has():
    washer, fridge, screwdriver = (alert_limit(0.03, seconds) for seconds in (2 * 86400, 3600, 1))
    assert 1 < washer < fridge < screwdriver
