import numpy as np
import pytest

from streamer import Model, ModelError, fit


def unit(names, emissions, exits=True):
    document = {"format": 1, "states": names, "start": [0.7, 0.3], "emissions": emissions}
    if exits:
        return Model.from_dict({**document, "transitions": [[0.5, 0.4], [0, 0.8]], "exit": [0.1, 0.2]})
    return Model.from_dict({**document, "transitions": [[0.5, 0.5], [0, 1]]})


def symbols(names, **more):
    return {"type": "categorical", "symbols": list(names), "probabilities": [[0.9, 0.1], [0.3, 0.7]], **more}


def gaussian(*mean):
    covariances = [np.eye(len(mean)).tolist()]
    return {
        "type": "gaussian_mixture",
        "means": [list(mean)],
        "covariances": covariances,
        "weights": [[1], [1]],
    }


@pytest.mark.parametrize(
    ("first", "second", "sequence"),
    [(symbols("ab"), symbols("cb"), list("abbbc")), (gaussian(0), gaussian(2), [0.1, 0.9, 1.2, 2.0])],
)
def test_the_likelihood_is_the_sum_over_every_cut(first, second, sequence):
    first, second = unit(["a", "b"], first), unit(["c", "d"], second)
    cuts = [
        first.score(sequence[:cut]) + second.score(sequence[cut:])
        for cut in range(1, len(sequence))
        if "c" not in sequence[:cut]
    ]
    assert Model.join(first, second).score(sequence) == pytest.approx(np.logaddexp.reduce(cuts))


def test_names_are_numbered_only_if_they_clash():
    first, second = unit(["a", "b"], gaussian(0)), unit(["c", "d"], gaussian(0))
    assert Model.join(first, second).states == ("a", "b", "c", "d")
    assert Model.join(first, first).states == ("1.a", "1.b", "2.a", "2.b")


def test_the_last_model_needs_no_exit():
    assert Model.join(unit(["a", "b"], gaussian(0)), unit(["c", "d"], gaussian(0), exits=False)).exit is None


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ([], "at least one model"),
        ([(gaussian(0), False), (gaussian(0),)], "model 1 has no exit"),
        ([(gaussian(0),), (symbols("ab"),)], "type gaussian_mixture, but model 2 has categorical"),
        ([(gaussian(0),), (gaussian(0, 0),)], "dimension 1, but model 2 has 2"),
        ([(symbols("ab", bins=[0, 1, 2]),), (symbols("ab", bins=[0, 1, 3]),)], "the bins"),
    ],
)
def test_models_that_cannot_follow_each_other_are_refused(models, message):
    with pytest.raises(ModelError, match=message):
        Model.join(*(unit(["a", "b"], *arguments) for arguments in models))


def test_units_learned_apart_segment_a_whole_sequence():
    rng = np.random.default_rng(0)
    warm_up, printing, cool_down = np.repeat([[600, 900], [360, 600], [40, 10]], 10, axis=1)
    units = [
        fit(list(rng.normal(means, 3, (6, 20))), chains=1, sweeps=12)
        for means in (warm_up, printing, cool_down)
    ]
    path, _ = Model.join(*units).decode(rng.normal(np.concatenate([warm_up, printing, cool_down]), 3))
    assert path == [f"{number}.s{state}" for number in (1, 2, 3) for state in (1, 2) for _ in range(10)]
