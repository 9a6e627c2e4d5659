"""One monitor's table with its store, as the daemon and a self-learning replay both run it."""

import itertools
import math
from collections.abc import Sequence

from streamer.common.logs import log
from streamer.config import Monitor
from streamer.engine.model import Model
from streamer.monitor.answers import Answers
from streamer.monitor.hold import Hold
from streamer.monitor.messages import JobResult, TrainingJob
from streamer.monitor.schedule import Schedule
from streamer.monitor.trainer import Trainer
from streamer.store.database import Database
from streamer.store.devices import DeviceStore
from streamer.store.entries import meaning_of
from streamer.store.held import HeldReadings
from streamer.store.memories import MemoryStore
from streamer.store.model_cache import ModelCache
from streamer.store.preferences import Preference, Preferences
from streamer.store.reading_log import ReadingLog
from streamer.store.records import latest_reason
from streamer.store.sensor_order import in_stored_order, remember_order
from streamer.tracking.changes import Changes, Sink
from streamer.tracking.commands import (
    Command,
    OwnModel,
    Retire,
)
from streamer.tracking.readings import Moment, Readings
from streamer.tracking.snapshots import Snapshots, Status
from streamer.tracking.table import DeviceTable, Remembered, TableCommand
from streamer.tracking.table_view import ROWS_AT_ONCE

BRISK_SECONDS = 60.0


class MonitorPipeline:
    """Every method that changes something is called inside a transaction of the store."""

    def __init__(
        self,
        monitor: Monitor,
        model: Model | None,
        database: Database,
        *,
        with_steps: bool = False,
        models: ModelCache | None = None,
    ) -> None:
        monitor = in_stored_order(database, monitor)
        remember_order(database, monitor, model)
        self.monitor, spec = monitor, model.spec if model else None
        self._memories = MemoryStore(database, monitor.name)
        self.table = DeviceTable(
            monitor.name,
            spec,
            monitor.settings(model),
            with_steps=with_steps,
            recall=self._recall,
            recall_memory=self._memories.parts,
        )
        self._database, self.devices = database, DeviceStore(database, monitor.name)
        configured = {name: Preference(own.name, own.kind) for name, own in monitor.overrides.items()}
        self.preferences = Preferences(database, monitor.name, configured)
        meaning = meaning_of(self.table.dimension, monitor.counter, spec.symbols if spec else None)
        training_bytes = 0 if model else 1e6 * monitor.learning.megabytes
        self.log = ReadingLog(database, self.devices, monitor.name, meaning, training_bytes)
        models = models or ModelCache(database)
        self.trainer = (
            None if model else Trainer(monitor, database, self.devices, self.log, self.preferences, models)
        )
        self._schedule = Schedule(self.table, self.trainer, self._emit) if self.trainer else None
        held = HeldReadings(database, monitor.name, meaning)
        self.hold = Hold(monitor, self.table, held, self._schedule, self._emit)
        self._answers = Answers(
            monitor.name, database, self.table, self.preferences, self.trainer, self._execute
        )
        self._sinks: list[Sink] = []
        self._unsaved: set[str] = set()
        self.newly_marked: set[str] = set()  # a mark changes a device's records, and is no event

    def start(self, sinks: Sequence[Sink], now: Moment) -> None:
        """Bring the devices back from their checkpoints, and then up to date from the log."""
        training: list[Sink] = [self.trainer, self._schedule] if self.trainer and self._schedule else []
        self._sinks = [self.devices, self.log, self._memories, *training, *sinks]
        unsaved, stored, restored = self.log.recover(now), self.devices.tracked(), []
        while some := list(itertools.islice(stored, ROWS_AT_ONCE)):
            models = {device.name: self._recall_model(device.name) for device in some}
            restored.append(self.table.restore(some, now, models))
        # No state is saved until the log has been applied, since a checkpoint says that it has been.
        for readings, then, arrivals in unsaved:
            restored.append(changes := self.table.apply(readings, then, arrivals))
            changes.taken, changes.rejected, changes.phases = None, [], []  # logged and counted then
            self._unsaved.update(readings.devices)
        if restarted := sum(len(changes.adopted) for changes in restored):
            log.warning("model changed", monitor=self.monitor.name, devices_restarted=restarted)
        for changes in restored:
            self._emit(changes)
        for name, own in self.monitor.overrides.items():
            self._execute(Retire(name) if own.ignore else None, now)
        self._emit(self.table.expect(self.monitor.devices, now))
        if self.trainer:
            for name in list(self.table):
                self._execute(self.trainer.awaited(name), now)
                if self.trainer.is_guided_anew(name):
                    self.trainer.follow_guidance(name, self.table.snapshot(name, detailed=False), now)

    def _recall(self, name: str) -> Remembered:
        return Remembered(self.devices.remembered(name), self._recall_model(name))

    def _recall_model(self, name: str) -> OwnModel | None:
        return self.trainer.model_in_use(name) if self.trainer else None

    def _emit(self, changes: Changes) -> None:
        for sink in self._sinks:
            sink.write(changes)
        self.newly_marked.update(name for name, *_ in changes.marked)
        if changes.memories:
            self.table.memories.in_use.clear()  # they are stored, and a fleet's would fill the RAM
        if changes.taken:
            self._unsaved.update(changes.taken.readings.devices)
        if changes.changed:
            self._save(changes.changed)
        for device in changes.removed:
            self.devices.release(device, self.log.position)
            self._unsaved.discard(device.name)

    def _save(self, names: set[str]) -> None:
        ordered = sorted(names)
        for first in range(0, len(ordered), ROWS_AT_ONCE):
            self.devices.save(self.table.packed(ordered[first : first + ROWS_AT_ONCE]), self.log.position)
        self._unsaved -= names

    def save_all(self) -> None:
        """Before a stop or a reload, after which the log's readings might meet another model."""
        self._save(set(self._unsaved))

    def apply(self, readings: Readings, now: Moment) -> None:
        self.hold.take(readings, now)

    def awaits_tick(self, connected: float) -> bool:
        """Whether one is needed by then. What is due only now and then can wait a few seconds for it."""
        settings, hold = self.table.settings, self.hold
        is_brisk = min(settings.status_every, settings.forget_after or math.inf) < BRISK_SECONDS
        return is_brisk or hold.awaits_backlog or bool(hold.waiting) or self.table.is_due(connected)

    def tick(self, now: Moment) -> None:
        self._emit(self.table.tick(now, but=self.hold.waiting))
        if self._schedule:
            self._schedule.tick(now, but=self.hold.waiting)

    def obey(self, command: Command, now: Moment) -> None:
        self._answers.obey(command, now)

    def finish(self, job: TrainingJob, result: JobResult, now: Moment) -> None:
        if self.trainer and job.meaning == self.log.meaning:
            self._execute(self.trainer.finish(job, result, now), now)
            self.hold.release(now)

    def _execute(self, command: TableCommand | None, now: Moment) -> None:
        if command:
            self._emit(self.table.execute(command, now))

    def why(self, device: Snapshots, alert: str, time: float) -> str | None:
        """Of an alert that is firing."""
        return device.why(0, alert, time) or latest_reason(
            self._database, self.devices.ids[device.names[0]], alert
        )

    def status(self, name: str) -> Status | None:
        """None until there is something to say."""
        if not (device := self.table.snapshot(name)):
            return None
        status = next(device.statuses())
        if self.trainer:
            self.trainer.amend(status, device.group)
        return status if status["phase"] or status["alerts"] or device.readings[0] else None
