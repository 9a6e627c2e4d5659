"""Which kind a device is taken for, and what its model then says."""

import sys
from pathlib import Path

import numpy as np
import pytest

from streamer import InputError
from streamer.config import load_model
from streamer.learning.kinds import KINDS
from streamer.learning.pipeline import learn
from streamer.learning.resampling import Guidance
from streamer.tracking.kind_table import KIND_NAMES, KIND_TABLE
from tests.learning.appliances import (
    LONG,
    cycle,
    fridge,
    history,
    kettle,
    office,
    on_and_off,
    print_job,
    pulses,
    recording,
    rest,
    television,
)
from tests.support.tracking import Device

RUN = ["started", "finished"]


def router(minutes, rng):
    return rng.choice([9.0, 11.0, 13.0], minutes)


@pytest.mark.parametrize(
    ("device", "count", "every", "kind"),
    [
        (fridge, 30, 60, "thermostat"),
        (television, 15, 60, "switched"),
        (kettle, 20, 10, "on_demand"),
        (router, 4000, 60, "steady"),
    ],
)
@pytest.mark.parametrize("unit", [1, 1e-3], ids=["W", "kW"])
def test_the_kind_is_named_and_each_run_is_one_cycle(rng, device, count, every, kind, unit):
    learned = learn(recording(unit * device(count, rng), every))
    assert learned.model.to_dict()["kind"] == kind
    assert f"Kind: {kind}." in str(learned.summary)
    words = Device(learned.model).play(unit * device(count, rng), every).words()
    assert words == RUN * count * (kind != "steady")


def test_a_washer_runs_programmes(washer):
    assert washer.model.to_dict()["kind"] == "programme"


def test_a_machine_with_stages_is_no_thermostat_however_regular(rng):
    values = history([cycle(LONG, rng) for _ in range(6)], rng, gaps=(40, 41))
    assert learn(recording(values)).summary.kind == "programme"


def test_a_fridge_may_rest_well_above_nothing_and_be_unplugged_once(rng):
    values = fridge(60, rng, watts=130, rest_watts=45)
    values[1000:1100] = 0
    model = learn(recording(values)).model
    assert model.to_dict()["kind"] == "thermostat"
    assert Device(model).play(fridge(10, rng, watts=130, rest_watts=45)).words() == RUN * 10


def test_a_fridges_lamp_and_inrush_are_no_cycles(rng):
    values = fridge(40, rng)
    values[np.flatnonzero(np.diff(values) > 50)[::4] + 1] = 900
    values[rng.choice(np.flatnonzero(values < 5), 40)] = 22
    assert Device(learn(recording(values)).model).play(values).words() == RUN * 40


def test_a_fridge_is_judged_on_its_level_and_not_on_an_inrush_that_a_reading_catches(rng):
    model, inrush = learn(recording(fridge(12, rng))).model, fridge(6, rng)
    inrush[np.flatnonzero(np.diff(inrush) > 50) + 1] = 1200
    assert [record["abnormal"] for record in Device(model).play(inrush).records()] == [False] * 6
    weak = Device(model, watts_per_value=1).play(fridge(3, rng, watts=55)).records()[-1]
    assert weak["departures"][0]["why"].startswith("drew 5")


@pytest.mark.parametrize(
    ("longest", "given", "stalls"), [(150, None, 1), (150, "switched", 0), (600, None, 0)]
)
def test_a_switched_device_stalls_within_a_day_unless_it_is_known_to_stay_on(rng, longest, given, stalls):
    past = on_and_off([40, 2, longest, 25, 90, 8, 70, 30], rng.exponential(700, 8) + 30, rng)
    model = learn(recording(past), guidance=Guidance(given)).model
    assert model.spec.kind == "switched"
    assert Device(model).play(on_and_off([3, 4 * 150], [100, 9000], rng)).words() == RUN * 2
    assert Device(model).play(np.r_[rest(9), rest(1440, 80)]).words().count("stalled firing") == stalls


def test_a_pump_that_seldom_runs_is_stuck_on_long_before_it_is_next_due(rng):
    model = learn(recording(fridge(20, rng, run=3, pause=270))).model
    assert model.spec.kind == "thermostat"
    assert Device(model).play(np.r_[rest(9), rest(60, 80)]).words() == ["started", "stalled firing"]


@pytest.mark.parametrize(
    ("rests", "stalls"),
    [(40 * 1.1 ** np.arange(35), 0), ([40, 40, 900, 700, 1100, 800], 1), ([6] * 30, 0)],
    ids=["the ground dries", "the rain stops", "it pours"],
)
def test_a_change_in_the_weather_is_one_stall_at_most(cooler, rng, rests, stalls):
    words = Device(cooler).play(on_and_off([20] * len(rests), rests, rng)).words()
    assert words.count("stalled firing") == stalls


def test_the_model_says_why_it_is_of_its_kind(cooler, rng):
    assert "its rests have about the same length; most runs last 1" in cooler.spec.kind_reason
    given = learn(recording(fridge(6, rng)), guidance=Guidance("switched")).model
    assert given.spec.kind_reason == "that kind was given"


def test_a_television_that_is_dimmed_to_its_threshold_is_one_run(rng):
    model = learn(recording(television(15, rng))).model
    dimmed = model.spec.emissions.bins[-2] * np.resize(np.repeat([1.1, 0.9], 10), 200)
    assert [w for w in Device(model).play(np.r_[rest(9), dimmed, rest(30)]).words() if w in RUN] == RUN


def test_a_kettle_that_does_not_switch_off_stalls_once(rng):
    model = learn(recording(kettle(20, rng), 10)).model
    assert Device(model).play(np.r_[rest(9), rest(4000, 2200)], 10).words() == ["started", "stalled firing"]


def test_a_plugs_flicker_is_not_work(rng):
    with pytest.raises(InputError, match="found no cycles"):
        learn(recording(2.0 * (rng.random(3000) < 0.01), 10))


@pytest.fixture(scope="module")
def cooler():
    return learn(recording(fridge(30, np.random.default_rng(0)))).model


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        (rest(900, 80), "running for "),
        (rest(900, 0), "resting for "),
        (np.tile(np.r_[rest(8, 0), rest(4, 80)], 75), "short cycles"),
    ],
    ids=["does not stop", "does not start", "short-cycles"],
)
def test_a_thermostats_fault_is_one_alert_until_it_recovers(cooler, rng, fault, why):
    device = Device(cooler).play(np.r_[fridge(3, rng), fault, fridge(15, rng)])
    (fired, _), (resolved, _) = (told for told in device.story() if told[1].startswith("stalled"))
    assert 0 < fired - 3 * 3600 < 4 * 3600
    assert resolved > 17 * 3600
    assert next(event["why"] for event in device.events if "why" in event).startswith(why)


def test_a_slow_plug_shows_short_cycles_where_a_usual_run_is_two_readings(rng):
    model = learn(recording(fridge(40, rng, run=10, pause=55)[::5], 300)).model
    watts = np.r_[fridge(3, rng, run=10, pause=55), np.tile(np.r_[rest(11, 0), rest(2, 80)], 16)]
    assert "stalled firing" in Device(model).play(watts[::5], 300).words()


def test_every_cycle_of_a_stall_that_spans_cycles_records_it(cooler):
    records = Device(cooler).play(np.tile(np.r_[rest(8, 0), rest(4, 80)], 20)).records()
    assert all("stalled" in record["alerts"] for record in records[4:])


@pytest.mark.parametrize(("run", "pause"), [(35, 22), (12, 80)], ids=["summer", "winter"])
def test_the_seasons_do_not_stall_a_fridge(cooler, rng, run, pause):
    assert "stalled firing" not in Device(cooler).play(fridge(60, rng, run, pause)).words()


def test_a_few_regular_runs_set_no_limit_on_rest(rng):
    model = learn(recording(fridge(5, rng))).model
    assert Device(model).play(np.r_[fridge(1, rng), rest(900, 0)]).words() == RUN


@pytest.mark.parametrize("every", [10, 60, 300])
def test_a_printer_that_never_sleeps_is_one_alert_however_slow_its_plug(rng, every):
    days = [part for _ in range(8) for part in (office(4, rng), rest(70_000, 11))]
    model = learn(recording(np.concatenate(days)[::every], every)).model
    words = Device(model).play(np.r_[rest(900, 11), pulses(86400, rng)][::every], every).words()
    assert [word for word in words if word.startswith("stalled")] == ["stalled firing"]


@pytest.mark.parametrize("every", [2, 10])
def test_so_it_is_with_the_shipped_model(rng, every):
    watts = np.r_[rest(900, 11), print_job(rng), pulses(86400, rng), rest(3600, 11)]
    words = Device(load_model(Path("laser-printer"))).play(watts[::every], every).words()
    assert [word for word in words if " " in word] == ["stalled firing", "stalled resolved"]


def test_each_kind_that_can_be_chosen_can_be_learned():
    assert {kind.name for kind in KINDS} == set(KIND_NAMES)
    declared = {getattr(sys.modules[kind.__module__], "KIND", None) for kind in KINDS} - {None}
    assert declared == set(KIND_TABLE)


def test_the_kinds_are_tried_in_one_order_whatever_their_files_are_called():
    assert len({kind.tried_at for kind in KINDS}) == len(KINDS)
