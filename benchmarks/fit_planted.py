"""Does `fit` recover planted models? Twenty a scenario, of 1 to 10 stages, with default settings.

python benchmarks/fit_planted.py [--first-seed N] [SCENARIO ...]
"""

import argparse
import time
import warnings
from dataclasses import dataclass

import numpy as np

from streamer import FitWarning, Model, fit


@dataclass(frozen=True)
class Scenario:
    topology: str = "left-to-right"
    skip: float = 0.0  # the chance of passing over the next stage
    recurring: bool = False  # whether one level serves two stages
    dimensions: int = 1
    symbols: bool = False
    regular: bool = False  # durations within a third of their mean, not geometric
    missing: float = 0.0
    sequences: int = 30
    shared: bool = True


SCENARIOS = {
    "plain": Scenario(),
    "skips": Scenario(skip=0.25),
    "recurring": Scenario(recurring=True),
    "skips-recurring": Scenario(skip=0.25, recurring=True),
    "regular-durations": Scenario(recurring=True, regular=True),
    "four-sequences": Scenario(recurring=True, regular=True, sequences=4),
    "three-dimensions-gaps": Scenario(skip=0.25, recurring=True, dimensions=3, missing=0.1),
    "symbols": Scenario(skip=0.25, recurring=True, symbols=True),
    "private": Scenario(skip=0.25, recurring=True, shared=False),
    "bakis": Scenario("bakis", recurring=True),
    "looping": Scenario("looping", skip=0.25, recurring=True, sequences=10),
    "ergodic": Scenario("ergodic", recurring=True, sequences=10),
}


def plant(scenario, stages, rng):
    """A model whose levels are at least six standard deviations apart."""
    levels = rng.permutation(stages)
    if scenario.recurring and stages >= 4:
        levels[-1] = levels[1 if stages > 4 else 0] if scenario.topology == "left-to-right" else levels[1]
    leave = 1 / rng.uniform(8, 25, stages)
    moves = np.column_stack([np.diag(1 - leave), np.zeros(stages)])
    for j in range(stages):
        # A skip between two stages of one level would leave no trace of the boundary.
        skip = scenario.skip if j + 2 < stages and levels[j] != levels[j + 2] else 0.0
        moves[j, j + 1] += leave[j] * (1 - skip)
        moves[j, min(j + 2, stages)] += leave[j] * skip
    if scenario.topology in ("looping", "ergodic"):
        moves[-1, [0, -1]] += np.array([0.75, -0.75]) * leave[-1]
    if scenario.symbols:
        probabilities = 0.9 * np.eye(stages + 1)[levels] + 0.1 / (stages + 1)
        symbols = list("abcdefghijk"[: stages + 1])
        emissions = {"type": "categorical", "symbols": symbols, "probabilities": probabilities.tolist()}
    else:
        means = rng.normal(size=(stages, scenario.dimensions))
        means[:, 0] = 6.0 * np.arange(stages)
        covariances = rng.uniform(0.3, 1, (stages, 1, 1)) * (0.6 * np.eye(scenario.dimensions) + 0.4)
        emissions = {"type": "gaussian_mixture", "means": means.tolist(), "covariances": covariances.tolist()}
        emissions["weights"] = np.eye(stages)[levels].tolist()
    return {
        "format": 1,
        "states": [f"stage {j}" for j in range(stages)],
        "start": np.eye(stages)[0].tolist(),
        "transitions": moves[:, :-1].tolist(),
        "exit": moves[:, -1].tolist(),
        "emissions": emissions,
    }


def simulate(scenario, document, rng):
    """One sequence, and the stage of each of its frames."""
    moves = np.column_stack([document["transitions"], document["exit"]])
    path, stage = [], 0
    while stage < len(moves):
        leave = 1 - moves[stage, stage]
        path += [stage] * (round(rng.uniform(2, 4) / 3 / leave) if scenario.regular else rng.geometric(leave))
        onward = np.where(np.arange(len(moves) + 1) == stage, 0, moves[stage])
        stage = rng.choice(len(onward), p=onward / onward.sum())
    emissions = document["emissions"]
    if scenario.symbols:
        return [str(rng.choice(emissions["symbols"], p=emissions["probabilities"][j])) for j in path], path
    picks = np.argmax(emissions["weights"], axis=1)[path]
    noise = np.linalg.cholesky(emissions["covariances"])[picks] @ rng.normal(
        size=(len(path), scenario.dimensions, 1)
    )
    frames = np.array(emissions["means"])[picks] + noise[..., 0]
    frames[rng.random(frames.shape) < scenario.missing] = np.nan
    return frames, path


def recover(scenario, stages, seed, **settings):
    """The fitted model, its held-out nats a frame less the true model's, and its frame accuracy."""
    rng = np.random.default_rng(seed)
    document = plant(scenario, stages, rng)
    training = [simulate(scenario, document, rng)[0] for _ in range(scenario.sequences)]
    held_out = [simulate(scenario, document, rng) for _ in range(50)]
    model, truth = (
        fit(training, scenario.topology, shared=scenario.shared, **settings),
        Model.from_dict(document),
    )
    gap = sum(model.score(frames) - truth.score(frames) for frames, _ in held_out)
    confusion = np.zeros((len(model.states), stages))
    for frames, path in held_out:
        np.add.at(confusion, ([model.states.index(name) for name in model.decode(frames)[0]], path), 1)
    matched = min(confusion.max(axis=0).sum(), confusion.max(axis=1).sum())
    return model, gap / confusion.sum(), matched / confusion.sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", FitWarning)
    print("| Scenario | Right | Nats a frame, mean | worst | Frames right | Warned | CPU s a fit | Misses |")
    for name in arguments.scenarios:
        began, sizes = time.process_time(), [1 + i % 10 for i in range(20)]
        runs = [recover(SCENARIOS[name], stages, arguments.first_seed + i) for i, stages in enumerate(sizes)]
        models, gaps, accuracies = zip(*runs, strict=True)
        misses = [
            f"{len(m.states)} for {n}" for m, n in zip(models, sizes, strict=True) if len(m.states) != n
        ]
        print(
            f"| {name} | {20 - len(misses)} | {np.mean(gaps):.3f} | {min(gaps):.3f} "
            f"| {np.mean(accuracies):.1%} | {sum(bool(model.report.warnings) for model in models)} "
            f"| {(time.process_time() - began) / 20:.1f} | {', '.join(misses)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
