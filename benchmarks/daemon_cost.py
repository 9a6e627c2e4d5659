"""CPU and disk for each QoS 1 JSON message, beside an exporter in Go that only copies a number.

    python -m benchmarks.daemon_cost paced|flood [OTHER]

OTHER is the `streamer` program of another install, such as the last release's, to be measured too.
Needs Debian's mosquitto and prometheus-mqtt-exporter.
"""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np

from benchmarks import dishwashers, rig
from tests.support.daemon import get, samples_in
from tests.support.waiting import free_port, wait_for

DEVICES, RATE, RUNS = 1000, 200, 3
PACED_ROUNDS = 66  # every state is saved once in 64
FLOOD_ROUNDS = 200
PEER = "prometheus-mqtt-exporter (Go)"


@contextmanager
def streamer(broker, folder, protocol="5", program=None):
    (folder := folder / ("other" if program else "own")).mkdir()
    model, command = dishwashers.model(program), program and [program]
    with rig.daemon_on(broker, folder, model=model, protocol=protocol, command=command) as daemon:
        yield daemon.process, lambda: daemon.metric("readings_total")


@contextmanager
def exporter(broker, folder):
    def received():
        samples = samples_in(get(f"http://127.0.0.1:{port}/metrics"))
        return sum(sample.value for sample in samples if sample.name == "received_messages_total")

    mqtt = {"server": f"tcp://127.0.0.1:{broker.port}", "topic_path": "plugs/+", "qos": 1}
    metrics = [{"prom_name": "power", "mqtt_name": "power", "type": "gauge", "help": "watts"}]
    (folder / "go.yaml").write_text(json.dumps({"mqtt": mqtt, "metrics": metrics}))
    port = free_port()
    flags = ["-config", folder / "go.yaml", "-listen-address", "127.0.0.1", "-listen-port", str(port)]
    quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(["prometheus-mqtt-exporter", *flags], **quietly)
    try:
        wait_for(lambda: received() == 0)
        rig.wait_until_idle(process)
        yield process, received
    finally:
        process.kill()


def paced(other=None):
    """All take the same messages at the same time."""
    first, rest = dishwashers.readings(DEVICES, 1), dishwashers.readings(DEVICES, PACED_ROUNDS, first=1)
    starts = {"streamer": streamer} | ({other: partial(streamer, program=other)} if other else {})
    with rig.broker_in_folder() as place, ExitStack() as stack:
        subjects = {
            name: stack.enter_context(own(*place)) for name, own in (starts | {PEER: exporter}).items()
        }

        def used():
            return np.array([(1e6 * rig.cpu_seconds(p), rig.bytes_written(p)) for p, _ in subjects.values()])

        rig.cost(subjects["streamer"][0], sender := rig.Sender(place[0].port), first)
        before = used()
        rig.send_at_pace(sender, rest, RATE)
        costs = (used() - before) / len(rest)
        wait_for(lambda: {received() for _, received in subjects.values()} == {len(first) + len(rest)})
    print(
        "| Subject | CPU, µs a message | Against the Go exporter | kB written a message |\n|---|---|---|---|"
    )
    for name, (cpu, disk) in zip(subjects, costs, strict=True):
        print(f"| {name} | {cpu:.0f} | {cpu / costs[-1, 0]:.2f} | {disk / 1000:.2f} |")


def flood(other=None):
    cases = {"MQTT 5": ("5", False), "MQTT 5, never resting": ("5", True), "MQTT 3.1.1": ("3.1.1", False)}
    loads = {
        f"{program or 'streamer'}, {case}": (partial(streamer, protocol=protocol, program=program), busy)
        for case, (protocol, busy) in cases.items()
        for program in dict.fromkeys([None, other])
    } | {PEER: (exporter, False)}
    floods = {busy: dishwashers.readings(DEVICES, 1 + FLOOD_ROUNDS, busy=busy) for busy in (False, True)}
    results = {name: [] for name in loads}
    for _ in range(RUNS):
        for name, (subject, busy) in loads.items():
            packets = floods[busy]
            with rig.broker_in_folder() as (broker, folder), subject(broker, folder) as (process, received):
                rig.cost(process, sender := rig.Sender(broker.port), packets[:DEVICES])
                results[name].append(rig.cost(process, sender, packets[DEVICES:]))
                assert received() == len(packets), f"{name} received {received()}"
            print(name, results[name][-1], file=sys.stderr)
    medians = {name: np.median(runs, axis=0) for name, runs in results.items()}
    print("| Subject | CPU, µs a message | Against the Go exporter | Messages a second |\n|---|---|---|---|")
    for name, (cpu, rate) in medians.items():
        print(f"| {name} | {cpu:.1f} | {cpu / medians[PEER][0]:.2f} | {rate:,.0f} |")


if __name__ == "__main__":
    {"paced": paced, "flood": flood}[sys.argv[1]](*sys.argv[2:])
