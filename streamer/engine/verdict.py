"""A model file's `verdict`, checked, as arrays."""

import math

import numpy as np

from streamer.engine.emissions import by_state, shaped
from streamer.engine.expansion import ModelExpansion
from streamer.engine.verdict_schema import Verdict, VerdictFormat1
from streamer.errors import ModelError
from streamer.jit.arrays import Floats
from streamer.verdicts import format1
from streamer.verdicts.normal import Bands, Limits, Normal
from streamer.verdicts.signature import LENGTH, unknown_features


def normal_of(file: Verdict | VerdictFormat1, expansion: ModelExpansion, dimension: int) -> Normal:
    if not (period := float(expansion.file.period or 0)):
        raise ModelError("verdict: needs a period, since it counts time in steps")
    bands = Bands(
        means=by_state(file.means, dimension, expansion, "verdict.means"),
        precisions=1 / by_state(file.scales, dimension, expansion, "verdict.scales"),
        alarms=np.full(dimension, math.inf),
        heating_above=math.nan if file.heating_above is None else float(file.heating_above),
    )
    if isinstance(file, VerdictFormat1):
        return _converted(file, bands, period, expansion.file.kind)
    width = len(unknown_features(dimension))
    healthy = shaped(file.healthy, (len(file.started_at), width), "verdict.healthy")
    if not (np.abs(healthy[:, LENGTH]) < 100).all():
        raise ModelError("verdict.healthy: each row must begin with the logarithm of its cycle's seconds")
    return Normal(
        bands=bands._replace(alarms=_limits(file.alarms, dimension, "verdict.alarms")),
        period=period,
        has_course=file.has_course,
        starts_by_itself=file.starts_by_itself,
        min_seconds=float(file.min_seconds),
        healthy=healthy.astype(np.float32),
        started_at=tuple(file.started_at),
        faults=tuple((own.name, shaped(own.features, (width,), "verdict.faults")) for own in file.faults),
        limits=Limits(
            np.array(file.limits.distances),
            np.array(file.limits.powers),
            _limits(file.limits.features, width, "verdict.limits.features"),
        ),
    )


def _limits(limits: list[float | None], count: int, place: str) -> Floats:
    return np.nan_to_num(shaped(limits, (count,), place), nan=math.inf)


def _converted(file: VerdictFormat1, bands: Bands, period: float, kind: str | None) -> Normal:
    count, running = format1.FIRST_VALUE + len(bands.alarms), file.limits.get("running")
    if running:
        bands = bands._replace(alarms=_limits(running, count, "verdict.limits")[format1.FIRST_VALUE :].copy())
    healthy, stretches = file.cycles.healthy, file.stretches
    return format1.converted(
        Normal(bands, period, bool(running), kind == "thermostat", file.min_steps * period),
        shaped(healthy, (len(healthy), count), "verdict.cycles.healthy"),
        shaped(stretches.means, (len(stretches.means), count), "verdict.stretches.means"),
        shaped(stretches.scales, (len(stretches.means), count), "verdict.stretches.scales"),
    )
