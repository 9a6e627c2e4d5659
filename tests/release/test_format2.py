"""What 2.0.0 stored must open for good. Scores and the words of reasons may change, and verdicts may not."""

import gzip
import json
from collections import defaultdict
from pathlib import Path

import pytest

from tests.cluster.job import Job
from tests.release import scenario2 as scenario
from tests.release.test_format1 import assert_holds, run
from tests.support.bench import START, Bench, message

FILES = Path(__file__).with_name("format2")
OF_A_VERDICT = ("score", "abnormal", "departures", "trend", "alerts")
OF_A_MODEL = ("time", "programme")  # a self-learning device may learn another


def stored(name):
    return gzip.decompress((FILES / f"{name}.gz").read_bytes())


SAID = json.loads(stored("said.json"))


def unpack(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(stored(Path(name).name))


def upgrade(bench):
    unpack(bench.folder, "state/state.sqlite", "washer.json", "mixer.json")
    bench.config = bench.folder / "config.json"
    bench.config.write_text(json.dumps({"monitors": scenario.MONITORS}))
    bench.seconds = 60.0 * (scenario.SAVED_AT - 1)
    return bench


def logged(bench):
    entries = bench.pipeline.events.after(0, 10**6)
    return [[own.monitor, json.loads(own.json)] for own in entries]


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """By topic, the events of this version and of the release, from the saved state to the end."""
    bench = upgrade(Bench(tmp_path_factory.mktemp("later"))).start()
    list(scenario.play(bench, message, scenario.SAVED_AT, scenario.ENDS_AT))
    events = defaultdict(lambda: ([], []))
    for side, some in enumerate((logged(bench)[len(SAID["events"]) :], SAID["later"])):
        for monitor, event in some:
            events[f"{monitor}/{event['device']}"][side].append(event)
    bench.close()
    return events


def assert_same_cycles(new, old, but=()):
    """Each starts, ends and is judged as it was. One that the release did not judge is not abnormal."""
    new, old = ([event for event in events if "alert" not in event] for events in (new, old))
    left_out = (*OF_A_VERDICT, *but)
    assert_holds(new, [{key: own[key] for key in own if key not in left_out} for own in old])
    verdicts = [[bool(event.get("abnormal")) for event in events] for events in (new, old)]
    assert verdicts[0] == verdicts[1]
    # The first may have been under way at the upgrade.
    assert all(
        a["abnormal"] is not None for a, b in zip(new[1:], old[1:], strict=True) if b.get("abnormal") is False
    )


def fired(events):
    return [event["alert"] for event in events if event["event"] == "firing"]


@pytest.mark.parametrize(("name", "faulty"), [("washer", [3]), ("mixer", [7, 8, 9])])
def test_a_model_with_a_verdict_finds_the_same_cycles_and_faults(tmp_path, name, faulty):
    unpack(tmp_path, f"{name}.json", f"{name}.csv")
    lines = run("replay", tmp_path / f"{name}.json", tmp_path / f"{name}.csv").splitlines()
    events = [event for line in lines for event in json.loads(line)["events"]]
    # The release left a recording's last batch open.
    assert_same_cycles(events[: -1 if name == "mixer" else None], json.loads(stored(f"replay-{name}.json")))
    assert [event["cycle"] for event in events if event.get("abnormal")] == faulty
    assert fired(events) == ["abnormal"]


def test_its_events_records_alerts_and_models_are_there(bench):
    upgrade(bench).start()
    assert_holds(logged(bench)[: len(SAID["events"])], SAID["events"])
    cycles = [json.loads(line) for line in run("cycles", bench.config).splitlines()]
    assert_holds(
        [own for own in cycles if own["id"] in {old["id"] for old in SAID["cycles"]}], SAID["cycles"]
    )
    assert sum(own["device"] == "imported" for own in cycles) == 12
    alerts = run("alert", "list", bench.config, "judged")
    assert alerts == SAID["alerts"]
    assert "abnormal, judged real" in alerts
    assert "abnormal, judged false" in alerts
    listed = run("models", "list", bench.config).splitlines(keepends=True)
    assert "".join(line for line in listed if not line.startswith("  kind ")) == SAID["models"]


def test_its_names_and_its_mute_hold(bench):
    monitors = upgrade(bench).start().pipeline.monitors
    named = monitors["plugs"].preferences.of("judged")
    assert (named.label("judged"), named.phase("high-1")) == ("Wäsche 1", "heating")
    muted = monitors["line"].preferences.of("changed")
    assert [muted.is_muted(START + days * 86400) for days in (15, 16)] == [True, False]


@pytest.mark.parametrize("topic", scenario.STORIES)
def test_a_device_goes_on_from_mid_cycle_and_only_its_new_fault_is_abnormal(later, topic):
    new, old = later[topic]
    assert_same_cycles(new, old, OF_A_MODEL if topic.startswith(("plugs", "line")) else ())
    faulty = [70, 71, 72] if topic.startswith(("line", "mixers")) else [24]
    assert [event["cycle"] for event in new if event.get("abnormal")] == faulty
    assert fired(new) == ["abnormal"]


def test_its_held_readings_are_tracked(later):
    assert_same_cycles(*later["plugs/held"], (*OF_A_MODEL, "id"))  # an id is made of the event's time
    before = [own for _, own in SAID["events"] if own["device"] == "held"]
    ended = [own["cycle"] for own in before + later["plugs/held"][0] if own["event"] == "finished"]
    assert ended == list(range(1, 11))


@pytest.mark.slow
def test_an_imported_device_has_its_model_and_its_verdicts_from_its_first_reading(bench):
    upgrade(bench).start()
    for own in scenario.readings("plugs/imported", ["", "faulty"], scenario.SAVED_AT):
        bench.seconds += 60
        bench.deliver(message("plugs/imported", own))
        bench.run_jobs()
    assert [own["abnormal"] for own in bench.records() if own["device"] == "imported"] == [False, True]


def test_its_keyed_state_in_flink_goes_on(tmp_path):
    unpack(tmp_path, "mixer.json")
    saved, job = json.loads(stored("flink-state.json")), Job(tmp_path, scenario.MONITORS[3])
    job.store("d", **saved["state"])
    events = job.take(*scenario.kafka_records()[1]).published("event")
    assert_same_cycles(events, saved["later"])
    assert [event["cycle"] for event in events if event.get("abnormal")] == [7, 8, 9]
