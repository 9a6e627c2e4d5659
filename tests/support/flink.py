"""A real JobManager and two TaskManagers, each a process of its own, on loopback."""

import itertools
import json
import os
import signal
import subprocess
import urllib.request
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import yaml

from tests.support.daemon import get, streamer
from tests.support.waiting import free_port, lacking, program, wait_for

STARTING_SECONDS = 120


def flink_home():
    program("java")
    if not (spec := find_spec("pyflink")):
        lacking("the extra `cluster` is not installed")
    return Path(spec.origin).parent


class Flink:
    def __init__(self, folder, task_managers=2, jars=("lib/*.jar", "opt/flink-python*.jar")):
        self._home, self.folder, self.address = flink_home(), folder, f"127.0.0.1:{(port := free_port())}"
        (folder / "lib").mkdir(parents=True)
        for jar in (jar for pattern in jars for jar in self._home.glob(pattern)):
            (folder / "lib" / jar.name).symlink_to(jar)
        hosts = "jobmanager.rpc.address jobmanager.bind-host taskmanager.host taskmanager.bind-host"
        settings = dict.fromkeys([*hosts.split(), "rest.address", "rest.bind-address"], "127.0.0.1") | {
            "env": yaml.safe_load((self._home / "conf/config.yaml").read_text())["env"],
            "rest.port": port,
            "jobmanager.rpc.port": free_port(),
            "jobmanager.memory.process.size": "1g",
            "taskmanager.memory.process.size": "2g",
            "taskmanager.numberOfTaskSlots": 2,
            "taskmanager.load-balance.mode": "SLOTS",
            "heartbeat.interval": "1 s",
            "heartbeat.timeout": "20 s",
            "metrics.fetcher.update-interval": "100 ms",
            "io.tmp.dirs": str(folder),
        }
        (folder / "config.yaml").write_text(yaml.safe_dump(settings))
        (folder / "log4j-console.properties").write_text(
            (self._home / "conf/log4j-console.properties").read_text()
        )
        self.job_manager, self.task_managers = self._start("jobmanager", "jobmanager"), {}
        self._numbers = itertools.count()
        self.keep_task_managers(task_managers)

    def _start(self, kind, name, *options):
        paths = {"FLINK_CONF_DIR": self.folder, "FLINK_LOG_DIR": self.folder, "FLINK_PID_DIR": self.folder}
        paths["FLINK_LIB_DIR"] = self.folder / "lib"
        with (self.folder / f"{name}.out").open("w") as log:
            return subprocess.Popen(
                ["bash", self._home / f"bin/{kind}.sh", "start-foreground", *options],
                env=os.environ | {key: str(path) for key, path in paths.items()},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def keep_task_managers(self, count):
        for _ in range(count - len(self.task_managers)):
            name = f"taskmanager{next(self._numbers)}"
            self.task_managers[name] = self._start("taskmanager", name, f"-Dtaskmanager.resource-id={name}")
        self.wait(lambda: self.get("/overview")["taskmanagers"] == count)

    def get(self, route):
        return json.loads(get(f"http://{self.address}{route}"))

    def _send(self, method, route, body):
        request = urllib.request.Request(
            f"http://{self.address}{route}", json.dumps(body).encode(), method=method
        )
        return json.loads(get(request))

    def wait(self, condition, timeout=STARTING_SECONDS):
        """An error in the job's Python code would otherwise only restart it, for ever."""

        def checked():
            _, failed, trace = self._log().partition("PythonException")
            assert not failed, trace[:3000]
            assert not (died := self._died()), f"TaskManagers have exited: {died}"
            return condition()

        return wait_for(checked, timeout, explain=lambda: self._log()[-3000:])

    def _died(self):
        """Each is told of once, so that later tests go on with new ones."""
        died = {name: own.returncode for name, own in self.task_managers.items() if own.poll() is not None}
        for name in died:
            del self.task_managers[name]
        return died

    def _log(self):
        return (self.folder / "jobmanager.out").read_text()

    def submit(self, *arguments):
        done = streamer("cluster", *arguments, "--flink", self.address)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def state(self, job):
        return self.get(f"/jobs/{job}/status")["status"]

    def checkpoints(self, job):
        return self.get(f"/jobs/{job}/checkpoints")["counts"]

    def stop_with_savepoint(self, job):
        request = self._send(
            "POST", f"/jobs/{job}/stop", {"targetDirectory": f"file://{self.folder}/savepoints"}
        )
        outcome = self.wait(
            lambda: self.get(f"/jobs/{job}/savepoints/{request['request-id']}").get("operation")
        )
        assert "location" in outcome, outcome
        return outcome["location"]

    def cancel_all(self):
        def running():
            jobs = self.get("/jobs")["jobs"]
            return [job["id"] for job in jobs if job["status"] not in ("FINISHED", "CANCELED", "FAILED")]

        for job in running():
            self._send("PATCH", f"/jobs/{job}?mode=cancel", {})
        self.wait(lambda: not running())

    def kill_a_tracker(self, job):
        """Only its Java process, as the kernel would when memory runs out."""
        vertex = next(vertex for vertex in self.get(f"/jobs/{job}")["vertices"] if "track" in vertex["name"])
        name = self.get(f"/jobs/{job}/vertices/{vertex['id']}")["subtasks"][0]["taskmanager-id"]
        (process := self.task_managers.pop(name)).kill()
        process.wait()

    def stop(self):
        for process in (*self.task_managers.values(), self.job_manager):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
