"""A trial in figures, which are its JSON. docs/guides/analyst.md explains them."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from streamer.cli.evaluate.trial import Outcome, Trial, other_alerts
from streamer.common.wording import rfc3339
from streamer.jit.arrays import Floats
from streamer.replay.records import first_reason
from streamer.tracking.events import Json

RATES = (0.0, 0.01, 0.03, 0.05, 0.1)
VERDICTS = {True: "flagged", False: "passed", None: "no_verdict"}
SCORES: dict[str, Callable[[Outcome], float]] = {
    "streamer": lambda outcome: outcome.rank,
    "timer": lambda outcome: outcome.off_time,
}
Z_95 = 1.96


def figures_of(trial: Trial) -> Json:
    faulty, healthy = by_truth(trial.later)
    marked = Counter(part.fault for part in trial.earlier if part.fault)
    kinds = Counter(outcome.part.fault for outcome in faulty)
    can_rank = bool(faulty and healthy)
    return {
        "learned": {
            "cycles": len(trial.earlier),
            "faulty": marked.total(),
            "kept": trial.kept,
        },
        "judged": {"cycles": len(trial.later), "since": rfc3339(trial.later[0].part.cycle.start)},
        "confusion": {"faulty": _counts(faulty), "healthy": _counts(healthy)},
        "caught": _flagged(faulty),
        "false_alarms": _flagged(healthy),
        "faults": [_of_kind(name, faulty, marked[name]) for name, _ in kinds.most_common() if name],
        "at_rates": [_at_rate(rate, trial.later) for rate in RATES if can_rank],
        "auroc": {name: _auroc(*scores_of(name, trial.later)) if can_rank else None for name in SCORES},
        "wrong": [*map(_described, worst_first(trial.later))],
    }


def by_truth(outcomes: Sequence[Outcome]) -> tuple[list[Outcome], list[Outcome]]:
    return [own for own in outcomes if own.part.fault], [own for own in outcomes if not own.part.fault]


def scores_of(name: str, outcomes: Sequence[Outcome]) -> tuple[Floats, Floats]:
    """Of the faulty cycles and of the healthy ones, each rising."""
    faulty, healthy = (np.sort([*map(SCORES[name], own)]) for own in by_truth(outcomes))
    return faulty, healthy


def catch(faulty: Floats, healthy: Floats) -> Floats:
    """The share of faults above the limit that lets 0, 1, 2 and so on of the healthy cycles be flagged."""
    return 1 - np.searchsorted(faulty, healthy[::-1], side="right") / len(faulty)


def worst_first(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The missed faults from the lowest score, and then the false alarms from the highest."""
    missed, false = by_truth([own for own in outcomes if own.is_wrong])
    return sorted(missed, key=SCORES["streamer"]) + sorted(false, key=SCORES["streamer"], reverse=True)


def _counts(outcomes: Sequence[Outcome]) -> Json:
    counts = Counter(outcome.is_flagged for outcome in outcomes)
    return {"cycles": len(outcomes)} | {word: counts[verdict] for verdict, word in VERDICTS.items()}


def _flagged(outcomes: Sequence[Outcome]) -> Json | None:
    """With Wilson's 95% interval, which holds for few cycles and for shares near 0 or 1."""
    if not (count := len(outcomes)):
        return None
    share, weight = _counts(outcomes)["flagged"] / count, Z_95**2 / count
    centre, reach = share + weight / 2, math.sqrt(weight * (share * (1 - share) + weight / 4))
    low, high = (abs(round((centre + side * reach) / (1 + weight), 4)) for side in (-1, 1))
    return {"share": round(share, 4), "low": low, "high": high}


def _of_kind(name: str, faulty: Sequence[Outcome], examples: int) -> Json:
    own = [outcome for outcome in faulty if outcome.part.fault == name]
    named = sum(bool(outcome.record and outcome.record.resembles == name) for outcome in own)
    return {"name": name, **_counts(own), "named": named, "examples": examples}


def _at_rate(rate: float, outcomes: Sequence[Outcome]) -> Json:
    allowed = int(rate * len(by_truth(outcomes)[1]) + 1e-9)
    caught = {name: round(float(catch(*scores_of(name, outcomes))[allowed]), 4) for name in SCORES}
    return {"rate": rate, "false_alarms": allowed, **caught}


def _auroc(faulty: Floats, healthy: Floats) -> float:
    below = np.searchsorted(healthy, faulty, side="left") + np.searchsorted(healthy, faulty, side="right")
    return round(float(below.mean()) / 2 / len(healthy), 4)


def _described(outcome: Outcome) -> Json:
    part, record = outcome.part, outcome.record
    return {
        "device": part.cycle.device,
        "cycle_id": part.batch,
        "started_at": rfc3339(part.cycle.start),
        "fault": part.fault,
        "verdict": VERDICTS[outcome.is_flagged],
        "score": record and record.score,
        "alerts": other_alerts(record) if record else [],
        "why": record and first_reason(record),
    }
