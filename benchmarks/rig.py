"""What the daemon's benchmarks share: a broker, a fleet's messages, and a sender that keeps up."""

import json
import socket
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import mqtt5
import numpy as np
import psutil

from tests.support.broker import Mosquitto
from tests.support.daemon import Daemon

STATES = 64
READINGS_IN_A_STATE = 10


def chain():
    """A bare Bakis model with a Gaussian for each state, so that every state is a phase to report."""
    return {
        "format": 1,
        "states": [f"s{j}" for j in range(STATES)],
        "start": {"s0": 1},
        "transitions": {f"s{j}": {f"s{j}": 0.9, f"s{j + 1}": 0.1} for j in range(STATES - 1)}
        | {f"s{STATES - 1}": {f"s{STATES - 1}": 1}},
        "emissions": {
            "type": "gaussian_mixture",
            "means": [[100 + 20 * j] for j in range(STATES)],
            "covariances": [[[25]]] * STATES,
            "weights": np.eye(STATES).tolist(),
        },
    }


PLUGS = {"name": "plugs", "topic": "plugs/{device}", "value": "power", "time": "time", "max_devices": 10**6}
PLUGS |= {"alerts": {"silent": {"after": "1h"}}}


def packet(topic, payload, number=0):
    """At QoS 0 if its number is None."""
    if number is None:
        return mqtt5.PublishPacket(topic, payload.encode()).write()
    qos = mqtt5.QoS.AT_LEAST_ONCE
    return mqtt5.PublishPacket(topic, payload.encode(), qos=qos, packet_id=number % 65535 + 1).write()


def readings(devices, rounds, first=0):
    """A reading a minute from each device, with its own time."""
    noise = iter(np.random.default_rng(first).normal(0, 5, devices * rounds).round(1).tolist())
    packets = []
    for minute in range(first, first + rounds):
        level = 100 + 20 * (minute // READINGS_IN_A_STATE % STATES)
        for device in range(devices):
            payload = json.dumps({"time": 1_800_000_000 + 60 * minute, "power": level + next(noise)})
            packets.append(packet(f"plugs/d{device}", payload, len(packets)))
    return packets


class Sender:
    """Writes ready-made packets, since a client library would take the core that the subject needs."""

    def __init__(self, port):
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.sendall(mqtt5.ConnectPacket("", clean_start=True).write())
        self._socket.recv(1024)
        threading.Thread(target=self._discard_acknowledgements, daemon=True).start()

    def _discard_acknowledgements(self):
        while self._socket.recv(2**16):
            pass

    def send(self, packets):
        self._socket.sendall(b"".join(packets))


@contextmanager
def broker_in_folder():
    with tempfile.TemporaryDirectory() as folder:
        broker = Mosquitto(Path(folder) / "broker", ["max_inflight_messages 20"])
        try:
            yield broker, Path(folder)
        finally:
            broker.stop()


@contextmanager
def daemon_on(broker, folder, *others, model=None, protocol="auto", command=None):
    monitors = [PLUGS | {"model": model or chain()}, *others]
    daemon = Daemon(folder / "daemon", monitors, mqtt={"url": broker.url, "protocol": protocol})
    daemon.command = command or daemon.command
    try:
        yield daemon.start()
    finally:
        daemon.kill()


def cpu_seconds(process):
    """Of all its threads, to the nanosecond."""
    return time.clock_gettime(~process.pid << 3 | 2)  # what clock_getcpuclockid(3) gives on Linux


def family(process):
    """With its children, such as the process that learns."""
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def megabytes(process):
    """The most that it has ever held."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def bytes_written(process):
    """To the disk, as the kernel counts them: whole pages."""
    return psutil.Process(process.pid).io_counters().write_bytes


def send_at_pace(sender, packets, rate):
    """At random moments, as a fleet's come."""
    moments = time.monotonic() + np.random.default_rng(0).exponential(1 / rate, len(packets)).cumsum()
    for moment, one in zip(moments.tolist(), packets, strict=True):
        time.sleep(max(0, moment - time.monotonic()))
        sender.send([one])


def wait_until_idle(process):
    """Returns the `time.monotonic()` of its last work. Scrapes would add to the cost, so none is made."""
    last_work, used = time.monotonic(), cpu_seconds(process)
    while time.monotonic() - last_work < 1.5:
        time.sleep(0.1)
        before, used = used, cpu_seconds(process)
        if used - before > 0.015:
            last_work = time.monotonic()
    return last_work


def cost(process, sender, packets):
    """Microseconds of CPU for each message, and messages a second, when they come as fast as they can."""
    used, began = cpu_seconds(process), time.monotonic()
    sender.send(packets)
    ended = wait_until_idle(process)
    return (cpu_seconds(process) - used) / len(packets) * 1e6, len(packets) / (ended - began)
