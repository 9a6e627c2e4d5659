"""Runs the trainers' jobs one at a time, in a process that lives only while there are some."""

import asyncio
import os
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress

from streamer.daemon.pipeline import Pipeline
from streamer.monitor import worker
from streamer.monitor.messages import JobResult, TrainingJob

LINGER_SECONDS = 3.0  # about as long as it takes to start
MAX_JOB_SECONDS = 1800.0


class TrainingPool:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._worker: Process | None = None

    async def run(self) -> None:
        """Until it is cancelled."""
        try:
            while True:
                while job := self._pipeline.next_job():
                    self._pipeline.finish(job, await self._result_of(job))
                if not await self._pipeline.job_is_due.wait(LINGER_SECONDS if self._worker else None):
                    await self._stop()
        finally:
            await self._stop()

    async def _result_of(self, job: TrainingJob) -> JobResult:
        try:
            async with asyncio.timeout(MAX_JOB_SECONDS):
                return await self._ask(job)
        except TimeoutError:
            cause = f"it took over {MAX_JOB_SECONDS / 60:.0f} minutes"
        except (asyncio.IncompleteReadError, ConnectionError):
            cause = "the process that learns has died; it may have run out of memory"
        except OSError as error:
            cause = f"no process to learn in: {error}"
        await self._stop()
        return JobResult.failure(cause)

    async def _ask(self, job: TrainingJob) -> JobResult:
        if not self._worker or self._worker.returncode is not None:
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            self._worker = await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", worker.__name__, stdin=PIPE, stdout=PIPE, env=environment
            )
        jobs, results = self._worker.stdin, self._worker.stdout
        assert jobs
        assert results
        jobs.write(worker.framed(job))
        header = await results.readexactly(worker.LENGTH.size)
        result: JobResult = pickle.loads(await results.readexactly(*worker.LENGTH.unpack(header)))
        return result

    async def _stop(self) -> None:
        process, self._worker = self._worker, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()  # it only reads, and compiled code would not notice a polite signal
            await process.communicate()
