"""One table to its readings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streamer.arrays import Bools, Floats
from streamer.readings.recordings.columns import find_column, find_time_column, holds_times
from streamer.readings.recordings.numbers import parse_numbers, parse_words
from streamer.readings.recordings.options import ReadOptions
from streamer.readings.recordings.quantities import choose_values, holds_numbers, units_of
from streamer.readings.recordings.series import to_readings
from streamer.readings.recordings.table import Cells, Table, listing, shown
from streamer.readings.recordings.times import is_newest_first, parse_times

_CLOCK_IS_SET = 1e9  # September 2001. A plug that has just rebooted counts from 1970 or 2000


@dataclass(frozen=True)
class Part:
    """A file's usable readings, in the order in which they were written down."""

    path: Path
    times: Floats
    devices: Cells | None  # None where the file names none
    cycles: Cells | None
    columns: tuple[str, ...]
    units: list[str]
    values: NDArray[Any]
    reports: str | None


def read_part(
    table: Table, options: ReadOptions, *, dimension: int | None, names: Sequence[str], words: bool
) -> Part | None:
    """None where the table has no rows to offer. Rows that cannot be used go to `table.left_out`."""
    table = _one_monitor(table, options.monitor)
    if not len(table):
        return None
    table = to_readings(table, options, names, words)
    time = find_time_column(table, options.time_column)
    device = find_column(table, "device", options.device_column)
    cycle = find_column(table, "cycle", options.cycle_column)
    if device is None and options.device_column is None:
        device = _unnamed_device_column(table, time, [time, cycle], options, words)
    if device:
        table = table.without(table.columns[device] == "", "no device is named")
    if device and options.devices:
        wanted = pd.Series(table.columns[device], dtype=object).isin(options.devices).to_numpy()
        table = table.take(wanted)
    if not len(table):
        return None
    columns = choose_values(
        table, [time, device, cycle], options.value_columns, dimension=dimension, names=names, words=words
    )

    device_rows = pd.factorize(table.columns[device])[0] if device else np.zeros(len(table), dtype=np.int64)
    times = parse_times(table, time, options, device_rows)
    values, unreadable = _parse_values(table, columns, options, words)
    rows = _usable_rows(table, time, times, columns, unreadable)
    if is_newest_first(times[rows], device_rows[rows]):
        rows = rows[::-1]
    return Part(
        table.path,
        times[rows],
        table.columns[device][rows] if device else None,
        parse_words(table, [cycle])[rows, 0] if cycle else None,
        tuple(columns),
        units_of(table, columns),
        values[rows],
        "on_change" if table.reports == "on_change" else None,
    )


def _one_monitor(table: Table, monitor: str | None) -> Table:
    if "monitor" not in table.columns:
        return replace(table, reports=table.reports or next(iter(table.reports_by_monitor.values()), None))
    monitors = list(pd.unique(table.columns["monitor"]))
    if monitor is None and len(monitors) > 1:
        raise table.error(f"it holds the monitors {listing(monitors)}; choose one with --monitor")
    monitor = monitor or next(iter(monitors), "")
    table = table.take(table.columns["monitor"] == monitor)
    columns = {name: cells for name, cells in table.columns.items() if name != "monitor" and any(cells)}
    titles = {name: table.titles[name] for name in columns}
    return replace(
        table, columns=columns, titles=titles, reports=table.reports_by_monitor.get(monitor, table.reports)
    )


def _unnamed_device_column(
    table: Table, time: str, taken: Sequence[str | None], options: ReadOptions, words: bool
) -> str | None:
    """Several devices read as one would be noise, so ask about any column that looks as if it told them apart."""
    rest = [name for name in table.columns if name not in taken]
    if table.layout == "recorded" or len(rest) < 2 or len(table) < 4:
        return None
    for name in rest:
        if name != "id" and (words or holds_numbers(table.sample(name)) or holds_times(table, name)):
            continue
        rows, distinct = pd.factorize(table.columns[name])
        if not 1 < len(distinct) <= len(table) // 2 or "" in distinct:
            continue
        if name == "id":
            return name
        stamps = pd.factorize(table.columns[time])[0]
        shares_times = (
            stamps.max() < 0.6 * len(table) and not pd.DataFrame({0: stamps, 1: rows}).duplicated().any()
        )
        if shares_times or (len(table) >= 20 and np.mean(np.diff(rows) != 0) > 0.45):
            raise table.error(
                f"{table.listing([name])} may name devices, such as {listing(list(distinct[:2]))}; "
                f"add --device-column {shown(table.titles[name])}, or --device-column '' if this is one device"
            )
    return None


def _parse_values(
    table: Table, columns: Sequence[str], options: ReadOptions, words: bool
) -> tuple[NDArray[Any], Bools]:
    if words:
        return parse_words(table, columns), np.zeros((len(table), len(columns)), dtype=bool)
    return parse_numbers(table, columns, options.decimal_mark)


def _usable_rows(
    table: Table, time: str, times: Floats, columns: Sequence[str], unreadable: Bools
) -> np.ndarray:
    """A few bad rows are counted and left out. Where most are bad, the file is not what it was taken for."""
    timeless = np.isnan(times)
    if timeless.mean() > 0.5:
        row = int(timeless.argmax())
        raise table.error(
            f"{shown(table.columns[time][row])} in {table.listing([time])} is not a time like "
            "2026-03-01T18:03:15Z or Unix seconds; if the times are in another column, use --time-column",
            row,
        )
    garbled = unreadable.any(axis=1) & ~timeless
    if garbled.mean() > 0.5:
        row = int(garbled.argmax())
        column = columns[unreadable[row].argmax()]
        raise table.error(
            f"{shown(table.columns[column][row])} in {table.listing([column])} is not a number; "
            "see --value-column and --decimal-mark",
            row,
        )
    unset = (times < _CLOCK_IS_SET) & (np.nanmedian(times) > 1.1 * _CLOCK_IS_SET) & ~garbled
    faults = {
        "no readable time": timeless,
        "a value is not a number": garbled,
        "the clock was not set": unset,
    }
    for reason, rows in faults.items():
        table.leave_out(rows, reason)
    return np.flatnonzero(~(timeless | garbled | unset))
