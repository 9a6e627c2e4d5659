"""Keeps Home Assistant's devices equal to the daemon's.

It compares the two once a second, on a connection of its own, so the path of a reading knows nothing
of it, and no alert waits behind ten thousand announcements.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

from streamer.common.waking import Wakeup, until_next_second
from streamer.config import Mqtt
from streamer.inputs.mqtt.link import Endpoint, Message, Will
from streamer.inputs.payloads.topics import as_level
from streamer.outputs.home_assistant.commands import CommandListener
from streamer.outputs.home_assistant.entities import Description, device_id, discovery_payload
from streamer.outputs.home_assistant.summaries import Summaries
from streamer.outputs.mqtt.outbox import Device
from streamer.outputs.mqtt.outgoing import Outgoing
from streamer.outputs.mqtt.publisher import MAX_AT_ONCE, RETRY_SECONDS, Publisher
from streamer.outputs.running import Running
from streamer.store.database import Store

COMPARE_EVERY = 1.0
BETWEEN_BATCHES = 0.1
# Home Assistant's birth topic is a setting of its own, whose default ignores the discovery prefix.
DEFAULT_BIRTH_TOPIC = "homeassistant/status"
ANNOUNCED = "home_assistant_topics"  # a fact in the store


class Announcer:
    def __init__(
        self, mqtt: Mqtt, client_id: str, daemon: Running, store: Store, is_watching: Callable[[], bool]
    ) -> None:
        self._mqtt, self._client_id, self._daemon, self._store = mqtt, client_id, daemon, store
        self._is_watching = is_watching
        # Daemons may share a prefix, and one that stops must not take the others' devices offline.
        self._availability = f"{mqtt.prefix}/{as_level(client_id)}/availability"
        self._birth_topics = list(dict.fromkeys([DEFAULT_BIRTH_TOPIC, f"{mqtt.discovery_prefix}/status"]))
        self._commands = CommandListener(mqtt.prefix, daemon) if mqtt.commands else None
        self._summaries = Summaries(daemon)
        self._announced: dict[Device, Description] = {}
        self._summarised: dict[Device, bytes] = {}  # what the broker has
        self._said_online: bool | None = None
        self._may_be_retained: set[str] = set(store.fact(ANNOUNCED, []))
        self._is_complete = False  # nothing else is retained, and nothing was refused
        self._has_started = False  # Home Assistant has
        self._wake = Wakeup()

    async def run(self, endpoint: Endpoint, refused: Counter[str]) -> None:
        """Until it is cancelled. It adds its refusals to `refused`."""
        will = Will(self._availability, b"offline")
        self._publisher = Publisher(endpoint, f"{self._client_id}-ha", will=will, may_truncate=False)
        self._publisher.refused = refused
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._publisher.run("cannot announce"))
            tasks.create_task(self._keep_up())

    async def _keep_up(self) -> None:
        connection = None
        while True:
            if connection is not (connection := await self._publisher.connection()):
                # The broker may have lost what it retained, and has published the will.
                topics = self._birth_topics + ([self._commands.filter] if self._commands else [])
                await self._publisher.subscribe(topics, self._on_message)
                self._start_afresh()
            if self._has_started:
                self._has_started = False
                self._start_afresh()
                self._daemon.refresh_statuses()
            before = self._announced
            if announced := await self._announce(self._devices()):
                await self._repeat_states(announced, before)
            has_summarised = await self._summarise()
            if (is_online := self._is_watching()) != self._said_online:
                word = b"online" if is_online else b"offline"
                self._said_online = is_online if await self._retain([(self._availability, word)]) else None
            was_refused = not (self._is_complete and has_summarised) or self._said_online is None
            await self._wake.wait(RETRY_SECONDS if was_refused else until_next_second())

    async def _repeat_states(self, announced: list[Device], before: dict[Device, Description]) -> None:
        if not await self._publisher.retains():
            # An entity subscribes only once it is announced, and finds nothing there.
            await asyncio.sleep(COMPARE_EVERY)
            self._said_online = None
            self._daemon.refresh_statuses()
        elif renamed := [own for own in announced if own in before or self._announced[own].has_given_names]:
            # A changed template is applied only to the next message.
            await asyncio.sleep(COMPARE_EVERY)
            for device in renamed:
                self._daemon.outbox.refresh_status(*device)

    def _start_afresh(self) -> None:
        self._announced, self._said_online, self._is_complete = {}, None, False

    def _on_message(self, message: Message) -> None:
        if message.topic in self._birth_topics:
            if message.payload == b"online" and not message.retain:
                self._has_started = True
                self._wake.set()
        elif self._commands:
            self._commands.on_message(message)

    def _devices(self) -> dict[Device, Description]:
        return {
            (name, device): Description(
                monitor.preferences.of(device),
                has_energy=monitor.table.group_of(device).has_energy,
                learns=bool(monitor.trainer) and monitor.monitor.learns(device),
                takes_commands=self._mqtt.commands,
            )
            for name, monitor in self._daemon.monitors.items()
            for device in monitor.table
        }

    async def _announce(self, devices: dict[Device, Description]) -> list[Device]:
        """Returns those that it announced.

        A topic is stored before it is used and until it is cleared, so a crash leaves none behind.
        """
        if self._is_complete and devices == self._announced:
            return []
        topics = {device: self._topic(device) for device in devices}
        wanted = {*topics.values(), *map(self._summary_topic, devices)}
        new = sorted(device for device, about in devices.items() if self._announced.get(device) != about)
        self._remember(self._may_be_retained | wanted)
        cleared = await self._retain((topic, b"") for topic in sorted(self._may_be_retained - wanted))
        self._remember(self._may_be_retained - cleared)
        taken = await self._retain((topics[device], self._payload(device, devices[device])) for device in new)
        refused = {device for device in new if topics[device] not in taken}
        self._announced = {device: about for device, about in devices.items() if device not in refused}
        self._summarised = {
            own: self._summarised[own] for own in self._summarised.keys() & devices.keys() - {*new}
        }
        self._is_complete = not refused and self._may_be_retained == wanted
        return [device for device in new if device not in refused]

    async def _summarise(self) -> bool:
        """Returns whether the broker took all that have changed."""
        due = self._summaries.take_due(time.monotonic()) & self._announced.keys()
        due_in_order, was_refused = sorted(due | (self._announced.keys() - self._summarised.keys())), False
        for first in range(0, len(due_in_order), MAX_AT_ONCE):
            payloads = self._summaries.payloads(due_in_order[first : first + MAX_AT_ONCE])
            changed = {own: text for own, text in payloads.items() if self._summarised.get(own) != text}
            taken = await self._retain((self._summary_topic(own), text) for own, text in changed.items())
            for device, payload in changed.items():
                self._summarised[device] = payload
                if self._summary_topic(device) not in taken:
                    del self._summarised[device]
                    was_refused = True
            await asyncio.sleep(0)
        return not was_refused

    async def _retain(self, messages: Iterable[tuple[str, bytes]]) -> set[str]:
        """Returns the topics that the broker took.

        In paced batches, since Home Assistant subscribes at QoS 0, and a broker drops what piles up.
        """
        remaining = (Outgoing(*message, retain=True) for message in messages)
        taken = set()
        while batch := list(islice(remaining, MAX_AT_ONCE)):
            refusals = await self._publisher.send(batch)
            taken |= {message.topic for message, refusal in zip(batch, refusals, strict=True) if not refusal}
            if len(batch) == MAX_AT_ONCE:
                await asyncio.sleep(BETWEEN_BATCHES)
        return taken

    def _remember(self, topics: set[str]) -> None:
        if topics != self._may_be_retained:
            with self._store.transaction():
                self._store.set_fact(ANNOUNCED, sorted(topics))
            self._may_be_retained = topics

    def _topic(self, device: Device) -> str:
        return self._mqtt.discovery_topic(device_id(self._mqtt.prefix, *device))

    def _summary_topic(self, device: Device) -> str:
        return self._daemon.outbox.topic(*device, "summary")

    def _payload(self, device: Device, about: Description) -> bytes:
        id_, topic = device_id(self._mqtt.prefix, *device), partial(self._daemon.outbox.topic, *device)
        return discovery_payload(id_, *device, about, topic, self._availability)
