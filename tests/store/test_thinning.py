from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from streamer import judge
from streamer.inputs.files import Recording
from streamer.learning.pipeline import learn
from streamer.store.entries import PHASE, at_resolution, meaning_of
from streamer.tracking.readings import RECORDED, UNCHANGED, Moment, Readings, cycle_key
from tests.support.bench import START


def thinned(rows, counter=None):
    return at_resolution(np.array(rows, float), meaning_of(1, counter), 1.0).tolist()


def test_a_stretch_becomes_its_mean_and_ends_with_its_batch():
    rows = [[0.25, 7, 1], [0.5, 7, UNCHANGED], [0.5, PHASE, 9], [0.75, 7, 4], [1, 8, 5], [1.25, 8, 6]]
    assert thinned(rows) == [[0.5, PHASE, 9], [0.75, 7, 2], [1, 8, 5], [1.25, 8, 6]]


def test_a_value_that_holds_through_a_pause_stays_as_it_is():
    rows = [[0.25, 0, 2000], [0.5, 0, 1000], [0.75, 0, 0], [600, 0, np.nan]]
    np.testing.assert_equal(thinned(rows), [[0.5, 0, 1500], [0.75, 0, 0], [600, 0, np.nan]])


def test_a_counter_keeps_its_count():
    rows = [[step / 4, 0, step] for step in range(1, 10)]
    assert thinned(rows, "kWh") == [[1, 0, 4], [2, 0, 8], [2.25, 0, 9]]


@pytest.mark.slow
def test_twenty_sensors_at_ten_hertz_with_batches_of_an_hour_get_a_model(bench):
    rng, paths = np.random.default_rng(0), [f"s{number}" for number in range(20)]
    monitor = bench.start({"value": paths, "time": "t", "cycle": "batch"}).pipeline.monitors["m"]
    levels = np.repeat(rng.uniform(10, 100, (6, 20)), 6000, axis=0)
    for batch in range(8):
        key, values = cycle_key(str(batch)), levels + rng.normal(0, 1, levels.shape)
        for part in np.split(np.arange(36_000), 36):
            times, ones = START + 3600 * batch + (part + 1) / 10, np.ones(len(part), np.int64)
            readings = Readings(
                ["d"] * len(part), times, values[part], ones * RECORDED, ones * key, {key: str(batch)}
            )
            with bench.store.transaction():
                monitor.apply(readings, Moment())
            bench.run_jobs()
    assert bench.status()["model"] == 1
    assert bench.store.value("SELECT sum(bytes) FROM usage WHERE kind = 'training'") <= 20e6
    assert (len(bench.records()), bench.fired()) == (7, [])


def test_a_model_from_thinned_readings_passes_a_noisy_healthy_cycle_and_not_a_shifted_one():
    rng, levels = np.random.default_rng(0), np.repeat([[10, 5], [60, 5], [30, 5]], 1000, axis=0)

    def recording(count, every, shift=0):
        values = np.tile(levels, (count, 1)) + rng.normal(shift, 1, (count * len(levels), 2))
        values = values.reshape(-1, every, 2).mean(axis=1)
        rows = np.arange(len(values))
        ids = (rows * every // len(levels)).astype(str).astype(object)
        return Recording((rows + 1) * every / 10, ("d",), 0 * rows, ids, ("force", "noise"), values)

    def are_abnormal(live):
        frame = pd.DataFrame(live.values, columns=live.columns).assign(time=live.times, cycle=live.cycles)
        return judge(model, frame).abnormal.tolist()

    model = learn(replace(recording(12, every=10), is_thinned=True)).model
    assert are_abnormal(recording(3, every=1)) == [False] * 3
    assert are_abnormal(recording(3, every=1, shift=3)) == [True] * 3
