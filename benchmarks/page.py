"""What the page costs, in CPU time: its answers in a large fleet.

python -m benchmarks.page
"""

import asyncio
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import structlog
from pydantic_core import to_json

from benchmarks import rig
from streamer.config import load_with_models
from streamer.daemon.pipeline import Pipeline
from streamer.outputs.page.cycles import sum_cycles
from streamer.outputs.page.device import describe_device
from streamer.outputs.page.listing import ListQuery, list_devices
from streamer.outputs.page.window import DeviceQuery
from streamer.store.database import Store
from streamer.store.records import CycleFilter
from streamer.tracking.events import CycleRecord, Event
from tests.support.bench import message, write_config

SIZES = [10_000, 100_000]
ROUNDS = 5  # of readings: at 100,000 devices, about as many as the log's tail ever holds
REQUESTS = [
    (list_devices, ListQuery()),
    (list_devices, ListQuery(search="d99")),
    (describe_device, DeviceQuery(monitor="m", device="d7", seconds=86400)),
    (sum_cycles, CycleFilter()),
]


async def milliseconds(answer):
    """The answer's CPU time, and the longest that it kept the event loop, which intake shares."""

    async def encoded():
        return to_json(await answer)

    began, task, longest = time.process_time(), asyncio.create_task(encoded()), 0
    while not task.done():
        before = time.thread_time()
        await asyncio.sleep(0.001)
        longest = max(longest, time.thread_time() - before)
    assert task.result()
    return 1000 * (time.process_time() - began), 1000 * longest


def measure(devices, folder):
    config, models = load_with_models(write_config(folder, {"model": rig.chain(), "max_devices": devices}))
    with closing(Store(folder / "state")) as store:
        pipeline = Pipeline(config, store)
        pipeline.configure(config, models)
        for first in [*range(0, devices, 1000)] * ROUNDS:
            pipeline.receive([message(f"t/d{number}/w", 100) for number in range(first, first + 1000)])
        with store.transaction():
            for id_ in pipeline.monitors["m"].devices.ids.values():
                record = CycleRecord(60.0 * id_, 60.0 * id_ + 50, "eco", 0.5, 0.15, score=0.4, abnormal=False)
                text = to_json(Event("0" * 24, record.ended_at, "finished", "d", 1, record=record).to_json())
                store.execute(
                    "INSERT INTO cycles VALUES (NULL, 0, ?, ?, 'finished', ?, NULL)",
                    (id_, record.started_at, text),
                )
        runs = [
            [asyncio.run(milliseconds(ask(pipeline, query))) for ask, query in REQUESTS] for _ in range(7)
        ]
    answers, stalls = np.median(runs, axis=0).T
    return f"| {devices:,} | {' | '.join(f'{figure:.0f}' for figure in (*answers, stalls.max()))} |"


def main():
    structlog.configure(processors=[], logger_factory=lambda *_: structlog.ReturnLogger())
    print("| Devices | List, ms | Search, ms | One device, ms | Totals, ms | Stall, ms |")
    print("|---" * 6 + "|")
    for devices in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(devices, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
