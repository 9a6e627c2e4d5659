"""A file of any format, as named columns of text that remember their lines."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streamer.errors import InputError
from streamer.inputs.files.column import Cells, Column, ColumnBuilder, Columns, Packed, Selection
from streamer.jit.arrays import Bools, Ints

# "series" has a row for each value, with tags. "events" is a Windows event log.
Layout = Literal["plain", "headerless", "recorded", "series", "events"]

MAX_COLUMNS = 1000
MAX_CELLS = 100_000_000
BLOCK_ROWS = 10_000  # rows are packed this many at a time, so that equal cells share their memory
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")


@dataclass(frozen=True)
class LeftOut:
    """The rows that could not be used for one reason, and where the first of them is."""

    reason: str
    count: int
    path: Path
    line: int

    def __str__(self) -> str:
        rows = "1 row" if self.count == 1 else f"{self.count:,} rows"
        return f"left out {rows}: {self.reason} (first at {self.path}, line {self.line})"


class Omissions(dict[str, LeftOut]):
    """A tally of rows left out, by reason."""

    def add(self, reason: str, path: Path, line: int, count: int = 1) -> None:
        before = self.get(reason, LeftOut(reason, 0, path, line))
        self[reason] = replace(before, count=before.count + count)


@dataclass(frozen=True)
class Table:
    path: Path
    columns: Columns  # by normalised name; cells are trimmed, and "" where absent
    titles: dict[str, str]  # each column's name as the file spells it
    lines: NDArray[np.intc]  # each row's line in the file, from 1
    left_out: Omissions = field(default_factory=Omissions)  # shared with the tables cut from this one
    layout: Layout = "plain"
    reports: str | None = None
    reports_by_monitor: dict[str, str] = field(default_factory=dict)
    holds: bool = False  # the format has no row while a value rests, however long that is
    fields: tuple[str, ...] = ()  # the columns that were rows of their own; "" in one is no news
    values: tuple[str, ...] = ()  # the columns that the file itself says are values
    tags: tuple[str, ...] = ()  # the columns that tell series apart, where the format says which they are
    notes: tuple[str, ...] = ()  # for the user
    has_one_date: bool = False  # the column `date` is the header's, and so that of the earliest row
    has_nulls: bool = False  # "" may stand for JSON's null, and so is never a value that holds
    banner: str = ""  # the lines above the header
    date_order: str | None = None  # where the format fixes it
    decimal_mark: str | None = None  # what "1.234" means here, if no other cell shows it

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, name: str) -> Column:
        return self.columns.stored[name]

    def take(self, rows: Bools | Ints | slice) -> "Table":
        columns = Columns({name: column.take(rows) for name, column in self.columns.stored.items()})
        return replace(self, columns=columns, lines=self.lines[rows])

    def only(self, names: Sequence[str]) -> "Table":
        columns = Columns({name: self.column(name) for name in names})
        return replace(self, columns=columns, titles={name: self.titles[name] for name in names})

    def with_column(self, name: str, cells: Cells | Column, title: str | None = None) -> "Table":
        titles = self.titles | {name: self.titles.get(name, name) if title is None else title}
        column = cells if isinstance(cells, Column) else Column(cells)
        return replace(self, columns=Columns(self.columns.stored | {name: column}), titles=titles)

    def codes(self, column: str | None) -> Ints:
        """Equal for equal cells, and in order of first appearance. All 0 where there is no column."""
        return self.column(column).codes() if column else np.broadcast_to(np.int64(0), len(self))

    def distinct(self, column: str) -> list[str]:
        return list(self.column(column).distinct())

    def cell(self, column: str, row: int) -> str:
        return str(self.column(column).take(slice(row, row + 1)).text[0])

    def rows_with(self, column: str, wanted: Iterable[str]) -> Bools:
        codes, distinct = self.column(column).factorized()
        return np.fromiter(map(set(wanted).__contains__, distinct), dtype=bool)[codes]

    def leave_out(self, rows: Bools, reason: str) -> None:
        if rows.any():
            self.left_out.add(reason, self.path, int(self.lines[rows].min()), int(rows.sum()))

    def without(self, rows: Bools, reason: str) -> "Table":
        """The other rows. Those dropped are counted in `left_out`."""
        self.leave_out(rows, reason)
        if not rows.any():
            return self
        kept = np.flatnonzero(~rows)
        columns = {
            name: Selection(column, kept) if column.is_packed else column.take(kept)
            for name, column in self.columns.stored.items()
        }
        return replace(self, columns=Columns(columns), lines=self.lines[kept])

    def sample(self, column: str) -> list[str]:
        """A few hundred filled cells from all over a column, to judge what it holds."""
        return self.column(column).sample

    def error(self, cause: str, row: int | None = None) -> InputError:
        place = "" if row is None else f", line {self.lines[row]}"
        return InputError(f"{self.path}{place}: {cause}")

    def listing(self, columns: Iterable[str]) -> str:
        return listing([self.titles[name] for name in columns])


@dataclass(frozen=True)
class Block:
    """Consecutive rows under one header."""

    titles: Sequence[str]
    columns: Sequence[Cells | Packed]
    lines: Ints

    @classmethod
    def pack(cls, titles: Sequence[str], cells_by_row: list[str], lines: list[int]) -> "Block":
        codes, distinct = pd.factorize(np.array(cells_by_row, dtype=object))
        trimmed = np.array(list(map(str.strip, distinct)), dtype=object)
        return cls(
            titles, list(trimmed[codes].reshape(len(lines), len(titles)).T), np.array(lines, dtype=np.int64)
        )


def join_blocks(path: Path, blocks: Iterable[Block], left_out: Omissions, likely_rows: int = 0) -> Table:
    """One table with every block's columns, less the rows that are empty."""
    builders: dict[str, ColumnBuilder] = {}
    titles: dict[str, str] = {}
    lines = array("i")
    for block in blocks:
        names = name_columns(block.titles)
        check_size(path, len(lines) + len(block.lines), len(titles.keys() | names))
        for name, title, cells in zip(names, block.titles, block.columns, strict=True):
            titles.setdefault(name, title.strip() or name)
            builders.setdefault(name, ColumnBuilder(likely_rows)).put(len(lines), cells)
        lines.frombytes(block.lines.astype(np.intc).tobytes())
    columns = {name: builder.column(len(lines)) for name, builder in builders.items()}
    is_filled = np.zeros(len(lines), dtype=bool)
    for column in columns.values():
        if not is_filled.all():
            is_filled |= column.filled()
    table = Table(path, Columns(columns), titles, np.frombuffer(lines, np.intc), left_out)
    return table if is_filled.all() else table.take(is_filled)


def check_size(path: Path, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{path}: over the limit of {MAX_COLUMNS:,} columns")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{path}: over the limit of {MAX_CELLS:,} cells a file; split it by month")


def slug(title: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", title.casefold()))


def normalise(title: str) -> str:
    """`Power (W)` is `power`, and `Batch ID` is `batch_id`."""
    return slug(_BRACKETS.sub(" ", title)) or slug(title)


def written_unit(title: str) -> str:
    return "".join(_BRACKETS.findall(title)).strip()


def unit_of(title: str) -> str:
    return written_unit(title).casefold()


def name_columns(titles: Sequence[str]) -> list[str]:
    """Distinct normalised names. What is in brackets stays where it alone tells two columns apart."""
    uses = Counter(map(normalise, titles))
    names: dict[str, None] = {}
    for position, title in enumerate(titles, 1):
        name = (normalise(title) if uses[normalise(title)] == 1 else slug(title)) or f"unnamed_{position}"
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(names)


def shown(text: str) -> str:
    """A user's text, short and with no control characters, for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
    return ", ".join(map(shown, names[:12])) + more
