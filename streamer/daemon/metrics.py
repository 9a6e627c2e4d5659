"""A scrape: the daemon's own metrics and each monitor's totals, and then the devices' series."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from importlib.metadata import version

import numpy as np
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from streamer.daemon.device_metrics import WITHOUT_A_MODEL, Series, device_labels, exposition, snapshot
from streamer.daemon.fleet import Fleet
from streamer.daemon.mqtt.subscriber import Subscriber
from streamer.daemon.roster import ROWS_AT_ONCE
from streamer.daemon.self_learning.watch import LearningWatch
from streamer.daemon.watch import Watch
from streamer.tracking.state import ALERTS, NO_PHASE

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

# Every reason has its series from the start, so that `increase` sees the first rejection.
REASONS = (
    *("not_text", "not_json", "too_large", "no_value", "no_device", "not_a_number", "out_of_range"),
    *(
        "unknown_symbol",
        "bad_time",
        "bad_cycle",
        "retained",
        "too_many_devices",
        "late",
        "duplicate",
        "impossible",
    ),
)


class Metrics:
    def __init__(self, fleet: Fleet, subscriber: Subscriber) -> None:
        self.last_reload_succeeded = True
        self._fleet, self._subscriber = fleet, subscriber
        self._version = version("bhmm-streamer")
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    async def scrape(self) -> AsyncIterator[bytes]:
        yield generate_latest(self._registry)
        snapshots = []
        for watch in list(self._fleet.watches.values()):
            # A device that changed its model in a pause would be there twice.
            for some in list(_snapshots(watch)) if isinstance(watch, LearningWatch) else _snapshots(watch):
                snapshots.append(some)
                await asyncio.sleep(0)
        for text in exposition(snapshots):
            yield text
            await asyncio.sleep(0)

    def collect(self) -> Iterator[Metric]:
        build = GaugeMetricFamily("streamer_build_info", "1, with the version.", labels=["version"])
        build.add_metric([self._version], 1)
        yield build
        for name, text, value in (
            ("mqtt_connected", "1 while connected to the broker.", self._subscriber.is_connected),
            (
                "backlog_seconds",
                "How long the broker has held readings back.",
                self._subscriber.backlog_seconds(),
            ),
            ("unsent_events", "Events that the broker has not yet taken.", self._fleet.outbox.unsent),
            (
                "last_reload_successful",
                "0 if a changed config or model was refused.",
                self.last_reload_succeeded,
            ),
        ):
            yield GaugeMetricFamily(f"streamer_{name}", text, value)
        yield from self._totals()

    def _totals(self) -> Iterator[Metric]:
        readings = CounterMetricFamily("streamer_readings", "Readings accepted.", labels=["monitor"])
        rejected = CounterMetricFamily(
            "streamer_rejected", "Messages left out.", labels=["monitor", "reason"]
        )
        known = GaugeMetricFamily("streamer_devices", "Devices known.", labels=["monitor"])
        in_phase = GaugeMetricFamily(
            "streamer_devices_in_phase", "Devices by phase.", labels=["monitor", "phase"]
        )
        alerting = GaugeMetricFamily(
            "streamer_devices_alerting", "Devices by alert.", labels=["monitor", "alert"]
        )
        for monitor, watch in self._fleet.watches.items():
            readings.add_metric([monitor], watch.tally.readings)
            for reason in dict.fromkeys([*REASONS, *watch.tally.rejected]):
                rejected.add_metric([monitor, reason], watch.tally.rejected[reason])
            known.add_metric([monitor], sum(len(cohort.rows) for cohort in watch.cohorts()))
            for family, counts in zip((in_phase, alerting), _by_phase_and_alert(watch), strict=True):
                for name, count in counts.items():
                    family.add_metric([monitor, name], count)
        yield from (readings, rejected, known, in_phase, alerting)


def _by_phase_and_alert(watch: Watch) -> tuple[Counter[str], Counter[str]]:
    by_phase, by_alert = Counter[str](), Counter[str]()
    for cohort in watch.cohorts():
        tracker, rows = cohort.roster.tracker, cohort.roster.rows()
        names, phases = tracker.model._phases.names, tracker.states.devices["phase"][rows]
        counts = np.bincount(phases[phases != NO_PHASE], minlength=len(names))
        by_phase.update(dict(zip(names, counts.tolist(), strict=True)))
        by_alert.update(
            dict(zip(ALERTS, tracker.states.devices["firing"][rows].sum(axis=0).tolist(), strict=True))
        )
    return by_phase, by_alert


def _snapshots(watch: Watch) -> Iterator[dict[str, Series]]:
    """A few thousand devices at a time."""
    alerts_only = watch.monitor.metrics == "totals"
    for cohort in watch.cohorts():
        roster = cohort.roster
        for first in range(0, len(roster.presence), ROWS_AT_ONCE):
            rows = first + np.flatnonzero(roster.presence["id"][first : first + ROWS_AT_ONCE])
            series = snapshot(roster.tracker, rows, alerts_only=alerts_only)
            if not watch.has_model(cohort):
                series = {name: series[name] for name in series.keys() & WITHOUT_A_MODEL}
            if cohort.advisor and not alerts_only:
                series |= cohort.advisor.series(rows)
            yield series
    if isinstance(watch, LearningWatch) and not alerts_only:
        names = list(watch.devices())
        labels = [device_labels(watch.monitor.name, name) for name in names]
        numbers = np.array([watch.pupils[name].in_use for name in names], dtype=float)
        found = np.array([watch.cycles_found.get(name, 0) for name in names])
        yield {
            "streamer_model_number": Series(labels, numbers),
            "streamer_learning_cycles": Series(labels, np.where(numbers, np.nan, found)),
        }
