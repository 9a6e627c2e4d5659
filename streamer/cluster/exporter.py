"""A subtask's `/metrics`. Flink's own reporter would put its prefix before every name."""

import asyncio
import itertools
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import AsyncExitStack

import numpy as np
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import Metric

from streamer.cluster.shard import Shard
from streamer.config import Http
from streamer.daemon.device_metrics import exposition, snapshot
from streamer.daemon.http import Routes, serving
from streamer.daemon.roster import ROWS_AT_ONCE
from streamer.daemon.totals import health, totals
from streamer.errors import InputError

PORT_PATIENCE = 30.0  # after a failover, the subtask's last attempt may still hold its port


class Exporter:
    """It serves from a thread of its own, and reads the shards only while it holds `lock`."""

    def __init__(self, shards: Mapping[str, Shard], is_connected: Callable[[], bool]) -> None:
        self.lock = threading.Lock()
        self.backlog_seconds = 0.0
        self._shards, self._is_connected = shards, is_connected
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self._stop: Future[None] = Future()

    def start(self, http: Http, ports: int) -> None:
        """On the first port that is free, of so many from the config's on."""
        started: Future[None] = Future()
        threading.Thread(target=asyncio.run, args=[self._serve(http, ports, started)], daemon=True).start()
        started.result()

    def close(self) -> None:
        self._stop.set_result(None)

    async def _serve(self, http: Http, ports: int, started: Future[None]) -> None:
        routes = Routes({}, self._scrape, lambda: None if self._is_connected() else "no broker")
        (host, _, port), deadline = http.listen.rpartition(":"), time.monotonic() + PORT_PATIENCE
        async with AsyncExitStack() as stack:
            for offset in itertools.cycle(range(ports)):
                try:
                    own = http.model_copy(update={"listen": f"{host}:{int(port) + offset}"})
                    await stack.enter_async_context(serving(own, routes))
                    break
                except InputError as error:
                    if time.monotonic() > deadline:
                        return started.set_exception(error)
                    await asyncio.sleep(0.05)
            started.set_result(None)
            return await asyncio.wrap_future(self._stop)

    def collect(self) -> Iterator[Metric]:
        yield from health(connected=self._is_connected(), backlog=self.backlog_seconds)
        yield from totals({name: (shard.tally, [shard.tracker]) for name, shard in self._shards.items()})

    async def _scrape(self) -> AsyncIterator[bytes]:
        with self.lock:
            text = generate_latest(self._registry)
            snapshots = [
                snapshot(shard.tracker, rows, alerts_only=shard.monitor.metrics == "totals")
                for shard in self._shards.values()
                for rows in _in_parts(shard)
            ]
        yield text
        for text in exposition(snapshots):
            yield text


def _in_parts(shard: Shard) -> list[np.ndarray]:
    rows = np.fromiter(shard.tracker.rows.values(), np.int64)
    return np.array_split(rows, 1 + len(rows) // ROWS_AT_ONCE)
