"""The limits on a cycle's distances, from healthy cycles that were held out, and which of those are scrap."""

import math
from statistics import NormalDist

import numpy as np

from streamer.jit.arrays import Bools, Floats, Ints
from streamer.verdicts.comparison import MAD_TO_SPREAD, Comparison, HealthySet, compressed, pairwise_distances
from streamer.verdicts.normal import Limits, Normal
from streamer.verdicts.signature import ASPECTS, RUNNING_PEAK, TOTALS, by_sensor
from streamer.verdicts.tuning import Tuning

USUAL_RATE = 0.03
SCRAP_FOLDS, SCRAP_ROUNDS = 5, 4
MONTH = 30 * 86400.0
GAUSSIAN = NormalDist()


def score_of(found: Comparison, limits: Limits) -> float:
    """Above 1 is abnormal. The consensus ranks slight faults best, so the rest count only above 1."""
    ratios, sizes = found.distances / limits.distances, np.abs(found.departures)
    consensus, *alone = np.where(ratios > 1, ratios**limits.powers, ratios)
    alone.append((sizes / limits.features).max() ** Tuning.one_feature)
    score = max([consensus, *(own for own in alone if own > 1)])
    return min(float(score), math.sqrt(sizes @ sizes) / Tuning.least_departure)


def calibrated(
    normal: Normal, members: Floats, rate: float, *, may_hold_scrap: bool = False
) -> tuple[Limits, Floats]:
    """Limits that a share `rate` of like cycles will pass, and each member's score when it was held out."""
    folds = np.arange(len(members)) * min(Tuning.folds, len(members)) // len(members)
    held_out = _held_out(normal, members, folds, np.ones(len(members), bool))
    logs = np.log([own.distances for own in held_out]).T
    rates = rate * np.array(Tuning.distance_shares)
    bulk = Tuning.bulk_with_scrap if may_hold_scrap else Tuning.bulk
    highest = [_log_limit(own, share, *bulk) for own, share in zip(logs, rates, strict=True)]
    limits = Limits(
        np.exp(highest) * _margin(len(members), rate),
        np.array([min(Tuning.score_tail / _tail(own), 1.0) for own in logs]),
        _feature_limits(normal, np.array([own.departures for own in held_out]), rate),
    )
    return limits, np.array([score_of(own, limits) for own in held_out])


def _log_limit(logs: Floats, rate: float, healthy_share: float, slack: float) -> float:
    """The limit on a distance, raised by its standard error, so that the rate is seldom exceeded."""
    centre, edge = np.quantile(logs, [0.5, healthy_share])
    spread = math.hypot(edge - centre, Tuning.least_tail) / GAUSSIAN.inv_cdf(healthy_share)
    spreads = GAUSSIAN.inv_cdf(1 - rate)
    error = spread * math.sqrt(rate * (1 - rate) / len(logs)) / GAUSSIAN.pdf(spreads)
    # A few odd cycles would hide every fault that is less odd, so it keeps near the tail of the rest.
    return float(min(upper_limit(logs, rate) + error, centre + slack * spread * spreads))


def _feature_limits(normal: Normal, departures: Floats, rate: float) -> Floats:
    """So that one steady feature, such as a heater's energy, is not lost among many that vary.

    A new cycle passes a feature's largest of n departures once in n + 1. The aspects share the rate.
    """
    # A fill that takes longer moves all of an appliance's later course, so only its totals are steady.
    aspects = [TOTALS] if normal.is_power else list(ASPECTS)
    sharers = len(aspects) * (normal.aspects[:, None] == normal.aspects).sum(axis=1)
    rarer = sharers / ((len(departures) + 1) * Tuning.features_share * rate)
    largest = np.abs(departures).max(axis=0).clip(min=Tuning.least_largest)
    limits = largest * rarer.clip(min=1) ** Tuning.feature_tail
    return np.where(np.isin(normal.aspects, aspects), limits, math.inf)


def alarms_for(normal: Normal, members: Floats, rate: float) -> Floats:
    """The limits in mid-cycle. The sensors share the rate, so twenty alarm no more often than two."""
    if not normal.has_course:
        return normal.bands.alarms
    logs = np.log(np.nan_to_num(by_sensor(members)[..., RUNNING_PEAK]).clip(min=1.0))
    highest = [upper_limit(own, Tuning.under_way * rate / normal.dimension) for own in logs.T]
    return _margin(len(members), rate) * np.exp(highest).clip(min=Tuning.least_alarm)


def _margin(count: int, rate: float) -> float:
    """A rate that is high enough for a few cycles to show needs less of one."""
    return 1 + Tuning.few / count * min(1.0, USUAL_RATE / rate)


def upper_limit(levels: Floats, rate: float) -> float:
    """What a new value passes with probability `rate`: the conformal rank or, among few, a fitted tail."""
    expected = rate * (len(levels) + 1)
    rank = min(math.ceil(len(levels) + 1 - expected), len(levels))
    return float(np.sort(levels)[rank - 1] + _tail(levels) * max(-math.log(expected), 0))


def _tail(levels: Floats) -> float:
    """The scale of an exponential that is fitted to the highest."""
    highest = np.sort(levels)[-int(1.5 * math.sqrt(len(levels))) - 1 :]
    return max(float(np.mean(highest[1:] - highest[0])), Tuning.least_tail)


def stand_apart(normal: Normal, members: Floats) -> Bools:
    """Scrap vouches for scrap, so each cycle is compared with the most central ones alone."""
    count, everything = len(members), HealthySet(normal, members)
    if count * Tuning.scrap_share < 2:
        return np.zeros(count, bool)
    residuals = everything.members - np.median(everything.members, axis=0)
    widths = np.maximum(MAD_TO_SPREAD * np.median(np.abs(residuals), axis=0), everything.scales / 2)
    distances = np.sort(pairwise_distances(compressed(residuals / widths)), axis=1)
    scores = distances[:, int(Tuning.scrap_share * count)]
    for _ in range(SCRAP_ROUNDS):
        is_central = scores <= np.quantile(scores, 1 - Tuning.scrap_share)
        held_out = _held_out(normal, members, np.arange(count) % SCRAP_FOLDS, is_central)
        scores = np.array([own.distances[0] for own in held_out])
    return np.asarray(scores > Tuning.stands_apart * np.median(scores))


def _held_out(normal: Normal, members: Floats, folds: Ints, is_trusted: Bools) -> list[Comparison]:
    sets = [HealthySet(normal, members[is_trusted & (folds != fold)]) for fold in range(folds.max() + 1)]
    return [sets[fold].compare(own) for fold, own in zip(folds.tolist(), members, strict=True)]


def alert_limit(rate: float, seconds_apart: float) -> float:
    """The sum of abnormal cycles' scores that a healthy device reaches about once a month."""
    rarer = rate / min(seconds_apart / MONTH, Tuning.alert_share * rate)
    extreme = rarer**Tuning.score_tail  # which one cycle reaches that seldom
    in_a_row = math.floor(math.log(rarer) / -math.log(max(Tuning.recurs, rate))) + 1
    return round(max(min(extreme, 2.0 * in_a_row), in_a_row - 0.5, 1.0), 2)
