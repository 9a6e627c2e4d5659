"""A monitor's devices, as the daemon, a replay, the recorder, learning and the cluster all drive them."""

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from streamer.engine.spec import ModelSpec
from streamer.jit.arrays import Floats, Ints
from streamer.jit.references import Pinned
from streamer.tracking import expiry, restoring
from streamer.tracking.changes import Changes, Rejection, Taken
from streamer.tracking.commands import AcceptChange, ClearAbnormal, OwnModel, Retire, Teach, UseModel
from streamer.tracking.compiled_model import CompiledModel
from streamer.tracking.group import ModelGroup
from streamer.tracking.judging import Memories, allowances
from streamer.tracking.kernel import entries
from streamer.tracking.kernel.advance import advance
from streamer.tracking.kernel.entries import (
    CLOSE,
    MAY_BE_SILENT,
    ONLY_THE_MODEL,
    ONLY_THE_RECIPE,
    TICK,
    Batch,
)
from streamer.tracking.kernel.evidence import EVIDENCE_ROWS
from streamer.tracking.kernel.output import COUNT, OutputBuffer
from streamer.tracking.names import ABNORMAL, OUTLIVE_A_MODEL
from streamer.tracking.notes import NoteReader
from streamer.tracking.packing import PackedDevice, Unpacked, recipe_of, unpack
from streamer.tracking.readings import EVERY_DEVICE, NOT_A_READING, Moment, Readings, cycle_key
from streamer.tracking.rows import Rows
from streamer.tracking.settings import NO_OWN_SETTINGS, Settings
from streamer.tracking.table_view import ROWS_AT_ONCE, TableView
from streamer.tracking.teaching import Teacher

MODEL_CHANGED = "the model changed"
RECIPE_CHANGED = "the recipe changed"
LEFT_OUT = (
    (entries.LATE, "late", "older than the device's last reading"),
    (entries.DUPLICATE, "duplicate", "the same reading came before"),
)
NO_ROW = -1

TableCommand = Retire | UseModel | ClearAbnormal | AcceptChange | Teach


class Remembered(NamedTuple):
    """What is known of a device that is not in the table."""

    state: PackedDevice | None = None
    model: OwnModel | None = None


class DeviceTable(TableView):
    """It alone admits, stamps, ticks, expires and changes models. It does no I/O, and reads no clock."""

    def __init__(
        self,
        monitor: str,
        model: ModelSpec | None,
        settings: Settings,
        *,
        with_steps: bool = False,
        with_details: bool = True,
        recall: Callable[[str], Remembered] = lambda _: Remembered(),
        recall_memory: Callable[[str], Mapping[str, bytes]] = lambda _: {},
    ) -> None:
        self.monitor = monitor
        self.common = ModelGroup(CompiledModel(model) if model else None, settings)
        self.dimension = model.dimension if model else settings.dimension
        self._recall, self.memories = recall, Memories(recall_memory)
        super().__init__(Rows(self.common, self.dimension), settings)
        self._awaited: dict[int, ModelGroup] = {}  # by row
        self._output = Pinned(
            OutputBuffer.new(self.dimension, EVIDENCE_ROWS, with_steps=with_steps, with_details=with_details)
        )
        self._notes = NoteReader(monitor, self._rows, self._cycle_ids, self.memories, settings.price_per_kwh)
        self._teacher = Teacher(self._rows, self.memories, self._notes)

    # Changing

    def apply(
        self, readings: Readings, now: Moment, arrivals: tuple[Floats, Floats] | None = None
    ) -> Changes:
        """`arrivals`, by the host's clock and the connected one, are for entries that came earlier."""
        changes, known = Changes(now), self._rows.of
        rows = np.array([known.get(name, NO_ROW) for name in readings.devices], np.int64)
        if len(rows) and rows.min() == NO_ROW:
            readings, rows, kept = self._admit(readings, changes)
            arrivals = arrivals and (arrivals[0][kept], arrivals[1][kept])
        self._cycle_ids.update(readings.cycle_ids)
        self._cycle_ids.update({cycle_key(name): name for name in set(readings.recipes) if name})
        batch = readings.as_batch(rows, now, arrivals)
        self._advance(batch, changes)
        changes.taken = Taken(
            readings, batch.times, batch.flags, batch.results, batch.claimed_keys, self.settings.has_time
        )
        if len(rows) and batch.results.max() > entries.ACCEPTED:
            for result, reason, cause in LEFT_OUT:
                if len(some := np.flatnonzero(batch.results == result)):
                    changes.rejected.append(
                        Rejection(reason, len(some), cause, {"device": readings.devices[some[0]]})
                    )
        if len(self._cycle_ids) > 2 * len(known) + ROWS_AT_ONCE:
            in_use = np.concatenate([self._rows.devices[field] for field in ("cycle_key", "given_key")])
            for key in self._cycle_ids.keys() - set(in_use.tolist()):
                del self._cycle_ids[key]
        return changes

    def tick(self, now: Moment, only: Sequence[str] | None = None, *, but: Collection[str] = ()) -> Changes:
        """Time has passed in which nothing was sent."""
        changes, rows = Changes(now), self._rows.in_use() if only is None else self._rows.named(only)
        if but:
            rows = np.setdiff1d(rows, self._rows.named(list(but)))
        if len(due := self._due(rows, now.connected)):
            self._advance(self._news(due, TICK | MAY_BE_SILENT, now), changes)
        self._expire(rows, now.connected, changes)
        return changes

    def tick_each(self, names: Sequence[str], times: Floats) -> Changes:
        """As `tick`, where each device has been told another time, which counts for both clocks."""
        changes, is_here = Changes(Moment()), np.array([name in self for name in names], bool)
        rows, times = self._rows.named(names), times[is_here]
        until = np.minimum(times, self._forgotten_at(rows))
        if (is_due := until > expiry.clock_due_at(self._rows.devices.take(rows), self.settings)).any():
            ticks = Readings.news([EVERY_DEVICE] * is_due.sum(), TICK | MAY_BE_SILENT, self.dimension)
            self._advance(ticks.as_batch(rows[is_due], changes.now, (until[is_due],) * 2), changes)
        self._expire(rows, times, changes)
        return changes

    def execute(self, command: TableCommand, now: Moment) -> Changes:
        changes = Changes(now)
        if isinstance(command, Teach | AcceptChange | ClearAbnormal):
            if (
                self._teacher.obey(command, changes)
                and (row := self._rows.of.get(command.device)) is not None
            ):
                self._close(np.array([row]), entries.EXCUSE, changes, command.why)
            return changes
        if (row := self._rows.of.get(command.device)) is None:
            return changes
        if isinstance(command, Retire):
            self._remove(row, changes, "the device was retired")
            return changes
        self._awaited[row] = self._group_for(command.device, command.model)
        self._rows.devices["awaits_model"][row] = True
        if command.at_once:
            self._close(np.array([row]), CLOSE | ONLY_THE_MODEL, changes, MODEL_CHANGED)
        self._adopt_models([row], changes, at_once=command.at_once)
        return changes

    def end_recording(self) -> Changes:
        """Each cycle under way is judged as it stands, and every device leaves."""
        changes = Changes(Moment())
        for row in self._rows.in_use().tolist():
            self._notes.judge_open_cycle(row, changes)
            self._remove(row, changes, "the recording ended")
        return changes

    def expect(self, names: Iterable[str], now: Moment) -> Changes:
        """These must report, so their silence counts from now on if they have never been heard."""
        changes = Changes(now)
        for name in names:
            if name not in self:
                row = self._add(name, changes)
                for field in ("last_reading", "last_heard", "next_due"):
                    self._rows.devices[field][row] = now.time
        return changes

    def restore(
        self, stored: Sequence[PackedDevice], now: Moment, models: Mapping[str, OwnModel | None] | None = None
    ) -> Changes:
        """A device whose model has changed meanwhile closes what was open."""
        changes, models = Changes(now), models or {}
        for (layout, group), alike in itertools.groupby(
            stored, lambda device: (device.layout, self._stored_group(device, models.get(device.name)))
        ):
            devices = list(alike)
            rows, unpacked = self._add_stored(devices, group)
            for place, offset in restoring.offsets_of_format_2(group, unpacked):
                memory = self.memories.changing(devices[place].name, changes).of(0)
                memory.chain, memory.offset = group.judge.normal.chain if group.judge else 0, offset
            if not restoring.fill(self._rows, group, rows, unpacked):
                self._close(rows, CLOSE | ONLY_THE_MODEL, changes, MODEL_CHANGED)
                for row in rows.tolist():
                    self._rows.change_group(row, group, unpacked.layout.get("period"))
                    changes.adopted.append((self._rows.names[row], group.number))
            self._rows.devices["awaits_model"][rows] = False
            restoring.forget_unread_labels(self._rows, rows, self.settings)
            if layout != group.layout:
                changes.changed.update(device.name for device in devices)
        return changes

    def close_stored(self, stored: Sequence[PackedDevice], now: Moment, cause: str) -> Changes:
        """Devices of one layout, whose model is no longer known, close what was open and leave."""
        changes, (rows, unpacked) = Changes(now), self._add_stored(stored, self.common)
        restoring.fill(self._rows, self.common, rows, unpacked)
        for row in rows.tolist():
            self._remove(row, changes, cause)
        return changes

    def _add_stored(self, stored: Sequence[PackedDevice], group: ModelGroup) -> tuple[Ints, Unpacked]:
        self._cycle_ids.update({cycle_key(id_): id_ for device in stored if (id_ := device.cycle_id)})
        rows = np.array([self._rows.add(device.name, group) for device in stored])
        return rows, unpack(stored[0].layout, [device.state for device in stored])

    # Admission and expiry

    def _expire(self, rows: Ints, connected: Floats | float, changes: Changes) -> None:
        """Statuses fall due, and devices are forgotten."""
        devices, now = self._rows.devices, np.broadcast_to(connected, len(rows))
        is_quiet = now - devices["status_at"][rows] >= self.settings.status_every
        if len(quiet := rows[is_quiet]):
            devices["status_at"][quiet] = now[is_quiet]
            changes.status_due = [self._rows.names[row] for row in quiet[devices["in_cycle"][quiet]].tolist()]
        is_unheard = now - devices["seen"][rows] > expiry.kept_for_at_least(self.settings)
        if len(unheard := rows[is_unheard]):
            for row in unheard[now[is_unheard] > self._forgotten_at(unheard)].tolist():
                self._remove(row, changes, "the device was forgotten")

    def _forgotten_at(self, rows: Ints) -> Floats:
        names = [self._rows.names[row] for row in rows.tolist()]
        return expiry.forgotten_at(names, self._rows.devices.take(rows), self.settings)

    def _admit(self, readings: Readings, changes: Changes) -> tuple[Readings, Ints, Ints]:
        """Returns the entries of devices that are here now, with their rows and the places that they had."""
        kept, names, refused = [], [], changes.refused
        known = self._rows.of
        for index, (name, flags) in enumerate(zip(readings.devices, readings.flags.tolist(), strict=True)):
            if name in known:
                kept.append(index)
                names.append(name)
                continue
            is_ignored = self.settings.own.get(name, NO_OWN_SETTINGS).is_ignored
            if not flags & NOT_A_READING and not is_ignored:
                if len(self) < self.settings.max_devices or name in self.settings.expected:
                    self._add(name, changes)
                else:
                    refused.append(name)
            concerned = list(self) if name == EVERY_DEVICE else [name] * (name in self)
            kept += [index] * len(concerned)
            names += concerned
        if refused:
            cause = f"max_devices is {self.settings.max_devices:,}"
            changes.rejected.append(
                Rejection("too_many_devices", len(refused), cause, {"device": refused[0]})
            )
        readings = readings[places := np.array(kept, np.int64)]
        readings.devices[:] = names
        return readings, self._rows.named(names), places

    def _add(self, name: str, changes: Changes) -> int:
        remembered = self._recall(name)
        row = self._rows.add(name, self._group_for(name, remembered.model))
        if remembered.state:
            restoring.keep_identity(self._rows, row, remembered.state)
            self._rows.device(row).allowed[:] = allowances(
                self.memories.of(name).of(self._rows.group(row).recipe)
            )
        for field in ("arrived", "seen", "status_at"):
            self._rows.devices[field][row] = changes.now.connected
        changes.admitted.append(name)
        changes.changed.add(name)
        return row

    def _remove(self, row: int, changes: Changes, cause: str) -> None:
        self._awaited.pop(row, None)
        self._close(np.array([row]), CLOSE, changes, cause)
        changes.removed += self.packed([name := self._rows.names[row]])
        changes.changed.discard(name)
        self._rows.remove(row)

    # The kernel

    def _news(self, rows: Ints, flags: int, now: Moment) -> Batch:
        return Readings.news([EVERY_DEVICE] * len(rows), flags, self.dimension).as_batch(rows, now)

    def _advance(self, batch: Batch, changes: Changes) -> None:
        pending = np.arange(len(batch.rows))
        while True:
            self._run(batch, pending, changes)
            if self._awaited:
                self._adopt_models(self._awaited.keys() & set(batch.rows[pending].tolist()), changes)
            if not len(pending := np.flatnonzero(batch.results == entries.POSTPONED)):
                return
            rows, firsts = np.unique(batch.rows[pending], return_index=True)
            for row, time in zip(rows.tolist(), batch.times[pending[firsts]].tolist(), strict=True):
                self._change_recipe(row, time, changes)
            batch.results[pending] = entries.PENDING

    def _run(self, batch: Batch, some: Ints, changes: Changes, cause: str | None = None) -> None:
        while len(some):
            some = some[advance(self._rows.states(), batch, some, self._output.address) :]
            if self._output.fields.cursor[COUNT]:
                self._notes.read(self._output.fields, changes, cause)

    def _close(self, rows: Ints, flags: int, changes: Changes, cause: str) -> None:
        self._run(self._news(rows, flags, changes.now), np.arange(len(rows)), changes, cause)

    # Models

    def _group_for(self, name: str, learned: OwnModel | None) -> ModelGroup:
        own = self.settings.own.get(name, NO_OWN_SETTINGS)
        if learned and not own.model:
            return ModelGroup(learned.compiled, self.settings, learned.number, own)
        if own.needs_a_group():
            return ModelGroup(
                CompiledModel(own.model) if own.model else self.common.model, self.settings, 0, own
            )
        return self.common

    def _stored_group(self, device: PackedDevice, learned: OwnModel | None) -> ModelGroup:
        group = self._group_for(device.name, learned)
        return group.for_recipe(recipe_of(device)) if group.recipe and self.settings.has_recipes else group

    def _change_recipe(self, row: int, time: float, changes: Changes) -> None:
        device, name = self._rows.device(row), self._rows.names[row]
        if not device.awaits_recipe:
            return
        device.awaits_recipe, before = False, self._rows.group(row)
        if before.for_recipe(int(device.next_recipe)) is not before:
            self._close(np.array([row]), CLOSE | ONLY_THE_RECIPE, changes, RECIPE_CHANGED)
        self._rows.change_recipe(row)
        group = self._rows.group(row)
        if not (group.judge or group.limits):
            self._notes.end_alert(row, ABNORMAL, changes, RECIPE_CHANGED)
        if group is not before:
            device.allowed[:] = allowances(self.memories.of(name).of(group.recipe))
        self._notes.tell_recipe(row, device, time, changes)
        changes.changed.add(name)

    def _adopt_models(self, rows: Iterable[int], changes: Changes, *, at_once: bool = False) -> None:
        for row in sorted(rows):
            device, name = self._rows.devices[row], self._rows.names[row]
            # `abnormal` may be the old model's own failing, and would then hold the new one off for ever.
            has_fault = np.delete(device["firing"], [ABNORMAL, *OUTLIVE_A_MODEL]).any()
            if at_once or not (device["in_cycle"] or device["is_active"] or has_fault):
                group = self._awaited.pop(row).for_recipe(int(device["recipe"]))
                if device["firing"][ABNORMAL]:
                    self._close(np.array([row]), CLOSE | ONLY_THE_MODEL, changes, MODEL_CHANGED)
                self._rows.change_group(row, group, self._rows.group(row).period)
                changes.adopted.append((name, group.number))
                changes.changed.add(name)
