"""What the trainer asks of the process that learns, and what it gets back."""

import math
from dataclasses import dataclass
from pathlib import Path

from streamer.config import Monitor
from streamer.store.entries import Tail
from streamer.store.models import TrainingState

RETRY_SECONDS, RETRY_CYCLES = 6 * 3600.0, 5  # after a failure


@dataclass(frozen=True)
class TrainingJob:
    state_dir: Path
    monitor: Monitor
    meaning: str  # of its readings in the log
    state: TrainingState
    tail: Tail  # its own part of the log's
    kind: str | None = None  # if an operator has given it
    is_guided_anew: bool = False  # its kind or least power has changed since the last job


@dataclass(frozen=True)
class JobResult:
    note: str  # for people: how far a first model is, or what became of a new one
    cycles: int = 0  # that a model was learned from or, before the first, that were found
    model: bytes | None = None  # packed, if it is to be adopted
    tried_until: float | None = None  # the last reading, if a model was learned
    wait_seconds: float = math.inf  # on the device's clock. Another job is worth the work after either wait
    wait_cycles: float = math.inf
    cautions: tuple[str, ...] = ()
    withdraws: bool = False  # the model in use, which is not what an operator says that it must be
    trace: str | None = None  # of a failure; empty where there is none to give

    @classmethod
    def failure(cls, cause: str, trace: str = "") -> "JobResult":
        return cls(cause, wait_seconds=RETRY_SECONDS, wait_cycles=RETRY_CYCLES, trace=trace)


def progress(found: int, wanted: int) -> str:
    return f"learning: {min(found, wanted)} of {wanted} cycles"
