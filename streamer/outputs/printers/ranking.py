"""The daemon's printers, ranked by the energy that they waste. See docs/reference/printers.md."""

import math
import time
from typing import NamedTuple
from weakref import WeakKeyDictionary

from streamer.jit.arrays import Floats
from streamer.monitor.pipeline import MonitorPipeline
from streamer.outputs.printers.membership import is_in_doubt, printers_of
from streamer.outputs.printers.records import by_waste, record_of
from streamer.outputs.running import Running
from streamer.store.database import opened_beside
from streamer.tracking.events import Json

STALE_SHARE = 1 / 50  # of the time that a measurement covers
MIN_AGE, MAX_AGE = 10.0, 900.0
DAYS_IN_DOUBT = 1  # by then a fridge has its model, which a printer that never sleeps does not get
READ_AT_ONCE = 4  # printers: each read goes through the log's whole tail, and holds all their readings


class _Measured(NamedTuple):
    fields: Json
    stale_at: float  # by the connected clock


_NOT_YET = _Measured({"finding": "It has not been measured yet."}, -math.inf)
# By device id. A reload makes new monitors, and so drops what their old settings gave.
_measured: WeakKeyDictionary[MonitorPipeline, dict[int, _Measured]] = WeakKeyDictionary()


def ranking(daemon: Running, patience: float = 2.0) -> list[Json]:
    """A record for each printer, the most wasteful first.

    It reads the log through a connection of its own, so call it in a thread. After `patience` seconds the
    remaining printers keep their last figures, and come first at the next call.
    """
    from streamer.outputs.printers.waste import latest_entries  # it loads pandas and SciPy

    printers = {own: printers_of(own) for own in daemon.monitors.values()}
    deadline = time.monotonic() + patience
    records = []
    for monitor, ids in printers.items():
        now = daemon.now(monitor).connected
        known, names = _measured.get(monitor, {}), {id_: name for name, id_ in ids.items()}
        known = _measured[monitor] = {id_: known.get(id_, _NOT_YET) for id_ in ids.values()}
        stale = sorted((own.stale_at, id_) for id_, own in known.items() if own.stale_at <= now)
        for first in range(0, len(stale), READ_AT_ONCE):
            some = [id_ for _, id_ in stale[first : first + READ_AT_ONCE]]
            with opened_beside(daemon.store.path.parent) as database:
                entries = latest_entries(database, monitor.log.meaning, some)
            known |= {id_: _measure(monitor, names[id_], own, now) for id_, own in entries.items()}
            if time.monotonic() > deadline:
                break
        records += [_record(monitor, name, known[id_].fields) for name, id_ in ids.items()]
    return by_waste(records)


def _measure(monitor: MonitorPipeline, name: str, entries: Floats, now: float) -> _Measured:
    from streamer.outputs.printers import findings, waste

    table, power = monitor.table, monitor.monitor.power_of(name)
    advice = waste.advice_from(
        name, entries, table.group_of(name), table.settings, power, waste.given_in(power)
    )
    fields: Json = findings.fields_of(advice) if advice else {"finding": waste.TOO_FEW}
    return _Measured(fields, now + min(max(STALE_SHARE * 86400 * fields.get("days", 0), MIN_AGE), MAX_AGE))


def _record(monitor: MonitorPipeline, device: str, fields: Json) -> Json:
    if fields.get("days", math.inf) < DAYS_IN_DOUBT and is_in_doubt(monitor, device):
        fields = {"finding": "It is not yet known to be a printer."}
    config, name = monitor.monitor, monitor.preferences.of(device).label(device)
    return record_of(config.name, device, name, fields, config.price_per_kwh)
