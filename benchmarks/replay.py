"""The CPU time of `streamer replay` on a million readings of a real dishwasher, beside pandas reading them.

python -m benchmarks.replay [--rows 1000000] [--runs 3]

Each command is a process of its own, with its start, and the best run counts.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import dishwashers
from tests.support.daemon import STREAMER

PEER = "import pandas, sys; pandas.read_csv(sys.argv[1], parse_dates=['time'])"


def cpu_seconds(command, folder=None):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 0, done.stderr
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print(f"{arguments.rows:,} rows, {len(dishwashers.model()['states'])} states")
    times = np.datetime64("2026-01-01T00:00:00") + 60 * np.arange(arguments.rows)
    watts = np.resize(dishwashers.watts(busy=False), arguments.rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "power.csv"
        table = pd.DataFrame({"time": np.datetime_as_string(times, timezone="UTC"), "power": watts})
        table.to_csv(path, index=False)
        replay = [*STREAMER, "replay", dishwashers.MODEL, path]
        commands = {
            "pandas.read_csv": [sys.executable, "-c", PEER, path],
            "replay --events": [*replay, "--events"],
            "replay": replay,
        }
        best = {name: min(cpu_seconds(own) for _ in range(arguments.runs)) for name, own in commands.items()}
    for name, seconds in best.items():
        print(f"{name:16} {seconds:5.1f} CPU s {seconds / best['pandas.read_csv']:5.1f} times the peer")


if __name__ == "__main__":
    main()
