"""Every alert: what raises it, its keys in a model or a config, and each output's words for it."""

from collections.abc import Iterable
from typing import NamedTuple


class Score(NamedTuple):
    """A number that raises an alert when it is over its limit. `tracking.kernel.scores` works it out."""

    name: str
    slot: int  # where what answers have allowed it is stored. A new score takes the next free one
    key: str | None  # of its limit, under `alerts.NAME`
    meaning: str = ""  # of that key
    why: str = ""  # with any of {score}, {limit}, {lasted} and {in_phase}
    default: float | None = None  # the limit where none is given
    is_timer: bool = False  # in seconds, and not a level
    may_be_negative: bool = False


class Alert(NamedTuple):
    name: str
    firing: str  # after the device's name
    resolved: str
    advice: str
    is_fault: bool = True  # of the cycle that it fires in, and not of the network or of many cycles
    advice_at_rest: str | None = None  # where it differs between two cycles
    advice_with_trouble: str | None = None  # where trouble with the set-up could explain it
    is_never_learned: bool = False  # a cycle that it fires in is left out of the next model
    scores: tuple[Score, ...] = ()  # without any, the clock or the judge decides


# Alerts are stored by position, so a new one goes at the end.
ALERT_TABLE = (
    Alert(
        "uncertain",
        "is in an uncertain phase",
        "is in a known phase again",
        "Two phases or programmes look alike here, so do not act on the phase or the time left.",
        scores=(
            Score(
                "phase_entropy",
                0,
                "above_bits",
                "The limit on the entropy of the current phase.",
                "cannot tell which phase it is in, for {lasted}: "
                "phase entropy {score:.2f} bits, limit {limit:.3g} bits",
            ),
            Score(
                "path_entropy",
                2,
                "path_above_bits",
                "The limit on the entropy of the cycle's whole path.",
                "cannot tell which way the cycle has gone, for {lasted}: "
                "path entropy {score:.2f} bits, limit {limit:.3g} bits",
            ),
        ),
    ),
    Alert(
        "stalled",
        "has stalled",
        "is no longer stalled",
        "The run is not moving on. Go and look: a jam, an open door, or a device that cannot sleep.",
        advice_at_rest="It should have started again by now. Go and look.",
        is_never_learned=True,
        # Its keys are `schema.Stalled`, and `tracking.reasons` weighs its timers against each other.
        scores=(
            Score(
                "no_progress",
                1,
                "after",
                why="no progress{in_phase} for {score}, limit {limit}",
                is_timer=True,
            ),
            Score("in_phase", 3, "phases", is_timer=True),
            Score("stuck", 5, "stuck_for", is_timer=True),
            Score("repetition", 6, "repeats_above_bits"),
            Score("paused", 7, "paused_for", is_timer=True),
            Score("restless", 9, "restless.for_", is_timer=True),
            Score("short_cycles", 11, None, default=0.0, is_timer=True),
            Score("at_rest", 13, "phases", is_timer=True),
        ),
    ),
    Alert(
        "unexplained",
        "has unexplained readings",
        "fits its model again",
        "On one run, suspect the device. On every run, suspect the plug, its scale or the model.",
        is_never_learned=True,
        scores=(
            Score(
                "surprise",
                4,
                "above_bits",
                "The limit on the mean surprise of a step.",
                "readings do not fit the model{in_phase}: {score:.1f} bits of surprise a step, "
                "limit {limit:.3g}; if the device is well, the model or the scale no longer fits",
                may_be_negative=True,
            ),
        ),
    ),
    Alert(
        "silent",
        "has gone silent",
        "is reporting again",
        "Check the plug and its network.",
        is_fault=False,
        advice_with_trouble="The trouble with the set-up, above, may be the cause.",
    ),
    Alert(
        "abnormal",
        "is running abnormally",
        "is running normally again",
        "It stays until a healthy run, or until you answer.",
    ),
    Alert(
        "drifting",
        "is drifting",
        "is back near its baseline",
        "This may be wear, or only the season. If all is well, accept it as the new normal.",
        is_fault=False,
    ),
)
BY_NAME = {alert.name: alert for alert in ALERT_TABLE}
FAULTS = tuple(alert.name for alert in ALERT_TABLE if alert.is_fault)

# Each with the position of its alert.
SCORES = tuple((index, score) for index, alert in enumerate(ALERT_TABLE) for score in alert.scores)
LEVELS = tuple((alert, score) for alert, score in SCORES if not score.is_timer)
TIMERS = tuple((alert, score) for alert, score in SCORES if score.is_timer)

# These two slots bound the lengths at which going quiet is a cycle's end. The first is negated.
ENDS_FROM, ENDS_UNTIL = 14, 15
SLOTS = 1 + max(ENDS_UNTIL, *(score.slot for _, score in SCORES))


def faults_among(names: Iterable[str]) -> list[str]:
    """Those of a cycle's alerts that say something of the cycle."""
    return [name for name in names if BY_NAME[name].is_fault]
