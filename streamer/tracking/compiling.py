"""From a model and a monitor's settings to the kernel's parameters."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from streamer.engine.alert_table import LEVELS, TIMERS, Score
from streamer.engine.emissions import StudentT
from streamer.engine.emitter import emitter_of
from streamer.engine.forward import new_workspace
from streamer.engine.phases import RUNNING
from streamer.engine.schema import Alerts, Stalled
from streamer.engine.spec import ModelSpec
from streamer.errors import InputError
from streamer.jit.arrays import Floats
from streamer.tracking.compiled_model import CompiledModel, without_states
from streamer.tracking.kernel import params as kernel
from streamer.tracking.kernel.alerts import Thresholds
from streamer.tracking.kernel.evidence import EVIDENCE_ROWS
from streamer.tracking.kernel.rests import RestRules
from streamer.tracking.names import ALERTS, NO_PHASE
from streamer.tracking.settings import OwnSettings, Settings
from streamer.verdicts.normal import no_bands

IDLE = "idle"
HYSTERESIS = 0.2  # an alert resolves once its level is this share below its limit

# A printer without a model
QUIET_SECONDS = 1800.0  # so long that a slow plug can hardly miss every pulse of a fuser
MAX_AWAKE = 86400.0


def phase_names(spec: ModelSpec | None, settings: Settings) -> tuple[str, ...]:
    if spec:
        # A machine's chain has no state for the time between two batches.
        is_machine = isinstance(spec.emissions, StudentT)
        return tuple(dict.fromkeys([*spec.phases.names, *(idle_phases(spec) if is_machine else ())]))
    if _detector(spec, settings) == kernel.NO_DETECTOR:
        return ("learning",)
    return ("asleep", "awake") if settings.asleep_below_watts else (IDLE, "running")


def idle_phases(spec: ModelSpec | None) -> frozenset[str]:
    if not spec:
        return frozenset({IDLE, "asleep"})
    return spec.phases.idle_names or frozenset({IDLE} - set(spec.phases.names))


def alerts_of(spec: ModelSpec | None, settings: Settings, own: OwnSettings) -> Alerts:
    """Without a model, the limits but that on silence are meant for the one to come."""
    overrides = _overridden(settings.alerts, own.alerts)
    if overrides.stalled.model_fields_set & {"stuck_for", "repeats_above_bits"} == {"stuck_for"}:
        # Whoever says how long it may be stuck does not expect an alert any sooner.
        overrides = _overridden(overrides, Alerts(stalled=Stalled(repeats_above_bits=None)))
    return _overridden(spec.alerts, overrides) if spec else Alerts(silent=overrides.silent)


def compile_params(model: CompiledModel | None, settings: Settings, own: OwnSettings) -> kernel.KernelParams:
    """Raises InputError where the settings do not fit the model."""
    spec = model.spec if model else None
    states = len(spec.states) if spec else 0
    phases, dimension = phase_names(spec, settings), spec.dimension if spec else settings.dimension
    alerts, normal = alerts_of(spec, settings, own), spec.normal if spec else None
    limits = spec.phases.limits if spec else {"awake": MAX_AWAKE}
    for name in spec.alerts.stalled.phases.keys() - set(phases) if spec else ():
        raise InputError(
            f"alerts.stalled.phases: the model has no phase {name!r}, only {', '.join(phases[:20])}"
        )
    scratch = kernel.Scratch(
        workspace=new_workspace(states or 1),
        observation=np.zeros((1, dimension)),
        within=np.zeros((3, dimension)),
        row=np.zeros(1, dtype=np.int64),
        slot=np.zeros(1, dtype=np.int64),
        results=np.zeros((2, 1)),
        shares=np.zeros((2, max(len(phases), len(spec.phases.programmes) if spec else 0))),
    )
    detector, idle_names = _detector(spec, settings), idle_phases(spec)
    return kernel.KernelParams(
        detector,
        _timing(spec, settings, alerts),
        _thresholds(alerts, phases, limits),
        emitter_of(spec.emissions if spec else None, states or 1),
        *((model.cycle, model.fault_states) if model else without_states()),
        kernel.Levels(
            float(own.least_watts or settings.asleep_below_watts),
            QUIET_SECONDS * bool(settings.asleep_below_watts),
        ),
        scratch,
        normal.bands if normal else no_bands(),
        np.where(spec.phases.idle, math.nan, spec.phases.positions) if spec else np.zeros(0),
        normal.shortest_cycle if normal else 0.0,
        normal.long_cycle if normal else 0.0,
        _shortest_runs(spec),
        (normal and normal.usual_progress) or 1.0,
        not spec.phases.idle.any() if spec else detector == kernel.BY_BATCH,
        next((index for index, name in enumerate(phases) if name in idle_names), NO_PHASE),
        np.zeros((1, 2, states)),
        np.zeros((1, EVIDENCE_ROWS, (1 + dimension) * bool(normal))),
    )


def _shortest_runs(spec: ModelSpec | None) -> Floats:
    """The shortest healthy cycle counts for the shortest programme, and the others' are in proportion."""
    if not (spec and spec.normal):
        return np.zeros(1)
    phases = spec.phases
    own = phases.programme_of_state[(phases.roles == RUNNING) & (phases.programme_of_state >= 0)]
    lengths = np.bincount(own, minlength=max(len(phases.programmes), 1)).clip(1)
    return np.append(lengths, lengths.max()) / lengths.min() * spec.normal.shortest_cycle


def _detector(spec: ModelSpec | None, settings: Settings) -> int:
    if spec:
        return kernel.BY_FAULT_STATES if spec.has_fault_states else kernel.BY_RESTART
    if settings.detects_cycles and settings.has_batches:
        return kernel.BY_BATCH
    has_power = settings.watts_per_value or settings.joules_per_count
    return kernel.BY_LEVEL if settings.detects_cycles and has_power else kernel.NO_DETECTOR


def _timing(spec: ModelSpec | None, settings: Settings, alerts: Alerts) -> kernel.Timing:
    takes_words = bool(spec and spec.symbols)
    is_one_number = (spec.dimension if spec else settings.dimension) == 1 and not takes_words
    on_change = (settings.reports or (spec and spec.reports)) == "on_change"
    if settings.joules_per_count and not is_one_number:
        raise InputError("counter: needs a model of one number, in watts")
    if settings.counts_pages and not is_one_number:
        raise InputError("counter: pages needs a model of one number, such as printer-pages")
    if settings.counts_pages and on_change:
        raise InputError("counter: pages needs periodic reports, since only a repeated count ends a job")
    return kernel.Timing(
        period=float(spec.period if spec else settings.period),
        on_change=on_change,
        silent_after=float(alerts.silent.after or 0),
        lateness=float(settings.lateness),
        has_time=settings.has_time,
        joules_per_count=float(settings.joules_per_count),
        watts_per_value=1.0 if settings.joules_per_count else float(settings.watts_per_value * is_one_number),
        counts_pages=settings.counts_pages,
        averages=not takes_words,
        pause=float(spec.pause if spec else settings.pause),
    )


def _overridden(brought: Alerts, overrides: Alerts) -> Alerts:
    def merged(base: Any, over: Any) -> Any:
        if not (isinstance(base, dict) and isinstance(over, dict)):
            return over
        return base | {key: merged(base.get(key), value) for key, value in over.items()}

    if not overrides.model_fields_set:
        return brought
    dumps = (alerts.model_dump(by_alias=True, exclude_unset=True) for alerts in (brought, overrides))
    return Alerts.model_validate(merged(*dumps))


def _thresholds(alerts: Alerts, phases: tuple[str, ...], limits: Mapping[str, float | None]) -> Thresholds:
    firing = np.array([_limit(alerts, *own) for own in LEVELS], dtype=float)
    resolving = (1 - HYSTERESIS) * firing
    for which, (_, score) in enumerate(LEVELS):
        if score.may_be_negative and firing[which] < math.inf:  # a share of a limit near 0 would be no margin
            resolving[which] = firing[which] - HYSTERESIS * max(abs(firing[which]), 1.0)
    lasting = np.array([getattr(getattr(alerts, name, None), "for_", 0) for name in ALERTS], dtype=float)
    timers = np.empty((len(TIMERS), len(phases)))
    for which, own in enumerate(TIMERS):
        limit = _limit(alerts, *own)
        if isinstance(limit, dict):
            by_phase = {**limits, **limit}
            limit = [by_phase.get(name) or math.inf for name in phases]
        timers[which] = limit
    stalled = alerts.stalled
    restless, short = stalled.restless, stalled.short_cycles
    rests = RestRules(
        float(restless.rest if restless else 0),
        float(short.run if short else 0),
        float(short.rest if short else 0),
        float(stalled.rests_may_grow or 0),
    )
    return Thresholds(firing, resolving, lasting, timers, rests)


def _limit(alerts: Alerts, alert: int, score: Score) -> Any:
    """A number, or one for each phase."""
    given: Any = getattr(alerts, ALERTS[alert]) if score.key else score.default
    for key in score.key.split(".") if score.key else ():
        given = given and getattr(given, key)
    return math.inf if given is None else given
