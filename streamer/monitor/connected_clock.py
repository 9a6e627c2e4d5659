"""A clock that runs only while the daemon is listening, so that its own absence silences no device."""

from streamer.common.clock import Clock
from streamer.store.database import Database
from streamer.tracking.readings import Moment

# Outages with less listening than this between them count as one: devices had no time to report.
MIN_RECOVERY = 60.0


def _fact(source: str) -> str:
    return "listened" if source == "mqtt" else f"listened/{source}"


def listened(database: Database, source: str) -> float:
    """Where a source's clock stood when it was last saved."""
    return float(database.fact(_fact(source), [0.0])[0])


class ConnectedClock:
    def __init__(self, database: Database, clock: Clock, source: str = "mqtt", first: float = 0.0) -> None:
        """Each source has its own. A new one begins at `first`."""
        self._clock, self._fact = clock, _fact(source)
        # Both by the last sign of the source.
        self._connected, self._last_time = map(float, database.fact(self._fact, (first, clock.time())))
        self._origin: float | None = None  # the monotonic time at 0 on this clock, while it runs
        self._outage, self._resumed, self._session_lost = (
            (self._last_time, self._last_time),
            self._connected,
            False,
        )

    def catch_up_with(self, connected: float) -> None:
        """It is saved less often than readings are, so after a crash it is behind the last of them."""
        if (gained := connected - self._connected) > 0:
            self._connected, self._resumed, self._last_time = connected, connected, self._last_time + gained

    def resume(self, *, session_kept: bool) -> float:
        """Returns when the absence began, by the host's clock."""
        continues = self._last_time - self._outage[1] < MIN_RECOVERY
        self._outage = (self._outage[0] if continues else self._last_time, float(self._clock.time()))
        self._session_lost = not session_kept or (continues and self._session_lost)
        self._origin, self._resumed = self._clock.monotonic() - self._connected, self._connected
        return self._last_time

    def suspend(self) -> None:
        """The clock goes back to the last sign of the source, since a dead connection is noticed late."""
        self._origin = None

    def at(self, monotonic: float) -> float:
        return self._connected if self._origin is None else monotonic - self._origin

    def confirm(self, monotonic: float) -> Moment:
        """The source was there at that moment."""
        connected = self.at(monotonic)
        self._connected, self._last_time = max(self._connected, connected), self._clock.time()
        return Moment(
            float(self._last_time), float(connected), self._outage, self._resumed, self._session_lost
        )

    def latest(self) -> Moment:
        return Moment(
            float(self._clock.time()), self._connected, self._outage, self._resumed, self._session_lost
        )

    def save(self, database: Database) -> None:
        database.set_fact(self._fact, (self._connected, self._last_time))
