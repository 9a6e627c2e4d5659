"""`learn`: from a raw recording to a calibrated model. See docs/internals/learning.md."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from streamer.engine.model import Model
from streamer.engine.schema import Reports
from streamer.errors import InputError
from streamer.inputs.files import Recording
from streamer.inputs.files.table import shown
from streamer.inputs.payloads.source import JOULES_IN
from streamer.jit.arrays import Floats, Ints
from streamer.learning.builder import Document
from streamer.learning.cautions import cautions, check_is_no_counter
from streamer.learning.evaluation.assessment import NO_CYCLES, Assessment, assessed
from streamer.learning.evaluation.held_out import alert_delays, try_cycles
from streamer.learning.faults import with_faults
from streamer.learning.kinds import choose_kind
from streamer.learning.kinds.base import DeviceKind, TooFewCyclesError
from streamer.learning.recipes import learn_each
from streamer.learning.resampling import NO_GUIDANCE, Guidance, Resampler
from streamer.learning.segmentation.cycles import Cycle, Segmentation
from streamer.learning.step_names import with_step_names
from streamer.learning.summary import Learned, summarised
from streamer.learning.verdict import with_verdict

FALSE_ALARMS = 0.03
FOLDS = 5
MAX_CYCLES = 400  # the latest
MAX_STALLS = 40


def learn(
    recording: Recording,
    *,
    false_alarms: float = FALSE_ALARMS,
    scale: float = 1.0,
    counter: str | None = None,
    reports: Reports | None = None,
    guidance: Guidance = NO_GUIDANCE,
    seed: int = 0,
    progress: Callable[[str], object] = lambda _: None,
    recipe: str | None = None,
) -> Learned:
    """Learn one model from a recording of like devices, or raise InputError.

    `false_alarms` is the share of healthy cycles that may raise an alert. `scale`, `counter` and `reports`
    are as in a monitor's config. `progress` is told what is being done. Each of the recording's recipes is
    learned on its own, and `recipe` names the one of a recording that has no such column.
    """
    if not 0 < false_alarms <= 0.5:
        raise InputError(f"--false-alarms is {false_alarms:g}; give a share above 0 and up to 0.5, like 0.03")

    def learn_one(own: Recording, name: str) -> Learned:
        told: dict[str, Any] = {"counter": counter, "reports": reports, "guidance": guidance, "seed": seed}
        return learn(own, false_alarms=false_alarms, scale=scale, progress=progress, recipe=name, **told)

    if learned := learn_each(recording, learn_one):
        return learned
    progress(f"Finding cycles of {shown(recipe)}" if recipe else "Finding cycles")
    readings = _readings(recording, scale, counter, reports, guidance)
    chosen, found = choose_kind(readings)
    found = replace(found, columns=("power",) if counter else recording.columns, recipe=recipe)
    found = with_faults(with_step_names(found, recording), recording)
    whole = _whole_cycles(found, chosen.min_cycles)[-MAX_CYCLES:]
    progress(f"Fitting {len(whole)} cycles")
    kind = chosen(found, whole, seed)
    progress("Calibrating")
    document, expected = (
        _cross_validated(kind, false_alarms, seed) if whole else (kind.document(kind.kept), NO_CYCLES)
    )
    about = {
        "format": 1,
        "description": f"Learned from {len(kind.kept)} cycles",
        "kind": kind.name,
        "kind_reason": "that kind was given" if guidance.kind else kind.reason(),
        "values": list(found.columns),
        "period": found.period,
        "reports": readings.reports,
        "alerts": document["alerts"],
    } | ({"pause": readings.pause} if readings.pause and found.by_batch else {})
    if recording.named_units and abs(scale) == 1 and not counter:  # else the model sees other units
        about["units"] = recording.named_units
    document, verdicts = about | document, None
    if whole:
        faulty = [cycle for cycle in found.cycles if cycle.fault]
        document, verdicts = with_verdict(kind, faulty, readings, document, false_alarms)
    model = Model.from_dict(document)
    said = cautions(readings, kind, false_alarms) if whole else []
    return Learned(model, summarised(model, kind, expected, verdicts, said))


def look_over(
    recording: Recording,
    *,
    counter: str | None = None,
    reports: Reports | None = None,
    guidance: Guidance = NO_GUIDANCE,
) -> Segmentation:
    """The cycles that `learn` would find, at a small part of its cost."""
    return choose_kind(_readings(recording, 1.0, counter, reports, guidance))[1]


def assess(
    model: Model,
    recording: Recording,
    *,
    since: float = -math.inf,
    scale: float = 1.0,
    counter: str | None = None,
    guidance: Guidance = NO_GUIDANCE,
    seed: int = 0,
) -> Assessment:
    """How a model does on the recording's whole cycles that start after `since`, taking them as healthy."""
    if recording.values.shape[1] != model.spec.dimension or not model.spec.period:
        raise InputError("only a model with a period, and with the recording's values, can be assessed")
    readings = _readings(recording, scale, counter, model.spec.reports, guidance)
    kind, found = choose_kind(readings, model.spec.period)
    cycles = [cycle.values for cycle in _whole_cycles(found, 1, since)][-MAX_CYCLES:]
    delays = _delays(kind, model, found, cycles[-MAX_STALLS:], np.random.default_rng(seed))
    return assessed(try_cycles(model, found, cycles), delays)


def _readings(
    recording: Recording, scale: float, counter: str | None, reports: Reports | None, guidance: Guidance
) -> Resampler:
    units = {unit.lower(): joules for unit, joules in JOULES_IN.items()}
    if counter is not None and counter.lower() not in units:
        raise InputError(f"--counter is {counter!r}; use {', '.join(JOULES_IN)}")
    if not (scale and math.isfinite(scale)):
        raise InputError(f"--scale is {scale:g}; give a number other than 0")
    if reports not in (None, "periodic", "on_change"):
        raise InputError(f"--reports is {reports!r}; use periodic or on_change")
    readings = Resampler(recording, scale, units[counter.lower()] if counter else 0.0, reports, guidance)
    if not counter:
        check_is_no_counter(readings)
    return readings


def _whole_cycles(found: Segmentation, least: int, since: float = -math.inf) -> list[Cycle]:
    whole = [cycle for cycle in found.cycles if not cycle.flaw and cycle.start > since]
    if len(whole) < least:
        broken = sum(bool(cycle.flaw) for cycle in found.cycles)
        aside = f", and {broken} cut off, with gaps or far too long" if broken else ""
        raise TooFewCyclesError(f"found {len(whole)} whole cycle(s){aside}; record at least {least}")
    return whole


def _cross_validated(kind: DeviceKind, rate: float, seed: int) -> tuple[Document, Assessment]:
    """The calibrated model, and what to expect of it. No figure comes from a cycle that set its limits."""
    kept, found, rng = kind.kept, kind.segmentation, np.random.default_rng(seed)
    folds = _folds(kept)
    held_out = [[kind.values[cycle] for cycle in fold] for fold in folds]
    documents = [kind.document(np.setdiff1d(kept, fold)) for fold in folds]
    runs = [
        try_cycles(Model.from_dict(document), found, cycles)
        for document, cycles in zip(documents, held_out, strict=True)
    ]
    tested, delays = [], []
    for index, (document, cycles) in enumerate(zip(documents, held_out, strict=True)):
        others = [run for own in runs[:index] + runs[index + 1 :] for run in own]
        model = Model.from_dict(kind.calibrated(document, others, rate))
        tested += try_cycles(model, found, cycles)
        delays += _delays(type(kind), model, found, cycles[-MAX_STALLS // FOLDS :], rng).tolist()
    everything = [run for own in runs for run in own]
    document = kind.calibrated(kind.document(kept), everything, rate)
    return document, assessed(tested, np.array(delays))


def _folds(kept: Ints) -> list[Ints]:
    """A cycle is much like the one before it, so where there are enough, the two are held out together."""
    numbers = np.arange(len(kept)) // (2 if len(kept) >= 4 * FOLDS else 1) % FOLDS
    return [kept[numbers == number] for number in range(numbers.max() + 1)]


def _delays(
    kind: type[DeviceKind], model: Model, found: Segmentation, cycles: list[Floats], rng: np.random.Generator
) -> Floats:
    return alert_delays(model, found, [fault for cycle in cycles for fault in kind.inject_faults(cycle, rng)])
