"""Readings at the resolution that learning needs, which takes about 150 steps over a cycle."""

import statistics

import numpy as np

from streamer.jit.arrays import Floats, Ints
from streamer.store.database import Database
from streamer.tracking.readings import UNCHANGED

# In seconds. Each divides the periods that learning chooses from, beyond twice itself.
RESOLUTIONS = (0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 30.0)
POINTS_IN_A_CYCLE, TOO_FEW_POINTS = 300, 100
RECENT_CYCLES = 20


def usual_seconds(database: Database, device: int) -> float:
    """Of its recent cycles, or 0 before the first has ended."""
    query = (
        "SELECT json_extract(CAST(json AS TEXT), '$.duration_seconds') FROM cycles "
        "WHERE device = ? ORDER BY id DESC LIMIT ?"
    )
    lengths = [seconds or 0.0 for (seconds,) in database.execute(query, (device, RECENT_CYCLES))]
    return float(statistics.median_low(lengths or [0.0]))


def is_thinned(database: Database, device: int) -> bool:
    query = "SELECT max(seconds) FROM thinned JOIN log_chunks ON chunk = id WHERE thinned.device = ?"
    return bool(database.value(query, device))


def resolution_for(cycle_seconds: float) -> float:
    return max((own for own in RESOLUTIONS if own * POINTS_IN_A_CYCLE <= cycle_seconds), default=0.0)


def thinned(
    times: Floats, keys: Floats, values: Floats, seconds: float, *, is_counter: bool
) -> tuple[Ints, Floats]:
    """Which readings stay, and their values: the last in each stretch of so many seconds, with its mean.

    A stretch ends with its batch. A reading before a pause stays as it is, since its value may hold.
    """
    gaps = np.diff(times)
    is_before_pause = np.r_[(gaps > seconds) | (gaps < 0), True]
    is_last = np.r_[(np.diff(np.ceil(times / seconds)) != 0) | (np.diff(keys) != 0), True]
    lasts = np.flatnonzero(is_last | is_before_pause | np.r_[is_before_pause[1:], True])
    values = filled(values)
    if is_counter:
        return lasts, values[lasts]
    # As in tracking, a reading stands for the time before it.
    weights = np.r_[gaps[:1].sum(), gaps].clip(seconds * 1e-6, seconds)[:, None] * np.isfinite(values)
    firsts = np.r_[0, lasts[:-1] + 1]
    # Summed as departures from the last, so that a steady value stays exact.
    finite = np.where(np.isfinite(values), values, 0.0)
    departures = finite - np.repeat(finite[lasts], lasts - firsts + 1, axis=0)
    sums, totals = np.add.reduceat(weights * departures, firsts), np.add.reduceat(weights, firsts)
    return lasts, np.where(totals > 0, finite[lasts] + sums / np.where(totals > 0, totals, 1), values[lasts])


def filled(values: Floats) -> Floats:
    """Each value that a report left out is the one before it."""
    latest = np.maximum.accumulate(np.where(values != UNCHANGED, np.arange(len(values))[:, None], 0))
    return np.take_along_axis(values, latest, axis=0)
