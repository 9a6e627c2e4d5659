"""One monitor at work: its messages become entries for tracking, and its devices' clocks tick."""

import math
import time
from collections import Counter
from typing import Any

import numpy as np

from streamer.arrays import Ints
from streamer.config import Monitor
from streamer.daemon.attention import Attention
from streamer.daemon.history.rings import History
from streamer.daemon.logs import RepeatedFaults, log
from streamer.daemon.mqtt.link import Message
from streamer.daemon.outbox import Outbox
from streamer.daemon.roster import Roster
from streamer.daemon.store import Store
from streamer.engine.model import Model
from streamer.readings.payloads import MAX_NAME_LENGTH, NoValueError, is_online
from streamer.readings.values import RejectedError
from streamer.tracking import clock
from streamer.tracking.entries import (
    ALIVE,
    AT_QOS_0,
    GUESSED_TIME,
    INSTANT,
    MAY_BE_LOST,
    MAY_BE_SILENT,
    NOT_A_READING,
    OFFLINE,
    OWN_TIME,
    REDELIVERED,
    TICK,
    UNCHANGED,
    Batch,
)
from streamer.tracking.tracker import Tracker

QOS_0_NOTE = "the broker does not keep these while streamer is away, unless it is set to; see docs/deploy.md"


class Tally:
    """A monitor's counters, which outlive a reload."""

    def __init__(self) -> None:
        self.readings = 0
        self.rejected: Counter[str] = Counter()
        self.said: set[str] = set()


class Watch:
    """Every method that changes something is called inside a transaction of the store."""

    def __init__(
        self,
        monitor: Monitor,
        model: Model,
        store: Store,
        outbox: Outbox,
        attention: Attention,
        history: History,
        tally: Tally,
    ) -> None:
        self.monitor, self.tally = monitor, tally
        tracker = Tracker(monitor.name, model, monitor.settings(), notes_steps=bool(monitor.power))
        self.roster = Roster(tracker, store, outbox, history)
        self.roster.restore(store.devices(monitor.name))
        self.advisor = None
        if monitor.power:
            from streamer.daemon.power.advisor import Advisor

            self.advisor = Advisor(monitor, self.roster, store, outbox, attention)
            self.roster.on_notes = self.advisor.take
        self._outbox, self._attention = outbox, attention
        self._read = monitor.reader(model).read
        self._rows = self.roster.tracker.rows
        self._on_change = self.roster.tracker.rules.timing.on_change
        self._no_values = [UNCHANGED] * model._emissions.dimension
        self._entries: list[tuple[Any, ...]] = []  # row, flags, cycle key, time, and then the values
        self._faults = RepeatedFaults()
        self._next_arrival = 0.0
        for name in dict.fromkeys(monitor.devices).keys() - self._rows.keys():
            row = self.roster.add(name, attention.latest)
            self.roster.tracker.expect(row, time.time())
            self.roster.save(np.array([row]))

    def take(self, device: str, message: Message, arrival: float) -> None:
        """Queue a message for `flush`. This runs for every message, so it does little."""
        try:
            if message.retain:
                raise RejectedError("retained", "the broker had stored it, so it is no sign of the present")
            name, own_time, values, cycle = self._read(device, message.payload, arrival)
            if (row := self._rows.get(name)) is None:
                row = self._admit(name)
        except RejectedError as error:
            if self._on_change and isinstance(error, NoValueError) and error.device in self._rows:
                self._entries.append((self._rows[error.device], ALIVE, 0, math.nan, *self._no_values))
            else:
                self._reject(error.reason, 1, error, topic=message.topic)
                if self.advisor and error.reason == "unknown_symbol":
                    self.flush(arrival)
                    self.advisor.take_unknown_word(device, message.payload, arrival)
            return
        flags = REDELIVERED if message.duplicate else 0
        if message.packet_id is None:
            flags |= AT_QOS_0
            self._say_once("readings arrive at QoS 0", QOS_0_NOTE)
        key = self.roster.tracker.cycle_key(cycle) if cycle else 0
        self._entries.append((row, flags, key, own_time, *values))

    def take_availability(self, device: str, message: Message, _arrival: float) -> None:
        row, online = self._rows.get(device), is_online(message.payload)
        if row is None or online is None:
            return
        was_offline = self.roster.tracker.states.devices["offline_since"][row] < math.inf
        if not online or was_offline or not message.retain:
            self._entries.append((row, ALIVE if online else OFFLINE, 0, math.nan, *self._no_values))

    def _admit(self, name: str) -> int:
        if len(name) > MAX_NAME_LENGTH:
            raise RejectedError("no_device", f"the device's name is over {MAX_NAME_LENGTH} characters")
        if len(self._rows) >= self.monitor.max_devices:
            raise RejectedError("too_many_devices", f"max_devices is {self.monitor.max_devices:,}")
        return self.roster.add(name, self._attention.latest)

    def flush(self, arrival: float) -> None:
        if not self._entries:
            return
        table, self._entries = np.array(self._entries, dtype=float), []
        rows, flags, keys = table[:, :3].T.astype(np.int64, order="C")
        batch, now = Batch(rows, table[:, 3].copy(), table[:, 4:].copy(), flags, keys), self._attention.latest
        self._fill_in_times(batch, arrival)
        last_readings, verdicts = self.roster.tracker.states.devices["last_reading"], np.full(len(rows), -1)
        before = last_readings[rows]
        self._advance(batch, verdicts)

        is_reset = verdicts == clock.CLOCK_RESET
        self.tally.readings += int(np.count_nonzero(is_reset | (verdicts == clock.ACCEPTED)))
        # Ticks move a frozen clock on, so that its readings turn late and it is noticed.
        self.roster.presence["arrived"][rows[is_reset | (last_readings[rows] != before)]] = now
        self.roster.presence["seen"][rows] = now
        if verdicts.max() > clock.ACCEPTED:
            self._count_verdicts(rows, verdicts)
        self.roster.save(np.unique(rows))

    def _fill_in_times(self, batch: Batch, arrival: float) -> None:
        rows, times, flags = batch.rows, batch.times, batch.flags
        offsets, timed = self.roster.presence["clock_offset"], ~np.isnan(times)
        flags[timed] |= OWN_TIME
        offsets[rows[timed]] = times[timed] - arrival
        if timed.all():
            return
        # Messages that arrive together still differ in time, or their events would share an id.
        first = self._next_arrival if 0 < self._next_arrival - arrival < 1 else arrival
        self._next_arrival = first + INSTANT * len(rows)
        times[~timed] = (first + INSTANT * np.arange(len(rows)) + offsets[rows])[~timed]
        guessed = flags & NOT_A_READING != 0
        if self.monitor.time:
            # A bare `unavailable` cannot carry the time that the device's other readings do.
            missing = ~timed & np.isnan(batch.values).all(axis=1)
            flags[missing] |= GUESSED_TIME
            guessed |= missing
            if not (timed | guessed).all():
                note = f"nothing at {self.monitor.time}, so its arrival counts"
                self._say_once("a reading has no time", note)
        times[guessed] = self.roster.clocks(rows[guessed], self._attention.latest) - self.monitor.lateness

    def _during_outage(self, batch: Batch) -> Batch:
        """A periodic sensor's gap shows what was lost. Another's reports are lost only with the session."""
        if self._attention.outage_lost_session or not self._on_change:
            batch.flags[:] |= MAY_BE_LOST
        return batch._replace(outage=self._attention.outage)

    def _advance(self, batch: Batch, verdicts: Ints | None = None) -> set[int]:
        changed, impossible = self.roster.advance(self._during_outage(batch), verdicts)
        if impossible:
            device = self.roster.tracker.names[impossible[0]]
            self._reject(
                "impossible", len(impossible), "no state that it can be in emits this", device=device
            )
        return changed

    def _count_verdicts(self, rows: Ints, verdicts: Ints) -> None:
        names = self.roster.tracker.names
        for verdict, reason, cause in (
            (clock.LATE, "late", "older than the device's last reading, or for a step that has closed"),
            (clock.DUPLICATE, "duplicate", "the same time and value came before"),
        ):
            if len(some := rows[verdicts == verdict]):
                self._reject(reason, len(some), cause, device=names[some[0]])
        for row in rows[verdicts == clock.CLOCK_RESET]:
            self._faults.report("clock", "clock reset", monitor=self.monitor.name, device=names[row])

    def tick(self, now: float) -> None:
        """`now` is on the Attention clock. Steps that change nothing visible are not stored: they recur."""
        roster, rows = self.roster, self.roster.rows()
        devices, presence = roster.tracker.states.devices, roster.presence
        times = roster.clocks(rows, now) - self.monitor.lateness
        if (due := times > devices["next_due"][rows]).any():
            changed = self._advance(
                roster.tracker.without_values(rows[due], times[due], TICK | MAY_BE_SILENT)
            )
            roster.save(np.array(sorted(changed), dtype=np.int64))

        if self.advisor:
            self.advisor.tick(now)

        quiet = now - presence["status_at"][rows] >= self.monitor.status_every
        for row in rows[quiet & devices["in_cycle"][rows]].tolist():
            self._outbox.refresh_status(self.monitor.name, roster.tracker.names[row])
        presence["status_at"][rows[quiet]] = now

        for row in rows[now - presence["seen"][rows] > self.monitor.forget_after].tolist():
            if (name := roster.tracker.names[row]) not in self.monitor.devices:
                log.info("forgotten", monitor=self.monitor.name, device=name)
                roster.remove(row)
                if self.advisor:
                    self.advisor.forget(name)
        roster.tracker.forget_old_cycle_ids()

    def _reject(self, reason: str, count: int, cause: object, **fields: str) -> None:
        self.tally.rejected[reason] += count
        level = "info" if reason in ("retained", "duplicate") else "warning"
        self._faults.report(
            reason, "rejected", level, monitor=self.monitor.name, reason=reason, cause=cause, **fields
        )

    def _say_once(self, event: str, note: str) -> None:
        if event not in self.tally.said:
            self.tally.said.add(event)
            log.warning(event, monitor=self.monitor.name, note=note)
