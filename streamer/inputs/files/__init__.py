"""Recording files, as users have them, to readings in order of time. See docs/reference/recordings.md."""

from streamer.inputs.files.columns import find_column, find_time_column
from streamer.inputs.files.files import read_tables
from streamer.inputs.files.options import ReadOptions
from streamer.inputs.files.recording import Recording, read_recordings
from streamer.inputs.files.table import LeftOut, Table
from streamer.inputs.files.times import parse_times

__all__ = [
    "LeftOut",
    "ReadOptions",
    "Recording",
    "Table",
    "find_column",
    "find_time_column",
    "parse_times",
    "read_recordings",
    "read_tables",
]
