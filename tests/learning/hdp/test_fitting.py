import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from benchmarks.fit_planted import SCENARIOS, recover
from streamer import Filter, FitWarning, InputError, Model, fit
from streamer.learning.hdp import parallel
from streamer.learning.hdp.topology import allowed_transitions

TOPOLOGIES = ["left-to-right", "bakis", "looping", "ergodic"]
quick_fit = partial(fit, chains=1, sweeps=12, max_states=8)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::streamer.FitWarning")


def cycles(levels=(0, 8, 16), count=8, seed=0):
    rng = np.random.default_rng(seed)
    means = [np.repeat(levels, rng.integers(8, 16, len(levels))) for _ in range(count)]
    return [rng.normal(mean) for mean in means]


@pytest.mark.parametrize("name", [name for name in SCENARIOS if name not in ("plain", "skips", "recurring")])
def test_planted_stages_are_recovered(name):
    scenario = SCENARIOS[name]
    smaller = replace(scenario, sequences=min(scenario.sequences, 12))
    model, nats_from_truth, accuracy = recover(smaller, stages=5, seed=0, chains=2, sweeps=20, max_states=12)
    assert len(model.states) == 5
    assert nats_from_truth > -0.15
    assert accuracy > 0.95


def test_one_stage_gives_one_state():
    assert len(quick_fit(cycles([3])).states) == 1


def test_a_recurring_level_is_one_component_only_when_shared():
    reports = [quick_fit(cycles([0, 8, 0]), shared=shared).report for shared in (True, False)]
    assert [(report.states, report.components) for report in reports] == [(3, 2), (3, 3)]


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_forbidden_moves_stay_zero(topology):
    model = quick_fit(cycles([0, 8, 16, 8, 0, 16]), topology)
    transitions = np.vstack([model.transitions, model.start])
    assert ((transitions > 0) == allowed_transitions(topology, len(model.states))).all()


def test_one_seed_gives_one_model_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr(parallel, "MIN_FRAMES", 0)
    documents = []
    for cores, seed in [(1, 5), (3, 5), (3, 6)]:
        monkeypatch.setattr(parallel, "_cores", lambda cores=cores: cores)
        documents.append(quick_fit(cycles(count=4), chains=3, seed=seed).to_dict())
    assert documents[0] == documents[1] != documents[2]


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e6, 1e12)])
def test_units_do_not_matter(scale, shift):
    sequences = cycles()
    plain, scaled = quick_fit(sequences), quick_fit([scale * x + shift for x in sequences])
    x = sequences[0]
    assert scaled.decode(scale * x + shift)[0] == plain.decode(x)[0]
    assert scaled.score(scale * x + shift) + len(x) * np.log(scale) == pytest.approx(plain.score(x), abs=0.1)


def test_noise_far_smaller_than_the_jumps_is_resolved():
    document = quick_fit(cycles([0, 1000, 10, 5000], count=20), sweeps=30).to_dict()
    assert np.ravel(document["emissions"]["covariances"]) == pytest.approx(np.ones(4), rel=0.3)


def test_rounded_readings_make_no_spikes():
    report = quick_fit([np.round(x) for x in cycles([0, 20, 40], count=30)]).report
    assert (report.states, report.components) == (3, 3)


def test_the_model_saves_loads_and_runs(tmp_path):
    sequences = cycles()
    model = quick_fit(sequences)
    model.save(tmp_path / "model.yaml")
    loaded = Model.load(tmp_path / "model.yaml")
    assert loaded.score(sequences[0]) == model.score(sequences[0])
    assert np.isfinite(Filter(loaded).run(loaded.encode(sequences[0])).path_entropy_bits).all()


def test_exit_estimates_are_per_frame():
    """The first state stays, moves on and exits with 0.80, 0.15 and 0.05. A run's length would give 0.17."""
    rng = np.random.default_rng(0)
    paths = [[0] * rng.geometric(0.2) + [9] * rng.geometric(0.5) * (rng.random() < 0.75) for _ in range(400)]
    for estimate in ("ml", "bayes"):
        assert quick_fit(map(rng.normal, paths), exit=estimate).exit == pytest.approx([0.05, 0.5], rel=0.2)


def test_only_the_bayes_exit_allows_an_end_never_seen():
    ml, bayes, none = (quick_fit(cycles(), exit=estimate).exit for estimate in ("ml", "bayes", None))
    assert ml[0] == 0 < bayes[0] < 0.001
    assert none is None


def test_missing_symbols_count_towards_durations():
    model = quick_fit([["a"] * 5 + [None] * 10 + ["a"] * 5 + ["b"] * 10] * 6)
    assert 1 / (1 - np.diag(model.transitions)) == pytest.approx([20, 10], rel=0.1)


AWKWARD = {
    "one frame": [[1.5]],
    "one frame each": [[float(i)] for i in range(7)],
    "constant": [np.full(30, 0.1)] * 6,
    "zeros": [np.zeros((5, 2))],
    "a constant dimension": [np.column_stack([x, np.ones(len(x))]) for x in cycles(count=2)],
    "a copied dimension": [np.column_stack([x, 2 * x]) for x in cycles(count=2)],
    "more dimensions than frames": [np.random.default_rng(0).normal(size=(3, 20))],
    "ragged": [[0.0], *cycles(count=4), [None, None]],
    "nearly all missing": [[None] * 9] * 5 + [[2.0]],
    "an outlier": [np.append(x, -8388608) for x in cycles(count=2)],
    "one symbol": [["on"]],
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_input_gives_a_model_that_explains_it(name):
    variants = zip(TOPOLOGIES, [True, False, True, False], ["bayes", "ml", None, "bayes"], strict=True)
    for topology, shared, estimate in variants:
        model = quick_fit(AWKWARD[name], topology, shared=shared, exit=estimate, chains=2, sweeps=3)
        assert np.isfinite([model.score(sequence) for sequence in AWKWARD[name]]).all()


def test_reaching_the_cap_warns():
    with pytest.warns(FitWarning, match="raise max_states"):
        model = quick_fit(cycles([0, 8, 16, 24, 32]), max_states=3)
    assert len(model.states) == 3
    assert len(model.report.warnings) == 1


def test_a_clear_case_reports_agreement():
    report = quick_fit(cycles(), chains=3).report
    assert (report.states_by_chain, report.held_out, report.warnings) == ((3, 3, 3), True, ())


@pytest.mark.parametrize(
    "argument", [{"topology": "ring"}, {"exit": "map"}, {"seed": -1}, {"chains": 0}, {"max_states": 2.5}]
)
def test_a_bad_argument_is_named(argument):
    with pytest.raises(InputError, match=f"^{next(iter(argument))}: expected"):
        fit(cycles(), **argument)


def test_importing_the_package_stays_light():
    code = "import sys, streamer; assert not {'numba', 'rich', 'scipy'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.slow
def test_japanese_vowels(shared):
    from benchmarks.fit_vowels import classify, read_speakers

    training, test = (
        read_speakers(shared / "data/japanese-vowels" / f"{name}.csv") for name in ("train", "test")
    )
    assert classify(fit, training, test)[1] <= 0.02 * 370
