"""Messages a second through the Flink job at parallelism 1 and 2, beside the daemon, on the same fleet.

.venv-cluster/bin/python -m benchmarks.cluster_throughput [-D KEY=VALUE ...]
"""

import json
import sys
import time

import numpy as np
import pandas as pd
import psutil

from benchmarks import rig
from tests.support.daemon import Daemon, get
from tests.support.flink import Flink

DEVICES, MINUTES, MINUTES_OF_HISTORY = 1000, 200, 3000
WARM_UP = 0.3  # of the messages, while Java and Numba compile
MONITOR = rig.PLUGS | {"model": rig.chain(), "alerts": {"silent": {"after": "1h"}}, "metrics": "totals"}


def table(minutes):
    minute, device = np.divmod(np.arange(minutes * DEVICES), DEVICES)
    level = 100 + 20 * (minute // rig.READINGS_IN_A_STATE % rig.STATES)
    power = (level + np.random.default_rng(0).normal(0, 5, len(level))).round(1)
    return pd.DataFrame({"time": 1_800_000_000 + 60 * minute, "device": device, "power": power})


def partitions(folder, count):
    files = [folder / f"partition{index}.jsonl" for index in range(count)]
    for index, part in table(MINUTES).groupby(lambda row: row % count):
        with files[index].open("w") as file:
            for second, device, power in part.itertuples(index=False):
                payload = json.dumps({"time": second, "power": power})
                record = {"topic": f"plugs/d{device}", "payload": payload, "timestamp": 1000 * second}
                file.write(json.dumps(record) + "\n")
    return [part for file in files for part in ("--messages", file)]


def cpu_seconds(flink):
    roots = [psutil.Process(process.pid) for process in (flink.job_manager, *flink.task_managers.values())]
    return sum(sum(each.cpu_times()[:4]) for root in roots for each in (root, *root.children(recursive=True)))


def live(flink, broker, folder, parallelism):
    place = Daemon(folder / f"live{parallelism}", [MONITOR], mqtt={"url": broker.url})

    def readings():
        time.sleep(0.5)  # a scrape has its cost
        pages = [get(f"http://127.0.0.1:{place.port + offset}/metrics") for offset in range(parallelism)]
        return sum(float(page.split('readings_total{monitor="plugs"} ')[1].split()[0]) for page in pages)

    flink.submit(place.path, *partitions(folder, parallelism), "--parallelism", parallelism, *sys.argv[1:])
    total = DEVICES * MINUTES
    first = flink.wait(lambda: (count := readings()) > WARM_UP * total and count, 600)
    began, used = time.monotonic(), cpu_seconds(flink)
    flink.wait(lambda: readings() == total, 600)
    figures = (
        (cpu_seconds(flink) - used) / (total - first) * 1e6,
        (total - first) / (time.monotonic() - began),
    )
    flink.cancel_all()
    return figures


def history(flink, broker, folder, parallelism):
    """From the job's submission to its end, so without reading the recording."""
    place = Daemon(folder / f"history{parallelism}", [MONITOR], mqtt={"url": broker.url})
    table(MINUTES_OF_HISTORY).to_csv(folder / "history.csv", index=False)
    job = flink.submit(place.path, folder / "history.csv", "--parallelism", parallelism, *sys.argv[1:])
    began, used, total = time.monotonic(), cpu_seconds(flink), DEVICES * MINUTES_OF_HISTORY
    flink.wait(lambda: time.sleep(0.5) or flink.state(job) == "FINISHED", 600)
    return (cpu_seconds(flink) - used) / total * 1e6, total / (time.monotonic() - began)


def main():
    with rig.broker_in_folder() as (broker, folder), rig.daemon_on(broker, folder) as daemon:
        sender = rig.Sender(broker.port)
        rig.cost(daemon.process, sender, rig.readings(DEVICES, 1))
        peer = rig.cost(daemon.process, sender, rig.readings(DEVICES, MINUTES, first=1))

    def show(name, cpu, rate):
        print(f"| {name} | {cpu:.0f} | {rate:,.0f} | {rate / peer[1]:.2f} |", flush=True)

    print("| Subject | CPU, µs a reading | Readings a second | Against the daemon |\n|---|---|---|---|")
    show("the daemon", *peer)
    with rig.broker_in_folder() as (broker, folder):
        flink = Flink(folder / "flink")
        try:
            for kind in (live, history):
                for parallelism in (1, 2):
                    show(
                        f"{kind.__name__}, parallelism {parallelism}",
                        *kind(flink, broker, folder, parallelism),
                    )
        finally:
            flink.stop()


if __name__ == "__main__":
    main()
