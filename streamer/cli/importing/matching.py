"""Which device each series of an export is: by its readings, or else by its name."""

import difflib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from streamer.cli.importing.device import Destination, Device
from streamer.common.wording import plain_letters
from streamer.inputs.files import Recording
from streamer.inputs.files.table import listing, shown
from streamer.inputs.payloads.topics import TopicPattern
from streamer.jit.arrays import Floats
from streamer.store.entries import TAG, TIME, VALUES

MIN_SHARED, MAX_SHARED = 20, 2000  # readings of one time, on which two series are compared
MIN_AGREEMENT = 0.8
MAX_SKEW = 2.0  # seconds, between two programs' times for one message
GUESSED = "as a new device, since none has reported yet"
_DOMAIN = re.compile(r"^sensor\.")
_QUANTITY = re.compile(
    r"(?<=.)(_(switch_0|energy|active|current|electric|total))*_(power|energy|consumption|watts?|leistung)(_w)?$",
    re.IGNORECASE,
)


class Match(NamedTuple):
    device: Device | None
    why: str


def match(series: Mapping[str, Recording], destinations: Sequence[Destination]) -> dict[str, Match]:
    """What is in doubt is left to the user, since a wrong past gives a wrong model."""
    devices = [device for own in destinations for device in own.devices(only_likely=True)]
    alike = _alike_in_readings(series, devices)
    found = {}
    for name in series:
        named = [device for device in devices if _is_named_as(name, device)]
        if len(both := [device for device in named if device in alike[name]] or alike[name]) == 1:
            found[name] = Match(both[0], "by its name" if both[0] in named else "by its readings")
        elif len(named := [device for device in named if device.name == name] or named) == 1:
            found[name] = Match(named[0], "by its name")
        elif named:
            places = [f"{own.destination.monitor.name}/{own.name}" for own in named]
            found[name] = Match(None, f"it could be any of {listing(places)}")
        else:
            found[name] = _unknown(name, destinations, devices, is_alone=len(series) == 1)
    claims = Counter(own.device for own in found.values())
    for name, (device, _) in found.items():
        if device and claims[device] > 1:
            found[name] = Match(None, f"it is one of several series that look like {shown(device.name)}")
    return found


def _unknown(
    name: str, destinations: Sequence[Destination], devices: list[Device], *, is_alone: bool
) -> Match:
    if len(destinations) == 1:
        (only,) = destinations
        if device := only.only_device():
            if is_alone:
                return Match(Device(only, device), "as the monitor's only device")
        elif not (any(only.stored.values()) or is_unnamed(name)):
            return Match(Device(only, _stem(name, only)), GUESSED)
    if is_unnamed(name):
        return Match(None, "the file does not name its device")
    spellings = {plain_letters(own): device.name for device in devices for own in _names_of(device)}
    near = difflib.get_close_matches(plain_letters(_stem(name, destinations[0])), spellings, 1, 0.6)
    return Match(None, "it matches no device" + "".join(f"; is it {shown(spellings[own])}?" for own in near))


def is_unnamed(series: str) -> bool:
    """The reader's names for the series of files that give none."""
    return bool(re.fullmatch(r"device(-\d+)?", series))


def _is_named_as(name: str, device: Device) -> bool:
    spellings = {*map(plain_letters, (name, _DOMAIN.sub("", name), _stem(name, device.destination)))}
    return any(plain_letters(own) in spellings for own in _names_of(device))


def _names_of(device: Device) -> tuple[str, str]:
    return device.name, device.preference.label(device.name)


def _stem(name: str, destination: Destination) -> str:
    """`sensor.washer_power`, and Telegraf's tag `tele/washer/SENSOR`, are both `washer`."""
    in_topic = destination.monitor.topic and TopicPattern(destination.monitor.topic).device(name)
    return in_topic if in_topic and in_topic != name else _QUANTITY.sub("", _DOMAIN.sub("", name))


def _alike_in_readings(series: Mapping[str, Recording], devices: list[Device]) -> dict[str, list[Device]]:
    alike: dict[str, list[Device]] = {name: [] for name in series}
    numeric = {name: own for name, own in series.items() if own.values.dtype.kind == "f"}
    for device in devices if numeric else ():
        entries = device.entries(min(own.times[0] for own in numeric.values()))
        stored = stored_readings(entries)
        for name, own in numeric.items():
            if _agree(*side_by_side(own, stored)):
                alike[name].append(device)
    return alike


def stored_readings(entries: Floats) -> tuple[Floats, Floats]:
    """Their times in order, and their first values."""
    read = entries[(entries[:, TAG] >= 0) & np.isfinite(entries[:, VALUES])]
    order = np.argsort(read[:, TIME], kind="stable")
    return read[order, TIME], read[order, VALUES]


def side_by_side(series: Recording, stored: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """Where both cover the same time: the series' values, and what the daemon last had at each."""
    times, values = stored
    if not len(times):
        return values, values
    rows = np.arange(*np.searchsorted(series.times, [times[0], times[-1]]))
    rows = rows[:: len(rows) // MAX_SHARED + 1]
    rows = rows[np.isfinite(series.values[rows, 0])]
    own, at = series.values[rows, 0], series.times[rows]
    before, after = (values[np.searchsorted(times, at + skew, side="right") - 1] for skew in (0, MAX_SKEW))
    return own, np.where(abs(own - before) <= abs(own - after), before, after)


def _agree(own: Floats, stored: Floats) -> bool:
    """Any two plugs at rest agree, and so do two steady loads. So only changes of level count."""
    if len(own) < MIN_SHARED:
        return False
    tolerance = 0.02 * np.maximum(abs(own), abs(stored)) + 0.5
    changes = np.append(False, (abs(np.diff(own)) > tolerance[1:]) | (abs(np.diff(stored)) > tolerance[1:]))
    return bool(
        changes.sum() >= MIN_SHARED and (abs(own - stored) <= tolerance)[changes].mean() >= MIN_AGREEMENT
    )
