"""The one place where a reading waits between its arrival and tracking. It waits on disk, in a backlog only.

- After an absence, readings without a time wait for the whole backlog, which alone shows their pace.
- Readings that run ahead of real time wait for their device's job, and so get the models of a replay.
  A live reading ends that wait, and takes those before it along.
"""

import math
from collections.abc import Callable

import numpy as np

from streamer.config import Monitor
from streamer.monitor.liveness import Liveness
from streamer.monitor.schedule import Schedule
from streamer.store.held import HeldReadings
from streamer.tracking.changes import Changes
from streamer.tracking.readings import EVERY_DEVICE, Moment, Readings
from streamer.tracking.spreading import spread_over_absence
from streamer.tracking.table import DeviceTable

MIN_ABSENCE = 2.0  # seconds; a live reading can be that late
# A daemon that never catches up must still track. The rest of such a backlog counts by its arrival.
MAX_SECONDS_FOR_A_BACKLOG, MAX_BACKLOG = 120.0, 1_000_000
MAX_SECONDS_FOR_A_JOB = 600.0  # then tracking goes on with the old model
RELEASED_AT_ONCE = 5000


class Hold:
    """Every method that takes a moment is called inside a transaction of the store."""

    def __init__(
        self,
        monitor: Monitor,
        table: DeviceTable,
        held: HeldReadings,
        schedule: Schedule | None,
        emit: Callable[[Changes], None],
    ) -> None:
        self._has_time, self._table, self._held = bool(monitor.time), table, held
        self._schedule, self._emit = schedule, emit
        self._liveness = Liveness(table)
        self._backlog, self._backlog_began = 0, math.inf

    def take(self, readings: Readings, now: Moment) -> None:
        if self._held.absent_since is None:
            self._pass_on(readings, now)
            return
        self._held.append(EVERY_DEVICE, readings)
        self._backlog += len(readings)
        self._end_absence_if_overdue(now)

    def release(self, now: Moment) -> bool:
        """Go on with readings that need wait no longer. Returns whether there were any."""
        self._end_absence_if_overdue(now)
        free = [name for name in sorted(self._held.queues - {EVERY_DEVICE}) if self._may_go_on(name, now)]
        for name in free:
            self._release(name, now)
        return bool(free)

    @property
    def waiting(self) -> set[str]:
        """The devices whose clocks must stand still, and EVERY_DEVICE during a backlog."""
        return self._held.queues

    # Waiting for the rest of a backlog

    @property
    def awaits_backlog(self) -> bool:
        return self._held.absent_since is not None

    def begin_absence(self, since: float, now: Moment) -> None:
        if not self._has_time and self._held.absent_since is None and now.time - since > MIN_ABSENCE:
            self._held.set_absence(since)
        self._backlog_began = now.connected

    def end_absence(self, now: Moment) -> None:
        if (since := self._held.absent_since) is None:
            return
        self._held.set_absence(None)
        self._backlog = 0
        if EVERY_DEVICE in self._held.queues:
            through, readings = self._held.first(EVERY_DEVICE, math.inf)
            self._held.replace(EVERY_DEVICE, through, None)
            self._pass_on(spread_over_absence(readings, self._table, since, now), now)

    def _end_absence_if_overdue(self, now: Moment) -> None:
        self._backlog_began = min(self._backlog_began, now.connected)
        if now.connected - self._backlog_began > MAX_SECONDS_FOR_A_BACKLOG or self._backlog > MAX_BACKLOG:
            self.end_absence(now)

    # Waiting for a job

    def expect_past(self, name: str, since: float, until: float) -> None:
        """It will come in one batch, and wait for a model that is learned from all of it."""
        if self._schedule:
            self._schedule.expect_past(name, since, until)

    def _pass_on(self, readings: Readings, now: Moment) -> None:
        if self._held.queues and (behind := self._held.queues.intersection(readings.devices)):
            places = readings.by_device()
            for name in sorted(behind):
                self._keep(name, readings[places.pop(name)], now)
            if not places:
                return
            readings = readings[np.sort(np.concatenate(list(places.values())))]
        if not self._schedule:
            self._emit(self._table.apply(readings, now))
            return
        for name, rest in self._schedule.apply(readings, now, self._must_wait).items():
            self._keep(name, rest, now)

    def _keep(self, name: str, readings: Readings, now: Moment) -> None:
        for first in range(0, len(readings), RELEASED_AT_ONCE):
            self._held.append(name, readings[first : first + RELEASED_AT_ONCE])
        self._liveness.note_held(name, readings, now)

    def _must_wait(self, name: str, job_time: float, readings: Readings, now: Moment) -> bool:
        is_overdue = self._liveness.waited(name, job_time, now) >= MAX_SECONDS_FOR_A_JOB
        return not (is_overdue or self._liveness.are_live(name, readings, now))

    def _may_go_on(self, name: str, now: Moment) -> bool:
        if not self._schedule or (job_time := self._schedule.job_time(name)) is None:
            return True
        return self._liveness.has_caught_up(name) or not self._must_wait(
            name, job_time, self._held.last(name)[-1:], now
        )

    def _release(self, name: str, now: Moment) -> None:
        through, readings = self._held.first(name, RELEASED_AT_ONCE)
        if schedule := self._schedule:
            passed = schedule.job_time(name)  # these readings may start another, and wait for that
            rests = schedule.apply(readings, now, lambda _name, job_time, *_: job_time != passed)
        else:  # the monitor has been given a model
            self._emit(self._table.apply(readings, now))
            rests = {}
        self._held.replace(name, through, rests.get(name))
        if name not in self._held.queues:
            self._liveness.note_released(name)
