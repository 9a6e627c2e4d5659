"""Exports with a row for each value (Home Assistant, InfluxDB, Prometheus), to a row for each reading."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from streamer.readings.recordings.columns import find_column, match_column
from streamer.readings.recordings.options import ReadOptions
from streamer.readings.recordings.quantities import holds_numbers, is_other_meter_quantity, is_power
from streamer.readings.recordings.table import MAX_COLUMNS, Cells, Table, listing, name_columns

_BOOKKEEPING = {"unnamed_1", "result", "table", "start", "stop"}


def to_readings(table: Table, options: ReadOptions, names: Sequence[str], words: bool) -> Table:
    if table.layout == "series":
        return _from_series(table, options, words)
    if {"entity_id", "state"} <= table.columns.keys() and {
        "last_changed",
        "last_updated",
    } & table.columns.keys():
        return _from_home_assistant(replace(table, reports="on_change"), options, names, words)
    field = find_column(table, "field") if table.layout == "plain" and "value" in table.columns else None
    if field and not holds_numbers(table.sample(field)) and field not in _chosen(table, options):
        time = find_column(table, "time", options.time_column)
        roles = [
            find_column(table, "device", options.device_column),
            find_column(table, "cycle", options.cycle_column),
        ]
        dates = [name for name in ("date",) if name in table.columns and name != time]
        if time:
            return _spread(table, [time, *dates, *filter(None, roles)], field, "value")
    return table


def _chosen(table: Table, options: ReadOptions) -> set[str | None]:
    return {match_column(table, name) for name in (options.device_column, options.cycle_column) if name}


def _from_home_assistant(table: Table, options: ReadOptions, names: Sequence[str], words: bool) -> Table:
    """Entities are devices, unless they are asked for as the values of one observation."""
    entities = list(pd.unique(table.columns["entity_id"]))
    spellings = dict(zip(entities, entities, strict=True)) | dict(
        zip(name_columns(entities), entities, strict=True)
    )
    wanted = options.value_columns or (names if len(names) > 1 else ())
    time = find_column(table, "time", options.time_column) or "last_changed"
    if wanted and all(name in spellings for name in wanted):
        table = table.take(np.isin(table.columns["entity_id"], [spellings[name] for name in wanted]))
        table = _spread(table, [time], "entity_id", "state")
        table = table.take(np.argsort(table.columns[time], kind="stable"))  # its times are ISO 8601, in UTC
        held = {
            name: pd.Series(cells, dtype=object)
            .where(cells != "")
            .ffill()
            .to_numpy(dtype=object, na_value="")
            for name, cells in table.columns.items()
        }
        return replace(table, columns=held)
    if options.value_columns:
        return (
            table if all(match_column(table, name) for name in wanted) else _refuse(table, wanted, entities)
        )
    table = _only(table, [time, "entity_id", "state", *filter(None, _chosen(table, options))])
    return table if options.devices or words else _like_entities(table, "entity_id", "state")


def _refuse(table: Table, wanted: Sequence[str], entities: Sequence[str]) -> Table:
    raise table.error(f"--value-column is {listing(wanted)}, but the entities are {listing(entities)}")


def _like_entities(table: Table, device: str, value: str) -> Table:
    """A plug's switch, voltage and energy are not further devices beside its power."""
    rows = pd.Series(table.columns[value], dtype=object).groupby(table.columns[device], sort=False)
    numeric = [name for name, cells in rows if holds_numbers(list(cells.unique()[:200]))]
    if numeric:
        table = table.without(~_among(table.columns[device], numeric), "the entity has no numbers")
    powers = [name for name in numeric if is_power(name)]
    if powers:
        reason = "the entity is not named as power (--device reads it)"
        return table.without(~_among(table.columns[device], powers), reason)
    if len({is_other_meter_quantity(name) for name in numeric}) > 1:
        raise table.error(f"{listing(numeric)} are not all one quantity; choose with --device")
    return table


def _among(cells: Cells, wanted: Sequence[str]) -> np.ndarray:
    return np.asarray(pd.Series(cells, dtype=object).isin(wanted))


def _from_series(table: Table, options: ReadOptions, words: bool) -> Table:
    """Fields become columns, and the tags that tell series apart name the device."""
    if not len(table):
        return table
    kept = [name for name in table.columns if name not in _BOOKKEEPING]
    if "value" not in kept:  # the query has pivoted the fields already
        return _only(table, kept)
    cycle = find_column(table, "cycle", options.cycle_column)
    if cycle == "job" and options.cycle_column is None:  # Prometheus's name for what it scrapes
        cycle = None
    tags = [name for name in kept if name not in ("time", "value", "field", cycle)]
    device = find_column(table, "device", options.device_column)
    if options.device_column is None:
        device, table = _name_devices(table, device, tags)
    if device and not (options.devices or options.value_columns or words) and device == "entity_id":
        table = _like_entities(table, device, "value")
    keys = [name for name in ("time", device, cycle) if name]
    return _spread(table, keys, "field", "value") if "field" in kept else _only(table, [*keys, "value"])


def _name_devices(table: Table, device: str | None, tags: Sequence[str]) -> tuple[str | None, Table]:
    """The device's tag, joined by as many others as it takes for no two series to report at once."""
    frame = pd.DataFrame({name: pd.factorize(table.columns[name])[0] for name in tags})
    varying = [name for name in tags if frame[name].any() and name != device]
    if len(varying) > 1 and "measurement" in varying:
        varying.sort(key="measurement".__eq__)
    naming = [device] if device else []
    for name in varying:
        if not naming or frame.groupby(naming)[name].nunique().max() > 1:
            naming.append(name)
    if naming in ([], [device]):
        return device, table
    joined = np.array(
        [
            "/".join(filter(None, parts))
            for parts in zip(*(table.columns[name] for name in naming), strict=True)
        ],
        dtype=object,
    )
    return "device", replace(
        table, columns=table.columns | {"device": joined}, titles=table.titles | {"device": "device"}
    )


def _only(table: Table, names: Sequence[str]) -> Table:
    columns = {name: table.columns[name] for name in names}
    return replace(table, columns=columns, titles={name: table.titles[name] for name in names})


def _spread(table: Table, keys: Sequence[str], field: str, value: str) -> Table:
    """A row for each distinct `keys`, and a column for each field. A field that repeats gets a further row."""
    field_rows, fields = pd.factorize(table.columns[field])
    if len(fields) > MAX_COLUMNS:
        raise table.error(f"more than {MAX_COLUMNS:,} fields, which is the limit")
    rows = np.arange(len(table))
    if len(fields) > 1:
        frame = pd.DataFrame({name: pd.factorize(table.columns[name])[0] for name in keys})
        repeats = frame.groupby([*keys, field_rows]).cumcount()
        rows = frame.groupby([*keys, repeats], sort=False).ngroup().to_numpy()
    wide = _only(table, keys).take(np.unique(rows, return_index=True)[1])
    cells = np.full((len(fields), len(wide)), "", dtype=object)
    cells[field_rows, rows] = table.columns[value]
    names = name_columns([*keys, *fields])[len(keys) :]
    return replace(
        wide,
        columns=wide.columns | dict(zip(names, cells, strict=True)),
        titles=wide.titles | dict(zip(names, fields, strict=True)),
    )
