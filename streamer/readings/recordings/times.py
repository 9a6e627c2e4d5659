"""A column of times, however they are written, to Unix seconds."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from streamer.arrays import Floats, Ints
from streamer.errors import InputError
from streamer.readings.recordings.columns import find_date_column, holds_clocks, holds_days
from streamer.readings.recordings.dates import CLOCK, date_order_evidence, read_clock, read_day, split_time
from streamer.readings.recordings.numbers import NUMBER, parse_numbers
from streamer.readings.recordings.options import ReadOptions
from streamer.readings.recordings.table import BLOCK_ROWS, Cells, Table, shown, unit_of

_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_YEAR_1900, _YEAR_2200 = -2208988800, 7258118400
_SECONDS_IN = {"s": 1.0, "ms": 1e-3, "min": 60.0, "h": 3600.0}
_SPREADSHEET_1970 = 25569  # spreadsheets count days from the end of 1899


class DateOrderError(InputError):
    """Every date in a file reads both ways. Another file of the same recording may settle it."""


def parse_times(table: Table, column: str, options: ReadOptions, device_rows: Ints | None = None) -> Floats:
    """Unix seconds for each row, NaN where the cell is no time. Times of day take their dates' column along.

    `device_rows` says whose clock each row is on, which matters in the hour that repeats in autumn.
    """
    wall, offsets = _read_column(table, column, options)
    wall[(wall < _YEAR_1900) | (wall > _YEAR_2200)] = np.nan
    times = wall - np.nan_to_num(offsets)
    title = table.titles[column].casefold()
    if options.timezone and not (unit_of(title) in ("utc", "gmt") or title.endswith("utc")):
        local = np.isnan(offsets) & ~np.isnan(wall)
        devices = np.zeros(len(table), dtype=np.int64) if device_rows is None else device_rows
        times[local] = _from_local(wall[local], devices[local], ZoneInfo(options.timezone))
    return np.round(times * 1e6) / 1e6  # so that every spelling of a time gives the same float


def proven_date_order(table: Table, column: str) -> str | None:
    """The order that a date such as 25/03/2026 shows this file to have."""
    cells = table.columns[find_date_column(table, column) if holds_clocks(table, column) else column]
    evidence = date_order_evidence({split_time(cell)[0] for cell in cells})
    return next((order for order in evidence if order != "either"), None)


def is_newest_first(times: Floats, device_rows: Ints) -> bool:
    order = np.argsort(device_rows, kind="stable")
    steps = np.diff(times[order])[np.diff(device_rows[order]) == 0]
    return bool((steps < 0).sum() > (steps > 0).sum())


def _read_column(table: Table, column: str, options: ReadOptions) -> tuple[Floats, Floats]:
    """Seconds since 1970 on the clock that wrote each cell, and that clock's offset from UTC or NaN."""
    cells = table.columns[column]
    if holds_clocks(table, column):
        dates = table.columns[find_date_column(table, column)]
        return _read_parts(
            table, [split_time(day)[0] for day in dates], list(cells), options, needs_clock=True
        )
    sample = table.sample(column)
    if 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in sample) > len(sample):
        return _read_numbers(table, column, options)
    if all(cell[4:5] == "-" for cell in sample):
        with suppress(ValueError):
            return _read_iso(cells)
    days: list[str] = []
    clocks: list[str] = []
    once: dict[str, str] = {}  # equal parts share their memory
    for cell in cells:
        day, clock = split_time(cell)
        days.append(once.setdefault(day, day))
        clocks.append(once.setdefault(clock, clock))
    return _read_parts(table, days, clocks, options, needs_clock=False)


def _read_iso(cells: Cells) -> tuple[Floats, Floats]:
    """The quick way, for a column that is all ISO 8601."""
    seconds, offsets = np.empty(len(cells)), np.empty(len(cells))
    for start in range(0, len(cells), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        stamps = list(map(datetime.fromisoformat, cells[rows]))
        seconds[rows] = [
            (stamp - (_UTC_EPOCH if stamp.tzinfo else _EPOCH)).total_seconds() for stamp in stamps
        ]
        offsets[rows] = [0.0 if stamp.tzinfo else np.nan for stamp in stamps]
    return seconds, offsets


def _read_parts(
    table: Table, days: list[str], clocks: list[str], options: ReadOptions, *, needs_clock: bool
) -> tuple[Floats, Floats]:
    day_rows, distinct_days = pd.factorize(np.array(days, dtype=object))
    clock_rows, distinct_clocks = pd.factorize(np.array(clocks, dtype=object))
    order = options.date_order or table.date_order
    evidence = date_order_evidence(distinct_days)
    places = {kind: days.index(day) for kind, day in evidence.items()}
    other = {"day-first": "month-first", "month-first": "day-first"}
    if order is None and evidence.keys() == {"either"}:
        cause = f"{shown(evidence['either'].strip())} may be day first or month first, and no date settles it"
        hint = "add --date-order day-first or --date-order month-first"
        raise DateOrderError(str(table.error(f"{cause}; {hint}", places["either"])))
    order = order or min(evidence.keys() & other.keys(), key=places.__getitem__, default=None)
    if order and other[order] in evidence:
        source = "--date-order is" if options.date_order else "other dates are"
        wrong = other[order]
        raise table.error(f"{shown(evidence[wrong].strip())} is {wrong}, but {source} {order}", places[wrong])

    midnights = np.array([read_day(day, order) for day in distinct_days])
    seconds, offsets = np.array([read_clock(clock) for clock in distinct_clocks]).reshape(-1, 2).T
    if needs_clock:
        seconds[distinct_clocks == ""] = np.nan
    for clock in [] if options.timezone else distinct_clocks[np.isnan(offsets)]:
        if clock[-1:].isalpha() and (match := CLOCK.fullmatch(clock)) and match["zone"]:
            raise table.error(
                f"{shown(match['zone'])} is not a zone's full name; give one, such as --timezone Europe/Berlin",
                clocks.index(clock),
            )
    return midnights[day_rows] + seconds[clock_rows], offsets[clock_rows]


def _read_numbers(table: Table, column: str, options: ReadOptions) -> tuple[Floats, Floats]:
    numbers = parse_numbers(table, [column], options.decimal_mark)[0][:, 0]
    utc, local = np.zeros(len(table)), np.full(len(table), np.nan)
    if np.isnan(numbers).all():
        return numbers, utc
    typical = np.nanmedian(numbers)
    title = table.titles[column]
    unit = options.time_unit or (unit_of(title) or column.rpartition("_")[2] if typical < 1e9 else None)
    if unit == "spreadsheet":
        return np.round((numbers - _SPREADSHEET_1970) * 86400, 2), local
    if unit in _SECONDS_IN:
        return numbers * _SECONDS_IN[unit], utc
    for digits, form in ((12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        if 1.99 <= typical / 10 ** (digits - 1) < 2.1:  # as milliseconds, 1976 or the 27th century
            stamps = pd.to_datetime(table.columns[column], format=form, errors="coerce")
            return np.array((stamps - _EPOCH).total_seconds()), local
    row = int(np.argmax(~np.isnan(numbers)))
    example = shown(table.columns[column][row])
    if any("E+" in cell.upper() and len(cell) < 13 for cell in table.sample(column)):
        raise table.error(f"a spreadsheet has rounded times such as {example}; export them in full", row)
    if np.nanmin(numbers) > 36526 and np.nanmax(numbers) < 73050:  # the years 2000 to 2099
        raise table.error(
            f"{example} may be a spreadsheet's date or seconds; add --time-unit spreadsheet or --time-unit s",
            row,
        )
    if typical < 1e6 and any(holds_days(table, name) for name in table.columns):
        raise table.error(f"{example} beside a date is not a time of day like 18:03; see --time-unit", row)
    # Unix seconds, milliseconds, microseconds and nanoseconds lie a factor of 1,000 apart.
    return numbers / 1000.0 ** np.digitize(numbers, [1e11, 1e14, 1e17]), utc


def _from_local(wall: Floats, device_rows: Ints, zone: ZoneInfo) -> Floats:
    """Wall-clock seconds to UTC. In the repeated hour, rows after the clock steps back are the second pass."""
    quarters, rows = np.unique(wall // 900, return_inverse=True)  # clocks change on a quarter of an hour
    starts = [_EPOCH + timedelta(seconds=900 * quarter) for quarter in quarters]
    before, after = (
        np.array(
            [(zone.utcoffset(start.replace(fold=fold)) or timedelta()).total_seconds() for start in starts]
        )[rows]
        for fold in (0, 1)
    )
    times = wall - before
    repeated = np.flatnonzero(before > after)
    if len(repeated) and is_newest_first(wall, device_rows):
        repeated = repeated[::-1]
    nights = pd.Series(repeated).groupby([device_rows[repeated], (wall[repeated] + 43200) // 86400])
    for _, group in nights:
        night = group.to_numpy()
        steps = np.diff(wall[night])
        # A logger's jitter of a few seconds is not the change; an hourly reading that comes twice is.
        if len(steps) and (steps.min() <= -60 or steps.tolist() == [0]):
            second_pass = night[steps.argmin() + 1 :]
            times[second_pass] = wall[second_pass] - after[second_pass]
    return times
