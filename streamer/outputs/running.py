"""What an output may see of the running daemon."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

from streamer.common.waking import Wakeup
from streamer.config.shifts import Shifts
from streamer.monitor.pipeline import MonitorPipeline
from streamer.outputs.arrivals import Arrivals
from streamer.outputs.metrics.counters import IngestCounters
from streamer.outputs.mqtt.outbox import Outbox
from streamer.store.database import Store
from streamer.store.events import EventLog
from streamer.tracking.readings import Moment
from streamer.tracking.snapshots import Status

if TYPE_CHECKING:
    from streamer.outputs.printers.advisor import Advisor  # it loads SciPy


class Running(Protocol):
    """A reload replaces the monitors and advisors, so an output looks them up each time."""

    store: Store
    events: EventLog
    outbox: Outbox
    shifts: Shifts | None
    house_needs_keeping: Wakeup  # once a command is queued

    @property
    def monitors(self) -> Mapping[str, MonitorPipeline]: ...

    @property
    def counters(self) -> Mapping[str, IngestCounters]: ...

    @property
    def arrivals(self) -> Mapping[str, Arrivals]: ...

    @property
    def advisors(self) -> Mapping[str, "Advisor"]: ...

    def host_time(self) -> float: ...

    def now(self, monitor: MonitorPipeline) -> Moment:
        """By the clock of its source."""

    def status(self, monitor: str, device: str) -> Status | None: ...

    def refresh_statuses(self) -> None: ...
