"""`streamer` as users run it: in a process of its own."""

import json
import subprocess
import sys
import urllib.request
from urllib.error import HTTPError

from prometheus_client.parser import text_string_to_metric_families

from tests.support.waiting import free_port, wait_for

STREAMER = [sys.executable, "-m", "streamer"]
COMPILING_SECONDS = 180


def streamer(*arguments, **options):
    return subprocess.run([*STREAMER, *map(str, arguments)], capture_output=True, text=True, **options)


def get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as response:
        return response.read().decode()


def samples_in(text):
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


class Daemon:
    """A monitor's `model` may be a dict, which is written to a file."""

    command = STREAMER

    def __init__(self, folder, monitors, **config):
        folder.mkdir(exist_ok=True)
        self.folder, self.port, self.process = folder, free_port(), None
        self.path = folder / "config.json"
        self._config = {"http": {"listen": f"127.0.0.1:{self.port}"}, **config}
        self.configure(monitors)

    def configure(self, monitors):
        written = []
        for monitor in monitors:
            if isinstance(monitor.get("model"), dict):
                (self.folder / f"{monitor['name']}.json").write_text(json.dumps(monitor["model"]))
                monitor = monitor | {"model": f"{monitor['name']}.json"}
            written.append(monitor)
        self.path.write_text(json.dumps(self._config | {"monitors": written}))

    def start(self, *, ready=True, **options):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([*self.command, "run", self.path], stderr=log, **options)
        if ready:
            self.wait(lambda: self.process.poll() is not None or self._is_compiled(), COMPILING_SECONDS)
            assert self.process.poll() is None, self.log()[-3000:]
            self.wait(lambda: self.get("/-/ready"))
        return self

    def _is_compiled(self):
        try:
            return self.get("/-/ready")
        except HTTPError as error:
            return b"compiling" not in error.read()

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def wait(self, condition, timeout=30):
        return wait_for(condition, timeout, explain=lambda: self.log()[-3000:])

    def get(self, route):
        return get(f"http://127.0.0.1:{self.port}{route}")

    def samples(self, name, **labels):
        found = samples_in(self.get("/metrics"))
        return [s for s in found if s.name == f"streamer_{name}" and labels.items() <= s.labels.items()]

    def metric(self, name, **labels):
        """The sum of the matching series, or None if there is none."""
        found = self.samples(name, **labels)
        return sum(sample.value for sample in found) if found else None

    def phases(self):
        return {sample.labels["device"]: sample.labels["phase"] for sample in self.samples("phase")}

    def wait_for_readings(self, count, timeout=30):
        self.wait(lambda: self.metric("readings_total") >= count, timeout)
        assert self.metric("readings_total") == count

    def log(self):
        return (self.folder / "log").read_text()

    def logged(self, event):
        lines = [
            json.loads(line)
            for line in self.log().splitlines()
            if line.startswith("{") and line.endswith("}")
        ]
        return [line for line in lines if line["event"] == event]
