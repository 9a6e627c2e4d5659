"""How far a cycle lies from a set of healthy ones."""

from typing import NamedTuple

import numpy as np

from streamer.jit.arrays import Floats, Ints
from streamer.verdicts import signature as at
from streamer.verdicts.normal import Normal
from streamer.verdicts.signature import CHAIN, SHAPE, TOTALS, UNJUDGED, by_sensor
from streamer.verdicts.tuning import Tuning

MAD_TO_SPREAD = 1.4826
NO_DISTANCE = 0.05  # is added to each, so that a cycle without noise has a logarithm


class Comparison(NamedTuple):
    distances: Floats  # the consensus of all the measures, and the Mahalanobis distance alone
    usual: Floats  # the features of the nearest healthy cycles
    departures: Floats  # from those, in spreads; 0 for a feature that is unknown or not judged
    nearest: Ints


class HealthySet:
    """Three measures, of which the consensus is the geometric mean.

    The Mahalanobis distance to the nearest member shows features that no longer move together. It is blind to
    a brief departure, so the shape and the residuals along the chain are each compared with the nearest
    members' mean too, by a sum of fourth powers.
    """

    def __init__(self, normal: Normal, members: Floats) -> None:
        members = np.array(members, float)
        is_known = np.isfinite(members).mean(axis=0) >= 0.5
        members[:, ~is_known] = 0.0
        self._centre = median_of(members)
        self.members = np.where(np.isfinite(members), members, self._centre)
        self.aspects = np.where(is_known, normal.aspects, UNJUDGED)
        self._is_judged, self._is_placing = self.aspects != UNJUDGED, np.isin(self.aspects, (TOTALS, SHAPE))
        self._courses = [own for aspect in (SHAPE, CHAIN) if (own := self.aspects == aspect).any()]
        self._count = min(Tuning.neighbours, max(len(members) // 4, 1)) if normal.has_course else 1
        # A level alone has few features to drown, and may have several healthy values, as with a defrost.
        self._has_course, spread = normal.has_course, spread_of if normal.has_course else _median_spread

        floors = _floors(normal, self.members)
        self._widths = spread(self.members - self._centre, floors)
        self._points = self.placed(self.members)
        self._axes, self._shrinkage = _whitening(self._points[:, self._is_judged])

        distances, places = pairwise_distances(self._points[:, self._is_placing]), np.arange(len(members))
        distances[np.abs(places[:, None] - places) <= (len(members) > 2 * Tuning.neighbours)] = np.inf
        nearest = np.argsort(distances, axis=1, kind="stable")[:, : self._count]
        residuals = self.members - self.members[nearest].mean(axis=1)
        self.scales = np.where(self.aspects == UNJUDGED, np.inf, spread(residuals, floors))
        self.own_departures = compressed(residuals / self.scales)  # of each member, from the others

    def placed(self, features: Floats) -> Floats:
        """Where cycles lie among the members, on a scale that is alike for every feature."""
        spreads = (features - self._centre) / self._widths
        return compressed(spreads) if self._has_course else spreads

    def compare(self, features: Floats, slack: Floats | float = 0.0) -> Comparison:
        """`slack` widens each feature's spread, in its own unit."""
        gaps = self.placed(features) - self._points
        gaps = np.nan_to_num(gaps * (self._widths / np.hypot(self._widths, slack)))
        order = np.argsort(gaps**2 @ self._is_placing, kind="stable")[: Tuning.neighbours]
        nearest = order[: self._count]
        usual = self.members[nearest].mean(axis=0)
        departures = np.nan_to_num((features - usual) / np.hypot(self.scales, slack))

        gaps = gaps[order][:, self._is_judged]
        squares = (gaps**2).sum(axis=1) - ((gaps @ self._axes.T) ** 2).sum(axis=1)
        mahalanobis = np.sqrt(max(squares.min(), 0.0) / self._shrinkage / gaps.shape[1])
        norms = [np.mean(compressed(departures[own]) ** 4) ** 0.25 for own in self._courses]
        logs = np.log(np.array([mahalanobis, *norms]) + NO_DISTANCE)
        return Comparison(np.exp([logs.mean(), logs[0]]), usual, departures, nearest)


def compressed(spreads: Floats) -> Floats:
    return Tuning.linear_spreads * np.arcsinh(spreads / Tuning.linear_spreads)


def median_of(rows: Floats) -> Floats:
    """Of each column, without what is unknown, and NaN where all is."""
    ranked, counts = np.sort(rows, axis=0), np.maximum((~np.isnan(rows)).sum(axis=0), 1)
    return np.take_along_axis(ranked, np.array([(counts - 1) // 2, counts // 2]), axis=0).mean(axis=0)


def spread_of(residuals: Floats, floors: Floats | float) -> Floats:
    """Of each column. The median alone would be 0 for a feature that only some cycles have."""
    return np.maximum(
        _median_spread(residuals, floors), np.hypot(np.sqrt((residuals**2).mean(axis=0)) / 2, floors)
    )


def _median_spread(residuals: Floats, floors: Floats | float) -> Floats:
    return np.hypot(MAD_TO_SPREAD * np.median(np.abs(residuals), axis=0), floors)


def jumps(outline: Floats) -> Floats:
    """The larger of the changes on each side of a part."""
    changes = np.abs(np.diff(outline, prepend=outline[..., :1], append=outline[..., -1:]))
    return np.maximum(changes[..., 1:], changes[..., :-1])


def pairwise_distances(points: Floats) -> Floats:
    """Squared."""
    squares = (points**2).sum(axis=1)
    return np.asarray(squares[:, None] + squares - 2 * points @ points.T)


def _floors(normal: Normal, members: Floats) -> Floats:
    floors, sensors = np.full(members.shape[1], Tuning.residual_floor), by_sensor(members)
    means, within = sensors[..., at.MEAN], (sensors[..., at.SPREAD] ** 2).mean(axis=0)
    # A model that was learned from thinned readings knows only the outline's.
    within = np.where(within > 0, within, sensors[..., at.OUTLINE : at.RESIDUAL].var(axis=-1).mean(axis=0))
    spread, level = np.sqrt(within + means.var(axis=0)), np.abs(means[0])
    spread = np.where(spread > 1e-6 * level, spread, np.maximum(level, 1.0))  # a constant has no scale
    by_sensor(floors)[:, : at.RESIDUAL] = Tuning.sensor_floor * spread[:, None]
    outline = by_sensor(floors)[:, at.OUTLINE : at.RESIDUAL]
    outline[:] = np.hypot(
        outline, Tuning.jump_floor * jumps(np.median(sensors[..., at.OUTLINE : at.RESIDUAL], axis=0))
    )
    floors[: at.PACE], floors[at.PACE : at.OF_A_CYCLE] = Tuning.ratio_floor, normal.period
    usual_length = np.exp(np.median(members[:, at.LENGTH]))
    floors[[at.LENGTH, at.SPAN]] = max(Tuning.sensor_floor, normal.period / usual_length)
    return floors


def _whitening(points: Floats) -> tuple[Floats, float]:
    """A and s, so that a gap g has the squared distance (|g|² - |Ag|²) / s under the shrunk covariance.

    s is Ledoit and Wolf's shrinkage. There may be more features than cycles, so this works on the cycles'
    Gram matrix, by Woodbury's identity.
    """
    (count, width), centred = points.shape, points - points.mean(axis=0)
    gram = centred @ centred.T
    variance, square = max(np.trace(gram) / count / width, 1e-9), (gram**2).sum() / count**2
    error, structure = (np.mean(np.diag(gram) ** 2) - square) / count, square - width * variance**2
    shrinkage = float(np.clip(error / structure, Tuning.least_shrinkage, 1)) if structure > 1e-9 else 1.0
    if shrinkage == 1:
        return np.zeros((0, width)), 1.0
    ridge = count * variance * shrinkage / (1 - shrinkage)
    return np.linalg.solve(np.linalg.cholesky(gram + ridge * np.eye(count)), centred), shrinkage
