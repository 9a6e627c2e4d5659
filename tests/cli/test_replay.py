import gzip
import json
import os
import pty
import subprocess

import numpy as np
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

from streamer import InputError, learn
from streamer.cli import app
from streamer.cli.replay.command import prepare
from streamer.cli.replay.summary import print_summary
from streamer.inputs.files import ReadOptions
from tests.learning.appliances import LONG, cycle, history
from tests.support.daemon import STREAMER, streamer
from tests.support.machines import Machine
from tests.support.models import MACHINE, PAPER

FIELDS = [
    *("time", "device", "cycle", "programme", "phase", "path_entropy_bits", "state_entropy_bits"),
    *("phase_entropy_bits", "log_likelihood", "progress", "remaining_seconds", "remaining_low_seconds"),
    *("remaining_high_seconds", "alerts", "events"),
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "paper.json").write_text(json.dumps(PAPER))
    (tmp_path / "machine.json").write_text(json.dumps(MACHINE | {"period": 60}))
    (tmp_path / "paper.csv").write_text(table("122355"))


def table(values):
    return "time,value\n" + "".join(
        f"2026-03-01T12:{minute:02}:00Z,{value}\n" for minute, value in enumerate(values)
    )


def replay(*arguments):
    result = CliRunner().invoke(app, ["replay", *arguments], catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def test_piped_it_prints_a_line_for_each_step():
    lines, _ = replay("paper.json", "paper.csv")
    assert [list(line) for line in lines] == [FIELDS] * 6
    assert [line["path_entropy_bits"] for line in lines] == [0, 0, 0, 1, 0, 0]
    assert (lines[3]["time"], lines[3]["remaining_seconds"]) == ("2026-03-01T12:03:00Z", None)


def test_on_a_terminal_it_prints_a_summary():
    ours, theirs = pty.openpty()
    subprocess.run([*STREAMER, "replay", "paper.json", "paper.csv"], stdout=theirs, check=True)
    assert b"finished" in os.read(ours, 10_000)


def test_gzip_gives_the_same(tmp_path):
    (tmp_path / "paper.csv.gz").write_bytes(gzip.compress(table("122355").encode()))
    assert replay("paper.json", "paper.csv.gz") == replay("paper.json", "paper.csv")


def test_a_recording_cut_short_replays_as_before(tmp_path):
    watts = [0, 0, 2000, 2000, 200, 200, 0, 0]
    (tmp_path / "whole.csv").write_text(table(watts))
    (tmp_path / "cut.csv").write_text(table(watts[:5]))
    assert replay("machine.json", "cut.csv")[0] == replay("machine.json", "whole.csv")[0][:5]


def test_a_monitors_settings_apply(tmp_path):
    monitor = {
        "name": "kw",
        "topic": "t",
        "model": "machine.json",
        "scale": 1000,
        "alerts": {"stalled": {"after": 120}},
    }
    (tmp_path / "config.json").write_text(json.dumps({"monitors": [monitor]}))
    (tmp_path / "kw.csv").write_text(table([1.9] * 4))
    lines, _ = replay("--config", "config.json", "--monitor", "kw", "kw.csv")
    assert (lines[-1]["phase"], lines[-1]["alerts"]) == ("heat", ["stalled"])


def test_what_is_left_out_is_counted(tmp_path):
    (tmp_path / "odd.csv").write_text(table(["1", "jam", "5", "2"]))
    lines, notes = replay("paper.json", "odd.csv")
    assert [line["phase"] for line in lines] == ["s1", "s1", "s2"]
    assert "1 reading(s) could not be used, the first at 2026-03-01T12:01:00Z: 'jam' is not among" in notes
    assert "1 reading(s) were impossible" in notes


@pytest.mark.parametrize("option", ["--plot", "--trellis"])
def test_pictures(tmp_path, option):
    (tmp_path / "named.csv").write_text(
        table("122355").replace("time,", "time,device,").replace("Z,", r"Z,$\oops$,")
    )
    replay("paper.json", "named.csv", option, "picture.png")
    assert imread(tmp_path / "picture.png").std() > 0.05


def test_a_long_recording_has_no_trellis(tmp_path):
    (tmp_path / "long.csv").write_text(table("1" * 50))
    with pytest.raises(InputError, match="at most 40 readings"):
        replay("paper.json", "long.csv", "--trellis", "picture.png")


def test_bad_input_exits_with_2_and_no_traceback():
    result = streamer("replay", "gone.yaml", "paper.csv")
    assert (result.returncode, result.stderr) == (2, "streamer: gone.yaml: No such file or directory\n")


def test_a_silence_gives_no_line_for_each_of_its_steps(tmp_path):
    (tmp_path / "fast.json").write_text(json.dumps(MACHINE | {"period": 0.01}))
    rows = [
        f"{1.7e9 + 40 * screw + 0.01 * at:.2f},{w}"
        for screw in range(20)
        for at, w in enumerate([2000] * 5 + [200] * 5 + [0] * 5)
    ]
    (tmp_path / "screws.csv").write_text("\n".join(["time,torque", *rows]))
    lines, _ = replay("fast.json", "screws.csv")
    ended = [event for line in lines for event in line["events"] if "ended_at" in event]
    assert (len(lines) < 1000, len(ended), ended[0]["energy_kwh"]) == (True, 20, None)


def test_events_after_the_last_step_have_a_line_of_their_own(tmp_path):
    (tmp_path / "dies.csv").write_text(table([0, 0, *["unavailable"] * 20]))
    lines, _ = replay("machine.json", "dies.csv")
    assert [(event["alert"], lines[-1]["alerts"]) for event in lines[-1]["events"]] == [
        ("silent", ["silent"])
    ]


@pytest.mark.slow
def test_a_monitor_without_a_model_learns_and_gives_the_same_each_time(tmp_path):
    rng = np.random.default_rng(0)
    watts = history([cycle(LONG, rng) for _ in range(7)], rng, (150, 250))
    (tmp_path / "washes.csv").write_text(
        "time,w\n" + "".join(f"{1.7e9 + 60 * n},{w}\n" for n, w in enumerate(watts))
    )
    (tmp_path / "config.json").write_text(json.dumps({"monitors": [{"name": "m", "topic": "t/+"}]}))
    first, again = (
        streamer("replay", "--config", "config.json", "washes.csv", "--plot", "p.png") for _ in range(2)
    )
    assert (first.returncode, first.stdout) == (0, again.stdout)
    lines = [json.loads(line) for line in first.stdout.splitlines()]
    ends = [
        (line["model"], event["cycle"]) for line in lines for event in line["events"] if "ended_at" in event
    ]
    assert ends == [(None if number < 6 else 1, number) for number in range(1, 8)]
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize("options", [(), ("--plot", "picture.png")])
def test_events_alone_are_those_of_the_lines(tmp_path, options):
    (tmp_path / "runs.csv").write_text(table([0, 0, 2000, 2000, 200, 200, 0, 0] * 3))
    events = [event for line in replay("machine.json", "runs.csv")[0] for event in line["events"]]
    assert replay("machine.json", "runs.csv", "--events", *options)[0] == events
    assert sum(event["event"] == "finished" for event in events) == 3


def test_the_summary_has_the_verdicts(tmp_path, capsys):
    machine = Machine(3, sensors=5, rate=2, seconds=15)
    learn(machine.recording(36, steps=True)).save("press.json")
    today = machine.recording(5)
    today.loc[today.cycle == 3, "lag_0"] *= 0.5
    today[:-10].assign(cycle="[b]" + today.cycle.astype(str)).to_csv("today.csv", index=False)
    run = prepare([tmp_path / "press.json", tmp_path / "today.csv"], None, ReadOptions(), with_steps=False)
    print_summary(run, (event.to_json() for event in run.events()))
    out = capsys.readouterr().out
    assert out.splitlines()[1].split()[-4:] == ["Programme", "Lasted", "Outcome", "Verdict"]
    assert "[b]3" in out.split("Abnormal cycles")[1]
    assert "Cycles: 3 healthy, 1 abnormal, 1 under way." in out
