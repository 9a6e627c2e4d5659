"""Every alert, with the words that each output uses for it."""

from collections.abc import Iterable
from typing import NamedTuple


class Alert(NamedTuple):
    name: str
    firing: str  # after the device's name
    resolved: str
    advice: str
    is_fault: bool = True  # of the cycle that it fires in, and not of the network or of many cycles
    advice_at_rest: str | None = None  # where it differs between two cycles
    advice_with_trouble: str | None = None  # where trouble with the set-up could explain it


# Alerts are stored by position, so a new one goes at the end.
ALERT_TABLE = (
    Alert(
        "uncertain",
        "is in an uncertain phase",
        "is in a known phase again",
        "Two phases or programmes look alike here, so do not act on the phase or the time left.",
    ),
    Alert(
        "stalled",
        "has stalled",
        "is no longer stalled",
        "The run is not moving on. Go and look: a jam, an open door, or a device that cannot sleep.",
        advice_at_rest="It should have started again by now. Go and look.",
    ),
    Alert(
        "unexplained",
        "has unexplained readings",
        "fits its model again",
        "On one run, suspect the device. On every run, suspect the plug, its scale or the model.",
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


def faults_among(names: Iterable[str]) -> list[str]:
    """Those of a cycle's alerts that say something of the cycle."""
    return [name for name in names if BY_NAME[name].is_fault]
