"""What tracking made of a device's readings, worked out again from the log when someone looks."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from streamer.config.quantity import UNIT
from streamer.engine.spec import ModelSpec
from streamer.inputs.payloads.names import in_model_order
from streamer.jit.arrays import Bools, Floats
from streamer.monitor.pipeline import MonitorPipeline
from streamer.store.entries import ESTIMATED_READING, SIGN, TAG, TIME, UNSET_CLOCK, VALUES, are_readings
from streamer.tracking.events import Json
from streamer.tracking.group import ModelGroup
from streamer.tracking.playing import pieces
from streamer.tracking.readings import ALIVE, RECORDED, TICK, UNCHANGED, Moment, Readings
from streamer.tracking.settings import Settings
from streamer.tracking.snapshots import Steps
from streamer.tracking.table import DeviceTable

MAX_STEPS = 20_000  # about 0.2 s of work, for a view that is refreshed every 2 s
NAME = "device"
WATTS = {1.0: "W", 1000.0: "kW"}


def values_of(monitor: MonitorPipeline, group: ModelGroup) -> list[Json]:
    """Each value's name and unit, and whether it tells of the time before it."""
    config, spec, dimension = monitor.monitor, group.spec, monitor.table.dimension
    names = [*map(str, (spec and spec.values) or config.value)]
    paths = in_model_order(config.value, names) if dimension > 1 and config.model else config.value
    units = [config.units.get(path) or _stated(path) for path in paths] or [None] * dimension
    if dimension == 1:
        units = [units[0] or config.unit or WATTS.get(monitor.table.settings.watts_per_value)]
    if spec and len(spec.units) == len(units):
        units = [unit or learned or None for unit, learned in zip(units, spec.units, strict=True)]
    if config.counter:
        names, units = ["new pages" if config.counter == "pages" else "watts"], [None]
    names = names or (["value"] if dimension == 1 else [f"value {at + 1}" for at in range(dimension)])
    alike = {"symbols": spec and spec.symbols, "is_rate": bool(config.counter)}
    return [
        {"name": name, "title": UNIT.sub("", name).strip() or name, "unit": unit or _stated(name)} | alike
        for name, unit in zip(names, units, strict=True)
    ]


def _stated(name: str) -> str | None:
    """As in `torque (Nm)`."""
    return found[1].strip()[1:-1] if (found := UNIT.search(name)) else None


def within(entries: Floats, since: float, until: float) -> Floats:
    """With the reading before them, whose value was then held."""
    is_undated = (entries[:, TIME] < UNSET_CLOCK) & (since >= UNSET_CLOCK)
    entries = entries[(entries[:, TIME] <= until) & ~is_undated]
    first = int(np.argmax(np.r_[entries[:, TIME] >= since, True]))
    earlier = np.flatnonzero(_are_drawn(entries[:first]))
    return entries[earlier[-1] if len(earlier) else first :]


def as_drawn(entries: Floats, settings: Settings) -> Floats:
    is_counter = settings.joules_per_count or settings.counts_pages
    return _rates(entries, settings) if is_counter else entries[_are_drawn(entries)]


def _are_drawn(entries: Floats) -> Bools:
    """With those that only say that the device was offline, or had no value."""
    is_missing = np.isnan(entries[:, VALUES:]).all(axis=1)
    return are_readings(entries) | ((entries[:, TAG] == SIGN) & is_missing)


def _rates(entries: Floats, settings: Settings) -> Floats:
    """A counter's readings, as the watts or the new pages that a model sees."""
    found = [np.zeros((0, VALUES + 1))]
    for steps in _steps(None, replace(settings, detects_cycles=False), entries, -math.inf):
        found.append(np.column_stack([steps.times, np.zeros(len(steps)), steps.observations]))
    return np.concatenate(found)


def beliefs(spec: ModelSpec, settings: Settings, entries: Floats, since: float, until: float) -> Steps | None:
    """At each step from `since` on. The entries should begin before the cycle that was then under way."""
    entries = entries[-MAX_STEPS:]
    if spec.period and len(entries):
        first = np.searchsorted(entries[:, TIME], until - MAX_STEPS * spec.period)
        entries = entries[max(first - 1, 0) :]
    parts = [
        steps.take(kept)
        for steps in _steps(spec, settings, entries, until)
        if len(kept := np.flatnonzero(steps.times >= since))
    ]
    return Steps.joined(parts) if parts else None


def _steps(spec: ModelSpec | None, settings: Settings, entries: Floats, until: float) -> Iterator[Steps]:
    entries = entries[(entries[:, TAG] >= SIGN) | (entries[:, TAG] == ESTIMATED_READING)]
    if not len(entries):
        return
    table, values = DeviceTable("", spec, settings, with_steps=True), entries[:, VALUES:]
    flags = np.where((values == UNCHANGED).all(axis=1), ALIVE, RECORDED)
    readings = Readings(
        [NAME] * len(entries), entries[:, TIME], values, flags, entries[:, TAG].clip(0).astype(np.int64)
    )
    for piece in (
        *pieces(readings, table.common.period),
        Readings.news([NAME], TICK, table.dimension, until),
    ):
        yield from table.apply(piece, Moment()).steps
