import json

import numpy as np
import pytest

from streamer.engine.model import Model
from streamer.store import history, imports, records, totals
from streamer.store.models import ModelRegistry, packed
from streamer.tracking.commands import RestoreModel
from tests.support.bench import START, message
from tests.support.daemon import streamer
from tests.support.models import MACHINE

TIMED = {"model": MACHINE, "value": "w", "time": "t", "alerts": {"silent": {"after": "3000d"}}}
CYCLE = (0, 2000, 200, 0, 0)


def count(bench, device):
    return records.count_cycles(bench.store, records.CycleFilter(device=device))


def run_cycles(bench, device, cycles):
    readings = [{"t": bench.time() + index / 5, "w": watts} for index, watts in enumerate(CYCLE * cycles)]
    bench.deliver(*(message(f"t/{device}/w", reading) for reading in readings))
    bench.pipeline.outbox._sent_through = bench.pipeline.events.position
    return bench.wait(max(cycles, 61))


def test_a_fast_machine_stays_within_the_room_and_costs_a_slow_device_nothing(bench):
    run_cycles(bench.start(TIMED, history={"megabytes": 1}), "dishwasher", 20)
    sizes = []
    for _ in range(12):
        run_cycles(bench, "screwdriver", 400)
        sizes.append(bench.store.value("PRAGMA page_count") * bench.store.value("PRAGMA page_size"))
    assert (count(bench, "dishwasher"), 300 < count(bench, "screwdriver") < 1500) == (20, True)
    latest = next(records.cycles(bench.store, records.CycleFilter(), newest_first=True))
    assert latest["cycle"] == 12 * 400
    assert (sizes[-1] < 1.6e6, bench.store.bytes_used() < 1e6) == (True, True)
    assert totals.sum_of_all(bench.store, records.CycleFilter()).cycles == 12 * 400 + 20


def test_records_and_readings_go_at_their_ages_and_a_wrong_clock_deletes_nothing(bench):
    run_cycles(bench.start(TIMED, history={"records": "30d", "readings": "2d"}), "d", 3).wait(4000)
    bench.host_step = 1e9
    assert bench.wait(100).store.value("SELECT count(*) FROM log_chunks") == 1
    assert (bench.wait(3 * 86400).store.value("SELECT count(*) FROM log_chunks"), count(bench, "d")) == (0, 3)
    assert count(bench.wait(30 * 86400), "d") == 0


def test_an_event_stays_until_every_consumer_has_had_it(bench):
    bench.start(TIMED)
    with bench.store.transaction():
        assert bench.pipeline.events.cursor("slow") == 0
    run_cycles(bench, "d", 2).wait(40 * 86400)
    assert len(bench.published("event")) == 4
    with bench.store.transaction():
        bench.pipeline.events.move_cursor("slow", 3)
        assert bench.pipeline.events.cursor("new") == 4
    assert len(bench.wait(100).published("event")) == 1


@pytest.mark.parametrize("outcome", [None, "finished", "abandoned", "alerted"])
def test_records_that_have_gone_leave_their_sums_behind(bench, outcome):
    bench.start(TIMED, history={"records": "30d"}, price_per_kwh=0.3)
    for cycles in (3, 2, 4):
        run_cycles(bench, "d", cycles).wait(43_200)
    wanted = records.CycleFilter(device="d", outcome=outcome)
    before = totals.sums_by_day(bench.store, wanted)
    assert [day.cycles for day in before] == ([5, 4] if outcome in (None, "finished") else [])
    assert count(bench.wait(29 * 86400 + 100), "d") == 4
    assert count(bench.wait(86400), "d") == 0
    assert totals.sums_by_day(bench.store, wanted) == [pytest.approx(day) for day in before]
    assert totals.sums(bench.store, wanted, 400) == totals.sums_by_day(bench.store, wanted)


def test_the_command_says_what_has_no_record_and_lists_its_totals(bench):
    run_cycles(bench.start(TIMED, history={"records": "30d"}), "d", 3).wait(31 * 86400)
    listed = streamer("cycles", run_cycles(bench, "d", 2).config)
    assert (len(listed.stdout.splitlines()), "3 older cycle(s)" in listed.stderr) == (2, True)
    reach = history.reach(bench.store, "m", "d")
    assert (reach.totals, reach.readings) == (pytest.approx(START, abs=1), START)
    assert reach.records > START + 31 * 86400
    days = map(json.loads, streamer("cycles", bench.config, "--daily").stdout.splitlines())
    assert [(day["day"], day["cycles"]) for day in days] == [("2026-03-02", 3), ("2026-04-02", 2)]


def test_the_readings_of_self_learning_devices_count_against_the_room(bench):
    bench.start({"value": "w", "time": "t"}, history={"megabytes": 1})
    bench.pipeline.monitors["m"].trainer.consider = lambda *_: False
    rng, start = np.random.default_rng(0), bench.time()
    for first in range(0, 48_000, 2000):
        times = range(first, first + 2000)
        bench.deliver(
            *(message(f"t/{n}/w", {"t": start + t, "w": rng.random()}) for t in times for n in "abc")
        )
        bench.seconds += 2000
        while bench.pipeline.keep_house():
            pass
    kept = [size for (size,) in bench.store.execute("SELECT bytes FROM usage WHERE kind = 'training'")]
    assert (bench.store.bytes_used() < 1e6, min(kept) > 1e5) == (True, True)


def test_a_full_store_gives_up_old_models_and_keeps_the_one_in_use(bench):
    bench.start({"value": "w", "time": "t"}, history={"megabytes": 1}).play([0, 0])
    monitor = bench.pipeline.monitors["m"]
    registry, state = ModelRegistry(bench.store, "m", monitor.log.meaning), monitor.trainer.states["d"]
    with bench.store.transaction():
        for time in range(5):
            registry.add_model(state, bytes(300_000), 5, "", time)
        registry.add_model(state, packed(Model.from_dict(MACHINE)), 5, "", 5)
    bench.tell(RestoreModel("d", 6)).wait(100)
    assert [kept.number for kept in registry.kept(state)] == [4, 5, 6]
    assert (bench.status()["model"], bench.store.bytes_used() < 1e6) == (6, True)


def test_an_import_does_not_count_again_what_the_totals_hold(bench):
    run_cycles(bench.start(TIMED, history={"records": "30d"}), "d", 3).wait(31 * 86400)
    span = imports.span_of(bench.store, 1, np.zeros((0, 3)))
    assert (span.first, span.last) == (pytest.approx(START, abs=1), START + 15 * 3600)
