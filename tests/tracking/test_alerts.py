from pathlib import Path

import numpy as np
import pytest

from streamer import InputError
from streamer.config import load_model
from streamer.engine.alert_table import ALERT_TABLE, ENDS_FROM, ENDS_UNTIL, SCORES
from tests.support.models import MACHINE, WASHER
from tests.support.tracking import Device, seconds


def test_stored_positions_keep_their_meaning():
    alerts = ["uncertain", "stalled", "unexplained", "silent", "abnormal", "drifting"]
    assert [alert.name for alert in ALERT_TABLE][:6] == alerts
    slots = {score.name: score.slot for _, score in SCORES} | {"from": ENDS_FROM, "until": ENDS_UNTIL}
    assert len(set(slots.values())) == len(SCORES) + 2
    levels = {"phase_entropy": 0, "path_entropy": 2, "surprise": 4, "from": 14, "until": 15}
    timers = ["no_progress", "in_phase", "stuck", "paused", "restless", "short_cycles", "at_rest"]
    assert slots.items() >= (levels | dict(zip(timers, range(1, 14, 2), strict=True))).items()


def test_uncertain_waits_out_its_time_and_says_why():
    device = Device(WASHER, {"uncertain": {"above_bits": 0.9, "for": "2m"}}).play([2000] + [200] * 12 + [0])
    over = 60 * np.flatnonzero(np.array(device.column("phase_entropy_bits")) > 0.9)[0]
    assert device.story()[1:] == [
        (over + 120, "uncertain firing"),
        (780, "uncertain resolved"),
        (780, "finished"),
    ]
    assert device.events[1]["why"].endswith("for 2 min: phase entropy 0.99 bits, limit 0.9 bits")


def test_uncertain_can_watch_the_path_entropy():
    device = Device(WASHER, {"uncertain": {"path_above_bits": 2}}).play([2000] + [200] * 12)
    assert "path entropy 2." in device.events[1]["why"]


def test_an_entropy_that_hovers_at_its_limit_does_not_flap():
    emissions = {"type": "categorical", "symbols": ["a", "b"], "probabilities": [[0.55, 0.45], [0.45, 0.55]]}
    moves = [[0.999, 0.001], [0.001, 0.999]]
    model = {
        "format": 1,
        "states": ["x", "y"],
        "start": [0.7, 0.3],
        "transitions": moves,
        "emissions": emissions,
    }
    device = Device(model, {"uncertain": {"above_bits": 0.9}}).play([1, 0] * 5)
    assert min(device.column("phase_entropy_bits")) < 0.9
    assert device.words() == ["started", "uncertain firing"]


def test_a_stall_that_clears_after_an_hour_resolves_and_the_cycle_goes_on():
    device = Device(WASHER, {"stalled": {"after": "10m"}}).play([2000] * 70 + [200] * 3)
    assert device.story() == [(0, "started"), (600, "stalled firing"), (4200, "stalled resolved")]
    assert device.events[1]["why"] == "no progress in heat for 10 min, limit 10 min"
    assert device.steps[-1]["cycle"] == 1


def test_a_phases_limit_starts_again_when_it_is_re_entered():
    moves = MACHINE["transitions"] | {"work": {"work": 0.8, "heat": 0.1, "off": 0.1}}
    device = Device(MACHINE | {"transitions": moves}, {"stalled": {"phases": {"heat": "10m"}}})
    assert device.play(([2000] * 8 + [200] * 2) * 3).words() == ["started"]
    assert device.play([2000] * 15, start=1800).events[-1]["why"] == "heat for 10 min, limit 10 min"


def test_a_loop_back_starts_the_wait_for_progress_afresh():
    moves = MACHINE["transitions"] | {"work": {"work": 0.8, "heat": 0.1, "off": 0.1}}
    device = Device(MACHINE | {"transitions": moves}, {"stalled": {"after": "10m"}})
    assert device.play(([2000] * 5 + [200] * 5) * 6).words() == ["started"]


@pytest.mark.parametrize("model", [WASHER, MACHINE])
def test_a_finished_device_never_stalls(model):
    device = Device(model, {"stalled": {"after": "10m"}}).play([2000, 200, 200] + [0] * 100)
    assert device.words() == ["started", "finished"]


def test_readings_at_another_scale_are_unexplained_for_as_long_as_they_last():
    device = Device(WASHER, {"unexplained": {"above_bits": 12, "for": "1m"}}).play([3200] * 3000 + [2000] * 8)
    assert device.words() == ["started", "unexplained firing", "unexplained resolved"]
    assert device.story()[2][0] > 3000 * 60
    assert "the model or the scale no longer fits" in device.events[1]["why"]


def test_one_wild_reading_is_not_unexplained():
    device = Device(MACHINE, {"unexplained": {"above_bits": 12}}).play([2000] * 5 + [1e6] + [2000] * 5)
    assert device.words() == ["started"]


def test_an_alert_names_the_phase_that_it_began_in():
    device = Device(MACHINE, {"stalled": {"phases": {"heat": "2m"}}}).play([2000] * 4 + [200] * 2)
    assert [(event["event"], event["phase"]) for event in device.events[1:]] == [
        ("firing", "heat"),
        ("resolved", "heat"),
    ]


def test_a_monitor_overrides_only_what_it_names():
    model = MACHINE | {"alerts": {"stalled": {"after": "5m"}, "unexplained": {"above_bits": 9, "for": "1m"}}}
    device = Device(model, {"stalled": {"after": None}, "unexplained": {"for": 5}}).play([2000] * 20)
    assert device.words() == ["started"]
    fired = device.read(1200 + np.arange(30), [1e6] * 30).events[1]
    assert (fired["alert"], "limit 9;" in fired["why"], seconds(fired["time"]) < 1210) == (
        "unexplained",
        True,
        True,
    )


def test_a_limit_on_an_unknown_phase_is_refused():
    with pytest.raises(InputError, match="no phase 'hot', only off, heat, work"):
        Device(MACHINE | {"alerts": {"stalled": {"phases": {"hot": 5}}}})


def test_a_stall_outlasts_a_printers_jobs():
    job, waiting = [800] * 3 + [380] * 12, [10, 10, 10, 100] * 200
    device = Device(load_model(Path("laser-printer")))
    device.play([1, 1, *(job + waiting) * 5, *[1] * 300], every=5)
    assert [word for word in device.words() if "stalled" in word] == ["stalled firing", "stalled resolved"]
