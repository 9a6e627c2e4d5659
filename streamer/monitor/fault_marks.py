"""Where faults begin and end in a device's readings, so that none is learned as normal."""

from collections.abc import Iterable, Iterator

from streamer.engine.alert_table import ALERT_TABLE
from streamer.store.entries import DOUBT_BEGINS, FAULT_BEGINS, FAULT_ENDS
from streamer.tracking.events import CycleRecord, Event
from streamer.verdicts.memory import GOOD

FAULTS = tuple(alert.name for alert in ALERT_TABLE if alert.is_never_learned)
# Healthy cycles are abnormal now and then, by a little. To leave those out would narrow each later model.
FAULTY_SCORE = 2.0


def fault_marks(events: Iterable[Event]) -> Iterator[tuple[str, float, int]]:
    """Each is a device, a time and a tag. A fault spoils the whole of its cycle, and so do guessed times."""
    for event in events:
        is_spoiled = event.kind == "abandoned" or (event.record and _is_spoiled(event.record))
        if is_spoiled or (event.kind == "firing" and event.alert in FAULTS):
            yield event.device, event.since, FAULT_BEGINS
        elif event.record and event.record.abnormal:
            yield event.device, event.since, DOUBT_BEGINS
        if event.record:
            yield event.device, event.record.ended_at, FAULT_ENDS
        elif event.kind != "firing" and event.alert in FAULTS and event.cycle is None:
            yield event.device, event.time, FAULT_ENDS


def _is_spoiled(record: CycleRecord) -> bool:
    """A stall can span many cycles, and fires only in the first. A mark in the memory overrules this."""
    has_fault = {"stalled", "abnormal"} & {*record.alerts} or (record.score or 0) > FAULTY_SCORE
    return record.estimated or bool(has_fault) or record.marked not in (None, GOOD)
