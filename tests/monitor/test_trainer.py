import numpy as np
import pytest

from streamer.config import load_with_models
from tests.learning.appliances import LONG, SHORT, SOAKING, cycle, fridge, history, on_and_off, pulses, rest
from tests.monitor.washer import GAPS, LEARNER, stuck, washes
from tests.support.bench import START, message
from tests.support.daemon import streamer


def models(bench, *arguments):
    done = streamer("models", arguments[0], bench.config, *arguments[1:])
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_before_it_has_a_model_a_device_has_runs_with_their_energy(bench, rng):
    watts = washes(2, rng)
    status = bench.start(LEARNER).play(watts).status()
    assert (status["learning"], status["model"]) == ("learning: 2 of 5 cycles", None)
    assert (status["phase"], status["progress"], status["cycle"]) == ("idle", None, None)
    assert bench.story() == ["started", "finished"] * 2
    used = sum(record["energy_kwh"] for record in bench.records())
    assert used == pytest.approx(watts[watts > 1].sum() / 60_000, rel=0.001)


def test_the_sixth_cycle_has_time_left(taught, rng):
    sixth = cycle(LONG, rng)
    status = taught.play(sixth[:40]).status()
    assert (status["learning"], status["cycle"]) == (None, 6)
    assert status["remaining_seconds"] == pytest.approx(60 * (len(sixth) - 40), abs=420)
    taught.play(np.r_[sixth[40:], rest(120)])
    assert taught.story() == ["started", "finished"] * 6


def test_a_restart_loses_neither_the_readings_nor_the_model(bench, rng):
    bench.start(LEARNER).play(washes(3, rng)).start()
    assert bench.status()["learning"] == "learning: 3 of 5 cycles"
    before = bench.play(np.r_[washes(2, rng), cycle(LONG, rng)[:30]]).status()
    assert before["remaining_seconds"]
    assert bench.start().status() == before


def test_unlike_devices_share_a_wildcard(bench, rng):
    bench.start(LEARNER).play(washes(5, rng), "long").play(washes(5, rng, SOAKING), "soaking")
    for device, programme in (("long", LONG), ("soaking", SOAKING)):
        left = bench.play(np.r_[rest(30), cycle(programme, rng)[:5]], device).status(device)[
            "remaining_seconds"
        ]
        assert left == pytest.approx(60 * (sum(minutes for _, minutes in programme) - 5), abs=420)
    assert set(bench.fired()) <= {"silent"}


def test_silence_is_noticed_without_a_model(bench):
    assert bench.start(LEARNER).play(rest(20)).wait(3600, ticks=4).fired() == ["silent"]


def test_a_printer_that_has_not_slept_in_a_day_is_stalled(bench, rng):
    awake = pulses(26 * 3600, rng)[::20]
    bench.start(LEARNER | {"power": {}}).play(awake[: 23 * 180], every=20, at_once=540)
    assert bench.fired() == []
    bench.play(awake[23 * 180 :], every=20, at_once=540)
    assert bench.fired() == ["stalled"]
    status = bench.play(rest(200, 11)).status()
    assert (status["alerts"], status["model"]) == ([], None)


@pytest.mark.parametrize("watts", [0.0, 75.0, np.nan])
def test_a_device_without_cycles_goes_on_waiting(bench, watts):
    status = bench.start(LEARNER).play(rest(30 * 60, watts), at_once=120).status()
    assert status["learning"].startswith("learning: 0 of 5 cycles")
    assert set(bench.fired()) <= {"silent"}


def test_a_fault_that_keeps_recurring_is_not_learned(taught, rng):
    for _ in range(14):
        taught.play(np.r_[stuck(rng), washes(1, rng)], at_once=100)
    assert taught.fired().count("stalled") == 14
    assert taught.status()["model"] == 4
    assert taught.play(stuck(rng)).fired().count("stalled") == 15


def test_an_abnormal_level_alerts_for_as_long_as_it_lasts(taught, rng):
    taught.play(rng.normal(5000, 20, 5 * 1440), at_once=240)
    assert "unexplained" in taught.status()["alerts"]
    assert taught.status()["model"] == 1


def test_a_programme_that_looks_like_a_fault_is_learned_once_it_is_accepted(taught, rng):
    for _ in range(6):
        taught.play(np.r_[washes(1, rng), washes(1, rng, SHORT)])
    assert (fired := taught.fired()).count("stalled") == 6
    models(taught, "accept", "d")
    assert taught.wait(1).play(rest(300)).status()["model"] == 3
    assert taught.play(washes(2, rng, SHORT)).fired() == fired
    assert taught.play(stuck(rng)).fired() == [*fired, "stalled"]


def test_a_young_model_is_replaced_between_cycles_and_the_earlier_can_be_restored(taught, rng):
    assert taught.play(washes(4, rng)).status()["model"] == 2
    assert not [event for event in taught.published("event") if event.get("why") == "the model changed"]
    assert "*  2" in (listed := models(taught, "list"))
    assert "learned again, from 8 cycles" in listed

    models(taught, "restore", "d", 1)
    assert taught.wait(1).play(rest(3)).status()["model"] == 1
    assert taught.play(washes(6, rng), at_once=100).start().status()["model"] == 1
    assert "model 1, pinned" in models(taught, "list")
    models(taught, "resume", "d")
    assert taught.wait(1).play(washes(1, rng)).status()["model"] == 3


def test_a_mature_model_is_compared_with_its_successor_on_later_cycles(bench, rng):
    bench.start(LEARNER | {"learning": {"cycles": 15}}).play(washes(15, rng), at_once=200)
    assert bench.play(washes(9, rng), at_once=200).status()["model"] == 1
    assert bench.play(washes(2, rng), at_once=200).status()["model"] == 2
    assert "on 5 later cycles, error of time left" in models(bench, "list")


def test_a_reset_device_learns_another_appliance(taught, rng):
    models(taught, "reset", "d")
    assert taught.wait(1).play(rest(1)).status()["learning"] == "learning: 0 of 5 cycles"
    taught.play(np.r_[washes(5, rng, SOAKING), cycle(SOAKING, rng)[:5]])
    assert taught.status()["model"] == 2
    assert taught.status()["remaining_seconds"] == pytest.approx(50 * 60, abs=420)


def test_an_exported_model_replays(taught, rng, tmp_path):
    models(taught, "export", "d", "-o", tmp_path / "own.yaml")
    rows = [f"{START + 60 * minute},{watts}" for minute, watts in enumerate(washes(1, rng))]
    (tmp_path / "wash.csv").write_text("\n".join(["time,w", *rows]))
    assert streamer("replay", tmp_path / "own.yaml", tmp_path / "wash.csv").stdout.count('"finished"') == 1
    refused = streamer("models", "restore", taught.config, "d", 7)
    assert (refused.returncode, "has no model 7, only 1" in refused.stderr) == (2, True)


def test_a_forgotten_device_returns_with_its_model(bench, rng):
    bench.start(LEARNER | {"forget_after": "1d"}).play(washes(5, rng)).wait(2 * 86400, ticks=3)
    assert bench.status() is None
    assert bench.play(rest(5)).status()["model"] == 1


def test_names_that_come_and_go_do_not_fill_the_disk(bench):
    bench.start(LEARNER | {"forget_after": "1h", "max_devices": 3})
    for number in range(10):
        bench.deliver(message(f"t/{number}/w", {"w": 1}))
        bench.wait(7200)
    assert bench.store.value("SELECT count(*) FROM devices") == 3


def test_a_first_model_of_a_standby_gives_way_to_the_work_that_follows(bench, rng):
    display = history([cycle([(8, 10), (30, 10), (12, 10)], rng) for _ in range(5)], rng, GAPS)
    assert bench.start(LEARNER).play(display).status()["model"] == 1
    heavy = [(10 * watts, minutes) for watts, minutes in LONG]
    assert bench.play(washes(14, rng, heavy)).status()["model"] > 1
    told = len(bench.story())
    assert bench.play(washes(2, rng, heavy)).story()[told:] == ["started", "finished"] * 2


@pytest.mark.slow
def test_a_television_that_first_looked_like_a_programme_stops_stalling(bench, rng):
    assert bench.start(LEARNER).play(on_and_off([45] * 5, [100, 900, 200, 1200, 700], rng)).status()["model"]
    lengths = [200, 10, 130, 20, 300, 8, 90, 170, 15, 240, 25, 150]
    bench.play(on_and_off(lengths, rng.exponential(500, 12) + 200, rng))
    assert "another model: switched" in models(bench, "list")


def test_a_fridge_comes_to_alert_when_it_dies_and_never_learns_short_cycles(bench, rng):
    short = np.tile(np.r_[rest(8, 0), rest(4, 80)], 200)
    bench.start(LEARNER).play(np.r_[fridge(30, rng), short, fridge(20, rng), short[:300], fridge(15, rng)])
    bench.play(rest(400, 0))
    assert bench.story().count("stalled firing") == 3


def test_a_restart_and_a_reload_take_the_model_as_it_was_compiled(taught, monkeypatch):
    monkeypatch.delattr("streamer.store.models.ModelRegistry.model")
    compiled = taught.start().pipeline.monitors["m"].table.group_of("d").model
    taught.pipeline.configure(*load_with_models(taught.config))
    assert taught.pipeline.monitors["m"].table.group_of("d").model is compiled
    assert taught.status()["model"] == 1
