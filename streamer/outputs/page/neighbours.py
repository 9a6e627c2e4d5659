"""The cycles around one: those most like it, and the healthy ones that it is drawn over."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamer.engine.alert_table import faults_among
from streamer.outputs.page.records import seconds_of
from streamer.store.history import Signed
from streamer.tracking.events import Json
from streamer.verdicts.comparison import HealthySet, compressed
from streamer.verdicts.memory import GOOD
from streamer.verdicts.normal import Normal
from streamer.verdicts.signature import SHAPE, TOTALS, unknown_features
from streamer.verdicts.tuning import Tuning

MIN_HEALTHY, MAX_HEALTHY = 3, 20
MAX_MEMBERS = 200  # the healthy cycles whose spread scales each feature


def is_healthy(cycle: Json) -> bool:
    if cycle["outcome"] == "running" or cycle["estimated"]:
        return False
    if word := cycle.get("marked"):
        return word == GOOD
    return cycle["outcome"] == "finished" and not (faults_among(cycle["alerts"]) or cycle["abnormal"])


class Ranked(NamedTuple):
    nearest: list[Json]  # by the distance with which the judge finds what is usual for a cycle
    most_alike: list[Json]  # by the same, where the features in which this one departs count the most


def ranked(own: Signed, others: Sequence[Signed], normal: Normal | None) -> Ranked:
    """Both are empty where there are no signatures."""
    size = len(unknown_features(normal.dimension)) if normal else None
    signed = [other for other in others if len(other.features) == size]
    signed = [other for other in signed if other.cycle.get("recipe") == own.cycle.get("recipe")]
    if not normal or len(own.features) != size or len(signed) < MIN_HEALTHY:
        return Ranked([], [])
    members = [other.features for other in signed if is_healthy(other.cycle)][:MAX_MEMBERS]
    features = np.array([other.features for other in signed])
    healthy = HealthySet(normal, np.array(members) if len(members) >= MIN_HEALTHY else features[:MAX_MEMBERS])
    squares = np.nan_to_num(healthy.placed(features) - healthy.placed(own.features)) ** 2
    plain = np.isin(healthy.aspects, (TOTALS, SHAPE)) * 1.0
    weighted = plain * (1 + compressed(healthy.compare(own.features).departures) ** 2)
    orders = (np.argsort(squares @ weights, kind="stable") for weights in (plain, weighted))
    return Ranked(*([signed[index].cycle for index in order] for order in orders))


def usual_for(cycle: Json, nearest: Sequence[Json], others: Sequence[Json]) -> list[Json]:
    """As many of the nearest healthy ones as a reason's "usually" is of, so that the two agree.

    Without signatures, the first of the others, and of the same programme if there are enough.
    """

    # A cycle under way has no record yet, and most likely the recipe of the last.
    recipe = (others[0] if others and cycle["outcome"] == "running" else cycle).get("recipe")

    def healthy_among(cycles: Sequence[Json]) -> list[Json]:
        return [own for own in cycles if is_healthy(own) and own.get("recipe") == recipe]

    start = seconds_of(cycle["started_at"])
    known_then = [own for own in nearest if seconds_of(own["started_at"]) < start]
    for healthy in map(healthy_among, (known_then, nearest)):
        if len(healthy) >= MIN_HEALTHY:
            return healthy[: max(min(Tuning.neighbours, len(healthy) // 4), MIN_HEALTHY)]
    healthy = healthy_among(others)
    alike = [own for own in healthy if own["programme_label"] == cycle["programme_label"]]
    chosen = (alike if len(alike) >= MIN_HEALTHY else healthy)[:MAX_HEALTHY]
    return chosen if len(chosen) >= MIN_HEALTHY else []
