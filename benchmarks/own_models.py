"""Devices with a learned model each, beside as many that share one.

    python -m benchmarks.own_models fleet [DEVICES]    memory, the time until ready, and the cost of a message
    python -m benchmarks.own_models reloads

Each device has its own variant of the dishwasher's model, and has been known for a month. It is pinned to
that model, so that no learning runs.
"""

import json
import signal
import sys
import time
import zlib
from contextlib import closing, contextmanager

import psutil
import structlog

from benchmarks import dishwashers, rig
from benchmarks.daemon_fleet import longest_stall, scrape, timed
from streamer.store.models import ModelRegistry
from streamer.tracking.commands import RestoreModel
from tests.support.bench import Bench, message
from tests.support.daemon import Daemon

FLOOD, PACED, RATE = 200_000, 10_000, 200
FIRST_READING = 1_799_999_940
RELOADS, RELOADED_DEVICES = 30, 100


def distinct_model(number):
    """The top of its highest bin differs, so that no two models have one digest."""
    model = dishwashers.model()
    *edges, top = model["emissions"]["bins"]
    emissions = model["emissions"] | {"bins": [*edges, top * (1 + 1e-6 * number)]}
    return zlib.compress(json.dumps(model | {"emissions": emissions}).encode(), 1)


@contextmanager
def daemon_with_own_models(broker, folder, devices, plugs=rig.PLUGS, since=FIRST_READING, **config):
    daemon = Daemon(folder / "daemon", [plugs], **{"mqtt": {"url": broker.url}} | config)
    with closing(Bench(daemon.folder)) as bench:
        bench.host_step = since - bench.time()
        topics = [plugs["topic"].format(device=f"d{number}") for number in range(devices)]
        bench.start(plugs).deliver(*(message(topic, {"time": since, "power": 0}) for topic in topics))
        monitor = bench.pipeline.monitors["plugs"]
        registry = ModelRegistry(bench.store, "plugs", monitor.log.meaning)
        for name, state in monitor.trainer.states.items():
            with bench.store.transaction():
                state.first_heard = since - 30 * 86400
                number = registry.add_model(state, distinct_model(state.id), 0, "", bench.time())
                monitor.obey(RestoreModel(name, number), bench.pipeline.connected_clock.latest())
        bench.pipeline.close()
    daemon.configure([plugs])
    try:
        yield daemon.start()
    finally:
        daemon.kill()


def measure(daemon, broker, devices):
    sender, rounds = rig.Sender(broker.port), FLOOD // devices
    rig.cost(daemon.process, sender, dishwashers.readings(devices, 1))
    flood, _ = rig.cost(daemon.process, sender, dishwashers.readings(devices, rounds, first=1))
    packets = dishwashers.readings(devices, -(-PACED // devices), first=1 + rounds)
    before = rig.cpu_seconds(daemon.process)
    rig.send_at_pace(sender, packets, RATE)
    paced = (rig.cpu_seconds(daemon.process) - before) / len(packets) * 1e6
    daemon.wait(lambda: daemon.metric("readings_total") == devices * (1 + rounds) + len(packets))
    seconds, memory = scrape(daemon)[0], rig.megabytes(daemon.process)
    daemon.kill()
    ready = timed(daemon.start)
    memory = max(memory, rig.megabytes(daemon.process))
    return f"{memory:,.0f} | {ready:.1f} | {flood:.0f} | {paced:.0f} | {seconds:.2f}"


def fleet(devices="5000"):
    print("| Models | Peak MB | Ready, s | Flood, µs | Paced, µs | Scrape, s |\n" + "|---" * 6 + "|")
    with rig.broker_in_folder() as place, rig.daemon_on(*place, model=dishwashers.model()) as daemon:
        print(f"| one for all | {measure(daemon, place[0], int(devices))} |", flush=True)
    with rig.broker_in_folder() as place, daemon_with_own_models(*place, int(devices)) as daemon:
        print(f"| one for each | {measure(daemon, place[0], int(devices))} |")
        assert daemon.metric("model_number") == int(devices)


def reloads():
    with rig.broker_in_folder() as place, daemon_with_own_models(*place, RELOADED_DEVICES) as daemon:

        def reload():
            done = len(daemon.logged("reloaded"))
            daemon.process.send_signal(signal.SIGHUP)
            daemon.wait(lambda: len(daemon.logged("reloaded")) > done)

        process, stalls = psutil.Process(daemon.process.pid), []
        memory = [process.memory_info().rss / 2**20]
        for _ in range(RELOADS):
            stalls.append(longest_stall(daemon, reload)[1])
            memory.append(process.memory_info().rss / 2**20)
        daemon.process.send_signal(signal.SIGHUP)
        time.sleep(0.01)
        stopping = timed(daemon.stop)
    print(f"MB after 0, 4 and {RELOADS} reloads: {memory[0]:.0f}, {memory[4]:.0f}, {memory[-1]:.0f}")
    print(f"The longest stall: {1000 * max(stalls):.0f} ms. From SIGTERM in a reload: {stopping:.2f} s")


if __name__ == "__main__":
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    {"fleet": fleet, "reloads": reloads}[sys.argv[1]](*sys.argv[2:])
