"""Cycles of a machine that has no batch id and never rests: one starts wherever a landmark recurs."""

import numpy as np
import scipy  # loads `signal` when it is first used, which takes half a second
from scipy.ndimage import uniform_filter1d

from streamer.common.tuning import Tunable
from streamer.jit.arrays import Floats, Ints
from streamer.learning.bands import spread_of
from streamer.learning.resampling import Resampler, Steps
from streamer.learning.segmentation.cycles import Segmentation, cut, finest_period, suitable_period


class Tuning(Tunable):
    max_searched = 100_000  # steps, the latest, in which the lag and the landmark are chosen
    min_lag, min_repeats = 8, 4  # steps and cycles: fewer match by chance
    # A value repeats if its change over a cycle is under this share of its change over shorter lags.
    max_mismatch = 0.7
    nearly_best = 0.8  # twice the lag fits as well as the lag, so the shortest that gains this share is taken
    candidates = 12  # for the landmark: the sharpest changes in the middle of the recording
    reach = 0.25  # of a cycle, on each side of the landmark
    min_gap = 0.6  # of a cycle, between two matches
    min_correlation = 0.6  # of the usual match
    # Cycles within the first share of the usual length must fill the second share of the time.
    regular, min_covered = 0.35, 0.75


def segment_by_repetition(readings: Resampler, period: float | None) -> Segmentation | None:
    steps = readings.steps(period or finest_period(readings))
    if (spans := _spans(steps)) is None:
        return None
    if period is None and (suitable := suitable_period(readings, steps, spans)) != steps.period:
        # The boundaries are found more surely in the finer steps.
        fine, steps = steps, readings.steps(suitable)
        spans = _in_other_steps(spans, fine, steps)
    return cut(readings, steps, None, spans)


def _in_other_steps(spans: Ints, fine: Steps, steps: Steps) -> Ints:
    starts = np.append(spans[:, 0], spans[-1, 1] + 1).tolist()
    ticks = [
        steps.tick(fine.device(tick), fine.time(tick) - fine.period + steps.period / 2) for tick in starts
    ]
    return _between(steps, np.unique(np.searchsorted(steps.ticks, ticks)))


def _between(steps: Steps, starts: Ints) -> Ints:
    return steps.ticks[np.column_stack([starts[:-1], starts[1:] - 1])]


def _spans(steps: Steps) -> Ints | None:
    if len(steps.ticks) < Tuning.min_lag * Tuning.min_repeats:
        return None
    values = np.ma.masked_invalid(steps.values).anom(axis=0).filled(0) / spread_of(steps.values)
    gains = 1 - _mismatch(values[-Tuning.max_searched :]).clip(max=1)
    lags = scipy.signal.find_peaks(total := gains.sum(axis=1))[0]
    if not len(lags := lags[(lags >= Tuning.min_lag) & (gains[lags].max(axis=1) > 1 - Tuning.max_mismatch)]):
        return None
    lag = lags[total[lags] >= Tuning.nearly_best * total[lags].max()][0]
    lag += int(total[lag : lag + lag // 3].argmax())  # noise puts small peaks on the flank of the true one
    # Each value counts by how well it repeats, and without its slow changes.
    weights = gains[lag] * (gains[lag] > gains[lag].max() / 3)
    values = values[:, weights > 0] - uniform_filter1d(values[:, weights > 0], 2 * lag, axis=0)
    values *= weights[weights > 0] / spread_of(values)

    searched, reach = values[-Tuning.max_searched :], max(round(Tuning.reach * lag), 2)
    landmarks = [searched[at - reach : at + reach] for at in _sharpest_changes(searched, lag, reach)]
    if not landmarks:
        return None
    landmark = max(landmarks, key=lambda own: _quality(searched, own, lag))
    starts = _matches(searched, landmark, lag)[0]
    if len(inner := starts[(starts >= reach) & (starts + reach <= len(searched))]) < Tuning.min_repeats:
        return None
    landmark = np.median([searched[at - reach : at + reach] for at in inner.tolist()], axis=0)
    starts, correlations = _matches(values, landmark, lag)
    is_regular = (
        len(starts) >= Tuning.min_repeats and _covered(starts, len(values), lag) >= Tuning.min_covered
    )
    return (
        _between(steps, starts) if is_regular and np.median(correlations) >= Tuning.min_correlation else None
    )


def _mismatch(values: Floats) -> Floats:
    """(lags, D): a value's mean squared change at each lag, over the mean at shorter lags (as in YIN)."""
    count, lags = len(values), np.arange(len(values) // Tuning.min_repeats + 2)
    products = scipy.signal.fftconvolve(values, values[::-1], axes=0)[count - 1 + lags]
    squares = np.pad((values**2).cumsum(axis=0), ((1, 0), (0, 0)))
    changes = (squares[count - lags] + squares[-1] - squares[lags] - 2 * products) / (count - lags)[:, None]
    return np.asarray((changes + 1e-6) / (changes.cumsum(axis=0) / lags.clip(1)[:, None] + 1e-6))


def _sharpest_changes(values: Floats, lag: int, reach: int) -> Ints:
    """A cycle that starts at a sharp change is told from the one before within a step or two."""
    first = max(len(values) // 2 - 2 * lag, reach)
    window = values[first - 1 : min(first + 4 * lag, len(values) - reach)]
    changes = (np.diff(window, axis=0) ** 2).sum(axis=1)
    peaks = scipy.signal.find_peaks(changes, distance=max(lag // 10, 1))[0]
    return np.asarray(first + peaks[np.argsort(-changes[peaks])[: Tuning.candidates]])


def _matches(values: Floats, landmark: Floats, lag: int) -> tuple[Ints, Floats]:
    """Where the landmark's middle recurs, and the correlation there."""
    products = scipy.signal.fftconvolve(values, landmark[::-1], mode="same", axes=0).sum(axis=1)
    energies = uniform_filter1d((values**2).sum(axis=1), len(landmark), mode="constant") * len(landmark)
    correlations = 2 * products / (energies + (landmark**2).sum())
    peaks = scipy.signal.find_peaks(correlations, distance=max(Tuning.min_gap * lag, 1))[0]
    peaks = peaks[correlations[peaks] > np.median(correlations[peaks]) / 2] if len(peaks) else peaks
    return peaks, correlations[peaks]


def _covered(starts: Ints, steps: int, lag: int) -> float:
    """The part of a cycle at each end of the recording is not held against it."""
    lengths = np.diff(starts)
    return float(
        lengths[np.abs(lengths / lag - 1) <= Tuning.regular].sum() / max(steps - 2 * lag, lengths.sum())
    )


def _quality(values: Floats, landmark: Floats, lag: int) -> float:
    starts, correlations = _matches(values, landmark, lag)
    if len(starts) < Tuning.min_repeats:
        return 0.0
    sharpness = np.linalg.norm(landmark[len(landmark) // 2] - landmark[len(landmark) // 2 - 1])
    return float(np.median(correlations) * _covered(starts, len(values), lag) ** 4 * np.sqrt(sharpness))
