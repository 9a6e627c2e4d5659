"""Whether the broker holds more readings, which MQTT has no way to ask."""

import math
import time
from collections.abc import Callable

from streamer.inputs.mqtt.link import Arrivals

PROBE_SECONDS = 1.0
MIN_WINDOW = 10  # RabbitMQ's default; Mosquitto's is 20
TRICKLE = 200  # messages between two probes; a backlog comes faster
MAX_DOUBT = 120.0


class Backlog:
    """A broker with a backlog keeps its window of unacknowledged messages full.

    A probe follows our acknowledgements, so with a backlog a whole window arrives before its answer.
    The window is at least the largest batch so far: fewer than that, and the broker had nothing more.

    RabbitMQ's answer overtakes its queue, though. So after an absence, and for about twice as long, an
    answer counts only once the messages have slowed to a trickle.
    """

    def __init__(self, absence: float = 0.0) -> None:
        self._window = MIN_WINDOW
        self._count: int | None = None  # messages in the window since the probe, while it is unanswered
        self._clear_at = time.monotonic()
        self._probed_at = math.floor(self._clear_at) - PROBE_SECONDS
        self._doubt_until = 0.0
        self._flow = 0  # messages since the last answer
        if absence:
            self._doubt(absence)

    def _doubt(self, absence: float) -> None:
        until = time.monotonic() + min(2 * (absence + PROBE_SECONDS), MAX_DOUBT)
        self._doubt_until, self._flow = max(self._doubt_until, until), TRICKLE

    def start_probe_if_due(
        self, unacknowledged: int = 0, is_wanted: Callable[[], bool] = lambda: True
    ) -> bool:
        """Where so few messages come that there can be no backlog, only if it `is_wanted`."""
        if self._count is not None or (overdue := -self.seconds_to_wait()) < 0:
            return False
        if overdue > PROBE_SECONDS:
            self._doubt(overdue)
        is_quiet = self._clear_at == self._probed_at and not self._doubt_until and self._flow < MIN_WINDOW
        self._probed_at = time.monotonic()
        if is_quiet and not is_wanted():
            self._clear_at = self._probed_at
            return False
        self._count = unacknowledged
        return True

    def seconds_to_wait(self) -> float:
        """Until a whole second, when the daemon's other tasks wake too.

        That is half a second at least, since in a moment any flow would pass for a trickle.
        """
        due_at = round(self._probed_at) + PROBE_SECONDS
        return due_at - time.monotonic() if self._count is None else PROBE_SECONDS

    def caught_up_to(self, arrivals: Arrivals) -> float | None:
        """When the probe was sent, if these arrivals answer it and show no backlog."""
        counts = [message.packet_id is not None for message in arrivals.messages]
        self._window = max(self._window, sum(counts))
        self._flow += sum(counts)
        if self._count is None:
            return None
        self._count += sum(counts[: arrivals.before_probe])
        if arrivals.before_probe is None:
            return None
        is_clear, self._count = self._count < self._window, None
        is_trickle, self._flow = self._flow < TRICKLE, 0
        if not is_clear:
            return None
        self._clear_at = self._probed_at
        if is_trickle:
            self._doubt_until = 0.0
        return self._probed_at if self._probed_at > self._doubt_until else None

    def seconds(self) -> float:
        """How long it is since the broker was last known to hold nothing, beyond the probes' own pace."""
        return max(0.0, time.monotonic() - self._clear_at - 2 * PROBE_SECONDS)
