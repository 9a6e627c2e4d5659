"""A scrape: the daemon's own metrics and each monitor's totals, and then the devices' series."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping

import numpy as np
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamer.inputs.mqtt.subscriber import Subscriber
from streamer.inputs.seam import Standing
from streamer.monitor.trainer import Trainer
from streamer.outputs.metrics.devices import Series, device_labels, device_series, exposition
from streamer.outputs.metrics.totals import DeviceCounts, broker, health, totals
from streamer.outputs.running import Running


class SourceMetrics:
    def __init__(self, sources: Mapping[str, Standing]) -> None:
        self._sources = sources

    def collect(self) -> Iterator[Metric]:
        ready = GaugeMetricFamily("streamer_source_ready", "1 while a source is followed.", labels=["source"])
        for name, source in self._sources.items():
            ready.add_metric([name], source.is_ready)
        yield ready


class Metrics:
    def __init__(self, daemon: Running, subscriber: Subscriber | None, refusals: Counter[str]) -> None:
        self._refusals = refusals
        self.last_reload_succeeded = True
        self._daemon, self._subscriber = daemon, subscriber
        self._counts: dict[str, DeviceCounts] = {}
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def add(self, collector: Collector) -> None:
        self._registry.register(collector)

    async def scrape(self) -> AsyncIterator[bytes]:
        series, counts = [], {}
        for name, monitor in list(self._daemon.monitors.items()):
            alerts_only, advisor = monitor.monitor.metrics == "totals", self._daemon.advisors.get(name)
            counts[name] = DeviceCounts(monitor.table, self._daemon.counters[name])
            for devices in monitor.table.fleet(detailed=not alerts_only):
                counts[name].add(devices)
                series.append(device_series(name, devices, alerts_only=alerts_only))
                if not alerts_only:
                    series.append(self._daemon.counters[name].production.series(devices.names))
                if advisor and not alerts_only:
                    series.append(advisor.series(devices))
                if monitor.trainer and not alerts_only:
                    learners = list(filter(monitor.monitor.learns, devices.names))
                    series.append(_training_series(name, learners, monitor.trainer))
                await asyncio.sleep(0)
        self._counts = counts
        self._daemon.store.commit()
        yield generate_latest(self._registry)
        for text in exposition(series):
            yield text
            await asyncio.sleep(0)

    def collect(self) -> Iterator[Metric]:
        subscriber = self._subscriber
        yield from health(
            connected=subscriber.is_connected if subscriber else None,
            backlog=subscriber.backlog_seconds() if subscriber else 0.0,
            unsent=self._daemon.outbox.unsent,
            reloaded=self.last_reload_succeeded,
        )
        if subscriber:
            yield from broker(self._refusals, self._daemon.outbox.refused, subscriber.session_seconds)
        yield from totals(self._counts)


def _training_series(monitor: str, names: list[str], trainer: Trainer) -> dict[str, Series]:
    states = [trainer.states[name] for name in names if name in trainer.states]
    labels = [device_labels(monitor, state.name) for state in states]
    numbers = np.array([state.in_use for state in states], dtype=float)
    found = np.array([state.cycles_found for state in states])
    return {
        "streamer_model_number": Series(labels, numbers),
        "streamer_learning_cycles": Series(labels, np.where(numbers, np.nan, found)),
    }
