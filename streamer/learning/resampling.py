"""Readings to the steps that tracking will take on them, by running tracking itself."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamer.engine.schema import Reports
from streamer.errors import InputError
from streamer.inputs.files import Recording
from streamer.inputs.files.as_readings import as_readings
from streamer.inputs.files.batches import batch_keys
from streamer.inputs.payloads.values import Numbers
from streamer.jit.arrays import Floats, Ints
from streamer.learning.segmentation.pauses import pause_between_cycles
from streamer.tracking.playing import play
from streamer.tracking.readings import NO_BATCH, Readings
from streamer.tracking.settings import Settings
from streamer.tracking.table import DeviceTable

ROUND_PERIODS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600)
DEVICE_SPACING = 2**44  # in ticks, so that no cycle spans two devices


class Guidance(NamedTuple):
    """What an operator has said of a device, which the readings need not bear out."""

    kind: str | None = None
    least: float = 0.0  # no value up to this is work
    is_from_config: bool = False  # and not from the command line

    def option(self, key: str, value: str = "") -> str:
        """A setting, as the user would write it."""
        return (
            f"{key}: {value}"
            if self.is_from_config and value
            else key
            if self.is_from_config
            else f"--{key} {value}"
        ).strip()

    def how_to_name_the_batch_id(self) -> str:
        return "give its path as cycle" if self.is_from_config else "name that column with --cycle-column"


NO_GUIDANCE = Guidance()


@dataclass(frozen=True, eq=False)
class Steps:
    """The steps that held a value, one device after another."""

    period: float
    ticks: Ints  # rising: the step's number since 1970, plus DEVICE_SPACING for each device before its own
    values: Floats  # (T, D)
    batches: Ints  # a key for the batch, or 0 outside one

    def time(self, tick: int) -> float:
        return float(tick - self.device(tick) * DEVICE_SPACING) * self.period

    def tick(self, device: int, time: float) -> int:
        return round(time / self.period) + device * DEVICE_SPACING

    def device(self, tick: int) -> int:
        return round(tick / DEVICE_SPACING)


class Resampler:
    """A recording as a monitor with these settings would take it."""

    def __init__(
        self,
        recording: Recording,
        scale: float,
        joules_per_count: float,
        reports: Reports | None,
        guidance: Guidance = NO_GUIDANCE,
    ) -> None:
        if recording.values.dtype.kind != "f":
            raise InputError("learning needs numbers; for sequences of words, use streamer.fit")
        self.recording, self.guidance = recording, guidance
        self._steps: dict[float, Steps] = {}
        self.joules_per_count = joules_per_count
        self.values, self.usable = Numbers(scale).read_all(recording.values)
        if not np.isfinite(self.values[self.usable]).any(axis=0).all():
            raise InputError("a column of values holds no usable reading")
        order = np.argsort(recording.device_rows, kind="stable")
        gaps = np.diff(recording.times[order])
        within = (gaps > 0) & (np.diff(recording.device_rows[order]) == 0)
        if not within.any():
            raise InputError("no device has readings at two different times")
        gaps = gaps[within]
        self.interval = float(np.median(gaps))
        keys, is_told = batch_keys(recording), "on_change" in (reports, recording.reports)
        self.pause = 0.0 if keys.any() or is_told else pause_between_cycles(recording, self.interval)
        # A pause between two batches takes no steps, and shows nothing of how the machine reports.
        inside = gaps <= self.pause if self.pause else (np.diff(keys[order]) == 0)[within]
        self.watched = float(np.minimum(gaps, np.where(inside, 86400, self.interval)).sum())  # at least
        changes = (np.diff(self.values[order], axis=0) != 0).any(axis=1)[within]
        on_change = recording.reports == "on_change" or (
            inside.any()
            and not joules_per_count
            and _sent_on_change(gaps[inside], changes[inside], self.values[order, 0][:-1][within][inside])
        )
        self.reports: Reports = reports or ("on_change" if on_change else "periodic")
        if self.reports == "on_change":
            self.interval = float(np.quantile(gaps, 0.1))

    def steps(self, period: float) -> Steps:
        if period not in self._steps:
            self._steps[period] = self._resampled(period)
        return self._steps[period]

    def settings(self, period: float = 0.0) -> Settings:
        return Settings(
            self.values.shape[1],
            self.reports,
            joules_per_count=self.joules_per_count,
            period=period,
            pause=self.pause,
        )

    def between(self, since: float, until: float) -> Readings:
        return self._readings[slice(*np.searchsorted(self._readings.times, [since, until]))]

    @cached_property
    def _readings(self) -> Readings:
        return as_readings(self.recording, self.values, self.usable)

    def _resampled(self, period: float) -> Steps:
        recording = self.recording
        table, parts = (
            DeviceTable("learn", None, self.settings(period), with_steps=True, with_details=False),
            [],
        )
        offsets = {device: index * DEVICE_SPACING for index, device in enumerate(recording.devices)}
        # On change, the last reading of a cycle is the last of all, and holds.
        held_for = period * (self.reports == "on_change")
        for changes in play(table, self._readings, held_for=held_for):
            for steps in changes.steps:
                kept = ~np.isnan(steps.observations).all(axis=1)
                ticks = np.rint(steps.times / period).astype(np.int64) + [
                    offsets[name] for name in steps.names
                ]
                batches = np.where(
                    np.isin(steps.cycle_key, (0, NO_BATCH)), 0, steps.cycle_key + steps.batches
                )
                parts.append((ticks[kept], steps.observations[kept], batches[kept]))
        ticks, values, batches = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(ticks, kind="stable")
        return Steps(period, ticks[order].astype(np.int64), values[order], batches[order])


def round_period(at_least: float) -> float:
    """A little less will do, since a plug that means to report each minute often takes 61 s."""
    return float(next((period for period in ROUND_PERIODS if period >= 0.85 * at_least), ROUND_PERIODS[-1]))


def _sent_on_change(gaps: Floats, changes: np.ndarray, before: Floats) -> bool:
    """Such a sensor seldom repeats itself, and says nothing for most of the time, after a low reading."""
    long = gaps > 10 * np.quantile(gaps, 0.25)
    if changes.mean() < 0.9 or long.sum() < 3 or gaps[long].sum() < 0.5 * gaps.sum():
        return False
    longest = before[np.argsort(gaps)[-3:]]
    return bool(np.nanmedian(longest) <= np.nanquantile(before, 0.5))
