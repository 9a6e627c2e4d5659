"""Ten self-learning plugs that report every 10 s, beside an exporter in Go that only copies a number.

    python -m benchmarks.home steady [SECONDS]    CPU, disk and memory once each has its model
    python -m benchmarks.home learner             memory while a model is learned, and after

Needs Debian's mosquitto and prometheus-mqtt-exporter.
"""

import json
import sys
import time
from contextlib import ExitStack, suppress

import numpy as np
import psutil
import structlog

from benchmarks import dishwashers, rig
from benchmarks.daemon_cost import PEER, exporter
from benchmarks.own_models import daemon_with_own_models
from tests.support.daemon import Daemon
from tests.support.receivers import HttpReceiver

PLUGS, EVERY, WARM_UP = 10, 10, 60
UNTIMED = {"name": "plugs", "topic": "plugs/{device}", "value": "power"}
AT_QOS_0 = UNTIMED | {"topic": "qos0/{device}"}
DAYS_LEARNED = 60


def resident(process, measure="rss"):
    """MB, with its children. In `pss`, a page that several processes share is divided among them."""
    total = 0
    for member in rig.family(process):
        with suppress(psutil.NoSuchProcess):
            total += getattr(member.memory_full_info(), measure)
    return total / 2**20


def play(sender, first, seconds):
    """Each plug has its own moment in the ten seconds. Two of them are in a run, and the rest idle."""
    moments, began = np.sort(np.random.default_rng(0).uniform(0, EVERY, PLUGS)), time.monotonic()
    watts = dishwashers.watts(busy=True)
    for second in range(0, seconds, EVERY):
        for plug, moment in enumerate(moments.tolist()):
            power = watts[dishwashers.MINUTES_AROUND + (first + second) // 60] if plug < 2 else 0.0
            time.sleep(max(0, began + second + moment - time.monotonic()))
            payload = json.dumps({"power": power})
            sender.send([rig.packet(f"plugs/d{plug}", payload), rig.packet(f"qos0/d{plug}", payload, None)])
    time.sleep(max(0, began + seconds - time.monotonic()))


def steady(seconds="300"):
    """All take the same messages at the same time."""
    seconds, receiver = int(seconds), HttpReceiver()
    with rig.broker_in_folder() as (broker, folder), ExitStack() as stack:
        stack.callback(receiver.stop)
        (folder / "url").write_text(f"http://{receiver.address}/")
        telling = {
            "mqtt": {"url": broker.url, "home_assistant": True, "prefix": "telling"},
            "notify": [{"url_file": str(folder / "url"), "webhook": True}],
        }
        homes = {
            "streamer": (UNTIMED, {}),
            "the same, with Home Assistant's entities and a channel": (UNTIMED, telling),
            "streamer, readings at QoS 0": (AT_QOS_0, {}),
        }
        daemons = {}
        for number, (name, (plugs, config)) in enumerate(homes.items()):
            (own := folder / str(number)).mkdir()
            started = daemon_with_own_models(broker, own, PLUGS, plugs, time.time(), **config)
            daemons[name] = stack.enter_context(started)
        subjects = {name: daemon.process for name, daemon in daemons.items()}
        subjects[PEER], received = stack.enter_context(exporter(broker, folder))

        def used():
            return np.array([(rig.cpu_seconds(own), rig.bytes_written(own)) for own in subjects.values()])

        play(sender := rig.Sender(broker.port), 0, WARM_UP)
        before = used()
        play(sender, WARM_UP, seconds)
        a_day = (used() - before) * 86400 / seconds
        print("| Subject | CPU s a day | Against the peer | MB written a day | MB of memory |")
        print("|---" * 5 + "|")
        for (name, process), (cpu, disk) in zip(subjects.items(), a_day, strict=True):
            figures = f"{cpu:.0f} | {cpu / a_day[-1, 0]:.1f} | {disk / 1e6:.0f} | {resident(process):.0f}"
            print(f"| {name} | {figures} |")
        counts = {received(), *(daemon.metric("readings_total") for daemon in daemons.values())}
        assert counts == {PLUGS * (WARM_UP + seconds) // EVERY}, counts


def learner():
    """A dishwasher's readings come as fast as its jobs allow, so that it learns again and again."""
    watts = np.repeat(dishwashers.watts(busy=False)[: DAYS_LEARNED * 1440], 60 // EVERY).tolist()
    payloads = (json.dumps({"time": 1_700_000_000 + EVERY * n, "power": own}) for n, own in enumerate(watts))
    packets = [rig.packet("plugs/d", payload, number) for number, payload in enumerate(payloads)]
    with rig.broker_in_folder() as (broker, folder):
        daemon = Daemon(folder / "daemon", [rig.PLUGS], mqtt={"url": broker.url}).start()
        try:
            before = peak = resident(daemon.process)
            shared = 0
            rig.Sender(broker.port).send(packets)
            while daemon.metric("readings_total") < len(packets) or len(rig.family(daemon.process)) > 1:
                for _ in range(20):
                    time.sleep(0.05)
                    peak = max(peak, resident(daemon.process))
                    shared = max(shared, resident(daemon.process, "pss"))
            after, models = resident(daemon.process), len(daemon.logged("model learned"))
        finally:
            daemon.kill()
    print(f"MB: {before:.0f} at the start, at most {peak:.0f} over {models} models, and {after:.0f} after")
    print(f"With shared pages divided, at most {shared:.0f}")


if __name__ == "__main__":
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    {"steady": steady, "learner": learner}[sys.argv[1]](*sys.argv[2:])
