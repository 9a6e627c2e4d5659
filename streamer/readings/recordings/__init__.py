"""Recording files, as users have them, to readings in order of time. See docs/recordings.md."""

from streamer.readings.recordings.columns import find_column, find_time_column
from streamer.readings.recordings.files import read_table
from streamer.readings.recordings.options import ReadOptions
from streamer.readings.recordings.recording import Recording, read_recordings
from streamer.readings.recordings.table import LeftOut, Table
from streamer.readings.recordings.times import parse_times

__all__ = [
    "LeftOut",
    "ReadOptions",
    "Recording",
    "Table",
    "find_column",
    "find_time_column",
    "parse_times",
    "read_recordings",
    "read_table",
]
