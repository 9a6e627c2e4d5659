"""Messages through a real broker. tests/readings has the many spellings of a payload."""

import subprocess
from urllib.parse import unquote

import pytest

from tests.support.models import MACHINE, PAPER, WASHER
from tests.support.waiting import program

PLUGS = {"name": "plugs", "topic": "plugs/{device}/power", "model": MACHINE}


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_the_papers_example_reaches_the_metrics_and_the_topics(run, peer, protocol):
    daemon = run(PLUGS | {"model": PAPER}, protocol=protocol)
    assert daemon.logged("connected")[0]["protocol"] == protocol
    peer.publish("plugs/a/power", "1", "2", "2", "3")
    daemon.wait_for_readings(4)
    assert daemon.metric("path_entropy", monitor="plugs", device="a") == pytest.approx(1)
    assert daemon.metric("log_likelihood") == pytest.approx(-3.4657359)
    peer.publish("plugs/a/power", "5")
    status = daemon.wait(lambda: [s for s in peer.on("streamer/plugs/a/status") if s["phase"] == "s4"])[0]
    assert (status["cycle"], status["progress"], status["alerts"]) == (None, 1, [])
    assert [event["event"] for event in peer.events()] == ["started", "finished"]
    assert daemon.stop() == 0


def test_bad_messages_are_counted_and_disturb_nothing(run, peer):
    daemon = run(PLUGS, {"name": "json", "topic": "json/+", "value": "power", "model": WASHER})
    peer.publish(
        "plugs/a/power", "2000", b"\xff\xfe", "-8388608", "72,5", "x" * 2_000_000, "unavailable", "2000"
    )
    peer.publish("json/b", *[{"Power": 7}] * 5)
    daemon.wait(lambda: daemon.metric("rejected_total") == 9)
    counts = {s.labels["reason"]: s.value for s in daemon.samples("rejected_total") if s.value}
    assert counts == {"not_text": 1, "out_of_range": 1, "not_a_number": 1, "too_large": 1, "no_value": 5}
    assert (daemon.metric("readings_total"), daemon.phases()) == (3, {"a": "heat"})
    causes = [line["cause"] for line in daemon.logged("rejected") if line["monitor"] == "json"]
    assert causes == ["nothing at power; the payload has: Power"]


def test_devices_come_from_the_payload_or_from_several_levels(run, peer):
    by_id = {"name": "ids", "topic": "site/meter/all", "value": "w", "device": "id", "model": MACHINE}
    daemon = run(by_id, {"name": "sites", "topic": "site/{site}/{device}", "value": "p", "model": MACHINE})
    peer.publish("site/meter/all", {"id": 1, "w": 5}, {"id": 2, "w": 1900})
    peer.publish("site/east/washer", {"p": 0})
    peer.publish("site/west/washer", {"p": 2000})
    daemon.wait_for_readings(4)
    assert daemon.phases() == {"1": "off", "2": "heat", "east/washer": "off", "west/washer": "heat"}


def test_a_partial_report_on_change_is_a_sign_of_life(run, peer):
    daemon = run(
        PLUGS | {"value": "w", "reports": "on_change", "lateness": 0, "alerts": {"silent": {"after": 1}}}
    )
    peer.publish("plugs/a/power", {"w": 2000})
    daemon.wait(lambda: daemon.metric("alert", alert="silent"))
    peer.publish("plugs/a/power", {"volts": 230})
    daemon.wait(lambda: "resolved" in [event["event"] for event in peer.events()])
    assert (daemon.metric("rejected_total"), daemon.phases()) == (0, {"a": "heat"})


def test_a_devices_name_stays_text_everywhere(run, peer):
    name = '<script>"Ünï\\code"</script> 打印机/+#\n%41'
    daemon = run(
        PLUGS | {"topic": "plugs", "value": "w", "device": "id", "alerts": {"stalled": {"after": 0.1}}}
    )
    peer.publish("plugs", {"id": name, "w": 2000})
    daemon.wait(lambda: daemon.metric("alert", device=name, alert="stalled", phase="heat"))
    topic = daemon.wait(
        lambda: [message.topic for message in peer.heard if message.topic.endswith("/status")]
    )[0]
    assert list(map(unquote, topic.split("/"))) == ["streamer", "plugs", name, "status"]
    assert '<script>"' not in daemon.get("/")
    lint = subprocess.run(
        [program("promtool"), "check", "metrics"], input=daemon.get("/metrics").encode(), capture_output=True
    )
    assert (lint.returncode, lint.stderr) == (0, b"")


def test_a_device_cap_refuses_strangers_and_known_devices_carry_on(run, peer):
    daemon = run(PLUGS | {"topic": "#", "max_devices": 3})
    for number in range(50):
        peer.publish(f"plugs/{number}", "0")
    peer.publish("plugs/0", "2000")
    daemon.wait(lambda: peer.events() and peer.on("/status"))
    assert daemon.phases() == {"plugs/0": "heat", "plugs/1": "off", "plugs/2": "off"}
    assert daemon.metric("rejected_total") == daemon.metric("rejected_total", reason="too_many_devices") == 47


def test_a_renamed_device_goes_and_one_named_in_the_config_stays(run, peer):
    daemon = run(
        PLUGS | {"devices": ["kept", "absent"], "forget_after": 2, "alerts": {"silent": {"after": 1}}}
    )
    peer.publish("plugs/kept/power", "0")
    peer.publish("plugs/old/power", "0")
    daemon.wait(lambda: peer.on("/old/status")[-1:] == [None])
    assert 'device="old"' not in daemon.get("/metrics")
    assert daemon.phases() == {"kept": "off"}
    daemon.wait(lambda: daemon.metric("alert", device="absent", alert="silent"))


def test_offline_on_a_sibling_topic_is_silent(run, peer):
    daemon = run(PLUGS)
    peer.publish("plugs/a/power", "0")
    peer.publish("plugs/a/availability", "offline")
    daemon.wait(lambda: daemon.metric("alert", device="a", alert="silent"))
    # A rare reading is in every scrape, with no timestamp of its own.
    assert [sample.timestamp for sample in daemon.samples("path_entropy")] == [None]
    peer.publish("plugs/a/availability", "online")
    daemon.wait(lambda: daemon.metric("alert") is None)


def test_ticks_close_steps_and_repeat_the_status_during_a_cycle(run, peer):
    daemon = run(
        PLUGS | {"model": MACHINE | {"period": 0.5}, "reports": "on_change", "lateness": 0, "status_every": 1}
    )
    peer.publish("plugs/a/power", "2000")
    daemon.wait(lambda: len({status["time"] for status in peer.on("/status")}) >= 3)
    assert {status["phase"] for status in peer.on("/status")} == {"heat"}


def test_totals_stand_in_for_the_series_of_single_devices(run, peer):
    daemon = run(PLUGS | {"metrics": "totals"})
    peer.publish("plugs/a/power", "2000")
    daemon.wait(lambda: daemon.metric("devices_in_phase", phase="heat") == 1)
    assert 'device="a"' not in daemon.get("/metrics")


def test_cycles_that_arrive_together_have_events_of_their_own(run, peer):
    daemon = run(PLUGS | {"model": PAPER})
    peer.publish("plugs/a/power", *"1235" * 20)
    daemon.wait(lambda: len(peer.events()) == 40)


def test_a_bare_unavailable_stays_on_the_devices_own_clock(run, peer):
    daemon = run(PLUGS | {"value": "w", "time": "t"})
    peer.publish("plugs/a/power", "unavailable", {"t": 1000, "w": 0}, "unavailable", {"t": 1060, "w": 0})
    daemon.wait_for_readings(3)
    assert (daemon.metric("rejected_total"), daemon.metric("last_reading_timestamp_seconds")) == (0, 1060)
