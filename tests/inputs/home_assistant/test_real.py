"""Straight from the real Home Assistant and its recorder, with no broker."""

import json
import signal
import time

import numpy as np
import pytest

from tests.inputs.home_assistant.household import (
    DISHWASHER,
    KETTLE,
    PLUGS,
    RUNS,
    WASHER,
    Household,
    devices,
    has_learned,
    runs,
)
from tests.learning.appliances import LONG, cycle, rest
from tests.support.daemon import Daemon, streamer
from tests.support.home_assistant import ran_in_a_namespace
from tests.support.receivers import HttpReceiver

pytestmark = pytest.mark.slow

LEARNING_SECONDS = 600


def following(make_daemon, home, *entity_ids, token=None):
    monitor = {"name": "home", "source": "home_assistant", "devices": entity_ids}
    daemon = make_daemon(monitor, home_assistant={"url": home.url, "token_file": "token"})
    (daemon.folder / "token").write_text(f"{token or home.token}\n")
    return daemon


def trouble(daemon):
    return " ".join(own["words"] for own in json.loads(daemon.get("/api/v1/devices"))["trouble"])


def test_two_commands_give_past_runs_a_model_for_each_plug_and_word_of_the_next_wash(request, tmp_path):
    if ran_in_a_namespace(request):
        return
    home, phone, daemon = Household(request, tmp_path / "home"), HttpReceiver(), Daemon(tmp_path, [])
    request.addfinalizer(phone.stop)
    request.addfinalizer(daemon.kill)
    (tmp_path / "token").write_text(home.token)
    (tmp_path / "notify-url").write_text(f"json://{phone.address}")
    said = streamer("init", f"{home.url}/lovelace/0", "--token-file", "token", cwd=tmp_path)
    assert [line.split() for line in said.stdout.splitlines()[1:5]] == [
        ["Washer", "Cellar", "0.4", "W", WASHER],
        ["Dishwasher", "Kitchen", "0.0004", "kW", DISHWASHER],
        ["Kettle", "Kitchen", "0", "W", KETTLE],
        [],
    ], said.stderr
    daemon.path, daemon.port = tmp_path / "streamer.yaml", 10464
    daemon.path.write_text(daemon.path.read_text().replace("# notify:", "notify:"))
    daemon.start().wait(lambda: has_learned(daemon.get), LEARNING_SECONDS)
    for entity_id, kwh in home.kwh.items():
        assert [run["energy_kwh"] for run in runs(daemon.get, entity_id)] == pytest.approx(kwh, rel=0.05)
    assert daemon.metric("unsent_events") == 0
    assert daemon.metric("mqtt_connected") is None

    home.play(WASHER, np.r_[cycle(LONG, np.random.default_rng(2)), rest(60), 2.0], time.time() + 60)
    daemon.wait(lambda: phone.taken)
    assert [message["title"].split(":")[0] for message in phone.taken] == ["Washer done"]
    assert home.ask("calls") == []
    assert home.token not in said.stdout + said.stderr + daemon.log() + daemon.path.read_text()


def test_a_kill_of_either_side_changes_no_record(request, tmp_path, make_daemon):
    if ran_in_a_namespace(request):
        return
    home = Household(request, tmp_path / "home")
    # It learns now, since a later start would have a longer past, and so another model.
    undisturbed = following(make_daemon, home, *PLUGS).start()
    undisturbed.wait(lambda: has_learned(undisturbed.get), LEARNING_SECONDS)
    assert undisturbed.stop() == 0

    killed = following(make_daemon, home, *PLUGS).start()
    killed.kill()  # its past waits for the models
    killed.start().wait(lambda: killed.logged("model learned"), LEARNING_SECONDS)
    killed.kill()
    killed.start()
    killed.wait(lambda: has_learned(killed.get), LEARNING_SECONDS)

    home.report(KETTLE, 2000)
    killed.wait(lambda: devices(killed.get)[KETTLE]["cycle"])
    killed.kill()
    home.report(KETTLE, 1900, 2100)  # the recorder has not yet written these when it is asked
    killed.start()
    home.report(KETTLE, 1800)
    home.ask("commit")
    home.kill()
    killed.wait(lambda: trouble(killed))
    assert killed.metric("source_ready", source="home_assistant") == 0
    home.start()
    for entity_id, state in ((KETTLE, 1700), (WASHER, 0.4), (DISHWASHER, 0.0004)):
        home.report(entity_id, state)
    killed.wait(lambda: not trouble(killed))
    home.report(KETTLE, 0)
    killed.wait(lambda: runs(killed.get, KETTLE), 120)

    undisturbed.start().wait(lambda: runs(undisturbed.get, KETTLE), LEARNING_SECONDS)
    assert [len(runs(killed.get, own)) for own in PLUGS] == [RUNS, RUNS, 1]
    for entity_id in PLUGS:
        assert runs(killed.get, entity_id) == runs(undisturbed.get, entity_id)
    assert [own["alerts"] for own in devices(killed.get).values()] == [[]] * 3


def test_a_wrong_token_and_entities_that_are_renamed_missing_or_unavailable(request, tmp_path, make_daemon):
    if ran_in_a_namespace(request):
        return
    home, wrong = Household(request, tmp_path / "home"), "not-the-t0ken"
    (tmp_path / "token").write_text(wrong)
    said = streamer("init", home.url, "--token-file", "token", cwd=tmp_path)
    assert "refused the token" in said.stderr
    assert not (tmp_path / "streamer.yaml").exists()

    home.ask("report", "sensor.unplugged", [[time.time() - 700, "unavailable"]], {"device_class": "power"})
    others = "sensor.unplugged", "sensor.cellar_temperature", "sensor.later"
    daemon = following(make_daemon, home, KETTLE, *others, token=wrong).start(ready=False)
    daemon.wait(lambda: "refused the token" in trouble(daemon), LEARNING_SECONDS)
    (daemon.folder / "token").write_text(home.token)
    daemon.wait(lambda: daemon.get("/-/ready"))
    assert "sensor.later is not in Home Assistant" in trouble(daemon)
    assert "its unit is '°C'" in trouble(daemon)
    daemon.wait(lambda: devices(daemon.get)["sensor.unplugged"]["alerts"] == ["silent"], LEARNING_SECONDS)

    home.report(KETTLE, "unavailable", 0)
    home.ask("rename", KETTLE, "sensor.tea")
    home.report("sensor.tea", 2000, like=KETTLE)
    daemon.wait(lambda: devices(daemon.get)[KETTLE]["cycle"])
    home.ask("add_plug", "sensor.later", "Later", "Hall", {"unit_of_measurement": "W"})
    home.report("sensor.later", 500, like=KETTLE)
    daemon.wait(lambda: devices(daemon.get)["sensor.later"]["cycle"], 90)
    assert "sensor.later" not in trouble(daemon)

    daemon.configure([{"name": "home", "source": "home_assistant", "devices": [KETTLE]}])
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait(lambda: list(devices(daemon.get)) == [KETTLE])
    home.report("sensor.tea", 0, like=KETTLE)
    assert len(daemon.wait(lambda: runs(daemon.get, KETTLE), 120)) == 1
    assert KETTLE not in [line["device"] for line in daemon.logged("firing")]
    assert daemon.stop() == 0
    assert not [secret for secret in (wrong, home.token) if secret in daemon.log() + said.stderr]
