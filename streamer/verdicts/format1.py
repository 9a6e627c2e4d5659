"""The `verdict` that 2.0.0 wrote into a model, and the offsets that it kept for a device, as signatures.

It kept a few totals of each healthy cycle, and of the rest only means and spreads. Its measures were the
logarithm of the steps, progress, entropy, the logarithms of energy, heating steps and level, and each value.
"""

import math
from dataclasses import replace

import numpy as np

from streamer.jit.arrays import Floats
from streamer.verdicts import signature as at
from streamer.verdicts.calibration import USUAL_RATE, calibrated
from streamer.verdicts.normal import Normal
from streamer.verdicts.signature import STRETCHES, by_sensor

FIRST_VALUE = 6
PLACES = [at.LENGTH, at.PROGRESS, at.ENTROPY, at.ENERGY, at.HEATING_TIME, at.LEVEL]
MARGIN = 1.25  # on the limits, since these cycles are not the very ones that tracking makes
LINEAR_SCALES = 8.0  # as it compressed residuals


def converted(normal: Normal, totals: Floats, means: Floats, scales: Floats) -> Normal:
    """`totals` is (cycles, measures). The others are (stretches, measures), of the residuals there."""
    healthy = np.tile(at.unknown_features(normal.dimension), (len(totals), 1))
    healthy[:, PLACES] = totals[:, :FIRST_VALUE]
    healthy[:, [at.LENGTH, at.ENERGY, at.HEATING_TIME]] += math.log(normal.period)
    healthy[:, at.ENTROPY] = math.nan  # it counted other steps
    if not normal.is_power:
        healthy[:, at.ENERGY : at.DUTY] = math.nan
        # Each cycle's course is drawn from those spreads, around the cycle's own mean.
        shares = (
            np.kron(np.eye(STRETCHES), np.ones(len(means))).reshape(STRETCHES, len(means), -1).mean(axis=2)
        )
        shares /= shares.sum(axis=1, keepdims=True)
        noise = np.random.default_rng(0).normal(size=(len(totals), STRETCHES, normal.dimension))
        course = shares @ means[:, FIRST_VALUE:] + noise * (shares @ scales[:, FIRST_VALUE:])
        course += totals[:, None, FIRST_VALUE:] - (shares @ means[:, FIRST_VALUE:]).mean(axis=0)
        by_sensor(healthy)[..., at.RESIDUAL : at.PEAK] = course.swapaxes(1, 2)
    if len(healthy) < 3:
        return normal
    normal = replace(normal, healthy=healthy.astype(np.float32))
    limits = calibrated(normal, healthy, USUAL_RATE)[0]
    limits = limits._replace(distances=MARGIN * limits.distances, features=MARGIN * limits.features)
    return replace(normal, limits=limits)


def offset_of(normal: Normal, offsets: Floats, tolerances: Floats) -> Floats:
    """From a device's offset for each measure, and the factor on its limits since a change was accepted."""
    features, sensors = np.zeros(normal.healthy.shape[1]), offsets[FIRST_VALUE:]
    features[PLACES] = offsets[:FIRST_VALUE]
    scaled = LINEAR_SCALES * np.arcsinh(sensors * normal.bands.precisions / LINEAR_SCALES)
    # What no constant shift explained was tolerated, wherever in the cycle it lay.
    is_tolerated = tolerances[FIRST_VALUE:] > 1
    own, alarms = by_sensor(features), np.nan_to_num(normal.bands.alarms, posinf=0.0)
    own[:, at.RESIDUAL : at.PEAK] = np.where(is_tolerated, math.nan, np.median(scaled, axis=0))[:, None]
    own[:, at.RUNNING_PEAK] = np.abs(scaled).max(axis=0) + alarms * is_tolerated * tolerances[FIRST_VALUE:]
    return features
