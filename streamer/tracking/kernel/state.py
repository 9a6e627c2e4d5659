"""All that is remembered about devices: plain arrays with a row for each, which never grow with time.

Fields are stored by name, and arrays by position: a new field or alert is safe, and a renamed field silently
starts afresh. Times are Unix seconds on the device's own clock, unless said otherwise. A timer that is not
running is at infinity. A field starts at 0 unless it has a default, which an array has after its length.
"""

import math
from typing import Annotated, NamedTuple, cast, get_type_hints

import numpy as np

from streamer.engine.alert_table import SLOTS
from streamer.jit.arrays import Floats, Ints, Records
from streamer.jit.records import Array, Index, attribute_view, record_type
from streamer.tracking.names import ALERTS, NO_PHASE

RECENT_READINGS = 8
LATEST_SYMBOLS, PARTS_OF_A_CYCLE = 16, 16
ALERT_COUNT = len(ALERTS)
EVENT_SLOTS = 3 + 2 * ALERT_COUNT  # a start and the two ends of a cycle, and both ends of each alert


class _Arrival:
    """`stamping` and the table write these."""

    arrived: float  # its last reading, by the connected clock
    seen: float  # its last reading or other sign of life, likewise
    status_at: float  # likewise
    clock_offset: float  # its own clock less the host's
    zone_offset: float = math.nan  # of a clock that names no zone, or NaN while unknown
    delay: float  # how long its readings are on their way, at worst
    last_delay: float  # a longer delay that has been seen only once


class _Clock:
    """`clock`, `catching_up` and `resampling` write these."""

    readings: int
    last_reading: float
    last_heard: float  # the last value that was not missing, or other sign of life
    offline_since: float = math.inf
    gateway_down_since: float = math.inf
    reports_lost_from: float = math.inf  # in mid-cycle, so its held value is unknown until its next reading
    settled: float  # the timers allow for every gap before this time
    interval: float  # between reports, or 0 while unknown
    long_gap: float  # the last gap, if it was too long to be an interval
    gaps: Annotated[Array, "<f4", RECENT_READINGS, 0]  # the latest first
    at_qos_0: bool
    open_step: int  # it ends at open_step * period
    averaged_to: float
    next_due: float = math.inf  # a tick changes nothing until after this time
    late_in_a_row: int
    fingerprints: Annotated[Array, "<u4", RECENT_READINGS, 0]
    estimated_until: float = -math.inf  # the last time that had to be guessed
    interruptions: int  # how often its phase could not be vouched for


class _Meter:
    """`counter` and `values` write these."""

    counter: float = math.nan
    counter_time: float
    counter_rose: float
    counter_overdue: float = math.inf  # by when it would have risen again, at the last rate
    counter_before_drop: float = math.inf
    counter_before_rise: float = math.inf  # the count before the last, if the last was a rise
    counter_resolution: float
    counter_peak: float  # the most watts that it has shown
    counter_leap: float  # the watts of a rise too steep to believe yet, or 0
    joules: float  # since the device was first heard
    metered_to: float = math.nan


class _Identity:
    """What no model changes."""

    cycles: int
    cycle_key: int  # a hash of the open batch's id, NO_BATCH, UNNAMED, or 0 if it has no batches
    event_times: Annotated[Array, "<f8", EVENT_SLOTS, -math.inf]  # the latest ever, of each kind
    repeats: int  # events whose time was no later than that
    previous_end: float = math.nan  # of the cycle before this one
    allowed: Annotated[Array, "<f4", SLOTS, -math.inf]  # each score's own limit, which answers have raised


class _Batches:
    """`batches` and `batch_ends` write these."""

    given_key: int  # the last that a reading had
    spent_key: int  # of the batch that a silence has ended, so that the rest of it is no second cycle
    running: Index  # 1 or -1, as it last said, or 0
    has_said_stop: bool  # after its last batch
    start_was_seen: bool  # of the open batch
    batches: int  # so far
    longest_gap: float  # between two readings of the open batch
    longest_before: float  # and of the one before
    pace: float  # the longest that has recurred of late
    last_pause: float
    usual_pause: float  # between two batches


class _Recipes:
    """Each is a hash of a name, or 0. The table changes `recipe`, and the model with it."""

    recipe: int
    next_recipe: int  # the last that a reading had
    awaits_recipe: bool  # its entries wait until the table has changed it
    drifted_recipe: int  # the one that `drifting` is about


class _Cycle:
    """`step` and `cycles` write these, for any detector."""

    cycle_start: float
    last_active: float
    last_step: float
    joules_at_start: float = math.nan
    joules_at_active: float
    joules_at_rest: float  # before the steps that may prove to be a cycle's first
    log_likelihood: float
    path_entropy: float
    phase_entropy: float
    progress: float
    peak: float
    peak_since: float
    phase_since: float
    state: Index  # the likeliest
    phase: Index = NO_PHASE
    programme: Index = NO_PHASE  # the likeliest, when it was last active
    in_cycle: bool
    is_active: bool  # at the last step
    starts_next: bool  # the next step begins a cycle, whatever its reading
    awaits_model: bool  # it changes its model between two cycles


class _BatchEnd:
    """`batches` and `batch_ends` write these."""

    patience: float = math.inf  # a silence this long ends the open batch
    is_at_end: bool  # its last reading was where cycles end
    is_at_rest: bool  # between two batches
    last_length: float
    length_before: float


class _RestartDetector:
    """For a model without fault states."""

    exiting: float  # P(the next transition is to the exit)
    exit_odds: float  # that the cycle has exited and another has begun


class _FaultStateDetector:
    """For a model with them."""

    depth: float  # how far into its chain the cycle has been
    unbroken_until: float  # when it was last sure that no new cycle had begun
    active_before_break: float  # last_active, as it was then
    joules_before_break: float  # joules_at_active, likewise
    active_since_break: int  # steps
    has_rested: bool  # since the cycle got under way, so that another may have begun
    ends_well: bool  # if it had ended then, it would have finished
    unseen_until: float  # when the filter last had to find its place anew


class _Repeating:
    """`repeating` writes these."""

    latest_symbols: Annotated[Array, "<i2", LATEST_SYMBOLS, -1]  # the latest first
    repetition: float  # bits


class _TimeLeft:
    """`remaining` writes these, for each part of a cycle by progress."""

    foretold: Annotated[Array, "<f4", PARTS_OF_A_CYCLE, 0]  # the open cycle's length, summed over the steps
    times_foretold: Annotated[Array, "<f4", PARTS_OF_A_CYCLE, 0]
    corrections: Annotated[Array, "<f4", PARTS_OF_A_CYCLE, 0]  # seconds, added to the time left


class _LevelDetector:
    """For a device without a model."""

    floor: float = math.nan  # the watts at rest
    lowest: float  # since lowest_since
    lowest_since: float
    active_since: float = math.inf
    starts_at: float = math.inf  # when that will have lasted too long for a blip
    longest_pause: float = 480.0  # in its latest cycles; until it has run, a soak is expected


class _Alerts:
    """`alerts` and `scores` write these."""

    firing: Annotated[Array, "u1", ALERT_COUNT, 0]
    began_in: Annotated[Array, "<i2", ALERT_COUNT, 0]  # the phase
    fired_at: Annotated[Array, "<f8", ALERT_COUNT, -math.inf]
    fired_in_cycle: Annotated[Array, "u1", ALERT_COUNT, 0]
    over_since: Annotated[Array, "<f8", ALERT_COUNT, math.inf]  # when one of its levels passed the threshold
    surprise: float = math.nan  # bits a step, as a moving mean
    held_since: float = math.inf  # in stuck or paused states
    is_paused: bool  # rather than stuck
    reached: Annotated[Array, "<f4", SLOTS, -math.inf]  # by each score in this cycle, while its alert fired


class _Rests:
    """`rests` writes these."""

    rest_began: float = math.nan
    recent_rest: float  # the longest of its latest rests, in seconds
    restless_since: float = math.inf  # the first cycle after its last proper rest
    shortfall: float  # of its latest runs and rests
    short_cycling_since: float = math.inf


class _Evidence:
    """`evidence` writes these."""

    judged_cycle: int  # the one that the evidence is of
    judged_to: float
    entropy_judged: float
    progress_judged: float  # the most that it has been
    missed_steps: int
    may_be_partial: bool  # the cycle seems to have begun before its first reading
    ended_unseen: bool  # there was a gap after its last step of work
    outlined_steps: int
    bucket_steps: int
    noted_above: float  # the score at which the judge is next shown the cycle


class _Verdict:
    """The judge writes these, outside the kernel."""

    last_score: float = math.nan
    suspicion: float  # the sum of the latest abnormal cycles' scores
    is_cleared: bool  # the open cycle cannot raise `abnormal` before it has ended
    is_marked: bool  # a word on the open cycle waits in its memory


class _OfAModel(
    _Cycle,
    _BatchEnd,
    _RestartDetector,
    _FaultStateDetector,
    _Repeating,
    _TimeLeft,
    _LevelDetector,
    _Alerts,
    _Rests,
    _Evidence,
    _Verdict,
):
    """These start afresh with another model."""


class Device(_Arrival, _Clock, _Meter, _Identity, _Batches, _Recipes, _OfAModel):
    """The type of a row of DEVICE, whose fields are read as attributes. It has no instances."""


DEVICE, NEW_DEVICE = record_type(Device)
_with_attributes = attribute_view(DEVICE)
ARRIVAL_FIELDS, METER_FIELDS, MODEL_FIELDS = ([*get_type_hints(own)] for own in (_Arrival, _Meter, _OfAModel))


def as_device(row: np.void) -> Device:
    """For plain Python, which reads and writes the same memory."""
    return cast(Device, _with_attributes(row))


# A device's signal has a column for each value, and these rows. New ones go at the end.
HELD, AREA, COVERED = range(3)  # the latest value; its integral over the open step; the seconds in that
SQUARE_AREA, LOWEST, HIGHEST = range(3, 6)  # likewise of its square; its range in the open step
SIGNAL_ROWS = 6
TALLY_ROWS = 8  # with limits, two tallies follow


class States(NamedTuple):
    devices: Records  # (rows,) of DEVICE
    signals: Floats  # (rows, SIGNAL_ROWS, D)
    slots: Ints  # (rows,): each device's place in the beliefs of its model
    params: Ints  # (rows,): the address of its model's KernelParams
