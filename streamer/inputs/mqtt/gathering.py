"""Lets messages wait a moment for others, since a commit costs as much for one as for ten."""

import asyncio
import time
from contextlib import suppress

from streamer.inputs.mqtt.link import Arrivals, Link, LinkError

ENOUGH = 16  # messages; Mosquitto sends 20 before it needs an acknowledgement
MAX_WAITS, FIRST_SPACING = 2, 0.03
READ_SECONDS = 0.001
SPARSE = 2  # waits between two messages, from which on no other is likely to come
FUTILE_IN_A_ROW, PAUSE_SECONDS = 4, 1.0


class Gatherer:
    """A broker with a smaller window sends no more until it has our acknowledgements.

    Then batch after batch stops growing at one size, and the waiting is left off for a while.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self._stalled_at, self._stalls = 0, 0
        self._paused_until, self._received_at = 0.0, time.monotonic()
        self._spacing = FIRST_SPACING  # between the messages of the last batch, in seconds
        self._error: LinkError | OSError | None = None

    async def receive(self, timeout: float, *, may_wait: float) -> Arrivals | None:
        """None if nothing came in time."""
        if self._error:
            raise self._error
        arrivals = await self._within(timeout)
        if arrivals and arrivals.messages:
            if self._spacing < SPARSE * may_wait and time.monotonic() > self._paused_until:
                arrivals = await self._with_more(arrivals, may_wait)
            now = time.monotonic()
            self._spacing, self._received_at = (now - self._received_at) / len(arrivals.messages), now
        return arrivals

    async def _within(self, timeout: float) -> Arrivals | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                return await self._link.receive()
        return None

    async def _with_more(self, arrivals: Arrivals, seconds: float) -> Arrivals:
        wait = min((ENOUGH - len(arrivals.messages)) * self._spacing, seconds) / MAX_WAITS
        for _ in range(MAX_WAITS):
            if len(arrivals.messages) >= ENOUGH:
                break
            await self._link.pause(wait)
            try:
                more = await self._within(READ_SECONDS)
            except (LinkError, OSError) as error:
                self._error = error  # what has come may not come again, so it goes first
                break
            if not more:
                self._note_stall(len(arrivals.messages))
                return arrivals
            arrivals = _joined(arrivals, more)
        self._stalls = 0
        return arrivals

    def _note_stall(self, size: int) -> None:
        self._stalls, self._stalled_at = 1 + self._stalls * (size == self._stalled_at), size
        if self._stalls >= FUTILE_IN_A_ROW:
            self._paused_until = time.monotonic() + PAUSE_SECONDS


def _joined(first: Arrivals, then: Arrivals) -> Arrivals:
    before_probe = (
        first.before_probe if then.before_probe is None else len(first.messages) + then.before_probe
    )
    granted = first.granted if then.granted is None else then.granted
    return Arrivals([*first.messages, *then.messages], granted, before_probe)
