"""Copies of devices at one moment: all that other packages see of their state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NotRequired, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from streamer.common.wording import rfc3339
from streamer.jit.arrays import Floats, Ints, Records, concatenated
from streamer.tracking.group import ModelGroup
from streamer.tracking.kernel.output import DETAIL
from streamer.tracking.kernel.state import as_device
from streamer.tracking.names import ABNORMAL, ALERTS, DRIFTING, NO_PHASE
from streamer.tracking.reasons import why

Scalar = TypeVar("Scalar", bound=np.generic)

_ARRAYS = ("_devices", "_details", "times", "observations", "events_before")
_DETAILS = frozenset(DETAIL.names or ())


class Status(TypedDict):
    """A replay's line or a status message, but for `events`. See docs/reference/outputs.md."""

    time: str | None
    device: str
    cycle: int | None
    programme: str | None
    phase: str | None
    path_entropy_bits: float | None
    state_entropy_bits: float | None
    phase_entropy_bits: float | None
    log_likelihood: float | None
    progress: float | None
    remaining_seconds: float | None
    remaining_low_seconds: float | None
    remaining_high_seconds: float | None
    alerts: list[str]
    learning: NotRequired[str | None]
    model: NotRequired[int | None]


class _Column(Generic[Scalar]):
    def __set_name__(self, _: type, field: str) -> None:
        self._field, self._is_detail = field, field in _DETAILS

    def __get__(self, columns: "Columns", _: type) -> NDArray[Scalar]:
        return (columns._details if self._is_detail else columns._devices)[self._field]


@dataclass(frozen=True, eq=False)
class Columns:
    """Of some devices, with a row for each. `kernel.state` and `kernel.output` explain the columns."""

    names: list[str]
    _devices: Records
    _details: Records

    seen = _Column[np.float64]()
    clock_offset = _Column[np.float64]()
    readings = _Column[np.int64]()
    last_reading = _Column[np.float64]()
    last_heard = _Column[np.float64]()
    interval = _Column[np.float64]()
    gaps = _Column[np.float32]()
    interruptions = _Column[np.int64]()
    joules = _Column[np.float64]()
    cycles = _Column[np.int64]()
    cycle_key = _Column[np.int64]()
    batches = _Column[np.int64]()
    cycle_start = _Column[np.float64]()
    last_active = _Column[np.float64]()
    last_step = _Column[np.float64]()
    log_likelihood = _Column[np.float64]()
    path_entropy = _Column[np.float64]()
    phase_entropy = _Column[np.float64]()
    peak_since = _Column[np.float64]()
    phase_since = _Column[np.float64]()
    state = _Column[np.int16]()
    phase = _Column[np.int16]()
    is_active = _Column[np.bool_]()
    in_cycle = _Column[np.bool_]()
    firing = _Column[np.uint8]()
    began_in = _Column[np.int16]()
    fired_at = _Column[np.float64]()
    fired_in_cycle = _Column[np.uint8]()
    surprise = _Column[np.float64]()
    held_since = _Column[np.float64]()
    repetition = _Column[np.float64]()
    is_paused = _Column[np.bool_]()
    last_score = _Column[np.float32]()
    state_entropy = _Column[np.float64]()
    programme_now = _Column[np.int64]()
    remaining = _Column[np.float64]()
    remaining_low = _Column[np.float64]()
    remaining_high = _Column[np.float64]()
    likeliest_phases = _Column[np.int16]()
    their_probabilities = _Column[np.float32]()

    def __len__(self) -> int:
        return len(self.names)

    def progress(self) -> Floats:
        """A device that has never run is at the beginning, although idle states stand at the end."""
        return np.where(self.cycles > 0, self._devices["progress"], 0.0)

    def clocks(self, connected: float) -> Floats:
        """What time it is for each, at this time on the connected clock."""
        return self.last_reading + (connected - self._devices["arrived"])


@dataclass(frozen=True, eq=False)
class Fleet(Columns):
    """Devices with any models."""

    groups: list[ModelGroup]  # one for each

    def phases(self) -> list[str | None]:
        indices = zip(self.groups, self.phase.tolist(), strict=True)
        return [None if index == NO_PHASE else group.phases[index] for group, index in indices]


@dataclass(frozen=True, eq=False)
class Snapshots(Columns):
    """Devices that share a model."""

    group: ModelGroup

    def why(self, index: int, alert: str, time: float) -> str | None:
        """None for one of the judge's, whose reason is in the event that fired it."""
        number, device = ALERTS.index(alert), as_device(self._devices[index])
        return None if number in (ABNORMAL, DRIFTING) else why(number, device, time, self.group)

    def statuses(self) -> Iterator[Status]:
        def known(numbers: Floats) -> list[float | None]:
            if not self.group.spec:
                return [None] * len(self)
            return [None if number != number else number for number in numbers.tolist()]

        phases, programmes = (*self.group.phases, None), (*self.group.programmes, None)  # -1 is none
        times = np.where(self.phase == NO_PHASE, self.last_heard, self.last_step)
        cycles = (self.cycles * self.in_cycle).tolist()
        columns = {
            "time": map(rfc3339, times.tolist()),
            "device": self.names,
            "cycle": [number or None for number in cycles],
            "programme": [programmes[index] for index in self.programme_now.tolist()],
            "phase": [phases[index] for index in self.phase.tolist()],
            "path_entropy_bits": known(self.path_entropy),
            "state_entropy_bits": known(self.state_entropy),
            "phase_entropy_bits": known(self.phase_entropy),
            "log_likelihood": known(self.log_likelihood),
            "progress": known(self.progress()),
            "remaining_seconds": known(self.remaining.round(3)),
            "remaining_low_seconds": known(self.remaining_low.round(3)),
            "remaining_high_seconds": known(self.remaining_high.round(3)),
            "alerts": (
                [name for name, on in zip(ALERTS, firing, strict=True) if on] if any(firing) else []
                for firing in self.firing.tolist()
            ),
        }
        rows: Iterator[Any] = (
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        )
        return rows


@dataclass(frozen=True, eq=False)
class Steps(Snapshots):
    """A snapshot after each step, in order."""

    times: Floats
    observations: Floats  # (steps, D), with NaN for what was missing
    events_before: Ints  # how many events of the same Changes came before each

    @classmethod
    def joined(cls, parts: Sequence["Steps"]) -> "Steps":
        """Of one group."""
        arrays = {name: concatenated([getattr(part, name) for part in parts]) for name in _ARRAYS}
        return cls([name for part in parts for name in part.names], group=parts[0].group, **arrays)

    def take(self, some: Ints) -> "Steps":
        arrays = {name: getattr(self, name).take(some, axis=0) for name in _ARRAYS}
        return Steps([self.names[index] for index in some.tolist()], group=self.group, **arrays)
