"""Files and folders to one recording."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streamer.engine.schema import MAX_UNIT
from streamer.errors import InputError
from streamer.inputs.files.column import Cells
from streamer.inputs.files.columns import find_column, find_time_column
from streamer.inputs.files.files import files_in, read_tables
from streamer.inputs.files.options import ReadOptions
from streamer.inputs.files.overlap import default_names, lookalikes
from streamer.inputs.files.part import LABELS, Part
from streamer.inputs.files.quantities import is_power, meter_words
from streamer.inputs.files.readings import read_part
from streamer.inputs.files.table import LeftOut, Omissions, Table, listing
from streamer.inputs.files.times import DateOrderError, proven_date_order
from streamer.jit.arrays import Bools, Floats, Ints

_NO_OPTIONS = ReadOptions()


@dataclass(frozen=True, eq=False)
class Recording:
    """T readings of D values each, in order of time."""

    times: Floats  # (T,) Unix seconds; ties are in the order in which they happened
    devices: tuple[str, ...]  # in order of first reading
    device_rows: Ints  # (T,) into `devices`
    cycles: Cells | None  # (T,) batch or job ids, str or None; None where there is no such column
    columns: tuple[str, ...]  # (D,) normalised names
    values: NDArray[Any]  # (T, D) floats with NaN for missing, or with words=True str with None
    reports: str | None = None  # "on_change" where the format implies it
    left_out: tuple[LeftOut, ...] = ()  # one for each reason; str() of each is a line for people
    steps: Cells | None = None  # (T,) the machine's own step names, str or None; None without such a column
    units: tuple[str, ...] = ()  # (D,) in lower case, or "" where no title gives one; () if not from files
    notes: tuple[str, ...] = ()  # choices that the reader made, and that a person should hear of
    faults: Cells | None = None  # (T,) a fault's name, or None for a healthy row; None without such a column
    recipes: Cells | None = None  # (T,) str or None; likewise
    running: Bools | None = None  # (T,) likewise
    good: Bools | None = None  # (T,) where the column of faults says in a word that all was well; likewise
    written_units: tuple[str, ...] = ()  # (D,) `units` as the first file spells them
    is_thinned: bool = False  # each row is the mean of several readings

    @property
    def remarks(self) -> list[str]:
        """The lines that a command prints about its files."""
        return [*map(str, self.left_out), *self.notes]

    @property
    def named_units(self) -> dict[str, str]:
        """For people, by column. `Nm` and `nm` differ, so the case is the title's."""
        stated = zip(self.columns, self.units, self.written_units, strict=False)
        spelt = {name: {"w": "W", "kw": "kW"}.get(unit, written) for name, unit, written in stated}
        return {name: unit for name, unit in spelt.items() if 0 < len(unit) <= MAX_UNIT}

    def rows(self, some: Ints | slice) -> "Recording":
        columns = {name: getattr(self, name) for name in ("times", "device_rows", "values", *LABELS)}
        return replace(self, **{name: own[some] for name, own in columns.items() if own is not None})


def read_recordings(
    paths: Iterable[Path | str],
    options: ReadOptions = _NO_OPTIONS,
    *,
    dimension: int | None = None,
    names: tuple[str, ...] = (),
    words: bool = False,
) -> Recording:
    """Read files and folders as one recording, or raise InputError.

    `dimension` is how many values the model takes, and `names` are the columns that it was learned from.
    `words` keeps the values as text, for a categorical model.
    """
    given = [Path(path) for path in paths]
    sources = _sources(given)
    parts: list[Part] = []
    left_out = Omissions()
    proven_order = None
    for table, device in ((table, device) for path, device in sources.items() for table in read_tables(path)):
        wanted: dict[str, Any] = {"dimension": dimension, "names": names, "words": words}
        try:
            before = Omissions(table.left_out)
            part = read_part(table, options, **wanted)
        except DateOrderError:
            if not (proven_order := proven_order or _date_order_among(sources, options)):
                raise
            table = replace(table, date_order=proven_order, left_out=before)
            part = read_part(table, options, **wanted)
        for omission in table.left_out.values():
            left_out.add(omission.reason, omission.path, omission.line, omission.count)
        if part and part.devices is None and device:
            part = replace(part, devices=(device,))
        if part and len(part.times):
            parts.append(part)
            dimension, names = len(part.columns), names or part.columns  # later files follow the first
        del table  # before the next is read, and the parts are merged
    if not parts:
        raise _nothing_in(given, list(sources), options, left_out)
    return _merge(parts, options, tuple(left_out.values()))


def recording_of_table(
    table: Table,
    options: ReadOptions,
    *,
    dimension: int | None = None,
    names: tuple[str, ...] = (),
    words: bool = False,
) -> Recording:
    """As `read_recordings`, for rows that come from no file."""
    part = read_part(table, options, dimension=dimension, names=names, words=words)
    if not part or not len(part.times):
        raise _nothing_in([table.path], [], options, table.left_out)
    return _merge([part], options, tuple(table.left_out.values()))


def _sources(paths: Sequence[Path]) -> dict[Path, str | None]:
    """Each file once, with the device that its folder names."""
    folders = {path: path.resolve().name for path in paths if path.is_dir()}
    if len(set(folders.values())) < len({path.resolve() for path in folders}):
        folders = {path: path.as_posix() for path in folders}
    return {
        file: folders.get(path) for path in paths for file in (files_in(path) if path in folders else [path])
    }


def _date_order_among(paths: Iterable[Path], options: ReadOptions) -> str | None:
    for table in chain.from_iterable(map(read_tables, filter(Path.is_file, paths))):
        if len(table) and (order := proven_date_order(table, find_time_column(table, options.time_column))):
            return order
    return None


def _nothing_in(
    given: Sequence[Path], files: Sequence[Path], options: ReadOptions, left_out: Omissions
) -> InputError:
    causes = [str(omission) for omission in left_out.values()]
    if files and files[0].is_file() and len(table := read_tables(files[0])[0]):
        for flag, wanted, column in (
            ("--monitor", [options.monitor] if options.monitor else [], "monitor"),
            ("--device", options.devices, find_column(table, "device", options.device_column)),
        ):
            if wanted and column and column in table.columns:
                causes.append(f"{flag} is {listing(wanted)}, among {listing(table.distinct(column))}")
    return InputError("; ".join([f"{', '.join(map(str, given[:3]))}: no readings", *causes]))


def _merge(parts: Sequence[Part], options: ReadOptions, left_out: tuple[LeftOut, ...]) -> Recording:
    _check_alike(parts)
    times = _joined([part.times for part in parts])
    order: Ints | slice = slice(None) if (times[1:] >= times[:-1]).all() else np.argsort(times, kind="stable")
    names: dict[str, int] = {}
    codes = []
    for part, default in zip(parts, default_names(parts), strict=True):
        own = [names.setdefault(name, len(names)) for name in part.devices or [default]]
        codes.append(np.array(own, np.min_scalar_type(len(names)))[part.device_rows])
    rows = _joined(codes)
    if options.devices:
        present = np.array(list(names), dtype=object)[pd.unique(rows)]
        if absent := sorted(set(options.devices) - set(present)):
            raise InputError(f"{parts[0].path}: no readings of --device {listing(absent)}")
        order = np.arange(len(rows))[order]
        order = order[np.isin(rows[order], [names[name] for name in options.devices])]
    device_rows, heard = pd.factorize(rows[order], size_hint=len(names))
    devices = np.array(list(names), dtype=object)[heard]

    def labels(name: str, default: object = None) -> Cells | None:
        if not any(name in part.labels for part in parts):
            return None
        return _joined([_or(part.labels.get(name), default, part) for part in parts])[order]

    running = labels("running", True)  # a file without the column ends no cycle
    good = labels("good")
    return Recording(
        times=times[order],
        devices=tuple(devices),
        device_rows=device_rows,
        cycles=labels("cycles"),
        columns=parts[0].columns,
        values=_joined([part.values for part in parts])[order],
        reports="on_change" if all(part.reports for part in parts) else None,
        left_out=left_out,
        steps=labels("steps"),
        faults=labels("faults"),
        good=None if good is None else good.astype(bool),
        recipes=labels("recipes"),
        running=None if running is None else running.astype(bool),
        units=tuple(max(units) for units in zip(*(part.units for part in parts), strict=True)),
        written_units=parts[0].written_units,
        notes=(*dict.fromkeys(note for part in parts for note in part.notes), *lookalikes(list(devices))),
    )


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return np.ascontiguousarray(arrays[0]) if len(arrays) == 1 else np.concatenate(arrays)


def _or(cells: Cells | None, default: object, part: Part) -> Cells:
    return np.array([default], dtype=object).repeat(len(part.times)) if cells is None else cells


def _check_alike(parts: Sequence[Part]) -> None:
    """Files of one recording must come from one monitor, and hold the same quantities in the same units."""
    monitors = {part.monitor: part.path for part in parts if part.monitor}
    if len(monitors) > 1:
        path = list(monitors.values())[1]
        raise InputError(
            f"{path}: the files hold the monitors {listing(list(monitors))}; choose with --monitor"
        )
    for position in range(len(parts[0].columns)):
        units = {part.units[position]: part.path for part in parts if part.units[position]}
        names = {part.columns[position]: part.path for part in parts}
        quantities = {name: path for name, path in names.items() if is_power(name) or meter_words(name)}
        for found in (units, quantities if len(set(map(is_power, quantities))) > 1 else {}):
            if len(found) > 1:
                (first, first_path), *_, (last, last_path) = found.items()
                raise InputError(f"{last_path}: the values are {last!r} here, and {first!r} in {first_path}")
