import json

import pytest

from streamer import Filter, Model
from tests.support.models import MACHINE, PAPER, WASHER
from tests.support.tracking import Device, seconds

WASH = [2000] * 5 + [200] * 10 + [0] * 3


@pytest.mark.parametrize(
    "name", ["chan-ong-example", "bakis-gaussian-mixture", "loops", "exit", "missing-observations"]
)
def test_a_bare_model_is_followed_exactly(shared, name):
    vector = json.loads((shared / "vectors" / f"{name}.json").read_text())
    model = Model.from_dict(vector["model"])
    encoded = model.encode(vector["observations"]).astype(float)
    encoded[[observation is None for observation in vector["observations"]]] = float("nan")
    device = Device(model).play(encoded)
    for field in ("path_entropy_bits", "state_entropy_bits", "log_likelihood"):
        assert device.column(field) == pytest.approx(vector[field], abs=1e-9)
    assert device.column("phase_entropy_bits") == pytest.approx(vector["state_entropy_bits"], abs=1e-9)


def test_a_reading_that_only_the_start_explains_abandons_the_cycle():
    device = Device(PAPER).play([0, 1, 0, 1, 2, 4])
    assert device.words() == ["started", "abandoned", "started", "finished"]
    assert device.column("cycle") == [1, 1, 2, 2, 2, None]


def test_an_impossible_reading_leaves_the_device_as_it_was():
    first, second = Device(PAPER).play([0, 4]).steps
    assert first | {"time": second["time"]} == second


def test_a_second_load_is_a_second_cycle_with_fresh_entropy():
    device = Device(WASHER).play(WASH * 2)
    entropies = device.column("path_entropy_bits")
    assert device.words() == ["started", "finished"] * 2
    assert entropies[len(WASH) :] == entropies[: len(WASH)]


def test_standby_and_unplugged_are_both_idle():
    device = Device(MACHINE).play([4, 4, 0, 0, 4])
    assert not device.events
    assert set(device.column("cycle")) == {None}


def test_a_device_first_heard_in_mid_cycle_is_joined():
    device = Device(MACHINE).play([200] * 5 + [0] * 2)
    assert device.words() == ["started", "finished"]


def test_progress_is_the_posterior_mean_of_the_positions():
    live = Filter(Model.from_dict(WASHER))
    expected = [live.update(watts).posterior @ [0, 1 / 3, 2 / 3, 1] for watts in WASH]
    assert Device(WASHER).play(WASH).column("progress") == pytest.approx(expected)


def test_a_phase_sums_its_states():
    last = Device(WASHER | {"phases": {"wet": {"states": ["wash", "rinse"]}}}).play(WASH[:12]).steps[-1]
    assert (last["phase"], last["phase_entropy_bits"]) == ("wet", pytest.approx(0, abs=1e-9))
    assert last["state_entropy_bits"] > 0.9


def test_the_exit_ends_a_cycle_when_the_start_explains_what_follows():
    moves = [*WASHER["transitions"][:3], [0, 0, 0, 0.7]]
    device = Device(WASHER | {"transitions": moves, "exit": [0, 0, 0, 0.3]}).play([*WASH, 2000])
    assert device.story() == [(0, "started"), (60 * len(WASH), "finished"), (60 * len(WASH), "started")]


@pytest.mark.parametrize("period", [None, 60])
def test_a_change_of_batch_id_is_the_boundary(period):
    device = (
        Device(WASHER | {"period": period})
        .play(WASH[:8], cycle="lot 7")
        .play(WASH[:3], start=480, cycle="lot 8")
    )
    assert [(event["event"], event["cycle_id"]) for event in device.events] == [
        ("started", "lot 7"),
        ("finished", "lot 7"),
        ("started", "lot 8"),
    ]


def test_a_cycles_length_ends_when_the_power_falls_and_not_when_that_is_confirmed():
    soak = {"work": {"work": 0.9, "soak": 0.1}, "soak": {"soak": 0.95, "work": 0.05}}
    emissions = MACHINE["emissions"]["probabilities"] | {"soak": [0.9998, 0.0001, 0.0001]}
    model = MACHINE | {
        "states": [*MACHINE["states"], "soak"],
        "transitions": MACHINE["transitions"] | soak,
        "emissions": MACHINE["emissions"] | {"probabilities": emissions},
        "runs": {"soak": {"steps": 20, "then": "off"}},
    }
    device = Device(model).play([2000] * 10 + [200] + [2] * 15 + [200] * 30 + [2] * 30)
    assert device.words() == ["started", "finished"]
    assert seconds(device.events[1]["ended_at"]) == 55 * 60 < seconds(device.events[1]["time"]) - 15 * 60


def test_an_events_id_depends_on_when_it_fell_due_and_not_on_when_it_was_noticed():
    alerts = {"stalled": {"after": "2m"}, "silent": {"after": "1h"}}
    soon, late = (Device(WASHER, alerts).play([2000]).tick(time).events for time in (121, 3000))
    assert soon == late
    assert len({event["id"] for event in soon}) == 2


def test_a_batch_shorter_than_a_step_is_still_a_cycle():
    device = Device(WASHER | {"period": 30}).read([1, 31, 61], [2000] * 3, cycle="a")
    device.read([65, 70], [2000] * 2, cycle="b").read([75, 95], [2000] * 2, cycle="c")
    assert [event["cycle_id"] for event in device.events] == ["a", "a", "b", "b", "c"]


def test_the_same_reading_in_a_new_batch_is_no_duplicate():
    device = Device(PAPER).read([5], [0], cycle="a").read([5], [0], cycle="b")
    assert device.column("cycle") == [1, 2]
