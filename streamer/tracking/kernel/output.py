"""What the kernel tells its caller: notes, each with a copy of the device at that moment."""

from typing import Annotated, NamedTuple

import numba
import numpy as np

from streamer.jit.arrays import Ints, Records, subroutine
from streamer.jit.references import Matrices, Matrix, reader_of
from streamer.tracking.kernel.state import ALERT_COUNT, DEVICE, TALLY_ROWS, Device

STARTED, FINISHED, ABANDONED, FIRING, RESOLVED, CLOSED, NEW_PHASE, NEW_BATCH, IMPOSSIBLE, STEP = range(10)
SUSPECT, SIGNED = range(10, 12)  # for the judge: a cycle that is under way, and one that is about to end
NEW_RECIPE = 12  # a reading has named another

NO_ALERT = -1
CAPACITY = 1024
MAX_NOTES_A_STEP = 20 + 2 * ALERT_COUNT
EVIDENCE_CAPACITY, MAX_EVIDENCE_A_STEP = 32, 8
MICROSECOND = 1e-6  # the finest time that an event's id holds
LIKELIEST_PHASES = 4

# A note of a new phase has the phase before in the place of an alert, and one for the judge has the place
# of its evidence.
NOTE = np.dtype([("kind", "i8"), ("alert", "i8"), ("row", "i8"), ("time", "f8"), ("repeat", "i8")])

# What no alert needs, and so is worked out only for a replay, a status or a scrape.
DETAIL = np.dtype(
    [
        ("state_entropy", "f8"),
        ("programme_now", "i8"),
        ("remaining", "f8"),
        ("remaining_low", "f8"),
        ("remaining_high", "f8"),
        ("likeliest_phases", "i2", (LIKELIEST_PHASES,)),
        ("their_probabilities", "f4", (LIKELIEST_PHASES,)),
    ]
)

COUNT, ROW, EVIDENCE = range(3)


class OutputBuffer(NamedTuple):
    notes: Annotated[Records, numba.from_dtype(NOTE)[::1]]
    devices: Annotated[Records, numba.from_dtype(DEVICE)[::1]]
    details: Annotated[Records, numba.from_dtype(DETAIL)[::1]]  # filled for steps
    observations: Matrix  # likewise: learning reads the steps that tracking takes
    evidence: Matrices
    tallies: Matrices  # filled for the end of a cycle, where there are limits
    cursor: Ints  # how many notes there are, the row that the next is about, and how much evidence
    with_steps: bool
    with_details: bool  # of those steps

    @classmethod
    def new(
        cls, dimension: int, evidence_rows: int, *, with_steps: bool, with_details: bool
    ) -> "OutputBuffer":
        notes, devices, details = (np.zeros(CAPACITY, dtype) for dtype in (NOTE, DEVICE, DETAIL))
        observations = np.zeros((CAPACITY, dimension))
        evidence, cursor = np.zeros((EVIDENCE_CAPACITY, evidence_rows, 1 + dimension)), np.zeros(3, np.int64)
        tallies = np.zeros((CAPACITY, TALLY_ROWS, dimension))
        return cls(notes, devices, details, observations, evidence, tallies, cursor, with_steps, with_details)


output_at = reader_of(OutputBuffer)


@subroutine
def note(output: OutputBuffer, device: Device, time: float, kind: int, alert: int) -> None:
    head = output.notes[output.cursor[COUNT]]
    head.kind, head.alert, head.row, head.time, head.repeat = kind, alert, output.cursor[ROW], time, 0
    if kind <= CLOSED:
        # An event's id is made of its time, which a clock that starts again at each boot shows twice.
        slot = kind if alert == NO_ALERT else 3 + 2 * alert + (kind != FIRING)
        if time < device.event_times[slot] + MICROSECOND:
            device.repeats += 1
            head.repeat = device.repeats
        device.event_times[slot] = max(device.event_times[slot], time)
    output.devices[output.cursor[COUNT]] = device
    output.cursor[COUNT] += 1


@subroutine
def is_full(output: OutputBuffer) -> bool:
    lacks_room = output.cursor[EVIDENCE] > len(output.evidence) - MAX_EVIDENCE_A_STEP
    return bool(lacks_room or output.cursor[COUNT] > len(output.notes) - MAX_NOTES_A_STEP)
