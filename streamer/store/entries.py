"""The reading log's entries: their form, and reading a device's back.

An entry is a row of doubles: a time on the device's clock, a tag, and the values.
"""

import json
import math
import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from streamer.common.logs import RepeatedFaults
from streamer.jit.arrays import Bools, Floats, Ints, Records
from streamer.store import thinning
from streamer.store.database import Database
from streamer.store.words import readable_meanings, recoded

TIME, TAG, VALUES = range(3)
# A reading's tag is its cycle key, which is 0 or more. Tags are stored, so each keeps its meaning for good.
SIGN = -1  # of life, or of being offline, at a time that had to be guessed
FAULT_BEGINS, FAULT_ENDS = -2, -3
NO_FAULTS_SINCE = -4  # an operator's word on those that came before this entry
PHASE = -5  # its first value is the terms of two phases' names: see `phase_value`
ESTIMATED_READING = -6
REAL_ALERT, FALSE_ALERT = -7, -8  # an operator's word on the stretch from this time to its first value
STEP = -9  # its first value is the term of the machine's own name for the step that begins
DOUBT_BEGINS = -10  # a cycle that was only a little abnormal. Every cycle's end is marked FAULT_ENDS
RECIPE = -11  # its first value is the term of the recipe of the readings from this time on

UNSET_CLOCK = 1e9  # September 2001. An earlier time is from a clock that was not set
TERMS = 2**26  # so that two fit in a double
NO_INPUT = -1  # in the place of flags
MAX_ENTRIES_READ = 3_000_000  # of one device, however well they pack, since learning holds them in memory

_faults = RepeatedFaults()


def meaning_of(dimension: int, counter: str | None, symbols: Sequence[str] | None = None) -> str:
    """Entries are of use only while the monitor's values mean the same."""
    return json.dumps({"values": dimension, "counter": counter} | ({"symbols": symbols} if symbols else {}))


@cache
def tail_type(meaning: str) -> np.dtype[Any]:
    """In the tail, an entry also has all that tracking needs to take it again. NaN tags a rejected one."""
    as_it_came = [("flags", "<i4"), ("own_time", "<f8"), ("cycle_key", "<i8")]
    entry = ("entry", "<f8", (VALUES + json.loads(meaning)["values"],))
    return np.dtype([("device", "<i4"), *as_it_came, entry])


# A row of the tail is one moment, and the entries that came at it.
MOMENT = np.dtype([(name, "<f8") for name in ("time", "connected", "began", "ended", "resumed", "lost")])


class Tail(NamedTuple):
    records: Records  # of `tail_type`
    positions: Ints  # of each one's row

    def of(self, devices: Sequence[int]) -> "Tail":
        """Without their rejected entries."""
        own = np.flatnonzero(np.isin(self.records["device"], devices))
        own = own[~np.isnan(self.records["entry"][own, TAG])]
        return Tail(self.records[own], self.positions[own])


def are_readings(entries: Floats) -> Bools:
    """Those with an estimated time too."""
    return (entries[:, TAG] >= 0) | (entries[:, TAG] == ESTIMATED_READING)


def phase_value(before: int, after: int) -> int:
    """With the phase before, a stretch of the log shows its first phase too. 0 is none."""
    return before * TERMS + after


def phase_terms(values: Floats) -> tuple[Ints, Ints]:
    return np.divmod(values.astype(np.int64), TERMS)


def compressed(entries: Floats) -> bytes:
    """Byte by byte, one entry is much like the last, so each byte's history is compressed in turn."""
    return zlib.compress(np.ascontiguousarray(entries, "<f8").view(np.uint8).T.tobytes(), 1)


def inflated(data: bytes) -> bytes | None:
    """None if it fails zlib's checksum."""
    try:
        return zlib.decompress(data)
    except (zlib.error, TypeError):
        return None


def chunk_entries(
    database: Database, id_: int, data: bytes, meaning: str, codes: Floats | None = None
) -> Floats:
    """A damaged chunk reads as a gap. `codes` are those of its words, if they have changed."""
    if (plain := inflated(data)) is None:
        _faults.report("chunk", "damaged readings left out", file=str(database.path), chunk=id_)
        return gap_for(database, id_)
    width = tail_type(meaning)["entry"].shape[0]
    found: Floats = np.frombuffer(plain, np.uint8).reshape(8 * width, -1).T.copy().view("<f8")
    if codes is not None:
        found[are_readings(found), VALUES:] = recoded(found[are_readings(found), VALUES:], codes)
    return found


def gap_for(database: Database, chunk: int) -> Floats:
    """An entry which says that nothing is known after the chunk before, so that no value is held across."""
    query = (
        "SELECT text, coalesce((SELECT last_time FROM log_chunks WHERE device = own.device AND id < own.id "
        "AND count ORDER BY id DESC), last_time) FROM log_chunks own JOIN terms ON terms.id = meaning "
        "WHERE own.id = ?"
    )
    meaning, time = database.execute(query, (chunk,)).fetchone()
    return np.array([[time, SIGN, *[math.nan] * json.loads(meaning)["values"]]])


def replace_chunk(database: Database, id_: int, entries: Floats) -> None:
    """Deleted and inserted, since the triggers that count its room see no update."""
    query = "SELECT id, device, meaning, position, stored_at, last_time FROM log_chunks WHERE id = ?"
    row = *database.execute(query, (id_,)).fetchone(), len(entries), compressed(entries)
    database.execute("DELETE FROM log_chunks WHERE id = ?", (id_,))
    database.execute("INSERT INTO log_chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def at_resolution(entries: Floats, meaning: str, seconds: float) -> Floats:
    """With about one reading in so many seconds, and all the other entries."""
    if not len(places := np.flatnonzero(entries[:, TAG] >= 0)):
        return entries
    read, is_counter = entries[places], bool(json.loads(meaning)["counter"])
    stay, values = thinning.thinned(
        read[:, TIME], read[:, TAG], read[:, VALUES:], seconds, is_counter=is_counter
    )
    is_kept = entries[:, TAG] < 0
    is_kept[places[stay]] = True
    kept: Floats = entries[is_kept]
    kept[kept[:, TAG] >= 0, VALUES:] = values
    return kept


def last_chunk_position(database: Database, device: int, meaning: int) -> int:
    query = "SELECT position FROM log_chunks WHERE device = ? AND meaning = ? ORDER BY id DESC LIMIT 1"
    return int(database.value(query, device, meaning) or 0)


def joined_rows(rows: Iterable[tuple[int, bytes]], meaning: str) -> Tail:
    positions, parts = [], []
    for position, data in rows:
        positions.append(position)
        parts.append(data[MOMENT.itemsize :])
    counts = np.array([len(part) for part in parts], np.int64) // tail_type(meaning).itemsize
    records = np.frombuffer(b"".join(parts), tail_type(meaning))
    return Tail(records, np.repeat(np.array(positions, np.int64), counts))


def read_entries(
    database: Database, meaning: str, since: dict[int, float], tail: Tail | None = None
) -> dict[int, Floats]:
    """Each of these devices' entries in order of arrival, from a little before its time in `since`.

    A `tail` of theirs must have been taken before the database was opened.
    """
    term, meanings = database.known_term(meaning), readable_meanings(database, meaning)
    if tail is None:
        query = "SELECT position, data FROM log_tail WHERE meaning = ? ORDER BY id"
        tail = joined_rows(database.execute(query, (term,)), meaning).of(list(since))
    (records, positions), found = tail, {}
    for device, first_time in since.items():
        is_loose = (records["device"] == device) & (positions > last_chunk_position(database, device, term))
        parts, seconds = _chunks_since(database, device, meaning, meanings, first_time)
        found[device] = np.concatenate([*parts, records["entry"][is_loose]])
        if seconds:  # learning would take a mixture of paces for a sensor that reports on change
            found[device] = at_resolution(found[device], meaning, seconds)
    return found


def _chunks_since(
    database: Database, device: int, meaning: str, meanings: dict[int, Floats | None], first_time: float
) -> tuple[list[Floats], float]:
    """The oldest first, and the resolution of the coarsest that was thinned, or 0."""
    query = (
        "SELECT id, meaning, last_time, count, seconds, data FROM log_chunks LEFT JOIN thinned ON chunk = id "
        f"WHERE log_chunks.device = ? AND meaning IN ({', '.join(map(str, meanings))}) ORDER BY id DESC"
    )
    parts, count, coarsest = [], 0, 0.0
    for id_, term, last_time, more, seconds, data in database.execute(query, (device,)):
        if (seconds or 0) > coarsest:
            if seconds * thinning.TOO_FEW_POINTS > thinning.usual_seconds(database, device) > 0:
                break  # its cycles have become shorter since
            coarsest = seconds
        if more:
            parts.append(chunk_entries(database, id_, data, meaning, meanings[term]))
        if last_time < first_time or (count := count + more) >= MAX_ENTRIES_READ:
            break
    return parts[::-1], coarsest
