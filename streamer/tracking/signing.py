"""From the kernel's sums over a cycle to the features of its signature."""

import math

import numpy as np

from streamer.jit.arrays import Floats
from streamer.tracking.kernel import evidence as sums
from streamer.tracking.kernel.state import Device
from streamer.tracking.names import NO_PHASE
from streamer.verdicts import signature as at
from streamer.verdicts.normal import Normal
from streamer.verdicts.reasons import Peak
from streamer.verdicts.signature import PARTS, STRETCHES, by_sensor
from streamer.verdicts.tuning import Tuning

MIN_STEPS_TO_SPARE = 5


def seconds_of(device: Device, period: float) -> float:
    """A cycle starts at the end of its first step, and its length counts that step too."""
    return float(device.last_active - device.cycle_start + period)


def features_of(device: Device, evidence: Floats, normal: Normal) -> Floats:
    features, own, values = at.unknown_features(normal.dimension), evidence[:, 0], evidence[:, 1:]
    seconds, stretches = seconds_of(device, normal.period), slice(sums.IN_STRETCH, sums.IN_BUCKET)
    unseen = 1 + device.missed_steps / own[sums.COUNT]
    features[at.LENGTH], features[at.PROGRESS] = math.log(seconds), device.progress_judged
    features[at.ENTROPY] = device.entropy_judged / own[sums.COUNT]
    features[at.PACE : at.PACE + STRETCHES] = unseen * own[stretches] * normal.period
    if (since_the_last := device.last_active - device.previous_end) >= seconds:
        features[at.DUTY] = math.log(seconds / since_the_last)
    if own[sums.CUBES] and values[sums.SUM, 0] > 0:
        features[at.ENERGY] = math.log(unseen * values[sums.SUM, 0] * normal.period)
        features[at.HEATING_TIME] = math.log((1 + unseen * own[sums.HEATING]) * normal.period)
        features[at.LEVEL] = math.log(_lasting_level(own, normal.bands.heating_above))

    ends = _part_ends(device, evidence, normal)
    features[at.SPAN] = math.log(ends[-1] * normal.period if _has_a_faint_end(normal) else seconds)

    sensors, counts = by_sensor(features), np.maximum(values[sums.COUNT], 1)
    means = sensors[:, at.MEAN] = values[sums.SUM] / counts
    sensors[:, at.SPREAD] = np.sqrt(np.maximum(values[sums.SQUARES] / counts - means**2, 0))
    sensors[:, at.LEAST : at.ROUGHNESS] = values[sums.LEAST : sums.CHANGES].T
    sensors[:, at.ROUGHNESS] = values[sums.CHANGES] / np.maximum(counts - 1, 1)
    sensors[:, at.OUTLINE : at.RESIDUAL] = _outline(device, values[sums.IN_BUCKET :], ends)
    sensors[:, at.RESIDUAL : at.PEAK] = values[stretches].T / np.maximum(own[stretches], 1)
    sensors[:, at.PEAK], sensors[:, at.RUNNING_PEAK] = values[sums.PEAK], values[sums.RUNNING_PEAK]
    sensors[values[sums.COUNT] == 0] = math.nan
    return features


def _lasting_level(own: Floats, heating_above: float) -> float:
    """Without the two highest steps, over which a reading of a motor's inrush may be spread."""
    fourths, cubes = own[sums.FOURTHS], own[sums.CUBES]
    first, second = own[sums.HIGHEST], own[sums.SECOND_HIGHEST]
    level = (fourths - first**4 - second**4) / max(cubes - first**3 - second**3, 1e-9 * cubes)
    # In a short run, or one with a lone pulse, those two are the work itself.
    can_spare = own[sums.COUNT] >= MIN_STEPS_TO_SPARE and level > heating_above / 4
    return float(level if can_spare else fourths / cubes)


def _has_a_faint_end(normal: Normal) -> bool:
    return normal.is_power and normal.has_course


def _part_ends(device: Device, evidence: Floats, normal: Normal) -> Floats:
    """In steps. The rest that showed the cycle to be over is left out."""
    # A batch's last step may be a short one.
    steps = min(math.ceil(seconds_of(device, normal.period) / normal.period - 1e-3), device.outlined_steps)
    if _has_a_faint_end(normal):
        edges = np.r_[0 : steps : device.bucket_steps, steps]
        used = np.r_[0, np.cumsum(np.nan_to_num(evidence[sums.IN_BUCKET :, 1]).clip(0))][: len(edges)]
        return np.linspace(0, np.interp((1 - Tuning.faint_end) * used[-1], used, edges), PARTS + 1)
    return np.linspace(0, steps, PARTS + 1)


def _outline(device: Device, buckets: Floats, ends: Floats) -> Floats:
    edges = np.minimum(np.arange(len(buckets) + 1) * device.bucket_steps, device.outlined_steps)
    overlaps = np.minimum(ends[1:, None], edges[1:]) - np.maximum(ends[:-1, None], edges[:-1])
    shares = overlaps.clip(0) / np.maximum(np.diff(edges), 1) / ends[1]
    return np.where((shares @ np.isnan(buckets)).T > 0, math.nan, (shares @ np.nan_to_num(buckets)).T)


def phases_of_parts(
    device: Device, evidence: Floats, normal: Normal, names: tuple[str, ...]
) -> list[str | None]:
    ends = _part_ends(device, evidence, normal)
    buckets = ((ends[:-1] + ends[1:]) / 2 // device.bucket_steps).astype(int)
    return [_phase(index, names) for index in evidence[sums.IN_BUCKET + buckets, 0].tolist()]


def peaks_of(evidence: Floats, names: tuple[str, ...]) -> list[Peak]:
    rows = evidence[sums.PEAK_AT : sums.PEAK_PHASE + 1, 1:].T.tolist()
    return [Peak(seconds, value, usual, _phase(phase, names)) for seconds, value, usual, phase in rows]


def running_peaks(evidence: Floats) -> Floats:
    return evidence[sums.RUNNING_PEAK, 1:]


def has_work(evidence: Floats) -> bool:
    return bool(evidence[sums.COUNT, 0])


def _phase(index: float, names: tuple[str, ...]) -> str | None:
    return names[int(index)] if NO_PHASE < index < len(names) else None
