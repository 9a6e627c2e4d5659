"""The CPU time of `streamer learn` on each real machine, beside ROCKAD's fit. Needs `pip install aeon`.

python -m benchmarks.learn_machines [MACHINE...] [--runs 2]

Each is a process of its own, from the same file, and the best run counts. ROCKAD only ranks whole cycles.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.replay import cpu_seconds
from tests.support.daemon import STREAMER

MACHINES = Path(__file__).resolve().parents[2] / "shared/data/machines"
PEER = """
import sys, time, pandas
from aeon.anomaly_detection.collection._rockad import ROCKAD
from benchmarks.scoreboard.machine_peers import _stretched
cycles = _stretched([rows for _, rows in pandas.read_csv(sys.argv[1]).groupby("cycle")])
began = time.process_time()
ROCKAD(random_state=0).fit(cycles)
print(time.process_time() - began, time.process_time())
"""


def peer_seconds(recording):
    """Of the fit, and of the whole process."""
    done = subprocess.run([sys.executable, "-c", PEER, recording], check=True, capture_output=True)
    return tuple(map(float, done.stdout.split()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("machines", nargs="*", default=sorted(own.name for own in MACHINES.iterdir()))
    parser.add_argument("--runs", type=int, default=2)
    arguments = parser.parse_args()
    print(f"{'CPU s':16} {'learn':>6} {'ROCKAD':>7} {'its fit':>8} {'ratio':>6}")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.machines:
            recording, runs = MACHINES / name / "train.csv.gz", range(arguments.runs)
            ours = min(cpu_seconds([*STREAMER, "learn", recording, "-o", f"{folder}/m.json"]) for _ in runs)
            fit, peer = min(peer_seconds(recording) for _ in runs)
            print(f"{name:16} {ours:6.1f} {peer:7.1f} {fit:8.1f} {ours / peer:6.1f}", flush=True)


if __name__ == "__main__":
    main()
