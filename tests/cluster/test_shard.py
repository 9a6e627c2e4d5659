"""All of the job but Flink: records in, and messages out."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from streamer.cluster.batches import BATCH_SIZE
from streamer.cluster.device_messages import DeviceMessage, addressed, key_of
from streamer.cluster.keyed_state import KeyedStateCodec
from streamer.config.shipped import load_model
from streamer.errors import InputError
from tests.cluster.job import Job
from tests.cluster.records import JAM, PRINTERS, START, record
from tests.support.bench import message

QUIET = PRINTERS | {"status_every": "1d"}


def by_device(events):
    return {name: [e for e in events if e["device"] == name] for name in {e["device"] for e in events}}


def jam():
    return [record("d", second, watts) for second, watts in JAM]


def test_timers_give_the_daemons_events_with_the_same_ids(bench, tmp_path):
    bench.start(PRINTERS | {"time": "t"})
    job = Job(tmp_path, PRINTERS | {"time": "t"})
    for second, watts in JAM:
        payload = {"id": "d", "w": watts, "t": START + second}
        bench.wait(second - bench.seconds).deliver(message("office/power", payload))
        job.take(
            json.dumps({"topic": "office/power", "payload": payload, "timestamp": 1000 * (START + second)})
        )
    bench.wait(7200, ticks=720)
    assert bench.fired() == ["stalled", "silent"]
    assert job.run_timers(7200).published("event") == bench.published("event")
    assert job.published("status")[-1] | {"events": []} == bench.pipeline.status("printers", "d") | {
        "events": []
    }


def test_neither_restarts_nor_late_timers_change_an_event(tmp_path):
    rng, steady, restarted = np.random.default_rng(0), Job(tmp_path, QUIET), Job(tmp_path, QUIET)
    for second in np.cumsum(rng.choice([0, 2, 2, 2, 900, 5000], 150)).tolist():
        text = record("d", second, rng.choice([1, 380, None]))
        steady.run_timers(second).take(text)
        restarted.take(text).restart()
    assert len(steady.published("event")) > 20
    assert restarted.published("event") == steady.published("event")


@pytest.mark.parametrize(
    "monitor",
    [QUIET, QUIET | {"forget_after": "2h", "overrides": {"b": {"ignore": True}}, "devices": ["a", "absent"]}],
)
def test_neither_batches_nor_a_restore_in_the_middle_of_one_change_an_event(tmp_path, monitor):
    rng, single, batched = np.random.default_rng(1), Job(tmp_path, monitor), Job(tmp_path, monitor)
    for second in np.cumsum(rng.choice([0, 2, 2, 2, 2, 2, 300, 2000], 300)).tolist():
        text = record(rng.choice([*"abcd"]), second, rng.choice([1, 380, None]))
        single.run_timers(second - 2).take(text)
        batched.move_watermark(second - 2).receive(text)
        if rng.random() < 0.1:
            batched.restart()
        if rng.random() < 0.05:
            batched.wait()
    single.run_timers(second + 10_000)
    batched.move_watermark(second + 10_000).wait()
    assert len(single.published("event")) > 50
    assert by_device(batched.published("event")) == by_device(single.published("event"))
    assert not [part for _, part in batched.state if part == "waiting"]


def test_keys_are_spelled_as_savepoints_hold_them():
    name = 'ü🖨\t"\\'
    assert key_of(addressed("m", name, DeviceMessage(0))) == json.dumps(["m", name])


def test_a_full_batch_does_not_wait(tmp_path):
    job = Job(tmp_path, PRINTERS).receive(*(record(f"d{n}", 0, 1) for n in range(BATCH_SIZE + 1)))
    assert (job.shard.counters.readings, len(job.clock_timers)) == (BATCH_SIZE, 1)


def test_overrides_give_the_daemons_events(bench, tmp_path):
    model = load_model(Path("laser-printer")).to_dict()
    (tmp_path / "slow.json").write_text(json.dumps(model | {"period": 30}))
    overrides = {
        "strict": {"alerts": {"silent": {"after": "20m"}}},
        "slow": {"model": str(tmp_path / "slow.json")},
        "ignored": {"ignore": True},
    }
    bench.start(monitor := PRINTERS | {"time": "t", "overrides": overrides})
    job = Job(tmp_path, monitor)
    for second, watts in JAM:
        for name in ("plain", *overrides):
            payload = {"id": name, "w": watts, "t": START + second}
            bench.wait(second - bench.seconds).deliver(message("office/power", payload))
            job.receive(
                json.dumps({"topic": "office/power", "payload": payload, "timestamp": 1000 * payload["t"]})
            )
    bench.wait(7200, ticks=720)
    events = by_device(job.wait().restart().run_timers(7200).published("event"))
    assert events == by_device(bench.published("event"))
    assert len({tuple(event["time"] for event in own) for own in events.values()}) == len(events) == 3


def test_a_device_that_is_now_ignored_is_retired(tmp_path):
    before = Job(tmp_path, PRINTERS).take(*jam())
    job = Job(tmp_path, PRINTERS | {"overrides": {"d": {"ignore": True}}}).restart(before)
    job.take(record("d", 200, 380), record("d", 202, 380))
    assert [event["why"] for event in job.published("event")] == ["the device was retired"]
    assert (len(job.shard.table), job.published("status")) == (0, [None])


def test_a_forgotten_device_closes_what_was_open_and_counts_on_when_it_returns(tmp_path):
    job = Job(tmp_path, PRINTERS | {"forget_after": "2h"}).take(*jam()).run_timers(86400)
    assert [event["event"] for event in job.published("event")][-3:] == ["closed", "closed", "abandoned"]
    assert (len(job.shard.table), job.published("status")[-1]) == (0, None)
    job.take(*(record("d", 90_000 + second, watts) for second, watts in JAM))
    assert job.published("event")[-1]["cycle"] == 2


def test_a_forgotten_name_that_never_ran_leaves_no_state(tmp_path):
    assert Job(tmp_path, PRINTERS).take(record("d", 0, 1)).run_timers(8 * 86400).state == {}


def test_a_changed_model_restarts_the_cycle_and_says_so(tmp_path):
    before = Job(tmp_path, PRINTERS).take(*jam())
    after = Job(tmp_path, PRINTERS | {"counter": "Wh"})
    after.restart(before).run_timers(600)
    assert [(event["event"], event["why"]) for event in after.published("event")] == [
        ("abandoned", "the model changed")
    ]


def test_a_message_that_waits_for_other_values_than_the_configs_is_dropped(tmp_path):
    before = Job(tmp_path, PRINTERS).receive(record("d", 0, 1))
    assert Job(tmp_path, PRINTERS | {"counter": "Wh"}).restart(before).wait().state == {}


def test_state_from_a_newer_release_is_refused():
    with pytest.raises(InputError, match="from a newer streamer"):
        KeyedStateCodec.decode("e", '{"format": 4}', "")


def test_an_offline_message_is_silence_at_once(tmp_path):
    def said(topic, payload, second):
        return json.dumps({"topic": topic, "payload": payload, "timestamp": 1000 * (START + second)})

    job = Job(tmp_path, {"model": "laser-printer"})
    job.take(said("t/d/w", "1", 0), said("t/d/LWT", "Offline", 5), said("t/unknown/LWT", "Offline", 5))
    assert [(event["device"], event["alert"]) for event in job.published("event")] == [("d", "silent")]


def test_a_dead_bridge_silences_its_plugs(tmp_path):
    job = Job(tmp_path, {"topic": "home/z2m/{device}", "model": "laser-printer", "reports": "on_change"})
    sent = (("a", "1"), ("b", "1"), ("bridge/state", "offline"))
    for second, (topic, payload) in enumerate(sent):
        timestamp = 1000 * (START + second)
        job.take(json.dumps({"topic": f"home/z2m/{topic}", "payload": payload, "timestamp": timestamp}))
    alerts = [(event["device"], event["alert"]) for event in job.published("event")]
    assert alerts == [("a", "silent"), ("b", "silent")]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "not_json"),
        ("[" * 5000, "not_json"),
        ('{"payload": "1"}', "not_json"),
        ('{"topic": "office/power", "payload": "1", "timestamp": "noon"}', "bad_time"),
        (record("d", 0, "x" * 10**6), "too_large"),
        (record("d", 0, "72,5"), "not_a_number"),
        (record("third", 0, 1), "too_many_devices"),
    ],
    ids=range(7),
)
def test_a_bad_record_is_counted_and_changes_nothing(tmp_path, text, reason):
    job = Job(tmp_path, PRINTERS | {"max_devices": 2}).take(record("d", 0, 1), record("e", 0, 1))
    before = dict(job.state)
    assert +job.take(text).shard.counters.rejected == {reason: 1}
    assert job.state == before


IN_A_SMALL_STACK = """
import sys, threading
from pathlib import Path
import numpy as np
from streamer.verdicts.comparison import _whitening
from tests.cluster.job import Job
from tests.cluster.records import PRINTERS

def task():
    Job(Path(sys.argv[1]), PRINTERS)
    rng = np.random.default_rng(0)
    print(_whitening(rng.normal(size=(300, 5)) @ rng.normal(size=(5, 40)))[0].shape)

threading.stack_size(2**20)
threading.Thread(target=task).start()
"""


def test_a_verdict_of_300_cycles_fits_in_the_stack_of_a_java_thread(tmp_path):
    environment, root = os.environ | {"OPENBLAS_NUM_THREADS": "2"}, Path(__file__).parents[2]
    command = [sys.executable, "-c", IN_A_SMALL_STACK, tmp_path]
    done = subprocess.run(command, env=environment, cwd=root, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "(300, 40)\n"), done.stderr
