"""The daemon's life: start, reload on SIGHUP, and stop on SIGTERM."""

import asyncio
import gc
import os
import secrets
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path

from streamer.common.logs import log
from streamer.common.waking import until_next_second
from streamer.config import load_with_models
from streamer.daemon.intake import SourceIntake
from streamer.daemon.pipeline import Pipeline
from streamer.daemon.training_pool import TrainingPool
from streamer.errors import InputError
from streamer.inputs.mqtt.link import Endpoint
from streamer.inputs.mqtt.subscriber import Subscriber
from streamer.inputs.seam import ReadingSource, Standing
from streamer.inputs.sources import sources_for
from streamer.outputs.metrics.scrape import Metrics, SourceMetrics
from streamer.outputs.mqtt.publisher import Publisher
from streamer.outputs.notifications.notifier import Notifier
from streamer.outputs.notifications.senders import senders_for
from streamer.outputs.page.routes import Page
from streamer.outputs.printers.measuring import keep_measuring
from streamer.outputs.web.server import Routes, serving
from streamer.store.database import Store
from streamer.tracking.readings import TICK, Moment, Readings
from streamer.tracking.settings import Settings
from streamer.tracking.table import DeviceTable

LAST_EVENTS_SECONDS = 2.0
BEHIND_AFTER = 1.0
NEED_A_RESTART = ("mqtt", "http", "state_dir")


def compile_kernels() -> None:
    """The first run compiles. Later ones read Numba's cache."""
    table = DeviceTable("", None, Settings())
    table.expect(["device"], Moment())
    table.apply(Readings.news(["device"], TICK, 1), Moment())
    table.tick(Moment())
    table.snapshot("device")


class Service:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._config, self._models = load_with_models(path)
        self._endpoint = Endpoint.of(self._config.mqtt)
        self._senders = senders_for(self._config.notify)
        self._sources = sources_for(self._config, self._models)
        self._following: list[asyncio.Task[None]] = []
        self._standing: dict[str, Standing] = dict(self._sources)  # with MQTT's
        self._is_compiled = False
        self._signals: asyncio.Queue[int] = asyncio.Queue()

    async def run(self, when_ready: Callable[[], Awaitable[None]] | None = None) -> None:
        """Until a signal stops it. `when_ready` runs beside the daemon, once that has subscribed."""
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self._on_signal, number)
        config = self._config
        async with AsyncExitStack() as stack:
            store = self._store = Store(config.state_dir)
            stack.callback(store.close)
            client_id = config.mqtt.client_id or _client_id(store)
            self._pipeline = Pipeline(config, store)
            self._subscriber = Subscriber(
                self._endpoint,
                client_id,
                self._pipeline,
                keep_session=bool(config.mqtt.url),
                committer=self._pipeline,
            )
            store.on_commit = self._subscriber.acknowledge
            self._publisher = Publisher(self._endpoint, f"{client_id}-out")
            subscriber = self._subscriber if config.has_broker else None
            self._standing |= {"mqtt": subscriber} if subscriber else {}
            self._metrics = Metrics(self._pipeline, subscriber, self._publisher.refused)
            self._notifier = Notifier(self._pipeline, self._is_behind)
            self._metrics.add(self._notifier)
            self._metrics.add(SourceMetrics(self._standing))
            page = Page(self._pipeline, self._why_not_ready, self._standing, config)
            await stack.enter_async_context(
                serving(config.http, Routes(page.routes(), self._metrics.scrape, self._why_not_ready))
            )
            scheme = "https" if config.http.cert_file else "http"
            log.info("starting", page=f"{scheme}://{config.http.listen}/", client_id=client_id)
            if config.has_broker and not config.mqtt.url:
                from streamer.inputs.mqtt.embedded import embedded_broker

                await stack.enter_async_context(embedded_broker(config.mqtt.listen))
            log.info("loading kernels", note="after an install this takes about half a minute, once")
            await asyncio.to_thread(compile_kernels)
            if any(monitor.power and monitor.power.is_adaptive for monitor in config.monitors):
                from streamer.outputs.printers.advisor import compile_policy

                await asyncio.to_thread(compile_policy)
            gc.collect()
            gc.freeze()  # or each full collection would hold alerts up while it walks Numba's objects
            self._notifier.configure(config.notify, self._senders)
            self._pipeline.configure(config, self._models)
            self._is_compiled = True
            await self._work(client_id, when_ready)
            self._pipeline.close()
        log.info("stopped")

    def _on_signal(self, number: int) -> None:
        if number != signal.SIGHUP and not self._is_compiled:
            os._exit(0)  # the compiler cannot be interrupted, and nothing is unsaved
        self._signals.put_nowait(number)

    def _why_not_ready(self) -> str | None:
        if not self._is_compiled:
            return "compiling"
        if self._config.has_broker and not self._subscriber.is_subscribed:
            return f"not subscribed at {self._endpoint}"
        absent = [name for name, source in self._sources.items() if not source.is_ready]
        return f"not connected to {absent[0]}" if absent else None

    def _is_behind(self) -> bool:
        return any(source.backlog_seconds() > BEHIND_AFTER for source in self._standing.values())

    async def _work(self, client_id: str, when_ready: Callable[[], Awaitable[None]] | None) -> None:
        async with asyncio.TaskGroup() as tasks:
            sending = [tasks.create_task(self._notifier.run())]
            intake = [
                tasks.create_task(TrainingPool(self._pipeline).run()),
                tasks.create_task(self._keep_house()),
                tasks.create_task(keep_measuring(self._pipeline)),
            ]
            self._follow(tasks)
            if self._config.has_broker:
                intake.append(tasks.create_task(self._subscriber.run()))
                sending.append(tasks.create_task(self._publisher.forward(self._pipeline.outbox)))
            if self._config.mqtt.home_assistant:
                intake.append(tasks.create_task(self._announce(client_id)))
            if when_ready:
                intake.append(tasks.create_task(self._once_ready(when_ready)))
            while await self._signals.get() == signal.SIGHUP:
                await self._reload(tasks)
            was_connected = self._subscriber.is_connected
            for task in intake + self._following:
                task.cancel()
            outbox, deadline = self._pipeline.outbox, time.monotonic() + LAST_EVENTS_SECONDS
            while was_connected and outbox.unsent > outbox.refused and time.monotonic() < deadline:
                await asyncio.sleep(0.02)
            while self._notifier.is_sending() and time.monotonic() < deadline:
                await asyncio.sleep(0.02)  # or the next start would send that message again
            for task in sending:
                task.cancel()

    def _follow(self, tasks: asyncio.TaskGroup) -> None:
        self._following = [
            tasks.create_task(source.run(SourceIntake(self._pipeline, name)))
            for name, source in self._sources.items()
        ]

    async def _replace_sources(self, sources: dict[str, ReadingSource]) -> None:
        for task in self._following:
            task.cancel()
        await asyncio.gather(*self._following, return_exceptions=True)
        for name in self._sources:
            self._pipeline.clock_of(name).suspend()
            del self._standing[name]
        self._sources = sources
        self._standing |= sources

    async def _keep_house(self) -> None:
        while True:
            if self._pipeline.keep_house():
                await asyncio.sleep(0.001)
            else:  # nothing wakes it for another process's commands
                await self._pipeline.house_needs_keeping.wait(until_next_second())

    async def _announce(self, client_id: str) -> None:
        from streamer.outputs.home_assistant.announcer import Announcer

        mqtt = self._config.mqtt
        announcer = Announcer(mqtt, client_id, self._pipeline, self._store, lambda: not self._why_not_ready())
        await announcer.run(self._endpoint, self._publisher.refused)

    async def _once_ready(self, work: Callable[[], Awaitable[None]]) -> None:
        while self._why_not_ready():
            await asyncio.sleep(0.05)
        await work()

    async def _reload(self, tasks: asyncio.TaskGroup) -> None:
        try:
            config, models = await asyncio.to_thread(load_with_models, self._path)
            if fixed := [key for key in NEED_A_RESTART if getattr(config, key) != getattr(self._config, key)]:
                raise InputError(f"{self._path}: a change of {' or '.join(fixed)} needs a restart")
            if config.has_broker != self._config.has_broker:
                raise InputError(f"{self._path}: starting or ending the use of MQTT needs a restart")
            senders = await asyncio.to_thread(senders_for, config.notify)
            sources = await asyncio.to_thread(sources_for, config, models)
        except InputError as error:
            self._metrics.last_reload_succeeded = False
            log.error("reload refused", cause=str(error), note="the old config carries on")
            return
        await self._replace_sources(sources)
        self._notifier.configure(config.notify, senders)
        self._pipeline.configure(config, models)
        self._follow(tasks)
        gc.collect()  # the old monitors, which refer to themselves
        self._config, self._metrics.last_reload_succeeded = config, True
        log.info("reloaded", monitors=list(models))


def _client_id(store: Store) -> str:
    """Random, so that two hosts with one name do not evict each other, and kept, as the session is."""
    if not store.fact("client_id"):
        with store.transaction():
            store.set_fact("client_id", f"streamer-{secrets.token_hex(5)}")
    return str(store.fact("client_id"))


def serve(path: Path, when_ready: Callable[[], Awaitable[None]] | None = None) -> None:
    try:
        asyncio.run(Service(path).run(when_ready))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
