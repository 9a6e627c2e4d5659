"""The CPU time of the other commands, on a small input and a large one, beside pandas reading that input.

python -m benchmarks.commands [--keep FOLDER]

The plug is a real washing machine's, for two weeks or for all of its recording. The machine is the cobot or
the screwdriver. The printers are one or a hundred, for a week. Each command is a process, with its start.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.replay import cpu_seconds
from tests.learning.appliances import EPOCH, office
from tests.support.daemon import STREAMER

DATA = Path(__file__).resolve().parents[2] / "shared/data"
PEER = "import pandas, sys; pandas.read_csv(sys.argv[1])"
SIZES = {"small": (14 * 1440, "cobot", 1), "large": (None, "screwdriver", 100)}
COMMANDS = [
    "--help",
    "check config.json",
    "learn plug.csv -o plug.json",
    "learn plug.csv -o plug.json --report report.png",
    "evaluate plug.csv --fault-column=",
    "replay plug.json plug.csv --events",
    "replay plug.json plug.csv --events --plot plot.png",
    "replay --config config.json plug.csv --events",
    "import config.json plug.csv --as device=washer",
    "cycles config.json",
    "cycles config.json --daily --csv",
    "alert list config.json washer",
    "models list config.json",
    "mark config.json washer 1 good",
    "backup config.json -o backup",
    "import config.json --undo",
    "evaluate machine.csv --fault-column=",
    "timeout printers.csv",
]


def write_inputs(folder, minutes, machine, printers):
    plug = pd.read_csv(DATA / "refit/house2-washing-machine.csv.gz", nrows=minutes)
    plug.to_csv(folder / "plug.csv", index=False)
    pd.read_csv(DATA / "machines" / machine / "train.csv.gz").to_csv(folder / "machine.csv", index=False)
    traces = []
    for number in range(printers):
        watts = office(170, np.random.default_rng(number))
        watts = watts[: len(watts) // 30 * 30].reshape(-1, 30).mean(axis=1).round(1)
        times = EPOCH + 30 * np.arange(len(watts))
        traces.append(pd.DataFrame({"time": times, "device": f"printer{number}", "power": watts}))
    pd.concat(traces).to_csv(folder / "printers.csv", index=False)
    monitor = {"name": "plugs", "topic": "plugs/{device}", "value": "power", "time": "time"}
    (folder / "config.json").write_text(json.dumps({"monitors": [monitor]}))
    for left in ("state", "backup"):
        shutil.rmtree(folder / left, ignore_errors=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder in which the files stay")
    arguments = parser.parse_args()
    commands = {
        f"pandas: {name}": [sys.executable, "-c", PEER, name]
        for name in ("plug.csv", "machine.csv", "printers.csv")
    } | {command: [*STREAMER, *command.split()] for command in COMMANDS}
    with tempfile.TemporaryDirectory() as passing:
        folders = [(arguments.keep or Path(passing)) / size for size in SIZES]
        for folder, size in zip(folders, SIZES.values(), strict=True):
            folder.mkdir(parents=True, exist_ok=True)
            write_inputs(folder, *size)
        print(f"{'CPU s':52}", *(f"{size:>6}" for size in SIZES))
        for name, command in commands.items():
            print(f"{name:52}", *(f"{cpu_seconds(command, folder):6.1f}" for folder in folders), flush=True)


if __name__ == "__main__":
    main()
