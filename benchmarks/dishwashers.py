"""A fleet made of one real dishwasher: each device plays its readings from another day on."""

import json
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import rig
from tests.support.daemon import STREAMER

RECORDING = Path(__file__).resolve().parents[2] / "shared/data/refit/house2-dishwasher.csv.gz"
MODEL = Path(__file__).resolve().parents[1] / "build/dishwasher.json"
WORKING_WATTS, MINUTES_AROUND = 20, 30


@cache
def model(program=None):
    """Learned with the defaults, by this install or by another's program. Delete the file to learn again."""
    path = MODEL.with_stem(f"{MODEL.stem}-other") if program else MODEL
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        command = [program] if program else STREAMER
        subprocess.run([*command, "learn", RECORDING, "-o", path], capture_output=True, check=True)
    return json.loads(path.read_text())


@cache
def watts(*, busy):
    """For each minute. `busy` leaves out the rests, but for half an hour before and after each run."""
    power = pd.read_csv(RECORDING).power.dropna()
    is_near_work = power.rolling(2 * MINUTES_AROUND + 1, center=True).max() > WORKING_WATTS
    return (power[is_near_work] if busy else power).to_numpy()


def readings(devices, rounds, first=0, *, busy=False):
    """A reading a minute from each device, with its own time, so that each is a step."""
    recorded = watts(busy=busy)
    offsets, packets = np.random.default_rng(0).integers(len(recorded), size=devices), []
    for minute in range(first, first + rounds):
        for device, power in enumerate(recorded.take(offsets + minute, mode="wrap").tolist()):
            payload = json.dumps({"time": 1_800_000_000 + 60 * minute, "power": power})
            packets.append(rig.packet(f"plugs/d{device}", payload, len(packets)))
    return packets
