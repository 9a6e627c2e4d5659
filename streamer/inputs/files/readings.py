"""One table to its readings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streamer.inputs.files.appliances import are_appliances
from streamer.inputs.files.cells import holds_switch_words, parse_numbers, parse_words, switches_as_digits
from streamer.inputs.files.column import Cells
from streamer.inputs.files.columns import find_date_column, holds_clocks, match_column
from streamer.inputs.files.holding import with_held_values
from streamer.inputs.files.home_assistant import from_history, is_history
from streamer.inputs.files.labels import parse_running, recipe_in, says_good, translated
from streamer.inputs.files.meters import as_watts
from streamer.inputs.files.options import ReadOptions
from streamer.inputs.files.order import is_newest_first
from streamer.inputs.files.part import Part
from streamer.inputs.files.quantities import choose_values, unit_in
from streamer.inputs.files.results import faults_in
from streamer.inputs.files.roles import Roles, find_roles, results_among
from streamer.inputs.files.series import from_series
from streamer.inputs.files.table import Table, listing, shown, written_unit
from streamer.inputs.files.tags import from_tag_log, tag_columns
from streamer.inputs.files.times import is_unset_clock, parse_times
from streamer.jit.arrays import Bools, Floats, Ints


def read_part(
    table: Table, options: ReadOptions, *, dimension: int | None, names: Sequence[str], words: bool
) -> Part | None:
    """None where the table has no rows to offer. Rows that cannot be used go to `table.left_out`."""
    table, monitor = _one_monitor(table, options.monitor)
    if not len(table) or not len(table := _a_row_a_reading(table, options, dimension, names, words)):
        return None
    roles = find_roles(table, options, names, words)
    time, device, count = roles.time, roles.device, len(table)
    if device:
        table = table.without(~table.column(device).filled(), "no device is named")
        table = table.take(table.rows_with(device, options.devices)) if options.devices else table
        if not len(table):
            return None
    is_machine = bool(roles.cycle or roles.step)
    columns = choose_values(
        table,
        roles.columns,
        options.value_columns,
        dimension=dimension,
        names=names,
        words=words,
        is_machine=is_machine,
    )

    device_rows = table.codes(device)
    times = parse_times(table, time, options, device_rows)
    values, unreadable = _parse_values(table, columns, options, words)
    is_usable = _usable_rows(table, time, times, columns, unreadable)
    if not is_usable.any():
        return None
    rows: Ints | slice = (
        slice(None) if is_usable.all() else np.flatnonzero(is_usable)
    )  # a slice copies nothing
    if is_newest_first(times[rows], device_rows[rows]):
        rows = np.flatnonzero(is_usable)[::-1]
    devices = tuple(table.distinct(device)) if device else None
    table = table.only([*columns, *roles.columns]).take(rows)
    if roles.results and (len(table) < count or not isinstance(rows, slice)):
        roles = roles._replace(
            results=results_among(table, [own.column for own in roles.results], device, roles.cycle)
        )
    labels, notes = _labels(table, roles, options)
    part = Part(
        table.path,
        times[rows],
        devices,
        device_rows[rows],
        labels,
        tuple(columns),
        tuple(unit_in(table.titles[name]) for name in columns),
        values[rows],
        "on_change" if table.reports == "on_change" else None,
        monitor,
        notes,
        tuple(written_unit(table.titles[name]) for name in columns),
    )
    if table.layout == "recorded":
        return part
    part = with_held_values(part, table, roles, options)
    if words or not len(part.times):
        return part
    if len(columns) > 1 and dimension is None and not (options.value_columns or is_machine):
        part = _as_one_device(part, table)
    is_the_models = any(match_column(table, name) == columns[0] for name in names)
    if is_the_models:
        return part
    return as_watts(part, table.titles[columns[0]], is_chosen=bool(options.value_columns))


def _labels(table: Table, roles: Roles, options: ReadOptions) -> tuple[dict[str, Cells], tuple[str, ...]]:
    """What the columns that are not values say of each row, and a note for each result among them."""
    texts = {"cycles": roles.cycle, "steps": roles.step}
    labels = {label: parse_words(table, [name])[:, 0] for label, name in texts.items() if name}
    if roles.fault:
        labels["faults"] = faults_in(table, roles.fault)
        labels["good"] = translated(table.columns[roles.fault], says_good)
    if roles.recipe:
        labels["recipes"] = translated(table.columns[roles.recipe], recipe_in)
    if roles.running:
        labels["running"] = parse_running(table, roles.running)
    notes = list(table.notes)
    for column, faults in (own for own in roles.results if table.sample(own.column)):
        said = f"took {table.listing([column])} as each cycle's result, not as a sensor"
        if faults is None or roles.fault or options.fault_column == "" or column in table.fields:
            notes.append(f"{said}; --value-column makes it one")
        else:
            labels["faults"] = np.where(pd.notna(known := labels.get("faults", faults)), known, faults)
            notes.append(f"{said}, and the bad ones as faults; see --fault-column and --value-column")
    return labels, tuple(notes)


def _a_row_a_reading(
    table: Table, options: ReadOptions, dimension: int | None, names: Sequence[str], words: bool
) -> Table:
    if table.layout == "series":
        return from_series(table, options, words)
    if is_history(table):
        return from_history(table, options, names, words)
    if found := tag_columns(table, options):
        return from_tag_log(table, *found, options, dimension, names)
    return table


def _as_one_device(part: Part, table: Table) -> Part:
    """Nothing says that these columns belong together, so ask where they seem not to, and else say so."""
    titles = [table.titles[name] for name in part.columns]
    rows: Ints | slice = slice(None)
    if part.devices or (np.diff(part.times) < 0).any():
        order = np.argsort(part.times, kind="stable")
        rows = order[part.device_rows[order] == part.device_rows[0]]
    if are_appliances(titles, part.times[rows], part.values[rows]):
        raise table.error(
            f"{listing(titles)} seem to be separate appliances; choose one, as in --value-column "
            f"{shown(titles[0])}, or repeat --value-column for the sensors of one machine"
        )
    note = f"took {listing(titles)} as the values of one device; --value-column chooses among them"
    return replace(part, notes=(*part.notes, note))


def _one_monitor(table: Table, monitor: str | None) -> tuple[Table, str | None]:
    """That monitor's rows and columns, and its name."""
    if "monitor" not in table.columns:
        return replace(
            table, reports=table.reports or next(iter(table.reports_by_monitor.values()), None)
        ), None
    monitors = table.distinct("monitor")
    if monitor is None and len(monitors) > 1:
        raise table.error(f"it holds the monitors {listing(monitors)}; choose one with --monitor")
    monitor = monitor or next(iter(monitors), "")
    table = table.take(table.columns["monitor"] == monitor)
    table = table.only([name for name in table.columns if name != "monitor" and table.sample(name)])
    return replace(table, reports=table.reports_by_monitor.get(monitor, table.reports)), monitor


def _parse_values(
    table: Table, columns: Sequence[str], options: ReadOptions, words: bool
) -> tuple[NDArray[Any], Bools]:
    if words:
        return parse_words(table, columns), np.zeros((len(table), len(columns)), dtype=bool)
    for name in columns if len(columns) > 1 else ():
        if holds_switch_words(table.sample(name)):
            table = table.with_column(name, switches_as_digits(table.columns[name]))
    return parse_numbers(table, columns, options.decimal_mark)


def _usable_rows(table: Table, time: str, times: Floats, columns: Sequence[str], unreadable: Bools) -> Bools:
    """A few bad rows are counted and left out. Where most are bad, the file is not what it was taken for."""
    timeless = np.isnan(times)
    if timeless.mean() > 0.5:
        row = int(timeless.argmax())
        written = [find_date_column(table, time), time] if holds_clocks(table, time) else [time]
        cell = " ".join(table.cell(name, row) for name in written)
        raise table.error(
            f"{shown(cell)} in {table.listing(written)} is not a time like "
            "2026-03-01T18:03:15Z or Unix seconds; if the times are in another column, use --time-column",
            row,
        )
    garbled = unreadable.any(axis=1) & ~timeless
    if garbled.mean() > 0.5:
        row = int(garbled.argmax())
        column = columns[unreadable[row].argmax()]
        raise table.error(
            f"{shown(table.cell(column, row))} in {table.listing([column])} is not a number; "
            "see --value-column and --decimal-mark",
            row,
        )
    unset = is_unset_clock(times) & ~garbled
    faults = {
        "no readable time": timeless,
        "a value is not a number": garbled,
        "the clock was not set": unset,
    }
    for reason, rows in faults.items():
        table.leave_out(rows, reason)
    return ~(timeless | garbled | unset)
