"""What a model knows of its devices' cycles: the `verdict` of its file, as arrays."""

import math
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamer.jit.arrays import Floats, Ints
from streamer.jit.references import Matrix
from streamer.verdicts.signature import (
    LAST,
    LENGTH,
    LEVEL,
    MEAN,
    PROGRESS,
    SPAN,
    TOTALS,
    UNJUDGED,
    aspects_of,
    by_sensor,
)


class Bands(NamedTuple):
    """The part that tracking reads at each step, for N states and D values."""

    means: Matrix  # (N, D), while the filter believes in a state
    precisions: Matrix  # (N, D): 1 / scale
    alarms: Floats  # (D,): a running residual above this is abnormal before the cycle has ended
    heating_above: float  # NaN where the value is no power


class Limits(NamedTuple):
    """A cycle that passes any of them is abnormal."""

    distances: Floats  # as a comparison has them
    powers: Floats  # of each of those over its limit, so that high scores are as rare on every device
    features: Floats  # on each one's departure, in spreads


def no_bands() -> Bands:
    return Bands(np.zeros((0, 0)), np.zeros((0, 0)), np.zeros(0), math.nan)


@dataclass(frozen=True, eq=False)
class Normal:
    """Without healthy cycles, as while it is being learned, cycles get signatures and no verdicts."""

    bands: Bands
    period: float
    has_course: bool  # its cycles are alike, so their shape and length are judged, and not only their level
    starts_by_itself: bool = False
    min_seconds: float = 0.0  # a run that is shorter was a blip, and no cycle
    healthy: NDArray[np.float32] = field(default_factory=lambda: np.zeros((0, 0), np.float32))  # in order
    started_at: tuple[float, ...] = ()  # of each of those
    faults: tuple[tuple[str, Floats], ...] = ()  # cycles that the history marked: a name and the features
    limits: Limits = field(default_factory=lambda: Limits(np.zeros(0), np.zeros(0), np.zeros(0)))

    @cached_property
    def chain(self) -> int:
        return zlib.crc32(self.bands.means.tobytes())

    @property
    def shortest_cycle(self) -> float:
        return math.exp(self.healthy[:, LENGTH].min()) if len(self.healthy) else 0.0

    @cached_property
    def usual_lengths(self) -> tuple[float, ...]:
        """Their logarithms: the median, and one deviation to either side."""
        return tuple(np.quantile(self.healthy[:, LENGTH], [0.16, 0.5, 0.84]).tolist())

    @cached_property
    def long_cycle(self) -> float:
        """Seconds that nine in ten keep within."""
        return math.exp(np.quantile(self.healthy[:, LENGTH], 0.9)) if len(self.healthy) else 0.0

    @cached_property
    def usual_progress(self) -> float:
        """At a cycle's end."""
        return float(np.median(self.healthy[:, PROGRESS])) if len(self.healthy) else 0.0

    @property
    def dimension(self) -> int:
        return self.bands.means.shape[1]

    @property
    def is_power(self) -> bool:
        return not math.isnan(self.bands.heating_above)

    @cached_property
    def aspects(self) -> Ints:
        """Of each feature, with UNJUDGED for those that say nothing of such a device."""
        aspects = aspects_of(self.dimension)
        if self.has_course:
            if len(self.healthy) and np.isnan(self.healthy[0, SPAN]):  # a converted model
                aspects[[LENGTH, SPAN]] = TOTALS, UNJUDGED
            if self.is_power:  # which is of its faint end
                by_sensor(aspects)[:, LAST] = UNJUDGED
            return aspects
        aspects[:] = UNJUDGED
        if self.is_power:
            aspects[LEVEL] = TOTALS
        else:
            by_sensor(aspects)[:, MEAN] = TOTALS
        return aspects
