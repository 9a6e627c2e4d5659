"""Stays subscribed, acknowledges what the listener has kept, and tells it when there is no backlog."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from streamer.common.logs import log
from streamer.inputs.mqtt.backlog import Backlog
from streamer.inputs.mqtt.connector import Connector
from streamer.inputs.mqtt.gathering import Gatherer
from streamer.inputs.mqtt.group_commit import CommitsAtOnce, GroupCommitter
from streamer.inputs.mqtt.link import KEEP_ALIVE, Endpoint, Link, LinkError, Message, Session
from streamer.inputs.mqtt.subscriptions import Subscriptions
from streamer.inputs.mqtt.unacknowledged import Unacknowledged
from streamer.inputs.mqtt.version5 import SESSION_SECONDS

MAX_SECONDS_UNPROBED = 5.0


class Listener(Protocol):
    filters: dict[str, bool]
    """Each topic filter, and whether a refusal of it is an error. A new dict is subscribed to afresh."""

    def connected(self, *, session_kept: bool, broker_was_down: bool) -> float:
        """Returns the seconds for which the broker may have kept messages.

        One that was down has missed what devices sent meanwhile, even if it kept the session.
        """

    def disconnected(self) -> None: ...

    def stale_filters(self) -> list[str]:
        """Those that the broker's session may still hold, and that are no longer wanted."""

    def receive(self, messages: Sequence[Message]) -> None:
        """The messages are acknowledged when this returns or, with a committer, once they are committed."""

    def caught_up(self, moment: float) -> None:
        """All that the broker had at this `time.monotonic()` has been received."""

    def is_full(self) -> bool:
        """While true, the broker must hold the messages."""


class Subscriber:
    def __init__(
        self,
        endpoint: Endpoint,
        client_id: str,
        listener: Listener,
        *,
        keep_session: bool,
        committer: GroupCommitter | None = None,
    ) -> None:
        self._committer = committer or CommitsAtOnce()
        self.is_connected = False
        self.is_subscribed = False
        self.session_seconds: float | None = None
        """How long the broker keeps readings for us, if it has said."""
        self._connector = Connector(endpoint, client_id, keep_session=keep_session)
        self._listener, self._keep_session = listener, keep_session
        self._hang_ups: Counter[str] = Counter()
        self._kept_repeats = self._committer.repeats()
        self._backlog, self._unacknowledged = Backlog(), Unacknowledged(self._kept_repeats)
        self._link: Link | None = None
        self._probed_at, self._probe_counts = 0.0, False

    @property
    def is_ready(self) -> bool:
        return self.is_subscribed

    @property
    def failure(self) -> str | None:
        """Why it cannot subscribe."""
        return None if self.is_subscribed else self._connector.failure

    def backlog_seconds(self) -> float:
        return self._backlog.seconds() if self.is_connected else 0.0

    async def run(self) -> None:
        await self._connector.stay_connected(
            self._use, failure="cannot subscribe", loss="connection lost", is_paused=self._listener.is_full
        )

    async def _use(self, link: Link) -> None:
        self._note(link.session)
        was_down = self._connector.found_it_down
        absence = self._listener.connected(session_kept=link.session.is_present, broker_was_down=was_down)
        self._backlog = Backlog(absence)
        self.is_connected, self._link = True, link
        subscriptions, gatherer = None, Gatherer(link)
        try:
            while not self._listener.is_full():
                subscriptions = Subscriptions(link, self._listener.filters, self._hang_ups)
                if not subscriptions.filters:
                    self._finish_subscribing(link)
                await self._listen(link, gatherer, subscriptions)
            self._commit()
        except asyncio.CancelledError:
            with suppress(OSError):
                self._commit()
            raise
        except (LinkError, OSError) as error:
            self._unacknowledged.connection_lost()
            self._keep_repeats()
            if type(error) is LinkError and subscriptions and subscriptions.asked:
                raise LinkError(f"{error}, at the subscription to {subscriptions.asked}") from None
            raise
        finally:
            self.is_connected = self.is_subscribed = False
            self._link = None
            self._unacknowledged.connection_lost()
            self._listener.disconnected()
        raise LinkError("too many events wait to be published, so the broker must hold the readings")

    def _note(self, session: Session) -> None:
        broker, seconds = str(self._connector.endpoint), session.expiry_seconds
        log.info("connected", broker=broker, protocol=session.protocol, session_kept=session.is_present)
        if (
            self._keep_session
            and seconds not in (None, self.session_seconds)
            and (seconds or 0) < SESSION_SECONDS
        ):
            note = "the broker keeps readings only so long while streamer is away; raise its session expiry"
            log.warning("short session", broker=broker, seconds=seconds, note=note)
        self.session_seconds = seconds

    async def _listen(self, link: Link, gatherer: Gatherer, subscriptions: Subscriptions) -> None:
        """Until the listener is full, or wants other filters."""
        listener, backlog, waiting = self._listener, self._backlog, self._unacknowledged
        last_heard = time.monotonic()
        while not listener.is_full() and (listener.filters is subscriptions.filters or subscriptions.asked):
            if waiting.seconds_left() <= 0:
                self._commit()
            if backlog.start_probe_if_due(len(waiting), self._wants_probe):
                self._probe(link)
            timeout = min(backlog.seconds_to_wait(), waiting.seconds_left())
            if (arrivals := await gatherer.receive(timeout, may_wait=self._committer.may_wait())) is None:
                if time.monotonic() - last_heard > KEEP_ALIVE:
                    raise LinkError(f"nothing from the broker for {KEEP_ALIVE} s")
                continue
            waiting.heard()
            if arrivals.messages:
                listener.receive(waiting.without_repeats(subscriptions.without_copies(arrivals.messages)))
                may_wait = waiting.add(arrivals.messages) and self._keep_session
                if not may_wait or self._kept_repeats or self._committer.is_committed():
                    self._commit()
                if self._kept_repeats:
                    self._keep_repeats()
            if arrivals.granted is not None:
                subscriptions.answer(arrivals.granted)
                if not subscriptions.asked:
                    self._finish_subscribing(link)
            if (moment := backlog.caught_up_to(arrivals)) and self.is_subscribed and self._probe_counts:
                listener.caught_up(moment)
            last_heard = time.monotonic()

    def _wants_probe(self) -> bool:
        assert self._link
        longest = min(MAX_SECONDS_UNPROBED, self._link.session.keep_alive / 2)
        return time.monotonic() - self._probed_at >= longest or self._committer.awaits_tick()

    def _probe(self, link: Link) -> None:
        """A broker that waits for acknowledgements hides what it holds."""
        if self._unacknowledged.may_block_the_broker and self._committer.awaits_tick():
            self._commit()
        self._probed_at, self._probe_counts = time.monotonic(), not self._unacknowledged.may_block_the_broker
        link.probe()

    def _commit(self) -> None:
        self._committer.commit()
        self._acknowledge()

    def _keep_repeats(self) -> None:
        """The daemon may be restarted before the broker is back, and would then count them twice."""
        if (repeats := self._unacknowledged.repeats()) != self._kept_repeats:
            self._committer.keep_repeats(repeats)
            self._kept_repeats = repeats

    def acknowledge(self) -> None:
        """All that has been received is committed. A link that has failed is left to its own task."""
        with suppress(OSError):
            self._acknowledge()

    def _acknowledge(self) -> None:
        if self._link and self._unacknowledged:
            self._link.acknowledge(self._unacknowledged.take())

    def _finish_subscribing(self, link: Link) -> None:
        """Old filters go last, so that a topic which moves from one filter to another is never unheard."""
        for pattern in self._listener.stale_filters():
            if link.session.room_for_payload(pattern) >= 0:
                link.unsubscribe(pattern)
        self.is_subscribed = True
