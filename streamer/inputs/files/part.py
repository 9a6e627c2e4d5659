"""One file's readings, before they are merged with those of the others."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamer.inputs.files.column import Cells
from streamer.inputs.files.order import order_by_device
from streamer.jit.arrays import Bools, Floats, Ints

LABELS = ("cycles", "steps", "faults", "good", "recipes", "running")


@dataclass(frozen=True)
class Part:
    """Rows with the same time are in the order in which they happened."""

    path: Path
    times: Floats
    devices: tuple[str, ...] | None  # None where the file names none
    device_rows: Ints  # into `devices`
    labels: dict[str, Cells]  # by the Recording's field: those of LABELS that the file has
    columns: tuple[str, ...]
    units: tuple[str, ...]  # as the titles give them, in lower case, or ""
    values: NDArray[Any]
    reports: str | None
    monitor: str | None
    notes: tuple[str, ...] = ()
    written_units: tuple[str, ...] = ()  # what the titles have in brackets, in its own case

    def take(self, rows: Bools | Ints | slice) -> "Part":
        labels = {name: cells[rows] for name, cells in self.labels.items()}
        return replace(
            self,
            times=self.times[rows],
            device_rows=self.device_rows[rows],
            labels=labels,
            values=self.values[rows],
        )

    def by_device(self) -> tuple[Ints, Bools]:
        """The rows by device and then time, and whether each but the last is of the next one's device."""
        order = order_by_device(self.times, self.device_rows)
        same_device = np.ones(max(len(order) - 1, 0), dtype=bool)
        starts = np.cumsum(np.bincount(self.device_rows))
        same_device[starts[(starts > 0) & (starts < len(order))] - 1] = False
        return order, same_device
