"""The path of every reading: decoded, tracked, written to each sink, committed, and then acknowledged."""

import functools
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from streamer.common.clock import Clock
from streamer.common.waking import Wakeup
from streamer.config import Config, Monitor
from streamer.daemon.leftovers import close_monitor
from streamer.daemon.pace import UntimedPace
from streamer.daemon.past import Past
from streamer.daemon.sparkplug_life import SparkplugLife
from streamer.engine.model import Model
from streamer.inputs.mqtt.unacknowledged import Repeat
from streamer.inputs.payloads.decoder import Decoded, Decoder, Input, Message
from streamer.inputs.payloads.sparkplug.births import Births
from streamer.monitor.connected_clock import ConnectedClock
from streamer.monitor.messages import JobResult, TrainingJob
from streamer.monitor.pipeline import MonitorPipeline
from streamer.outputs.arrivals import Arrivals
from streamer.outputs.log_sink import LogSink
from streamer.outputs.metrics.counters import IngestCounters
from streamer.outputs.mqtt.outbox import MAX_UNSENT, NoBroker, Outbox, StatusSink
from streamer.store import commands, retention
from streamer.store.damage import Scrubber
from streamer.store.database import Store
from streamer.store.devices import DeviceStore, tracked_monitors
from streamer.store.events import EventLog, EventSink
from streamer.store.model_cache import ModelCache
from streamer.store.records import RecordSink
from streamer.tracking.changes import Sink
from streamer.tracking.commands import Retire
from streamer.tracking.readings import Moment
from streamer.tracking.snapshots import Status

if TYPE_CHECKING:
    from streamer.outputs.printers.advisor import Advisor

SAVE_CLOCK_EVERY = 10.0
TRIM_EVERY = 60.0
# So that an alert is out within 100 ms, and a part's verdict too, which takes longer to reach.
USUAL_WAIT, WAIT_ON_A_LINE = 0.06, 0.025


class Pipeline:
    """Every source ends in `take` and `caught_up`. It is the MQTT subscriber's listener too."""

    def __init__(self, config: Config, store: Store, clock: Clock = time) -> None:
        """It has no monitors until `configure`."""
        self.store, self._clock = store, clock
        self.events = EventLog(store)
        self.outbox = (Outbox if config.has_broker else NoBroker)(
            self.events, config.mqtt.prefix, self._committed_status
        )
        self.connected_clock = ConnectedClock(store, clock)  # MQTT's
        self._clocks = {"mqtt": self.connected_clock}
        self.shifts = config.shifts
        self.monitors: dict[str, MonitorPipeline] = {}
        self.counters: dict[str, IngestCounters] = {}  # they outlive a reload
        self.arrivals: dict[str, Arrivals] = {}
        self.pasts: dict[str, Past] = {}
        self.advisors: dict[str, Advisor] = {}
        self._models, self._pace = ModelCache(store), UntimedPace()
        self._births, self._scrubber = Births(store.fact), Scrubber(store)
        self._life = SparkplugLife(store)
        self._clock_saved_at = self._trimmed_at = -TRIM_EVERY
        self.job_is_due, self.house_needs_keeping = Wakeup(), Wakeup()

    def _sinks(self, monitor: str, devices: DeviceStore, *, may_have_a_past: bool = False) -> list[Sink]:
        """Beside the reading log and the checkpoints, which each MonitorPipeline has."""
        tellers: list[Sink] = [
            EventSink(self.events, monitor),
            StatusSink(self.outbox, monitor),
            LogSink(monitor),
        ]
        if may_have_a_past:
            self.pasts[monitor] = Past(self.store, monitor, tellers)
            tellers = [self.pasts[monitor]]
        counters = self.counters.setdefault(monitor, IngestCounters(monitor))
        return [RecordSink(self.store, devices), *tellers, counters]

    def receive(self, messages: Sequence[Message]) -> None:
        """Readings that bring no news are left for the store's next commit."""
        decoded, batches = self._decoder.decode(messages, self._clock.time()), {}
        for monitor, batch in zip(self._on_mqtt, decoded, strict=True):
            if batch:
                batches[monitor.name] = batch
                if batch.readings and not monitor.time:
                    self._pace.note(batch.readings.devices, self._clock.monotonic())
        self.take("mqtt", batches, self._births.changes(), may_defer=True)

    def take(
        self,
        source: str,
        batches: Mapping[str, Decoded],
        facts: Mapping[str, Any],
        *,
        may_defer: bool = False,
    ) -> None:
        """The source's `facts` are committed with the readings."""
        now = self._clocks[source].confirm(self._clock.monotonic())
        with self._transaction(may_defer=may_defer):
            for key, fact in facts.items():
                self.store.set_fact(key, fact)
            for name, batch in batches.items():
                self.counters[name].count_decoded(batch)
                self.arrivals[name].note(batch)
                if batch.readings:
                    self.monitors[name].apply(batch.readings, now)

    def caught_up(self, moment: float, source: str = "mqtt") -> None:
        now = self._clocks[source].confirm(moment)
        with self._transaction(may_defer=source == "mqtt"):
            for name, monitor in self.monitors.items():
                if monitor.monitor.source == source:
                    monitor.hold.end_absence(self.now(monitor))
                    self._life.tick(monitor, now)
                    monitor.tick(now)
                    if advisor := self.advisors.get(name):
                        advisor.tick(now)

    def awaits_tick(self) -> bool:
        connected = self.connected_clock.at(self._clock.monotonic())
        names = (own.name for own in self._on_mqtt)
        return any(name in self.advisors or self.monitors[name].awaits_tick(connected) for name in names)

    def clock_of(self, source: str) -> ConnectedClock:
        """A new one begins level with the others, since what is stored is aged by the slowest."""
        if source not in self._clocks:
            first = max(clock.latest().connected for clock in self._clocks.values())
            self._clocks[source] = ConnectedClock(self.store, self._clock, source, first)
        return self._clocks[source]

    def now(self, monitor: MonitorPipeline) -> Moment:
        return self.clock_of(monitor.monitor.source).latest()

    def host_time(self) -> float:
        return self._clock.time()

    def keep_house(self) -> bool:
        """What needs no source: commands, held readings and trimming. Returns whether more is left."""
        queued = commands.queued(self.store)
        holding = [monitor for monitor in self.monitors.values() if monitor.hold.waiting]
        must_trim = self._clock.monotonic() - self._trimmed_at > TRIM_EVERY
        if not (queued or holding or must_trim):
            return False
        with self._transaction(may_defer=True):
            for id_, name, command in queued:
                if monitor := self.monitors.get(name):
                    monitor.obey(command, self.now(monitor))
                commands.remove(self.store, id_)
            has_more = [monitor.hold.release(self.now(monitor)) for monitor in holding]
            connected = min(self.now(monitor).connected for monitor in self.monitors.values())
            if must_trim and not (must_trim := retention.trim(self.store, self._history, connected)):
                self._trimmed_at = self._clock.monotonic()
                self._scrubber.go_on(self._trimmed_at)
        return must_trim or any(has_more)

    def next_job(self) -> TrainingJob | None:
        trainers = (monitor.trainer for monitor in self.monitors.values() if monitor.trainer)
        return next((job for trainer in trainers if (job := trainer.next_job())), None)

    def finish(self, job: TrainingJob, result: JobResult) -> None:
        if monitor := self.monitors.get(job.monitor.name):
            with self._transaction():
                monitor.finish(job, result, self.now(monitor))
            self.house_needs_keeping.set()  # more readings may have waited for it

    @contextmanager
    def _transaction(self, *, may_defer: bool = False) -> Iterator[None]:
        with self.store.transaction(may_defer=may_defer):
            yield
            self.outbox.before_commit()
            if self._clock.monotonic() - self._clock_saved_at > SAVE_CLOCK_EVERY:
                self._save_clocks()

    def commit(self) -> None:
        """What `receive` has left. The clocks go along, or they would soon need a commit of their own."""
        if not self.store.is_committed():
            with self._transaction():
                if self._clock.monotonic() - self._clock_saved_at > SAVE_CLOCK_EVERY / 2:
                    self._save_clocks()

    def is_committed(self) -> bool:
        return self.store.is_committed()

    def repeats(self) -> list[Repeat]:
        return [(digest, id_) for digest, id_ in self.store.fact("repeats", [])]

    def keep_repeats(self, repeats: list[Repeat]) -> None:
        with self._transaction():
            self.store.set_fact("repeats", repeats)

    def _save_clocks(self) -> None:
        for clock in self._clocks.values():
            clock.save(self.store)
        self._clock_saved_at = self._clock.monotonic()

    # Starting and stopping

    def configure(self, config: Config, models: Mapping[str, Model | None]) -> None:
        """Devices come back from the store, so a reload is a restart that keeps the connection."""
        self.close()
        self._history, self.arrivals, self.advisors = config.history, {}, {}
        self.shifts = config.shifts
        with self._transaction():
            self.monitors = {own.name: self._start(own, models[own.name]) for own in config.monitors}
            for name in set(tracked_monitors(self.store)) - self.monitors.keys():
                close_monitor(self.store, name, self._sinks, self.connected_clock.latest())
            self._on_mqtt = config.monitors_of("mqtt")
            inputs = [_input(self.monitors[own.name], models[own.name]) for own in self._on_mqtt]
            self._decoder = Decoder(inputs, config.mqtt.prefix, self._births)
            self.filters = self._decoder.filters
            self.store.set_fact("filters", sorted({*self.store.fact("filters", []), *self.filters}))
        self.refresh_statuses()
        self.job_is_due.set()

    def _start(self, config: Monitor, model: Model | None) -> MonitorPipeline:
        monitor = MonitorPipeline(
            config, model, self.store, with_steps=bool(config.power), models=self._models
        )
        self.arrivals[config.name] = arrivals = Arrivals(monitor, self.store)
        is_asked = config.source != "mqtt"  # for its devices, so that no others can report
        sinks = [*self._sinks(config.name, monitor.devices, may_have_a_past=is_asked), arrivals]
        if config.power:
            from streamer.outputs.printers.advisor import Advisor  # it loads SciPy

            sinks.append(advisor := Advisor(config, monitor.table, monitor.devices, self.events))
            self.advisors[config.name] = advisor
        if monitor.trainer:
            monitor.trainer.on_progress = functools.partial(self.outbox.refresh_status, config.name)
            monitor.trainer.on_job = self.job_is_due.set
        monitor.start(sinks, self.now(monitor))
        for name in sorted(set(monitor.table) - set(config.devices)) if is_asked else ():
            monitor.obey(Retire(name), self.now(monitor))
        for devices in monitor.table.fleet(detailed=False):
            self.clock_of(config.source).catch_up_with(float(devices.seen.max()))
        return monitor

    def close(self) -> None:
        with self._transaction():
            for monitor in self.monitors.values():
                monitor.save_all()
            self._save_clocks()

    # The connection to the broker

    def connected(self, *, session_kept: bool, broker_was_down: bool = False) -> float:
        is_whole = session_kept and not broker_was_down
        since, now = self.connected_clock.resume(session_kept=is_whole), self.connected_clock.latest()
        if not is_whole:
            self.refresh_statuses()  # the broker may have lost the retained ones
        if not session_kept:
            with self.store.transaction():
                self._life.session_lost(now)
            return 0.0
        with self.store.transaction():
            for monitor in self._on_mqtt:
                self.monitors[monitor.name].hold.begin_absence(since, now)
        return max(now.outage[1] - now.outage[0], 0.0)

    def disconnected(self) -> None:
        self.connected_clock.suspend()

    def stale_filters(self) -> list[str]:
        return [pattern for pattern in self.store.fact("filters") if pattern not in self.filters]

    def may_wait(self) -> float:
        """The seconds for which messages may wait for others."""
        if self._pace.is_fast(self._clock.monotonic()):
            return 0.0
        return WAIT_ON_A_LINE if any(own.running for own in self._on_mqtt) else USUAL_WAIT

    def is_full(self) -> bool:
        return self.outbox.unsent > MAX_UNSENT

    def status(self, monitor: str, device: str) -> Status | None:
        return self.monitors[monitor].status(device) if monitor in self.monitors else None

    def _committed_status(self, monitor: str, device: str) -> Status | None:
        self.commit()
        return self.status(monitor, device)

    def refresh_statuses(self) -> None:
        for name, monitor in self.monitors.items():
            for device in monitor.table:
                self.outbox.refresh_status(name, device)


def _input(monitor: MonitorPipeline, model: Model | None) -> Input:
    return Input.of(monitor.monitor.in_order_of(model), monitor.monitor.values(model), monitor.table)
