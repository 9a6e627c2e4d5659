import json

import numpy as np
import pytest

from streamer import Model
from streamer.cli import main
from tests.learning.appliances import EPOCH, SOAKING, as_counter, cycle, history, on_change

RNG = np.random.default_rng(0)
WATTS = history([cycle(SOAKING, RNG) for _ in range(4)], RNG)
TIMES = EPOCH + 60 * np.arange(len(WATTS))


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["streamer", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def write(tmp_path):
    def write(values, times=TIMES, header="time,power", row="{time},{value}"):
        stamps = np.datetime_as_string(times.astype("datetime64[s]"), timezone="UTC")
        rows = [row.format(time=time, value=value) for time, value in zip(stamps, values, strict=True)]
        (tmp_path / "in.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
        return "in.csv"

    return write


def test_learn_then_replay_with_no_options(run, write, tmp_path):
    code, out, err = run("learn", write(WATTS), "-o", "model.json", "--report", "report.png")
    assert code == 0
    assert "Learned from 4 cycles" in out
    assert "false alarms" in out
    assert "Warning: With only 4 cycles" in err
    assert (tmp_path / "report.png").read_bytes().startswith(b"\x89PNG")
    lines = list(map(json.loads, run("replay", "model.json", "in.csv")[1].splitlines()))
    assert [event["event"] for line in lines for event in line["events"]] == ["started", "finished"] * 4
    assert all((line["cycle"] is None) == (line["remaining_seconds"] is None) for line in lines)


def test_a_scale_gives_the_same_model_and_a_reminder(run, write):
    run("learn", write(WATTS), "-o", "plain.json")
    _, out, _ = run("learn", write(-WATTS), "-o", "scaled.json", "--scale", "-1")
    assert "needs scale: -1" in out
    assert Model.load("plain.json").to_dict() == Model.load("scaled.json").to_dict()


def test_a_counter_is_named_and_then_read(run, write):
    file = write(as_counter(WATTS.repeat(60), 60, step=0.01), header="time,energy")
    code, _, err = run("learn", file, "-o", "model.json")
    assert (code, "--counter kWh" in err) == (2, True)
    code, out, err = run("learn", file, "-o", "model.json", "--counter", "kWh")
    assert (code, "Learned from 4 cycles" in out) == (0, True)
    assert "EnergyRes" in err


def test_home_assistant_history_needs_no_options(run, write):
    times, values = on_change(WATTS, 60)
    header, row = "entity_id,state,last_changed", "sensor.washer_power,{value},{time}"
    file = write([*values, "unavailable"], (EPOCH + np.r_[times, times[-1] + 900]).astype(int), header, row)
    assert "Learned from 4 cycles" in run("learn", file, "-o", "model.yaml")[1]
    assert Model.load("model.yaml").to_dict()["reports"] == "on_change"


def test_influxdb_csv_needs_no_options(run, write):
    header = "#datatype,string,long,dateTime:RFC3339,double\n,result,table,_time,_value"
    file = write(WATTS, header=header, row=",_result,0,{time},{value}")
    assert "Learned from 4 cycles" in run("learn", file, "-o", "model.json")[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "in.csv"], "would be overwritten"),
        (["-o", "nowhere/model.json"], "no folder"),
        (["-o", "."], "is a folder"),
        (["-o", "m.json", "--false-alarms", "5"], "--false-alarms is 5"),
        (["-o", "m.json", "--counter", "litres"], "use kWh"),
        (["-o", "m.json", "--scale", "0"], "--scale is 0"),
        (["-o", "m.json", "--reports", "often"], "periodic or on_change"),
    ],
)
def test_a_bad_option_is_named(run, write, options, cause):
    code, _, err = run("learn", write(WATTS), *options)
    assert (code, cause in err) == (2, True)


def test_a_refusal_names_the_file_and_keeps_the_old_model(run, write, tmp_path):
    (tmp_path / "model.json").write_text("old")
    code, _, err = run("learn", write(np.zeros(len(TIMES))), "-o", "model.json")
    assert (code, "in.csv: found no cycles" in err) == (2, True)
    assert (tmp_path / "model.json").read_text() == "old"
