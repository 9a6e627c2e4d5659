"""What learning costs in a new device's first day, alone and beside a fleet, on a clock that waits for it.

python -m benchmarks.first_day

Each device is a real appliance, from noon of a day on which it was used. A reading comes every 10 s.
"""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import structlog

from benchmarks import dishwashers
from benchmarks.scoreboard.appliance_history import read_refit
from streamer.monitor import worker
from streamer.monitor.job import run_job
from tests.support.bench import START, Bench, message

APPLIANCES = ("house2-dishwasher", "house2-washing-machine", "house2-kettle")
FLEETS = (0, 999)  # a monitor learns for 1,000 devices
EVERY, AT_ONCE, DAY = 10, 30, 86400
LEARNER = {"value": "w", "time": "t"}


def days():
    yield "a plug that stays idle", np.zeros(DAY // EVERY)
    for name in APPLIANCES:
        minutes = read_refit(dishwashers.RECORDING.parents[1], name).dropna().to_numpy()
        first = max(int(np.argmax(minutes[1440:] > 1000)) + 1440 - 360, 0)
        yield name, np.repeat(minutes[first : first + 1440], 60 // EVERY)
    second = np.arange(0, DAY, EVERY)
    yield "a simulated fridge", (second % 3000 < 1100) * np.random.default_rng(0).normal(80, 2, len(second))


def jobs_of(watts, fleet, folder):
    """Each one's CPU seconds. The others of the fleet only fill the log."""
    costs = []
    with closing(Bench(folder)) as bench:
        pipeline = bench.start(LEARNER).pipeline
        others = [f"t/other{number}/w" for number in range(fleet)]
        bench.deliver(*(message(topic, {"t": START, "w": 0}) for topic in others))
        for state in pipeline.monitors["m"].trainer.states.values():
            state.is_pinned = True
        for first in range(0, len(watts), AT_ONCE):
            for value in watts[first : first + AT_ONCE].tolist():
                bench.seconds += EVERY
                bench.deliver(message("t/d/w", {"t": bench.time(), "w": value}))
            bench.deliver(*(message(topic, {"t": bench.time(), "w": 0}) for topic in others))
            while (job := pipeline.next_job()) or pipeline.keep_house():
                if job:
                    began, result = time.process_time(), run_job(job)
                    costs.append((time.process_time() - began, bool(result.model)))
                    pipeline.finish(job, result)
    return costs


def learners_start():
    """CPU seconds. The daemon pays them for a job that finds no learner running."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-c", f"import {worker.__name__}, {run_job.__module__}"], check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main():
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    print(
        "| Device | Others | Jobs | That gave a model | CPU s of those | Of the rest |\n" + "|---" * 6 + "|"
    )
    for name, watts in days():
        for fleet in FLEETS:
            with tempfile.TemporaryDirectory() as folder:
                seconds, gave = np.array(jobs_of(watts, fleet, Path(folder))).T
            costs = f"{seconds @ gave:.2f} | {seconds @ (1 - gave):.2f}"
            print(f"| {name} | {fleet:,} | {len(gave)} | {gave.sum():.0f} | {costs} |", flush=True)
    print(f"A start of the learner: {min(learners_start() for _ in range(3)):.2f} CPU s")


if __name__ == "__main__":
    main()
