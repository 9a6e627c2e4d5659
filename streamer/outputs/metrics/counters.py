"""What a monitor has accepted and rejected, and has said about it in the log."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from streamer.common.logs import RepeatedFaults, log
from streamer.inputs.payloads.decoder import Decoded
from streamer.outputs.metrics.production import ProductionCounters
from streamer.tracking.changes import Changes, Rejection
from streamer.tracking.readings import AT_QOS_0, GUESSED_TIME

VERDICTS = {False: "healthy", True: "abnormal", None: "none"}
QOS_0_NOTE = "a broker keeps these while streamer is away only if set to; see docs/operating/brokers.md"


class IngestCounters:
    def __init__(self, monitor: str) -> None:
        self.readings = 0
        self.rejected: Counter[str] = Counter()
        self.cycles: Counter[tuple[str, str]] = Counter()  # by outcome and verdict
        self.production = ProductionCounters(monitor)
        self._monitor = monitor
        self._faults = RepeatedFaults()
        self._said: set[str] = set()

    def count_decoded(self, batch: Decoded) -> None:
        self.reject(batch.rejected)
        if "qos" not in self._said and (batch.readings.flags & AT_QOS_0).any():
            self._said.add("qos")
            log.warning("readings arrive at QoS 0", monitor=self._monitor, note=QOS_0_NOTE)

    def write(self, changes: Changes) -> None:
        self.reject(changes.rejected)
        self.production.write(changes)
        self.cycles.update((e.kind, VERDICTS[e.record.abnormal]) for e in changes.events if e.record)
        if not (taken := changes.taken):
            return
        counted = taken.are_readings()
        self.readings += int(np.count_nonzero(counted))
        for index in taken.reset_clocks().nonzero()[0].tolist():
            self._faults.report(
                "reset", "clock reset", monitor=self._monitor, device=taken.readings.devices[index]
            )
        if taken.expects_times and "time" not in self._said:
            has_none = counted & np.isnan(taken.readings.times) & (taken.flags & GUESSED_TIME == 0)
            if has_none.any():
                self._said.add("time")
                log.warning(
                    "a reading has no time",
                    monitor=self._monitor,
                    note="nothing at `time`, so its arrival counts",
                )

    def reject(self, rejections: Iterable[Rejection]) -> None:
        for reason, count, cause, where in rejections:
            self.rejected[reason] += count
            level = "info" if reason in ("retained", "duplicate") else "warning"
            self._faults.report(
                reason, "rejected", level, monitor=self._monitor, reason=reason, cause=cause, **where
            )
