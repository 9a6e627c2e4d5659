"""A device's entries in the history, as columns that are short enough to draw. NaN is a gap."""

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.daemon.history.rings import Columns
from streamer.tracking.tracker import Json

MOST_POINTS = 1500
MOST_PHASES = 24
NEAR_SECONDS = 60


def readings(entries: Columns) -> Json:
    # An infinite value is one that the report left out, which is no gap.
    reported = np.flatnonzero(~np.isinf(entries["value"]))
    kept = reported[_outline(entries["time"][reported], entries["value"][reported])]
    return {"time_seconds": entries["time"][kept].tolist(), "values": _short(entries["value"][kept])}


def entropy(beliefs: Columns, readings: Columns) -> Json:
    """Each reading holds the entropies at the end of its batch, which serve where no belief was kept."""
    known, times = np.sort(beliefs["time"]), readings["time"]
    alone = np.searchsorted(known, times - NEAR_SECONDS) == np.searchsorted(known, times + NEAR_SECONDS)
    rough = np.column_stack(
        [readings["phase_entropy"], np.full(len(times), np.nan), readings["path_entropy"]]
    )
    times = np.concatenate([beliefs["time"], times[alone]])
    bits = np.concatenate([beliefs["entropies"], rough[alone]])
    kept = _outline(times, bits[:, 0])
    return _table(times[kept], bits[kept], "phase_bits", "state_bits", "path_bits")


def remaining(beliefs: Columns) -> Json:
    kept = _outline(beliefs["time"], beliefs["remaining"][:, 0])
    return _table(beliefs["time"][kept], beliefs["remaining"][kept], "seconds", "low_seconds", "high_seconds")


def phase_probabilities(beliefs: Columns, names: list[str]) -> Json:
    kept = _outline(beliefs["time"], beliefs["entropies"][:, 0])
    codes, shares = beliefs["phases"][kept], beliefs["probabilities"][kept].astype(float)
    likeliest = np.argsort(-(totals := np.bincount(codes.ravel(), shares.ravel())))[:MOST_PHASES]
    return {
        "time_seconds": beliefs["time"][kept].tolist(),
        "phases": {
            names[code]: np.where(codes == code, shares, 0).max(axis=1).round(3).tolist()
            for code in sorted(likeliest[totals[likeliest] > 0].tolist())
        },
    }


def _outline(times: Floats, values: Floats) -> Ints:
    """Which points to draw, in order of time. Each stretch keeps its lowest and highest, so peaks stay."""
    order = np.argsort(times, kind="stable")
    if len(order) <= MOST_POINTS:
        return order
    width = -(-len(order) // (MOST_POINTS // 2 - 1))
    stretches = np.pad(order, (0, -len(order) % width), mode="edge").reshape(-1, width)
    levels = values[stretches]
    lowest = np.nan_to_num(levels, nan=np.inf).argmin(axis=1)
    highest = np.nan_to_num(levels, nan=-np.inf).argmax(axis=1)
    starts = width * np.arange(len(stretches))
    places = np.concatenate([starts + lowest, starts + highest, [0, len(order) - 1]])
    return order[np.unique(np.minimum(places, len(order) - 1))]


def _table(times: Floats, rows: Floats, *names: str) -> Json:
    return {"time_seconds": times.tolist()} | dict(zip(names, map(_short, rows.T), strict=True))


def _short(values: Floats) -> list[float]:
    """Without the digits that widening a 32-bit float makes up."""
    return [float(f"{value:.7g}") for value in values.tolist()]
