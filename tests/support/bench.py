"""The daemon's listeners in this process, on a clock that the test moves, so that a night takes no time."""

import asyncio
import json
from types import SimpleNamespace

from streamer.config import load_with_models
from streamer.daemon.pipeline import Pipeline
from streamer.monitor.job import run_job
from streamer.outputs.metrics.scrape import Metrics
from streamer.store.commands import enqueue
from streamer.store.database import Store

START = 1_772_442_000.0  # 2026-03-02T09:00:00Z


def message(topic, payload, *, retain=False):
    text = payload if isinstance(payload, str) else json.dumps(payload)
    return SimpleNamespace(topic=topic, payload=text.encode(), retain=retain, duplicate=False, packet_id=1)


def write_config(folder, *monitors, **config):
    """A monitor's `model` may be a dict, which is written to a file."""
    written = []
    for monitor in monitors:
        if isinstance(monitor.get("model"), dict):
            (folder / "model.json").write_text(json.dumps(monitor["model"]))
            monitor = monitor | {"model": "model.json"}
        topic = {} if "source" in monitor else {"topic": "t/{device}/w"}
        written.append({"name": "m", **topic} | monitor)
    (folder / "config.json").write_text(json.dumps({"monitors": written, **config}))
    return folder / "config.json"


class Bench:
    """It is the daemon's clock too. `host_step` is how far the host's time has been set."""

    def __init__(self, folder):
        self.folder, self.seconds, self.host_step, self.store, self.listeners = folder, 0.0, 0.0, None, []

    def time(self):
        return START + self.seconds + self.host_step

    def monotonic(self):
        return self.seconds

    def start(self, *monitors, **config):
        """Starts the daemon or, as after a crash, starts it again."""
        self.close()
        self.config = write_config(self.folder, *monitors, **config) if monitors else self.config
        self.store = Store(self.folder / "state", is_durable=False)
        config, models = load_with_models(self.config)
        self.pipeline = Pipeline(config, self.store, self)
        self.pipeline.configure(config, models)
        self.pipeline.connected(session_kept=True)
        self.listeners = [self.pipeline]
        return self

    def close(self):
        if self.store:
            self.store.close()
            self.store = None

    def deliver(self, *messages):
        for listener in self.listeners:
            listener.receive(messages)
        if self.store:
            self.store.commit()

    def send(self, *payloads, every=10):
        """From the device `d`, with a tick after each."""
        for payload in payloads:
            self.seconds += every
            self.deliver(message("t/d/w", payload))
            self.wait(0)
        return self

    def wait(self, seconds, ticks=1):
        for _ in range(ticks):
            self.seconds += seconds / ticks
            for listener in self.listeners:
                listener.caught_up(self.seconds)
            while self.store and self.pipeline.keep_house():
                pass
            if self.store:
                self.store.commit()
        return self

    def published(self, leaf):
        return [
            json.loads(entry.json) for entry in self.pipeline.events.after(0, 10**6) if entry.kind == leaf
        ]

    def play(self, values, device="d", every=60, at_once=30):
        """A reading every so often, with its own time, and every job as it falls due."""
        for first in range(0, len(values), at_once):
            messages = []
            for value in values[first : first + at_once]:
                self.seconds += every
                messages.append(message(f"t/{device}/w", {"t": START + self.seconds, "w": float(value)}))
            self.deliver(*messages)
            self.run_jobs().wait(0).run_jobs()
        return self

    def run_jobs(self):
        while (job := self.pipeline.next_job()) or self.pipeline.keep_house():
            if job:
                result = run_job(job)
                assert result.trace is None, result.trace
                self.pipeline.finish(job, result)
        return self

    def status(self, device="d"):
        return self.pipeline.status("m", device)

    def fired(self):
        return [event["alert"] for event in self.published("event") if event["event"] == "firing"]

    def records(self):
        return [event for event in self.published("event") if "ended_at" in event]

    def story(self):
        return [f"{event.get('alert', '')} {event['event']}".strip() for event in self.published("event")]

    def scrape(self):
        async def parts():
            subscriber = SimpleNamespace(is_connected=True, backlog_seconds=lambda: 0.0, session_seconds=None)
            return [part async for part in Metrics(self.pipeline, subscriber, {}).scrape()]

        return b"".join(asyncio.run(parts())).decode()

    def tell(self, command):
        """An operator's command, by way of the queue."""
        enqueue(self.store, "m", command)
        return self.wait(1)
