"""Where each device of a self-learning monitor stands: its jobs, its models, and what an operator asks."""

import math
from collections.abc import Callable
from dataclasses import replace

from streamer.common.logs import log
from streamer.config import Monitor
from streamer.monitor.fault_marks import fault_marks
from streamer.monitor.messages import JobResult, TrainingJob, progress
from streamer.monitor.successors import with_names_carried
from streamer.store.database import Database
from streamer.store.devices import DeviceStore
from streamer.store.entries import NO_FAULTS_SINCE
from streamer.store.model_cache import ModelCache
from streamer.store.models import ModelRegistry, TrainingState
from streamer.store.preferences import Preferences
from streamer.store.reading_log import ReadingLog
from streamer.tracking.changes import Changes
from streamer.tracking.commands import AcceptFaults, Command, OwnModel, ResetLearning, RestoreModel, UseModel
from streamer.tracking.compiled_model import CompiledModel
from streamer.tracking.compiling import compile_params
from streamer.tracking.group import ModelGroup
from streamer.tracking.readings import Moment
from streamer.tracking.settings import NO_OWN_SETTINGS
from streamer.tracking.snapshots import Snapshots, Status

NEW_RECIPE, NEW_RECIPE_WAIT = "learning: a new recipe", 1800.0
GROWTH = 1 / 8  # of its cycles: a device that never gets a model is tried less and less often


class Trainer:
    """It is a sink too. It changes no device itself, and returns what the table is to do."""

    def __init__(
        self,
        monitor: Monitor,
        database: Database,
        devices: DeviceStore,
        readings: ReadingLog,
        preferences: Preferences,
        models: ModelCache,
    ) -> None:
        self._monitor, self._devices, self._readings = monitor, devices, readings
        self._preferences, self._folder = preferences, database.path.parent
        self._models = models
        self._registry = ModelRegistry(database, monitor.name, readings.meaning)
        self.states = self._registry.states()
        self._jobs = {name: None for name, state in self.states.items() if state.has_job}  # in order
        self.on_progress: Callable[[str], None] = lambda _: None
        self.on_job: Callable[[], None] = lambda: None
        self._enrol(list(devices.ids))

    def _enrol(self, names: list[str]) -> None:
        for name in names:
            if name not in self.states:
                self._make_room()
                self.states[name] = self._registry.add(self._devices.ids[name], name, self._progress(0))

    def _make_room(self) -> None:
        """One forgotten device gives up what it has learned, or the disk would fill with old names."""
        if len(self.states) >= self._monitor.device_limit():
            forgotten = (state for name, state in self.states.items() if name not in self._devices.ids)
            if state := min(forgotten, key=lambda state: bool(state.in_use), default=None):
                self._registry.remove(self.states.pop(state.name))
                self._jobs.pop(state.name, None)

    def _progress(self, found: int) -> str:
        return progress(found, self._monitor.learning.cycles)

    def model_in_use(self, name: str) -> OwnModel | None:
        return self._model(self.states[name], self.states[name].in_use) if name in self.states else None

    def _model(self, state: TrainingState, number: int) -> OwnModel | None:
        def compile_() -> CompiledModel:
            model = CompiledModel(self._registry.model(state, number).spec)
            # What a start works out from a model is then kept with it.
            model.digest((settings := self._monitor.settings(None)).joules_per_count)
            compile_params(model, settings, NO_OWN_SETTINGS)
            return model

        return OwnModel(self._models.get(state.id, number, compile_), number) if number else None

    def awaited(self, name: str, *, at_once: bool = False) -> UseModel | None:
        state = self.states[name]
        if state.wanted == state.in_use or not self._monitor.learns(name):
            return None
        return UseModel(name, self._model(state, state.wanted), at_once)

    def _use(self, state: TrainingState, number: int) -> None:
        """An operator's names go over from the model that they are of, which a reset leaves them with."""
        if number == state.in_use:
            return
        said = self._preferences.of(state.name)
        if said.programmes or said.phases:
            kept = [own.number for own in self._registry.kept(state)]
            earlier = max((own for own in kept if own < number), default=0)
            before = state.in_use or (said.model if said.model in kept else earlier)
            if before and number:
                old, new = (self._registry.model(state, own).spec for own in (before, number))
                had, said = said.given_names(), with_names_carried(said, old, new)
                for name in sorted(had - said.given_names()):
                    about = {"monitor": self._monitor.name, "device": state.name, "model": number}
                    log.warning("name dropped", **about, name=name, note="this model has no such part")
            self._preferences.keep_names(state.name, state.device, replace(said, model=number or before))
        state.in_use = number

    def amend(self, status: Status, group: ModelGroup) -> None:
        said = NEW_RECIPE if group.number else self.states[status["device"]].progress
        status["learning"] = None if group.spec else said
        status["model"] = group.number or None

    def write(self, changes: Changes) -> None:
        self._enrol(changes.admitted)
        if marks := list(fault_marks(changes.events)):
            self._readings.mark(marks, changes.now)
        for name, number in changes.adopted:
            if (state := self.states[name]).in_use != number and self._monitor.learns(name):
                self._use(state, number)
                self._registry.save(state)
                if number:
                    log.info("model adopted", monitor=self._monitor.name, device=name, model=number)

    def hear_first(self, name: str, time: float) -> float:
        """When the device was first heard, on a clock that may since have been set back."""
        if (state := self.states[name]).first_heard is None or state.first_heard > time:
            state.first_heard = time
            self._registry.save(state)
        return state.first_heard

    def consider(self, device: Snapshots, time: float) -> bool:
        """Start a job on the device's readings up to `time`, if one is due."""
        state, in_cycle = self.states[device.names[0]], bool(device.in_cycle[0])
        ended = int(device.cycles[0]) - in_cycle
        wait_cycles = state.wait_cycles if state.in_use else max(state.wait_cycles, int(GROWTH * ended))
        wait_seconds = state.wait_seconds
        if state.in_use and not device.group.spec:  # a new recipe, whose cycles tracking may not see
            wait_cycles = min(wait_cycles, self._monitor.learning.cycles)
            wait_seconds = min(wait_seconds, NEW_RECIPE_WAIT)
        is_due = ended - state.job_cycles >= wait_cycles or abs(time - state.job_time) >= wait_seconds
        # A printer that is awake may be one that cannot sleep, and its pulses would pass for cycles.
        may_be_sleepless = self._monitor.power and not state.in_use and in_cycle
        is_busy = state.has_job or state.is_pinned or state.wanted != state.in_use
        is_due |= self.is_guided_anew(state.name)
        if not is_due or is_busy or may_be_sleepless or device.readings[0] < 2:
            return False
        if not self._monitor.learns(state.name):
            return False
        self._start_job(state, time, ended)
        return True

    def follow_guidance(self, name: str, device: Snapshots | None, now: Moment) -> None:
        """A kind or a least power that has been set waits for no look, which may be most of an hour away."""
        if not (device and device.readings[0] > 1 and self.is_guided_anew(name)):
            return
        if not ((state := self.states[name]).has_job or state.is_pinned):
            ended = int(device.cycles[0]) - bool(device.in_cycle[0])
            self._start_job(state, float(device.clocks(now.connected)[0]), ended)

    def is_guided_anew(self, name: str) -> bool:
        state = self.states.get(name)
        return bool(state and self._monitor.learns(name) and state.guidance != self._guidance(name))

    def _start_job(self, state: TrainingState, time: float, cycles: int) -> None:
        state.has_job, state.job_time, state.job_cycles = True, time, cycles
        self._registry.save(state)
        self._jobs[state.name] = None
        self.on_job()

    def _guidance(self, name: str) -> str:
        return self._monitor.guidance(name, self._preferences.of(name).kind)

    def next_job(self) -> TrainingJob | None:
        for name in self._jobs:
            state, kind = replace(self.states[name]), self._preferences.of(name).kind
            meaning, tail = self._readings.meaning, self._readings.tail_of([state.device])
            return TrainingJob(
                self._folder, self._monitor, meaning, state, tail, kind, self.is_guided_anew(name)
            )
        return None

    def finish(self, job: TrainingJob, result: JobResult, now: Moment) -> UseModel | None:
        name = job.state.name
        if name not in self._jobs or (state := self.states[name]).job_time != job.state.job_time:
            return None  # a command has come between
        self._cancel_job(state, result.wait_seconds, result.wait_cycles)
        about, state.guidance = {"monitor": self._monitor.name, "device": name}, self._guidance(name)
        if result.withdraws:
            state.wanted = 0
        if result.trace is not None:
            log.error("learning failed", **about, cause=result.note, trace=result.trace)
        elif result.model:
            state.wanted = self._registry.add_model(state, result.model, result.cycles, result.note, now.time)
            log.info("model learned", **about, model=state.wanted, note=result.note)
            for caution in result.cautions:
                log.warning("caution", **about, note=caution)
        elif state.wanted and result.note:
            log.info("model kept", **about, note=result.note)
        if result.trace is None and (result.withdraws or not state.in_use):
            state.cycles_found, said = (
                result.cycles,
                self._progress(result.cycles) if result.model else result.note,
            )
            if said != state.progress:
                state.progress = said
                log.info(said, **about)
                self.on_progress(name)
        state.tried_until = state.tried_until if result.tried_until is None else result.tried_until
        if name not in self._devices.ids:
            self._use(state, state.wanted)
        self._registry.save(state)
        return self.awaited(name, at_once=job.is_guided_anew)

    def _cancel_job(self, state: TrainingState, wait_seconds: float = 0.0, wait_cycles: float = 0) -> None:
        state.has_job, state.wait_seconds, state.wait_cycles = False, wait_seconds, wait_cycles
        self._jobs.pop(state.name, None)

    def obey(self, command: Command, device_time: float | None, now: Moment) -> UseModel | None:
        """A model changes at once, since the one in use may be what keeps a cycle from ending."""
        if not (state := self.states.get(command.device)):
            return None
        self._cancel_job(state)
        if isinstance(command, AcceptFaults):
            if device_time is not None:
                self._readings.mark([(state.name, device_time - command.seconds, NO_FAULTS_SINCE)], now)
            self._registry.save(state)
            return None
        was_awaiting, state.is_pinned, state.wanted = state.wanted != state.in_use, False, state.in_use
        if isinstance(command, RestoreModel) and any(
            k.number == command.number for k in self._registry.kept(state)
        ):
            state.is_pinned, state.wanted = True, command.number
        elif isinstance(command, ResetLearning):
            self._readings.clear(state.device)
            state.wanted, state.cycles_found, state.progress = 0, 0, self._progress(0)
            state.first_heard, state.tried_until = None, -math.inf
            self.on_progress(state.name)
        if device_time is None:
            self._use(state, state.wanted)
        self._registry.save(state)
        if not self._monitor.learns(state.name):
            return None
        if state.wanted == state.in_use and was_awaiting:  # the table must stop waiting for the other
            return UseModel(state.name, self._model(state, state.wanted))
        return self.awaited(state.name, at_once=True)
