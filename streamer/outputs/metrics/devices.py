"""The series of single devices, written a few thousand at a time so that a scrape never stalls intake.

prometheus-client builds objects for each sample, and needs 12 s for 100,000 devices.
"""

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from pydantic_core import to_json

from streamer.jit.arrays import Floats
from streamer.tracking.names import ALERTS, NO_PHASE
from streamer.tracking.snapshots import Fleet

HELP = {
    "streamer_path_entropy": "Entropy of the cycle's whole state sequence, in bits.",
    "streamer_state_entropy": "Entropy of the current state, in bits.",
    "streamer_phase_entropy": "Entropy of the current phase, in bits.",
    "streamer_log_likelihood": "Log-likelihood of the readings since the cycle began, in nats.",
    "streamer_progress_ratio": "How far through its cycle the device is.",
    "streamer_remaining_seconds": "Median time left in the cycle.",
    "streamer_cycle_score": "How unusual the last cycle that was judged was. Above 1, it was abnormal.",
    "streamer_last_reading_timestamp_seconds": "Time of the last reading, on the device's clock.",
    "streamer_phase": "1 for the device's current phase.",
    "streamer_alert": "1 while the alert is firing, with the phase in which it began.",
    "streamer_device_cycles_total": "Cycles that have ended: good, abnormal, or other.",
    "streamer_troubled_cycles_total": "Cycles with trouble, by its fault's name or what departed most.",
    "streamer_running_seconds_total": "The length of the cycles that have ended.",
    "streamer_stopped_seconds_total": "The time before each of them, since the one before.",
    "streamer_sleep_timeout_seconds": "How long the device should wait after a job before it sleeps.",
    "streamer_energy_joules_total": "Energy used in each phase.",
    "streamer_assumed_energy_joules_total": "The same for a printer without a plug, whose watts are assumed.",
    "streamer_model_number": "Which of its own models a self-learning device uses; 0 for none yet.",
    "streamer_learning_cycles": "Whole cycles found so far, until a self-learning device has a model.",
}


class Series(NamedTuple):
    labels: Iterable[bytes]  # each from after the opening brace to before the closing one
    values: Floats  # NaN for a series that is absent


def label(name: str, value: str) -> bytes:
    escaped = value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
    return f'{name}="{escaped}"'.encode()


@lru_cache(maxsize=2**17)
def device_labels(monitor: str, device: str) -> bytes:
    return label("device", device) + b"," + label("monitor", monitor)


@lru_cache(maxsize=2**12)
def phase_label(name: str | None) -> bytes:
    return b"," + label("phase", name or "")


def device_series(monitor: str, devices: Fleet, *, alerts_only: bool) -> dict[str, Series]:
    alerts = [
        b",".join([label("alert", ALERTS[alert]), device_labels(monitor, devices.names[index])])
        + phase_label((*devices.groups[index].phases, None)[devices.began_in[index, alert]])  # -1 is none
        for index, alert in np.argwhere(devices.firing).tolist()
    ]
    series = {"streamer_alert": Series(alerts, np.ones(len(alerts)))}
    if alerts_only:
        return series

    labels = [device_labels(monitor, name) for name in devices.names]
    stepped = np.where(devices.phase == NO_PHASE, np.nan, 1.0)
    modelled = np.where([group.spec is None for group in devices.groups], np.nan, stepped)
    # Joined only as they are written, or each slow client would hold a copy of every name.
    in_phase = map(operator.add, labels, [phase_label(phase) for phase in devices.phases()])
    columns = {
        "streamer_last_reading_timestamp_seconds": np.where(devices.readings, devices.last_reading, np.nan),
        "streamer_path_entropy": modelled * devices.path_entropy,
        "streamer_state_entropy": modelled * devices.state_entropy,
        "streamer_phase_entropy": modelled * devices.phase_entropy,
        "streamer_log_likelihood": modelled * devices.log_likelihood,
        "streamer_progress_ratio": modelled * devices.progress(),
        "streamer_remaining_seconds": modelled * devices.remaining,
        "streamer_cycle_score": modelled * devices.last_score.astype(float).round(4),
    }
    series["streamer_phase"] = Series(in_phase, stepped)
    return series | {name: Series(labels, values) for name, values in columns.items()}


def exposition(parts: Sequence[dict[str, Series]]) -> Iterator[bytes]:
    """The text format, in which all of a metric's series stand together."""
    for name, text in HELP.items():
        kind = "counter" if name.endswith("_total") else "gauge"
        yield f"# HELP {name} {text}\n# TYPE {name} {kind}\n".encode()
        opening = name.encode() + b"{"
        for labels, values in (series[name] for series in parts if name in series):
            present = np.isfinite(values)
            if present.any():
                numbers = to_json(values[present].tolist())[1:-1].split(b",")
                lines = map(
                    b"} ".join, zip(itertools.compress(labels, present.tolist()), numbers, strict=True)
                )
                yield opening + (b"\n" + opening).join(lines) + b"\n"
