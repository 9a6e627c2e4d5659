"""The part of a `DeviceTable` that only reads."""

from collections.abc import Iterator, Sequence

import numpy as np

from streamer.engine.forward import LOG2_ALPHA
from streamer.jit.arrays import Floats, Ints
from streamer.tracking import expiry
from streamer.tracking.group import ModelGroup
from streamer.tracking.kernel.advance import find_due
from streamer.tracking.packing import PackedDevice
from streamer.tracking.readings import cycle_key
from streamer.tracking.rows import Rows
from streamer.tracking.settings import Settings
from streamer.tracking.snapshots import Fleet, Snapshots

ROWS_AT_ONCE = 2000  # in a view, so that a large fleet's never holds the readings up


class TableView:
    def __init__(self, rows: Rows, settings: Settings) -> None:
        self._rows, self.settings = rows, settings
        self._cycle_ids: dict[int, str] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._rows.of

    def __len__(self) -> int:
        return len(self._rows.of)

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows.of)

    def groups(self) -> list[ModelGroup]:
        return self._rows.groups()

    def group_of(self, name: str) -> ModelGroup:
        return self._rows.group(self._rows.of[name]) if name in self else self._rows.common

    def group_for_recipe(self, name: str, recipe: str | None) -> ModelGroup:
        """For a past cycle of the device."""
        return self.group_of(name).for_recipe(cycle_key(recipe))

    def view(self, only: Sequence[str] | None = None, *, detailed: bool = True) -> Iterator[Snapshots]:
        """A few thousand devices at a time. Each is there once, even if the table changes in between."""
        for first in range(0, len(self._rows.names if only is None else only), ROWS_AT_ONCE):
            some = None if only is None else only[first : first + ROWS_AT_ONCE]
            rows = self._rows.in_use(first, ROWS_AT_ONCE) if some is None else self._rows.named(some)
            groups = self._rows.by_group(rows) if len(rows) else ()
            yield from [self._rows.snapshots(group, rows[own], detailed=detailed) for group, own in groups]

    def fleet(self, *, detailed: bool = True) -> Iterator[Fleet]:
        """As `view`, but not parted by model, which is far quicker where each device has its own."""
        for first in range(0, len(self._rows.names), ROWS_AT_ONCE):
            if len(rows := self._rows.in_use(first, ROWS_AT_ONCE)):
                yield self._rows.fleet(rows, detailed=detailed)

    def snapshot(self, name: str, *, detailed: bool = True) -> Snapshots | None:
        return next(self.view([name], detailed=detailed), None)

    def is_alerting(self, name: str) -> bool:
        return any(self._rows.devices["firing"][self._rows.of[name]].tolist())

    def posterior(self, name: str) -> Floats:
        """P(state now = j | readings so far)."""
        return np.exp2(self._rows.beliefs(self._rows.of[name])[LOG2_ALPHA])

    def packed(self, names: Sequence[str]) -> Iterator[PackedDevice]:
        rows = self._rows.named(names)
        for group, places in self._rows.by_group(rows) if len(rows) else ():
            own = rows[places]
            given, in_use = (self._rows.devices[field][own] for field in ("given_key", "cycle_key"))
            ids = map(self._cycle_ids.get, np.where(given, given, in_use).tolist())
            for row, state, cycle_id in zip(own.tolist(), self._rows.packed(group, own), ids, strict=True):
                yield PackedDevice(self._rows.names[row], group.layout, state, cycle_id)

    def next_ticks(self, names: Sequence[str]) -> Floats:
        """When `tick` next has something to do for each of these devices, by the connected clock."""
        return expiry.next_ticks(names, self._rows.devices.take(self._rows.named(names)), self.settings)

    def is_due(self, connected: float) -> bool:
        """Whether a tick at this time would move a device on."""
        return len(self._due(self._rows.in_use(), connected)) > 0

    def _due(self, rows: Ints, connected: float) -> Ints:
        is_due = np.zeros(len(rows), bool)
        find_due(self._rows.common.pinned.address, self._rows.devices, rows, connected, is_due)
        return rows[is_due]
