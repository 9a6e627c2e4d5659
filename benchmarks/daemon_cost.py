"""CPU for each QoS 1 JSON message at saturation, beside two exporters that only copy numbers.

    python -m benchmarks.daemon_cost PATH_OF_MQTT_EXPORTER

Needs Debian's mosquitto and prometheus-mqtt-exporter, and PyPI's mqtt-exporter in an environment of its own.
"""

import json
import os
import statistics
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

from benchmarks import rig
from tests.support.daemon import get, samples_in
from tests.support.waiting import free_port, wait_for

DEVICES, ROUNDS, RUNS = 1000, 100, 5


@contextmanager
def streamer(broker, folder, protocol):
    with rig.daemon_on(broker, folder, protocol=protocol) as daemon:
        yield daemon.process, lambda: daemon.metric("readings_total")


@contextmanager
def exporter(command, port, counter, **options):
    def received():
        return sum(s.value for s in samples_in(get(f"http://127.0.0.1:{port}/metrics")) if s.name == counter)

    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    try:
        wait_for(lambda: received() == 0)
        rig.wait_until_idle(process)
        yield process, received
    finally:
        process.kill()


def in_go(broker, folder):
    mqtt = {"server": f"tcp://127.0.0.1:{broker.port}", "topic_path": "plugs/+", "qos": 1}
    metrics = [{"prom_name": "power", "mqtt_name": "power", "type": "gauge", "help": "watts"}]
    (folder / "go.yaml").write_text(json.dumps({"mqtt": mqtt, "metrics": metrics}))
    port = free_port()
    flags = ["-config", folder / "go.yaml", "-listen-address", "127.0.0.1", "-listen-port", str(port)]
    return exporter(["prometheus-mqtt-exporter", *flags], port, "received_messages_total")


def in_python(broker, _folder):
    port = free_port()
    settings = {"MQTT_ADDRESS": "127.0.0.1", "MQTT_PORT": str(broker.port), "MQTT_TOPIC": "plugs/+"}
    settings |= {"PROMETHEUS_ADDRESS": "127.0.0.1", "PROMETHEUS_PORT": str(port)}
    return exporter([sys.argv[1]], port, "mqtt_message_total", env=os.environ | settings)


SUBJECTS = {
    "streamer, MQTT 5": partial(streamer, protocol="5"),
    "streamer, MQTT 3.1.1": partial(streamer, protocol="3.1.1"),
    "prometheus-mqtt-exporter (Go)": in_go,
    "mqtt-exporter (Python)": in_python,
}


def main():
    first, rest = rig.readings(DEVICES, 1), rig.readings(DEVICES, ROUNDS, first=1)
    results = {name: [] for name in SUBJECTS}
    for _ in range(RUNS):
        for name, subject in SUBJECTS.items():
            with rig.broker_in_folder() as (broker, folder), subject(broker, folder) as (process, received):
                sender = rig.Sender(broker.port)
                rig.cost(process, sender, first)
                results[name].append(rig.cost(process, sender, rest))
                assert received() == len(first) + len(rest), f"{name} received {received()}"
            print(name, results[name][-1], file=sys.stderr)
    medians = {
        name: [statistics.median(column) for column in zip(*runs, strict=True)]
        for name, runs in results.items()
    }
    print("| Subject | CPU, µs a message | Against the Go exporter | Messages a second |\n|---|---|---|---|")
    for name, (cpu, rate) in medians.items():
        print(
            f"| {name} | {cpu:.0f} | {cpu / medians['prometheus-mqtt-exporter (Go)'][0]:.2f} | {rate:,.0f} |"
        )


if __name__ == "__main__":
    main()
