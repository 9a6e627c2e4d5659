"""Time and memory of `fit` on one-dimensional frames, with default settings.

Each size runs in a fresh process, after a tiny fit that loads the compiled loops.

python benchmarks/fit_scale.py [FRAMES ...]
"""

import multiprocessing
import resource
import sys
import time

import numpy as np
from fit_planted import SCENARIOS, plant, simulate

from streamer import fit


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(frames):
    scenario, rng = SCENARIOS["skips-recurring"], np.random.default_rng(0)
    document, sequences, total = plant(scenario, 8, rng), [], 0
    while total < frames:
        sequences.append(simulate(scenario, document, rng)[0])
        total += len(sequences[-1])
    fit(sequences[:2], chains=1, sweeps=2)
    before, began, began_cpu = peak_megabytes(), time.perf_counter(), time.process_time()
    model = fit(sequences)
    print(
        f"| {frames:,} | {time.perf_counter() - began:.1f} | {time.process_time() - began_cpu:.1f} "
        f"| {peak_megabytes() - before:.0f} | {len(model.states)} |",
        flush=True,
    )


if __name__ == "__main__":
    print("| Frames | Seconds | CPU seconds | Added MB | States, of 8 |", flush=True)
    for size in map(int, sys.argv[1:] or [10_000, 100_000]):
        process = multiprocessing.get_context("spawn").Process(target=measure, args=[size])
        process.start()
        process.join()
