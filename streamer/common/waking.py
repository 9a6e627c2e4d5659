"""How the daemon's tasks wait. In a home, waking the process costs more than most of what it then does."""

import asyncio
import time


def until_next_second() -> float:
    """Tasks that look at something once a second all wake together."""
    return 1 - time.monotonic() % 1


class Wakeup:
    """For one task to wait on. Setting it while that is at work ends its next wait at once."""

    def __init__(self) -> None:
        self._is_set = False
        self._waiter: asyncio.Future[None] | None = None

    def set(self) -> None:
        self._is_set = True
        self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    async def wait(self, seconds: float | None = None) -> bool:
        """Returns whether it was set in that time."""
        if not self._is_set:
            loop = asyncio.get_running_loop()
            self._waiter = loop.create_future()
            timer = None if seconds is None else loop.call_later(seconds, self._wake)
            try:
                await self._waiter
            finally:
                if timer:
                    timer.cancel()
        was_set, self._is_set = self._is_set, False
        return was_set
