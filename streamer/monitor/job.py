"""One job of the trainer, in the process that learns: read a device's past from the store, and train."""

import math
import traceback

import numpy as np

from streamer.jit.arrays import Floats
from streamer.monitor.messages import JobResult, TrainingJob
from streamer.monitor.recipes import train_each
from streamer.monitor.training import Past
from streamer.store.database import opened_beside
from streamer.store.entries import read_entries
from streamer.store.held import held_for
from streamer.store.memories import MemoryStore
from streamer.store.models import ModelRegistry
from streamer.store.step_names import names_in
from streamer.store.thinning import is_thinned
from streamer.tracking.readings import NOT_A_READING, Readings
from streamer.verdicts.memory import DeviceMemory


def run_job(job: TrainingJob) -> JobResult:
    """One odd recording must not keep the other devices from learning, so a failure is a result too."""
    try:
        return train_each(_past(job), job.monitor, job.state.name, job.kind)
    except Exception as error:
        return JobResult.failure(f"{type(error).__name__}: {error}", traceback.format_exc())


def _as_entries(readings: Readings) -> Floats:
    entries = np.column_stack([readings.times, readings.cycle_keys, readings.values])
    return entries[readings.flags & NOT_A_READING == 0]


def _past(job: TrainingJob) -> Past:
    state = job.state
    with opened_beside(job.state_dir) as database:
        registry = ModelRegistry(database, job.monitor.name, job.meaning)
        entries = read_entries(database, job.meaning, {state.device: -math.inf}, job.tail)[state.device]
        if state.job_time == state.past_until:  # that past waits for this job, so the log lacks it
            entries = np.vstack(
                [entries, *map(_as_entries, held_for(database, job.monitor.name, state.name))]
            )
        return Past(
            entries=entries,
            until=state.job_time,
            names=names_in(database, entries) if job.monitor.step or job.monitor.recipe else {},
            marks=tuple(DeviceMemory(MemoryStore(database, job.monitor.name).parts(state.name)).marks()),
            model=registry.model(state, state.in_use) if state.in_use else None,
            learned_from={kept.number: kept.cycles for kept in registry.kept(state)}.get(state.in_use, 0),
            tried_until=state.tried_until,
            is_guided_anew=job.is_guided_anew,
            is_thinned=is_thinned(database, state.device),
        )
