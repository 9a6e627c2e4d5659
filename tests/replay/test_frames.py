"""`streamer.learn` and `streamer.judge`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import streamer
from streamer.cli import app
from streamer.inputs.files import ReadOptions
from streamer.inputs.files.frames import read_frame
from tests.learning.appliances import EPOCH, LONG, cycle, history
from tests.support.machines import Machine

PAGE = Path(__file__).parents[2] / "docs/guides/analyst.md"
TIMES = pd.date_range("2026-03-29 01:59:58.5", periods=4, freq="s", tz="Europe/Berlin")  # the clocks change


@pytest.fixture(scope="module")
def machine():
    return Machine(3, sensors=5, rate=2, seconds=15)


@pytest.fixture(scope="module")
def model(machine):
    return streamer.learn(machine.recording(36, steps=True))


def test_the_example_in_the_docs_prints_what_they_say(capsys):
    code, printed = re.search(r"```python\n(.*?)```.*?```\w*\n(.*?)```", PAGE.read_text(), re.S).groups()
    exec(code, {})
    assert capsys.readouterr().out == printed


def test_records_are_a_replays_and_the_last_cycle_has_one_too(machine, model, tmp_path):
    table = machine.recording(4)
    table.loc[table.cycle == 4, "lag_0"] *= 0.5
    table.to_csv(tmp_path / "line.csv", index=False)
    model.save(tmp_path / "model.json")
    out = CliRunner().invoke(
        app, ["replay", "--events", *map(str, (tmp_path / "model.json", tmp_path / "line.csv"))]
    )
    replayed = [event["score"] for event in map(json.loads, out.stdout.splitlines()) if "score" in event]
    records = streamer.judge(model, table.assign(fault="jam")[["fault", *table.columns[::-1]]])
    assert records.score.tolist()[: len(replayed)] == replayed != []
    assert records.cycle_id[records.abnormal].tolist() == ["4"]
    assert (set(records.event), records.why.iloc[-1]) == ({"finished"}, records.departures.iloc[-1][0]["why"])
    assert streamer.judge(model, table[table.cycle < 4]).score.tolist() == pytest.approx(
        replayed[:3], rel=0.1
    )
    assert records.started_at[0].timestamp() == pytest.approx(table.time[0], abs=1)


def test_each_devices_last_cycle_is_judged(machine, model):
    both = pd.concat([machine.recording(2).assign(device=name) for name in "ab"])
    assert streamer.judge(model, both).groupby("device").score.count().to_dict() == {"a": 2, "b": 2}


def test_a_run_that_the_readings_cut_off_is_not_called_abnormal():
    rng = np.random.default_rng(0)

    def series(watts):
        return pd.Series(watts, pd.to_datetime(EPOCH + 60 * np.arange(len(watts)), unit="s"), name="power")

    with pytest.warns(UserWarning, match="only 8 cycles"):
        washer = streamer.learn(series(history([cycle(LONG, rng) for _ in range(8)], rng)))
    watts = history([cycle(LONG, rng)], rng)
    just_done, under_way, idle = (streamer.judge(washer, series(watts[:end])) for end in (-119, -160, 60))
    assert (just_done.event.tolist(), just_done.abnormal.tolist()) == (["finished"], [False])
    assert (under_way.abnormal.isna().tolist(), under_way.why[0]) == ([True], "the recording ended")
    assert (len(idle), list(idle)) == (0, list(just_done))


@pytest.mark.filterwarnings("ignore:.*only 8 cycles")
@pytest.mark.parametrize(("scale", "units"), [(1, {"power": "kW"}), (1000, None)])
def test_a_power_that_is_titled_in_kilowatts_has_its_energy(scale, units):
    rng = np.random.default_rng(0)
    watts = history([cycle(LONG, rng) for _ in range(8)], rng)
    frame = pd.DataFrame({"time": EPOCH + 60 * np.arange(len(watts)), "Power (kW)": watts / 1000})
    washer = streamer.learn(frame, scale=scale)
    assert washer.to_dict().get("units") == units
    energy = streamer.judge(washer, frame, scale=scale).energy_kwh.sum()
    assert energy == pytest.approx(watts.sum() / 60_000, rel=0.05)


def test_a_model_keeps_the_units_of_the_titles(machine, model):
    titles = {"drive_1": "Drive 1 (Nm)", "lag_4": "Lag 4 [°C]", "lag_0": f"Lag 0 ({'a remark ' * 9})"}
    read = read_frame(machine.recording(2).rename(columns=titles), ReadOptions())
    assert read.named_units == {"drive_1": "Nm", "lag_4": "°C"}
    with pytest.raises(streamer.ModelError, match="units: 'torque' is not among the values"):
        streamer.Model.from_dict(model.to_dict() | {"units": {"torque": "Nm"}})


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.set_index("time").rename_axis(None),
        lambda frame: frame.set_index("time", drop=False),
        lambda frame: frame.set_index(["device", "time"]),
        lambda frame: frame.set_axis([7, 7, 3, 1]).rename(columns=str.title),
        lambda frame: frame.assign(time=TIMES.tz_convert(None)).convert_dtypes(),
        lambda frame: frame.astype({"recipe": "category", "force": "float32"})[::-1],
    ],
)
def test_columns_are_read_as_a_files_are(form):
    labels = {"cycle": [7, 7, None, 8], "fault": [None, "jam, bad", "ok", None], "recipe": list("xxyy")}
    frame = pd.DataFrame({"time": TIMES, "device": "p1", "force": [0.1, 2.5, np.nan, 1e-7], **labels})
    read = read_frame(form(frame.assign(running=[True, True, False, True], step="press")), ReadOptions())
    assert read.times.tolist() == [time.timestamp() for time in TIMES]
    np.testing.assert_allclose(read.values[:, 0], frame.force, rtol=1e-6)
    assert (read.devices, read.columns, read.cycles.tolist()) == (("p1",), ("force",), ["7", "7", None, "8"])
    assert (read.faults.tolist(), read.good.tolist()) == ([None, "jam, bad", None, None], [0, 0, 1, 0])
    assert (read.running.tolist(), read.recipes[3], read.steps[0]) == ([1, 1, 0, 1], "y", "press")


def test_a_frame_made_of_an_array_keeps_its_first_row():
    frame = pd.DataFrame(np.arange(8).reshape(4, 2) + 0.5, pd.to_timedelta(np.arange(4), "s"))
    read = read_frame(frame, ReadOptions())
    assert (read.times.tolist(), read.values.tolist()) == ([0, 1, 2, 3], frame.to_numpy().tolist())


def test_a_fault_column_that_is_still_empty_is_no_cause_for_a_remark(machine):
    read = read_frame(machine.recording(2).assign(fault=None), ReadOptions())
    assert (read.columns, read.remarks) == (tuple(machine.names), [])


def test_refusals(machine, model):
    table = machine.recording(1)
    for call, cause in (
        (lambda: streamer.judge(model, table.drop(columns="time")), "found no times"),
        (lambda: streamer.judge(model, table.drop(columns="lag_0")), "lag_0"),
        (lambda: streamer.judge(model, table[:0]), "no readings"),
        (lambda: streamer.judge(model, table, scale=0), "scale"),
        (lambda: streamer.judge(table, model), "give a Model first"),
        (lambda: streamer.learn("line.csv"), "give a pandas DataFrame"),
        (lambda: streamer.learn(table, cycle_column="part"), "'part', but the columns are"),
    ):
        with pytest.raises(streamer.InputError, match=cause):
            call()
    with pytest.raises(TypeError, match="'cycle'; those for reading are"):
        streamer.learn(table, cycle="part")


def test_importing_streamer_loads_no_large_library():
    code = "import streamer, sys; print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
