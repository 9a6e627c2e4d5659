"""What is deleted when: by age, and to keep the whole file within its room."""

import math
from typing import Any

import numpy as np

from streamer.common.logs import RepeatedFaults
from streamer.config import History
from streamer.jit.arrays import Floats
from streamer.store import training_room
from streamer.store.channels import CURSOR_PREFIX
from streamer.store.database import Database
from streamer.store.devices import delete_device
from streamer.store.totals import add_to_totals

# Of the room that is left by what cannot go. What one kind does not use, the others share.
SHARES = {"training": 0.3, "readings": 0.2, "cycles": 0.2, "totals": 0.15, "models": 0.1, "alerts": 0.05}
SHARE_OF_EVENTS, BYTES_AN_EVENT = 0.1, 500
EVENTS_KEPT_SECONDS = 30 * 86400.0  # after every consumer has had them
MAX_EVENTS_FOR_A_CHANNEL = 250_000
TRIM_FROM, TRIM_TO = 0.95, 0.9  # of the room, which leaves some for what comes between two trims
LEAST_FOR_HISTORY = 0.25  # of the room, however much cannot go
ROWS_AT_ONCE = 2000  # about 20 ms
ROWS_FOR_A_CHUNK = 40  # thinning one costs as much as deleting so many

_TABLES = {"readings": "log_chunks", "cycles": "cycles", "alerts": "alerts", "totals": "daily_totals"}
_DELETABLE = {"readings": "stored_at IS NOT NULL", "alerts": "ended_at IS NOT NULL"}
_STATE = "replace(json, 'Infinity', '9e999')"  # SQLite reads Python's word for it only from 3.42
_SPARE_MODELS = (
    "FROM models JOIN training ON training.id = training "
    f"WHERE number < min(json_extract({_STATE}, '$.in_use'), json_extract({_STATE}, '$.wanted'))"
)
_faults = RepeatedFaults()


def trim(database: Database, history: History, connected: float) -> bool:
    """Inside a transaction. Returns whether there is more to delete."""
    room = 1e6 * history.megabytes
    deleted = [
        _trim_events(database, SHARE_OF_EVENTS * room, connected),
        _trim_old(database, "readings", connected - history.readings),
        _trim_old(database, "cycles", connected - history.records),
        _trim_old(database, "alerts", connected - history.records),
    ]
    if max(deleted) < ROWS_AT_ONCE and database.bytes_used() > TRIM_FROM * room:
        deleted += [_trim_kind(database, kind, own) for kind, own in _rooms(database, room).items()]
    unused = (
        "SELECT id FROM devices WHERE NOT is_tracked AND id NOT IN (SELECT device FROM training) "
        "AND NOT EXISTS (SELECT 1 FROM cycles WHERE device = devices.id) "
        "AND NOT EXISTS (SELECT 1 FROM daily_totals WHERE device = devices.id) LIMIT ?"
    )
    # Without this, a device whose records a release never kept would lose its count of cycles at once.
    if connected > history.records:
        for (id_,) in database.execute(unused, (ROWS_AT_ONCE,)).fetchall():
            delete_device(database, id_)
    return max(deleted) >= ROWS_AT_ONCE


def _rooms(database: Database, room: float) -> dict[str, float]:
    """For each kind that takes more than it may."""
    used = dict(database.execute("SELECT kind, sum(bytes) FROM usage GROUP BY kind"))
    used["models"] = database.value(f"SELECT total(length(data)) {_SPARE_MODELS}")
    sizes, shares = np.array([used.get(kind, 0) for kind in SHARES], float), np.array([*SHARES.values()])
    fixed = database.bytes_used() - sizes.sum()
    if fixed > (TRIM_FROM - LEAST_FOR_HISTORY) * room:
        note = f"states, models in use and unsent events take {fixed / 1e6:.1f} MB; raise history.megabytes"
        _faults.report("room", "too little room", note=note)
    level = _level(sizes, shares, max(TRIM_TO * room - fixed, LEAST_FOR_HISTORY * room))
    return {kind: level * share for kind, share in SHARES.items() if used.get(kind, 0) > level * share}


def _level(sizes: Floats, shares: Floats, room: float) -> float:
    """The most that each may keep for a share of 1, if those that want less keep what they have."""
    order = np.argsort(sizes / shares)
    sizes, shares = sizes[order], shares[order]
    allowed = (room - (sizes.cumsum() - sizes)) / shares[::-1].cumsum()[::-1]
    is_over = sizes > allowed * shares
    return float(allowed[np.argmax(is_over)]) if is_over.any() else math.inf


def _trim_kind(database: Database, kind: str, room: float) -> int:
    """The devices that take the most give up their oldest, so a fast machine costs a dishwasher nothing."""
    if kind == "models":
        return _trim_models(database, room)
    query = "SELECT device, bytes FROM usage WHERE kind = ? ORDER BY bytes DESC"
    rows, deleted = database.execute(query, (kind,)).fetchall(), 0
    level = _level(np.array([size for _, size in rows], float), np.ones(len(rows)), room)
    for device, size in rows:
        if size <= level or deleted >= ROWS_AT_ONCE:
            break
        if kind == "training":
            most = ROWS_AT_ONCE // ROWS_FOR_A_CHUNK
            deleted += ROWS_FOR_A_CHUNK * training_room.shrink(database, device, level, most)
            continue
        own = f"FROM {_TABLES[kind]} WHERE device = ? AND {_DELETABLE.get(kind, 1)}"
        count = int(database.value(f"SELECT count(*) {own}", device) * (1 - level / size)) + 1
        oldest = f"id IN (SELECT id {own} ORDER BY {'day' if kind == 'totals' else 'id'} LIMIT ?)"
        deleted += _delete(database, kind, oldest, device, min(count, ROWS_AT_ONCE))
    return deleted


def _trim_models(database: Database, room: float) -> int:
    """Those from before the one in use, the oldest first."""
    query = (
        "DELETE FROM models WHERE rowid IN (SELECT id FROM (SELECT models.rowid AS id, "
        f"sum(length(data)) OVER (ORDER BY learned_at DESC, models.rowid DESC) AS later {_SPARE_MODELS}) "
        "WHERE later > ? LIMIT ?)"
    )
    return database.execute(query, (room, ROWS_AT_ONCE)).rowcount


def _trim_old(database: Database, kind: str, before: float) -> int:
    order = "stored_at" if kind == "readings" else "id"
    oldest = f"SELECT id FROM {_TABLES[kind]} WHERE {_DELETABLE.get(kind, 1)} ORDER BY {order} LIMIT ?"
    return _delete(database, kind, f"id IN ({oldest}) AND stored_at < ?", ROWS_AT_ONCE, before)


def _delete(database: Database, kind: str, where: str, *arguments: Any) -> int:
    if kind == "cycles":
        add_to_totals(database, where, arguments)
    return database.execute(f"DELETE FROM {_TABLES[kind]} WHERE {where}", arguments).rowcount


def _trim_events(database: Database, room: float, connected: float) -> int:
    newest = database.value("SELECT max(id) FROM events") or 0
    # Intake waits for a broker that is far behind, but not for a channel, which must not fill the disk.
    query = "SELECT min(CASE WHEN consumer GLOB ? THEN max(position, ?) ELSE position END) FROM cursors"
    passed = database.value(query, f"{CURSOR_PREFIX}*", newest - MAX_EVENTS_FOR_A_CHANNEL) or 0
    beyond_room = newest - room / BYTES_AN_EVENT
    return database.execute(
        "DELETE FROM events WHERE id IN "
        "(SELECT id FROM events WHERE id <= ? AND id NOT IN refused_events ORDER BY id LIMIT ?) "
        "AND (id <= ? OR stored_at < ?)",
        (passed, ROWS_AT_ONCE, beyond_room, connected - EVENTS_KEPT_SECONDS),
    ).rowcount
