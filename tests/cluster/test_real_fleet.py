"""Real recordings as a fleet of 200 devices on a real cluster, against `streamer replay`."""

import json
import subprocess
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tests.support.daemon import STREAMER, streamer

pytestmark = pytest.mark.cluster

DEVICES, READINGS = 200, 10_000
PATIENCE = 300
OFTEN = "-D", "execution.checkpointing.interval=1 s"
MONITOR = {"name": "dishwashers", "topic": "home/{device}/power", "value": "w", "time": "t"}


@pytest.fixture(scope="module")
def fleet(shared, tmp_path_factory):
    """Each device is another week of one of two dishwashers, and the model is the first one's."""
    folder, files = tmp_path_factory.mktemp("fleet"), sorted(shared.glob("data/refit/*dishwasher.csv.gz"))
    streamer("learn", files[0], "-o", folder / "model.json", check=True)
    tables = [pd.read_csv(file) for file in files]
    firsts = np.linspace(0, min(map(len, tables)) - READINGS, DEVICES).astype(int)
    weeks = [tables[n % 2][first : first + READINGS].assign(device=f"d{n}") for n, first in enumerate(firsts)]
    pd.concat(weeks).to_csv(folder / "fleet.csv", index=False)

    monitor, events, statuses = MONITOR | {"model": str(folder / "model.json")}, {}, {}
    (folder / "replay.json").write_text(json.dumps({"monitors": [monitor]}))
    command = [*STREAMER, "replay", "--config", folder / "replay.json", folder / "fleet.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as replay:
        for line in map(json.loads, replay.stdout):
            events |= {event["id"]: event for event in line.pop("events")}
            statuses[line["device"]] = line
    assert (replay.returncode, len(statuses)) == (0, DEVICES)
    assert {"stalled", "silent"} <= {event.get("alert") for event in events.values()}
    return SimpleNamespace(recording=folder / "fleet.csv", monitor=monitor, events=events, statuses=statuses)


@pytest.fixture
def submit(flink, fleet, broker, make_daemon):
    config = make_daemon(fleet.monitor, mqtt={"url": broker.url}).path
    return lambda *options: flink.submit(config, fleet.recording, *OFTEN, *options)


def wait_for_the_middle(flink, job, fleet, peer):
    flink.wait(lambda: len(peer.events()) > len(fleet.events) / 5, PATIENCE)
    taken = flink.checkpoints(job)["completed"]
    flink.wait(lambda: flink.checkpoints(job)["completed"] > taken)


def assert_equals_replay(flink, job, fleet, peer):
    flink.wait(lambda: flink.state(job) == "FINISHED", PATIENCE)
    peer.publish("streamer/end", "{}")
    flink.wait(lambda: peer.on("/end"))
    assert {event["id"]: event for event in peer.events()} == fleet.events
    last = {status["device"]: status for status in peer.on("/status")}
    assert {name: status | {"events": []} for name, status in last.items()} == {
        name: status | {"events": []} for name, status in fleet.statuses.items()
    }


def test_the_events_and_final_states_are_those_of_a_replay(flink, fleet, submit, peer):
    assert_equals_replay(flink, submit("--parallelism", 2), fleet, peer)
    assert len(peer.on("/event")) == len(fleet.events)
    print(f"\n{len(fleet.events):,} events")


def test_a_killed_task_manager_loses_no_event(flink, fleet, submit, peer):
    job = submit("--parallelism", 2)
    wait_for_the_middle(flink, job, fleet, peer)
    flink.kill_a_tracker(job)
    killed_at = time.monotonic()
    flink.wait(lambda: flink.checkpoints(job)["restored"])
    heard = len(peer.events())
    assert heard < len(fleet.events)
    flink.wait(lambda: len(peer.events()) > heard, PATIENCE)
    seconds = time.monotonic() - killed_at
    assert_equals_replay(flink, job, fleet, peer)
    repeats = len(peer.on("/event")) - len(fleet.events)
    print(f"\nnew events {seconds:.0f} s after the kill, and {repeats} sent twice")


def test_a_savepoint_resumes_at_another_parallelism(flink, fleet, submit, peer):
    job = submit("--parallelism", 2)
    wait_for_the_middle(flink, job, fleet, peer)
    savepoint = flink.stop_with_savepoint(job)
    assert len(peer.events()) < len(fleet.events)
    assert_equals_replay(flink, submit("--parallelism", 3, "--from-savepoint", savepoint), fleet, peer)
    assert len(peer.on("/event")) == len(fleet.events)
