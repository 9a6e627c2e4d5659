"""The numbers that verdicts depend on. None was set for one device."""

from streamer.common.tuning import Tunable


class Tuning(Tunable):
    # Comparing
    faint_end = 0.005  # of a cycle's energy: a last drain has a tenth of this, and a last spin ten times it
    neighbours = 8  # healthy cycles whose mean is what is usual; one alone is as noisy as the cycle
    linear_spreads = 4.0  # beyond this a departure counts by its logarithm, so one cannot outweigh all
    least_shrinkage = 0.05  # of the covariance, since a few cycles that are alike make it look certain
    sensor_floor = 0.01  # of a sensor's spread: a few cycles can be more alike than the next will be
    jump_floor = 0.05  # likewise of a jump beside a part, which may come a little sooner or later
    ratio_floor = 0.03  # likewise for energy and level, which the mains voltage moves
    residual_floor = 0.1  # likewise for residuals, in their bands' scales
    least_departure = 4.0  # spreads; a cycle that departs by less in all is healthy, however steady the rest

    # Limits
    folds = 20  # unbroken blocks of time, since a cycle is much like the one before it
    distance_shares = 0.7, 0.3  # of the rate, for the consensus and for the Mahalanobis distance alone
    features_share = 0.5  # for all single features together. Most cycles that pass one pass those two as well
    feature_tail = 0.25  # a healthy feature passes k times its largest departure k ** (-1 / this) as often
    least_largest = 3.0  # spreads, for that largest departure, which a few cycles may not have reached
    one_feature = 1 / 3  # the power of its excess, as one of the three measures counts in their consensus
    under_way = 0.1  # of the rate, for a cycle that has yet to end
    least_alarm = 10.0  # scales of a running residual: a switch that comes one step late gives nearly this
    least_tail = 0.1  # of a score's logarithm, for cycles that have no noise
    few = 3.0  # over the number of cycles, it widens the limits: a few do not show how unlike the next may be
    alert_share = 1 / 3  # of the false verdicts, at most, may wake someone
    score_tail = 0.15  # a healthy cycle passes the score s with the chance rate * s ** (-1 / this)
    recurs = 0.2  # P(a healthy cycle is abnormal, given that the one before was), since their causes last
    bulk = 0.9, 1.4  # the share of a history that is surely healthy, and the slack on a tail fitted to that
    bulk_with_scrap = 0.75, 1.1  # likewise where a device makes scrap, and not all of it stands apart
    scrap_share = 0.15  # of a history, at most; more cycles of one sort are a regime
    stands_apart = 4.5  # times the median score. Most healthy machines' rare modes stay under 4

    # Marks
    tolerance = 1 / 3  # of a marked cycle's own departure, by which a like one may differ from it
    on_totals = 0.1  # the same for its totals, which repeat more closely than its course does
    alike = 0.4  # of that departure, which a like one shows at least
    allowance = 1.25  # on the levels and timers that a cycle which was marked good had reached

    # Slow change
    followed = 0.02  # of a healthy cycle's residual: its noise adds a hundredth to the variance
    drift_weight = 1 / 16  # of the latest cycle, in the mean that is compared with the baseline
    drift_spreads = 3.0
    sensor_drift = 0.1  # of its magnitude
    ratio_drift = 0.18  # mains that are 6% high draw 12% more
    duty_drift = 0.34  # the logarithm of 1.4
    spell = 7 * 86400.0  # weather moves a thermostat's share of time running for up to this long
