"""Readings that bring no news share a commit, and stay with the broker until then."""

import json
from contextlib import closing

import pytest

from streamer.inputs.mqtt.backlog import MIN_WINDOW
from streamer.store.database import opened_beside
from streamer.store.entries import MOMENT, tail_type
from tests.support.bench import message
from tests.support.models import MACHINE
from tests.support.rabbitmq import on_both_brokers
from tests.support.relay import Relay

UNTIMED = {"name": "plugs", "topic": "a/+", "model": MACHINE | {"period": 3600}}


def stored(folder):
    """The entries in the log's tail, as another process finds them."""
    with opened_beside(folder / "state") as database:
        query = "SELECT length(data), text FROM log_tail JOIN terms ON terms.id = meaning"
        rows = database.execute(query).fetchall()
    return sum((size - MOMENT.itemsize) // tail_type(meaning).itemsize for size, meaning in rows)


def test_a_reading_waits_for_a_commit_unless_it_brings_an_event(bench):
    pipeline = bench.start({"model": MACHINE}).send(0, every=1).pipeline
    before = stored(bench.folder)
    bench.seconds += 1
    pipeline.receive([message("t/d/w", 0)])
    assert (pipeline.is_committed(), stored(bench.folder)) == (False, before)
    bench.seconds += 1
    pipeline.receive([message("t/d/w", 2000)])
    assert (pipeline.is_committed(), bench.story()) == (True, ["started"])
    assert stored(bench.folder) >= before + 2


def test_a_scrape_shows_nothing_that_a_crash_could_take_back(bench):
    bench.start({"model": MACHINE}).send(0, every=1).pipeline.receive([message("t/d/w", 0)])
    assert not bench.pipeline.is_committed()
    bench.scrape()
    assert bench.pipeline.is_committed()


@on_both_brokers
@pytest.mark.parametrize("mishap", ["kill", "cut", "cut and restart"])
def test_readings_without_a_time_that_wait_for_a_commit_count_once(broker, make_daemon, peer, mishap):
    with closing(Relay(broker.port)) as relay:
        daemon = make_daemon(UNTIMED, mqtt={"url": f"mqtt://127.0.0.1:{relay.port}"}).start()
        peer.publish("a/x", *["0"] * 3 * MIN_WINDOW)
        daemon.wait_for_readings(3 * MIN_WINDOW)
        # It is refused and logged, which shows that it has come, and commits nothing as a scrape would.
        peer.publish("a/x", "0", "0", json.dumps({"no": "number"}))
        daemon.wait(lambda: daemon.logged("rejected"))
        if mishap != "kill":
            relay.hang_up_on = b"MQTT" if "restart" in mishap else None
            relay.cut()
            daemon.wait(lambda: daemon.logged("connection lost"))
        if mishap != "cut":
            daemon.kill()
            relay.hang_up_on = None
            daemon.start()
        peer.publish("a/y", "0")
        daemon.wait(lambda: daemon.samples("last_reading_timestamp_seconds", device="y"))
        assert daemon.stop() == 0
    assert stored(daemon.folder) == 3 * MIN_WINDOW + 3
