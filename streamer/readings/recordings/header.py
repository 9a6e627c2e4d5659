"""Where a delimited file's header is, and what separates its cells."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass

from streamer.readings.recordings.columns import has_role
from streamer.readings.recordings.dates import looks_like_time
from streamer.readings.recordings.numbers import NUMBER

HEAD_LINES = 300
ANNOTATIONS = frozenset({"#datatype", "#group", "#default"})  # InfluxDB's rows above each header
_DELIMITERS = "\t;|,"  # the comma is last, since it also turns up inside cells


@dataclass(frozen=True)
class Header:
    delimiter: str
    titles: list[str] | None  # None where the file starts with its readings
    width: int
    lines_above_readings: int


def find_header(lines: Sequence[str]) -> Header | None:
    """The likeliest header: a row that names a time, and has the most readings of its width below it."""
    best: tuple[bool, int, int] = (False, 0, 0)
    found = None
    for delimiter in _DELIMITERS:
        rows = [_split(line, delimiter) for line in lines]
        widths = [_filled_width(row) if is_reading(row) else 0 for row in rows]
        for index, row in enumerate(rows):
            if sum(map(bool, row)) < 2 or row[0] in ANNOTATIONS:
                continue
            fitting = sum(
                2 <= width <= len(row) <= len(below) + 1
                for width, below in zip(widths[index:], rows[index:], strict=True)
            )
            if widths[index]:
                # A dated line of a banner is not where a file with no header starts.
                score = (False, fitting if _starts_like_reading(row) else 0, -1)
                header = Header(delimiter, None, len(row), index)
            else:
                score = (names_time(row), fitting, index if fitting or names_time(row) else -1)
                header = Header(delimiter, row, len(row), index + 1)
            if score > best:
                best, found = score, header
    return found


def names_time(row: Sequence[str]) -> bool:
    return any(has_role(cell, "time") for cell in row)


def is_reading(row: Sequence[str]) -> bool:
    return _starts_like_reading(row) or any(map(looks_like_time, row))


def _starts_like_reading(row: Sequence[str]) -> bool:
    return bool(row) and (looks_like_time(row[0]) or bool(NUMBER.fullmatch(row[0])))


def _filled_width(row: Sequence[str]) -> int:
    last_filled = max(position for position, cell in enumerate(row, 1) if cell)
    return max(last_filled, min(len(row), 2))


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return []
