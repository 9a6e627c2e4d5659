"""Runs each channel in a task of its own, so that one that is dead holds up nothing else."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from streamer.common.logs import RepeatedFaults, log
from streamer.common.waking import until_next_second
from streamer.config.notifications import Channel
from streamer.outputs.notifications.message import Message
from streamer.outputs.notifications.queue import ChannelQueue
from streamer.outputs.notifications.senders import DeliveryError, Sender
from streamer.outputs.running import Running
from streamer.store import channels

POLL_EVERY = 0.25  # while news waits
GIVE_UP_AFTER = 300.0  # on one try, which may take several requests, whatever the service's own time-outs


class Courier:
    """One channel's queue, and its sender."""

    def __init__(self, queue: ChannelQueue, sender: Sender) -> None:
        self.queue, self.sender = queue, sender
        self.sent = self.failures = 0
        self.is_sending = self.is_failing = False
        self._faults = RepeatedFaults()

    async def run(self, has_backlog: Callable[[], bool]) -> None:
        while True:
            while self.queue.read():
                await asyncio.sleep(0)
            if message := self.queue.next_message(has_backlog=has_backlog()):
                await self._deliver(message)
            else:
                await asyncio.sleep(POLL_EVERY if self.queue.waiting_seconds() else until_next_second())

    async def _deliver(self, message: Message) -> None:
        self.is_sending = True
        error = await _send_in_a_thread(self.sender, message)
        self.is_sending, name = False, self.queue.config.name
        if error:
            self.failures += 1
            note = "it reached only some of its recipients" if error.is_partial else "it is tried again"
            self._faults.report(str(error), "cannot notify", "error", channel=name, cause=error, note=note)
        elif self.is_failing:
            log.info("notifying again", channel=name)
            self._faults.clear()
        self.is_failing = bool(error)
        if error and not error.is_partial:
            self.queue.failed()
        else:
            self.sent += 1
            self.queue.delivered()


async def _send_in_a_thread(sender: Sender, message: Message) -> DeliveryError | None:
    """A daemon thread, since the process would wait at its exit for one of a pool."""
    outcome: Future[DeliveryError | None] = Future()
    outcome.set_running_or_notify_cancel()

    def send() -> None:
        try:
            sender.send(message)
            outcome.set_result(None)
        except DeliveryError as error:
            outcome.set_result(error)

    threading.Thread(target=send, daemon=True).start()
    try:
        async with asyncio.timeout(GIVE_UP_AFTER):
            return await asyncio.wrap_future(outcome)
    except TimeoutError:
        return DeliveryError(f"no answer in {GIVE_UP_AFTER:.0f} s")


class Notifier:
    def __init__(self, daemon: Running, has_backlog: Callable[[], bool]) -> None:
        self._daemon, self._has_backlog = daemon, has_backlog
        self._couriers: dict[str, Courier] = {}
        self._tasks: dict[Courier, asyncio.Task[None]] = {}
        self._changed = asyncio.Event()

    def configure(self, wanted: Sequence[Channel], senders: Mapping[str, Sender]) -> None:
        """Before the daemon's, so that a new channel hears of what that closes."""
        before, self._couriers = self._couriers, {}
        with self._daemon.store.transaction():
            channels.keep_only(self._daemon.store, {config.name for config in wanted})
            for config in wanted:
                courier = before.get(config.name)
                if courier and courier.queue.config.webhook == config.webhook:
                    courier.queue.reconfigure(config)
                    courier.sender = senders[config.name]
                else:
                    courier = Courier(ChannelQueue(config, self._daemon, time), senders[config.name])
                self._couriers[config.name] = courier
        for courier in self._tasks.keys() - self._couriers.values():
            self._tasks.pop(courier).cancel()
        self._changed.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while await self._changed.wait():
                self._changed.clear()
                for courier in set(self._couriers.values()) - self._tasks.keys():
                    self._tasks[courier] = tasks.create_task(courier.run(self._has_backlog))

    def is_sending(self) -> bool:
        return any(courier.is_sending for courier in self._couriers.values())

    def collect(self) -> Iterator[Metric]:
        sent, failures = (
            CounterMetricFamily(f"streamer_{name}", text, labels=["channel"])
            for name, text in (
                ("notifications", "Messages that a channel took."),
                ("notification_failures", "Tries that failed."),
            )
        )
        text = "How long the oldest unsent news has waited."
        waiting = GaugeMetricFamily("streamer_notification_wait_seconds", text, labels=["channel"])
        for name, courier in self._couriers.items():
            sent.add_metric([name], courier.sent)
            failures.add_metric([name], courier.failures)
            waiting.add_metric([name], courier.queue.waiting_seconds())
        yield from (sent, failures, waiting) if self._couriers else ()
