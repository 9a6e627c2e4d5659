"""Readings, phases, entropy and alerts on one time axis."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from streamer.common.figures import DAY, as_dates
from streamer.jit.arrays import Floats
from streamer.replay.lines import Replay
from streamer.tracking.events import Json
from streamer.tracking.names import ALERTS

ALERT_COLOURS = ("tab:orange", "tab:red", "tab:purple", "tab:gray", "tab:brown", "tab:olive")
MAX_PHASE_LABELS = 24


def draw_timeline(replay: Replay, device: str, lines: Sequence[Json], value_names: Sequence[str]) -> Figure:
    steps = pd.DataFrame(lines)
    days = _days(steps["time"])
    figure = Figure(figsize=(12, 8), layout="constrained")
    readings, phases, entropy, alerts = figure.subplots(4, sharex=True, height_ratios=(3, 2, 2, 1))
    figure.suptitle(device, parse_math=False)
    _draw_readings(readings, replay, device, value_names)
    _draw_phases(phases, days, steps.phase, replay.phases_of(device, lines))

    for kind in ("path", "state", "phase"):
        entropy.plot(
            days, steps[f"{kind}_entropy_bits"].astype(float), drawstyle="steps-post", linewidth=1, label=kind
        )
    entropy.set_ylabel("entropy (bits)")
    entropy.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)

    events = [event for line in lines for event in line["events"]]
    _draw_alerts(alerts, events, days[-1])
    starts = _days([event["time"] for event in events if event["event"] == "started"])
    readings.plot(
        starts,
        np.ones(len(starts)),
        "kv",
        transform=readings.get_xaxis_transform(),
        label="cycle starts",
        clip_on=False,
        markersize=4,
    )
    for text in readings.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False).get_texts():
        text.set_parse_math(False)
    as_dates(alerts)
    alerts.set_xlabel("time (UTC)")
    return figure


def _days(times: Sequence[str]) -> Floats:
    moments = pd.to_datetime(pd.Series(times, dtype=object), utc=True, format="ISO8601")
    return ((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(dtype=float)


def _draw_readings(axes: Axes, replay: Replay, device: str, names: Sequence[str]) -> None:
    own = replay.readings_of(device)
    for name, values in zip(names, own.values.T, strict=True):
        axes.plot(own.times / DAY, values, drawstyle="steps-post", linewidth=0.8, label=name)
    if symbols := replay.model and replay.model.spec.symbols:
        axes.set_yticks(range(len(symbols)), symbols, parse_math=False)
    axes.set_ylabel("reading")


def _draw_phases(axes: Axes, days: Floats, phases: pd.Series, names: Sequence[str]) -> None:
    begins = np.flatnonzero(phases.ne(phases.shift()))
    spans = np.column_stack([days[begins], np.diff(days[begins], append=days[-1])])
    for index, name in enumerate(names):
        own = spans[(phases.iloc[begins] == name).to_numpy()]
        # The edge keeps a phase of seconds visible on an axis of weeks.
        axes.broken_barh(own.tolist(), (index - 0.4, 0.8), color=f"C{index % 10}", linewidth=0.7)
    labelled = range(0, len(names), len(names) // MAX_PHASE_LABELS + 1)
    axes.set_yticks(labelled, [names[index] for index in labelled], parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_ylabel("phase")


def _draw_alerts(axes: Axes, events: Sequence[Json], end: float) -> None:
    for index, (name, colour) in enumerate(zip(ALERTS, cycle(ALERT_COLOURS))):
        changes = [*_days([event["time"] for event in events if event.get("alert") == name]), end]
        spans = [
            (fired, resolved - fired) for fired, resolved in zip(changes[::2], changes[1::2], strict=False)
        ]
        axes.broken_barh(spans, (index - 0.4, 0.8), color=colour, linewidth=1)
    axes.set_yticks(range(len(ALERTS)), ALERTS)
    axes.set_ylim(len(ALERTS) - 0.5, -0.5)
    axes.set_ylabel("alert")
