"""The real Home Assistant, with plugs that it has recorded for a week."""

import json
import time

import numpy as np

from streamer.inputs.home_assistant.follower import OVERLAP
from streamer.outputs.page.records import seconds_of
from tests.learning.appliances import LONG, SOAKING, cycle, history, on_change
from tests.support.home_assistant import HomeAssistant

WASHER, DISHWASHER, KETTLE = "sensor.washer_power", "sensor.plug_2_current_consumption", "sensor.kettle_power"
PLUGS = {
    WASHER: ("Washer", "Cellar", "W"),
    DISHWASHER: ("Dishwasher", "Kitchen", "kW"),
    KETTLE: ("Kettle", "Kitchen", "W"),
}
RUNS = 8


def attributes(entity_id):
    name, _, unit = PLUGS[entity_id]
    return {"friendly_name": f"{name} Power", "device_class": "power", "unit_of_measurement": unit}


class Household(HomeAssistant):
    """`kwh` has the energy of each plug's runs. The kettle has none."""

    def __init__(self, request, folder, broker=None):
        super().__init__(folder, broker)
        request.addfinalizer(self.kill)
        self.token, self.kwh, rng = self.ask("token"), {}, np.random.default_rng(1)
        for entity_id, (name, area, _) in PLUGS.items():
            self.ask("add_plug", entity_id, name, area, attributes(entity_id))
        for entity_id, programme in ((WASHER, LONG), (DISHWASHER, SOAKING)):
            runs = [cycle(programme, rng) for _ in range(RUNS)]
            self.kwh[entity_id] = [run.sum() / 60_000 for run in runs]
            watts = history(runs, rng, gaps=(600, 1600))
            self.play(entity_id, watts, time.time() - 60 * len(watts))
        self.stop()  # only a start looks up how far back the recorder goes
        self.start()
        for entity_id, state in ((WASHER, 0.4), (DISHWASHER, 0.0004), (KETTLE, 0)):
            self.ask("report", entity_id, [[time.time() - 2 * OVERLAP, state]], attributes(entity_id))
        self.ask("report", "sensor.cellar_temperature", [[None, 12]], {"unit_of_measurement": "°C"})
        self.ask("commit")

    def play(self, entity_id, watts, since):
        """A value a minute, of which the plug reports the changes."""
        times, values = on_change(watts, 60)
        values = (values / (1000 if PLUGS[entity_id][2] == "kW" else 1)).round(4)
        self.ask("report", entity_id, np.c_[since + times, values].tolist(), attributes(entity_id))

    def report(self, entity_id, *states, like=None):
        self.ask("report", entity_id, [[None, state] for state in states], attributes(like or entity_id))


def devices(get):
    return {own["device"]: own for own in json.loads(get("/api/v1/devices"))["devices"]}


def runs(get, entity_id):
    """Those that have ended, the oldest first."""
    cycles = json.loads(get(f"/api/v1/cycles?monitor=home&device={entity_id}"))["cycles"]
    return sorted((own for own in cycles if own["ended_at"]), key=lambda own: own["started_at"])


def has_learned(get):
    """Each appliance has a model, and has been tracked up to the present."""
    appliances = [devices(get)[own] for own in (WASHER, DISHWASHER)]
    return all(
        not own["learning"] and own["last_reading"] and seconds_of(own["last_reading"]) > time.time() - 3600
        for own in appliances
    )
