"""The real Home Assistant, with the broker and the daemon, in a network namespace that has only loopback."""

import json
import signal
import time

import pytest
import yaml

from streamer.outputs.home_assistant.entities import device_id
from streamer.store.commands import enqueue
from streamer.store.database import opened_beside
from streamer.store.devices import device_id as stored_id
from streamer.store.records import latest_alerts
from streamer.tracking.commands import Rename, Retire
from tests.support.home_assistant import HomeAssistant, ran_in_a_namespace
from tests.support.models import MACHINE
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

AWKWARD = 'Küche "1" {{ 7 * 7 }} 100%'
MODEL = MACHINE | {
    "programmes": {"long": ["heat", "work"]},
    "remaining": {"seconds": {"heat": [1800], "work": [240]}},
}
READINGS = {"value": "w", "time": "t", "status_every": "1s"}
ALERTS = {"stalled": {"phases": {"heat": "10m"}}, "silent": {"after": "1d"}}
MONITORS = [
    {"name": "m", "topic": "m/{device}", "model": MODEL, "alerts": ALERTS, **READINGS},
    {"name": "learns", "topic": "learns/{device}", **READINGS},
]


def documented_automation(root):
    section = (root / "docs/reference/home-assistant.md").read_text().split("## Automations")[1]
    return {"id": "done"} | yaml.safe_load(section.split("```")[1].removeprefix("yaml"))


def test_home_assistant_shows_every_entity_and_its_button_works(request, tmp_path):
    if ran_in_a_namespace(request):
        return
    broker, peer, run = map(request.getfixturevalue, ("broker", "peer", "run"))
    home = HomeAssistant(tmp_path / "home", broker, [documented_automation(request.config.rootpath)])
    request.addfinalizer(home.stop)
    daemon, clock = run(*MONITORS, home_assistant=True, commands=True), iter(range(10**6))
    began = time.time() - 3600

    def send(*watts, topic="m/washer"):
        peer.publish(topic, *({"t": began + 60 * next(clock), "w": value} for value in watts))

    def tell(command):
        with opened_beside(daemon.folder / "state", "rw") as database:
            enqueue(database, "m", command)

    def entities(monitor="m", device="washer"):
        prefix = f"{device_id('streamer', monitor, device)}_"
        return {
            id_.removeprefix(prefix): own for id_, own in home.entities().items() if id_.startswith(prefix)
        }

    def shows(*names, **wanted):
        def states():
            return {key: own["state"] for key, own in entities(*names).items()}

        wait_for(
            lambda: wanted.items() <= states().items(), explain=lambda: f"{states()}\n{home.log()[-3000:]}"
        )

    def hears(event_type):
        wait_for(lambda: entities()["event"]["attributes"]["event_type"] == event_type, explain=home.log)

    def last_triggered():
        return home.entities()["done"]["attributes"]["last_triggered"]

    send(0, 0)
    shows(phase="off", running="off", progress="0", runs="0", problem="off", reason="OK", time_left="unknown")
    assert "learning" not in entities()

    send(*[2000] * 12)
    shows(running="on", programme="long", time_left="30.0", problem="on")
    shows(reason="stalled: heat for 10 min, limit 10 min")
    hears("firing")
    assert entities()["finish_time"]["state"].startswith("20")
    home.press(entities()["false_alarm"]["entity_id"])
    daemon.wait(lambda: judged(daemon) == ["false"])

    send(200, 0, 0)
    hears("finished")  # its alert was false
    shows(running="off", progress="0", runs="1", last_run_length="12.0", energy="0.403", reason="OK")
    assert float(entities()["last_run_energy"]["state"]) == pytest.approx(0.403, abs=0.001)
    for_the_dashboard = {
        "device_class": "energy",
        "state_class": "total_increasing",
        "unit_of_measurement": "kWh",
    }
    assert for_the_dashboard.items() <= entities()["energy"]["attributes"].items()
    triggered = wait_for(last_triggered)
    send(*[2000] * 40, 200, 0, 0)  # a stall as short as the first is now normal
    hears("finished_with_problem")
    assert last_triggered() == triggered

    ids = {key: own["entity_id"] for key, own in entities().items()}
    tell(Rename("washer", "device", "washer", AWKWARD))
    tell(Rename("washer", "phase", "off", AWKWARD))
    shows(phase=AWKWARD)
    assert {own["device"] for own in entities().values()} == {AWKWARD}

    send(0, 0, topic="learns/dryer")
    shows("learns", "dryer", running="off", runs="0")
    assert "5" in entities("learns", "dryer")["learning"]["state"]

    daemon.process.send_signal(signal.SIGKILL)
    shows(energy="unavailable", false_alarm="unavailable")
    config = json.loads(daemon.path.read_text())
    config["mqtt"]["commands"] = False
    daemon.path.write_text(json.dumps(config))
    daemon.start()
    shows(energy="1.74", runs="2")
    wait_for(lambda: "false_alarm" not in entities())

    home.stop()
    home.start()
    shows(energy="1.74", runs="2", phase=AWKWARD)
    assert last_triggered() == triggered
    del ids["false_alarm"]
    assert {key: own["entity_id"] for key, own in entities().items()} == ids

    tell(Retire("washer"))
    wait_for(lambda: not entities())
    assert [line for line in home.log().splitlines() if "mqtt" in line or "template" in line.lower()] == []


def judged(daemon):
    with opened_beside(daemon.folder / "state") as database:
        return [alert.judged for alert in latest_alerts(database, stored_id(database, "m", "washer"), 9)]
