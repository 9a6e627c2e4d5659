"""`streamer import`, with the daemon's pipeline before and after it."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from typer.testing import CliRunner

from streamer import InputError
from streamer.cli import app
from streamer.common.wording import rfc3339
from streamer.store.entries import PHASE, TAG, TIME, read_entries
from streamer.store.records import latest_alerts, latest_cycles
from tests.learning.appliances import rest
from tests.monitor.washer import LEARNER, stuck, washes
from tests.support.bench import START, message, write_config
from tests.support.models import MACHINE


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def timed(watts, until=START):
    return until - 60.0 * np.arange(len(watts))[::-1], np.round(watts, 1)


def home_assistant(folder, **entities):
    """It has a row only where the state has changed."""
    rows = ["entity_id,state,last_changed"]
    for name, (times, watts) in entities.items():
        changes = np.append(True, np.diff(watts) != 0)
        pairs = zip(times[changes], watts[changes], strict=True)
        rows += [f"sensor.{name},{value},{rfc3339(time + 0.4)}" for time, value in pairs]
    (folder / "history.csv").write_text("\n".join(rows))
    return folder / "history.csv"


def influx(folder, times, watts, beside_another=True):
    rows = [",result,table,_time,_value,_field,_measurement,topic"]
    rows += [f",,0,{rfc3339(t)},{w},power,mqtt,t/d/w" for t, w in zip(times, watts, strict=True)]
    rows += [f",,1,{rfc3339(times[0])},0,power,mqtt,t/e/w"] * beside_another
    (folder / "influx.csv").write_text("\n".join(rows))
    return folder / "influx.csv"


def prometheus(folder, times, watts):
    values = [[time, str(value)] for time, value in zip(times, watts, strict=True)]
    result = [{"metric": {"__name__": "plug_power_watts", "device": "d", "job": "plugs"}, "values": values}]
    answer = {"status": "success", "data": {"resultType": "matrix", "result": result}}
    (folder / "range.json").write_text(json.dumps(answer))
    return folder / "range.json"


def exported(folder, times, watts):
    return home_assistant(folder, d_power=(times, watts))


def configured(bench, *monitors):
    bench.config = write_config(bench.folder, *monitors or [LEARNER])
    return bench


def imported(bench, *arguments, stop=True):
    if stop:
        bench.close()
    command = ["import", *map(str, (bench.config, *arguments))]
    return CliRunner().invoke(app, command, catch_exceptions=False).stdout


def refused(bench, *arguments):
    bench.close()
    done = CliRunner().invoke(app, ["import", *map(str, (bench.config, *arguments))])
    assert "no series could be imported" in str(done.exception)
    return done.stdout


def cycles(bench, *arguments):
    lines = CliRunner().invoke(app, ["cycles", str(bench.config), *arguments]).stdout.splitlines()
    return [json.loads(line) for line in lines]


def rows(bench, *tables):
    with closing(sqlite3.connect(bench.folder / "state/state.sqlite")) as database:
        if not tables:
            return list(database.iterdump())
        return {(table, *row) for table in tables for row in database.execute(f"SELECT * FROM {table}")}


@pytest.mark.parametrize("export", [exported, influx, prometheus])
def test_an_export_gives_past_cycles_and_a_model_and_announces_nothing(bench, rng, export):
    watts = washes(8, rng)
    said = imported(configured(bench), export(bench.folder, *timed(watts)))
    assert "8 cycle(s) and 0 alert(s), and a model learned from" in said
    past = cycles(bench)
    assert [(own["device"], own["cycle"], own["event"]) for own in past] == [
        ("d", n, "finished") for n in range(1, 9)
    ]
    assert sum(own["energy_kwh"] for own in past) == pytest.approx(watts.sum() / 60_000, rel=0.05)

    bench.start().wait(7200, ticks=10)
    assert bench.pipeline.events.position == 0
    bench.play(washes(1, rng))
    assert bench.status()["model"] == 1
    assert bench.story() == ["started", "finished"]
    assert bench.records()[0]["cycle"] == 9


@pytest.mark.slow
def test_learning_goes_on_from_the_imported_past(bench, rng):
    imported(configured(bench), exported(bench.folder, *timed(washes(6, rng))))
    assert bench.start().play(washes(14, rng)).status()["model"] == 3
    assert bench.fired() == []


def test_importing_twice_changes_nothing(bench, rng):
    export = exported(bench.folder, *timed(washes(6, rng)))
    imported(configured(bench), export)
    for _ in ("at once", "after the daemon has run"):
        before = rows(bench)
        assert "nothing new" in imported(bench, export)
        assert rows(bench) == before
        bench.start().play(washes(1, rng)).close()


@pytest.mark.slow
def test_a_longer_export_adds_only_its_ends_and_the_cycle_that_was_cut(bench, rng):
    times, watts = timed(washes(10, rng))
    starts = np.flatnonzero(np.diff(np.convolve(watts > 20, np.ones(100))[: len(watts)] > 0, prepend=False))[
        ::2
    ]
    middle = slice(starts[2] - 50, starts[8] + 20)
    imported(configured(bench), exported(bench.folder, times[middle], watts[middle]))
    assert len(cycles(bench)) == 6
    imported(bench, exported(bench.folder, times, watts))
    assert [own["cycle"] for own in cycles(bench)] == [-2, -1, *range(1, 9)]


def test_what_the_daemon_stored_stays_and_the_past_goes_before_it(bench, rng):
    past, live = np.r_[washes(7, rng), stuck(rng)], np.r_[washes(2, rng), washes(1, rng)]
    live = live[: np.flatnonzero(live > 20)[-30]].round(1)
    bench.start(LEARNER).play(live)
    kept = ("cycles", "alerts", "events", "log_chunks", "log_tail")
    before, published = rows(bench, *kept), bench.pipeline.events.position
    export = home_assistant(bench.folder, socket_3_power=timed(np.r_[past, live], bench.time()))
    assert "is 'd' of 'm', by its readings" in imported(bench, export)
    assert before <= rows(bench, *kept)

    monitor = bench.start().pipeline.monitors["m"]
    assert bench.pipeline.events.position == published
    id_ = monitor.devices.ids["d"]
    assert [own["cycle"] for own in latest_cycles(bench.store, id_, 99)] == [2, 1, *range(-1, -9, -1)]
    alerts = latest_alerts(bench.store, id_, 99)
    assert alerts
    assert all(own.cycle == -1 and own.ended_at for own in alerts)
    CliRunner().invoke(app, ["alert", "real", str(bench.config), "d", "--id", str(alerts[0].id)])
    bench.pipeline.keep_house()
    assert latest_alerts(bench.store, id_, 1)[0].judged == "real"
    entries = read_entries(bench.store, monitor.log.meaning, {id_: -np.inf})[id_]
    assert (np.diff(entries[entries[:, TAG] == 0, TIME]) > 0).all()
    assert (entries[entries[:, TIME] < START, TAG] == PHASE).any()
    bench.play(rest(200))
    assert (bench.records()[-1]["cycle"], bench.records()[-1]["event"]) == (3, "finished")
    assert bench.status()["model"] == 1


@pytest.mark.slow
def test_a_device_that_has_only_rested_counts_on_from_its_past(bench, rng):
    bench.start(LEARNER).play(rest(5))
    imported(bench, exported(bench.folder, *timed(washes(6, rng))))
    assert bench.start().play(rest(2)).status()["model"] == 1
    assert bench.play(washes(1, rng)).records()[0]["cycle"] == 7


@pytest.mark.slow
def test_a_device_keeps_the_model_that_it_has(bench, rng):
    bench.start(LEARNER).play(washes(5, rng))
    models = rows(bench, "models")
    said = imported(bench, exported(bench.folder, *timed(washes(3, rng))))
    assert "3 cycle(s) and 0 alert(s), by the model that it has" in said
    assert rows(bench, "models") == models


@pytest.mark.slow
def test_too_short_a_past_counts_towards_the_first_model(bench, rng):
    said = imported(configured(bench), exported(bench.folder, *timed(washes(3, rng))))
    assert "no model yet" in said
    assert bench.start().play(washes(2, rng)).status()["model"] == 1


@pytest.mark.slow
def test_an_export_that_ends_in_a_fault_leaves_no_alert_open(bench, rng):
    imported(configured(bench), exported(bench.folder, *timed(np.r_[washes(8, rng), stuck(rng)[:-200]])))
    bench.start().play(washes(1, rng))
    assert bench.story() == ["started", "finished"]
    alerts = latest_alerts(bench.store, bench.pipeline.monitors["m"].devices.ids["d"], 9)
    assert {own.closed_because for own in alerts} == {"the import ends here"}


def test_a_monitor_with_a_model_gets_its_past_too(bench):
    watts = np.tile([0, 0, 2000, 2000, 200, 0, 0], 3)
    imported(configured(bench, {"model": MACHINE}), influx(bench.folder, *timed(watts)))
    assert [own["cycle"] for own in cycles(bench)] == [1, 2, 3]


def test_imported_alerts_are_listed_before_the_device_has_reported(bench):
    monitor = {"model": MACHINE, "alerts": {"stalled": {"after": "5m"}}}
    imported(configured(bench, monitor), influx(bench.folder, *timed([0, 0, *[2000] * 20, 200, 0, 0])))
    listed = CliRunner().invoke(app, ["alert", "list", str(bench.config), "d"], catch_exceptions=False)
    assert "stalled: no progress" in listed.stdout


def test_series_are_matched_by_name_and_the_rest_are_left_to_the_user(bench, rng):
    bench.start(LEARNER | {"overrides": {"0x1f": {"name": "Dryer"}, "lamp": {"ignore": True}}})
    bench.deliver(*(message(f"t/{name}/w", {"t": START, "w": 0}) for name in ("Café Maker", "washer", "tv")))
    names = (
        "cafe_maker_switch_0_power",
        "dryer_power",
        "washer_plug_power",
        "tv_power",
        "tv_power_w",
        "lamp_power",
    )
    export = home_assistant(bench.folder, **dict.fromkeys(names, timed(washes(1, rng), START - 60)))
    before = rows(bench)
    said = imported(bench, export, "--dry-run", stop=False)
    assert rows(bench) == before
    for expected in (
        "is 'Café Maker' of 'm', by its name",
        "is '0x1f' of 'm', by its name",
        "it matches no device; is it 'washer'?",
        "one of several series that look like 'tv'",
        "the config says to ignore it",
        "--as SERIES=DEVICE",
    ):
        assert expected in said
    imported(bench, export, "--as", "sensor.washer_plug_power=washer")
    assert {own["device"] for own in cycles(bench)} == {"washer"}


def test_a_series_without_a_name_becomes_no_device_until_it_is_given_one(bench, rng):
    export = influx(bench.folder, *timed(washes(1, rng)), beside_another=False)
    assert "the file does not name its device" in refused(configured(bench), export)
    with pytest.raises(InputError, match="no series 'device-2', only 'device'"):
        imported(bench, export, "--as", "device-2=washer")
    imported(bench, export, "--as", "device=washer")
    assert [own["device"] for own in cycles(bench)] == ["washer"]


def test_a_wrongly_guessed_id_does_not_take_the_past_from_the_real_device(bench, rng):
    export = home_assistant(bench.folder, washer_1_power=timed(washes(1, rng), START - 60))
    assert "id is a guess" in imported(configured(bench), export)
    bench.start().deliver(message("t/washer-1/w", {"t": START, "w": 0}))
    assert "is 'washer-1' of 'm', by its name" in imported(bench, export)
    assert len(cycles(bench, "washer-1")) == 1


def test_each_series_finds_its_monitor(bench, rng):
    configured(bench, LEARNER | {"devices": ["a"]}, LEARNER | {"name": "n", "topic": "u/+", "devices": ["b"]})
    export = home_assistant(bench.folder, a_power=timed(washes(1, rng)), b_power=timed(washes(1, rng)))
    imported(bench, export)
    assert {(own["monitor"], own["device"]) for own in cycles(bench)} == {("m", "a"), ("n", "b")}
    with pytest.raises(InputError, match="give --monitor"):
        imported(bench, export, "--as", "sensor.a_power=c")


@pytest.mark.parametrize(
    ("monitor", "convert", "cause"),
    [
        ({}, lambda watts: watts / 1000, "add --scale 1000 if it is in kW"),
        ({}, np.cumsum, "this is a counter"),
        ({"counter": "Wh"}, lambda watts: watts, "the monitor reads a counter"),
        ({"scale": 0.1}, lambda watts: watts, "add --scale 0.1 if"),
    ],
)
def test_values_in_doubt_are_not_stored(bench, rng, monitor, convert, cause):
    times, watts = timed(washes(1, rng))
    assert cause in refused(
        configured(bench, LEARNER | monitor), exported(bench.folder, times, convert(watts))
    )
    assert not rows(bench, "devices")


def test_another_unit_is_seen_where_the_daemon_has_the_same_time(bench, rng):
    watts = washes(2, rng).round(1)
    bench.start(LEARNER).play(watts[len(watts) // 2 :])
    export = exported(bench.folder, *timed(10 * watts, bench.time()))
    assert "are 0.1 times these" in refused(bench, export)
    imported(bench, export, "--scale", "0.1")
    first, *_, last = cycles(bench)
    assert first["energy_kwh"] == pytest.approx(last["energy_kwh"], rel=0.3)


def test_no_more_devices_are_added_than_the_monitor_may_have(bench, rng):
    export = home_assistant(bench.folder, a_power=timed(washes(1, rng)), b_power=timed(washes(1, rng)))
    assert "left out: max_devices is 1" in imported(configured(bench, LEARNER | {"max_devices": 1}), export)


def test_beside_a_running_daemon_it_says_what_to_do(bench, rng):
    with pytest.raises(InputError, match="Stop the daemon, import, and start it again"):
        imported(bench.start(LEARNER), exported(bench.folder, *timed(washes(1, rng))), stop=False)


def test_a_short_limit_on_silence_raises_nothing_between_an_exports_changes(bench, rng):
    configured(bench, LEARNER | {"overrides": {"d": {"alerts": {"silent": {"after": "40s"}}}}})
    assert "2 cycle(s) and 0 alert(s)" in imported(bench, exported(bench.folder, *timed(washes(2, rng))))


def test_a_longer_export_goes_on_counting_back(bench):
    bench.start({"model": MACHINE}).send(0, 2000, 200, 0, 0)
    watts = np.tile([0.0] * 5 + [2000] * 2 + [200] * 3 + [0] * 5, 4)
    times = START - 7200 + 60.0 * np.arange(len(watts))
    for first in (30, 0):
        imported(bench, influx(bench.folder, times[first:], watts[first:]), "--as", "t/d/w=d")
    assert [own["cycle"] for own in latest_cycles(bench.start().store, 1, 9)] == [1, -1, -2, -3, -4]
