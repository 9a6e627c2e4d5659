"""`fit`: from sequences to one model, with as many states as they call for."""

import warnings
from collections.abc import Iterable
from functools import partial
from numbers import Integral
from typing import Any, get_args

import numpy as np

from streamer.engine.model import Model
from streamer.errors import InputError
from streamer.learning.hdp.chain import Plan, run_chain
from streamer.learning.hdp.corpus import Corpus
from streamer.learning.hdp.defaults import default_prior, gaussian_prior
from streamer.learning.hdp.export import Exit, to_document
from streamer.learning.hdp.parallel import run_chains
from streamer.learning.hdp.report import FitReport, FitWarning, doubts
from streamer.learning.hdp.sequences import read_sequences
from streamer.learning.hdp.symbols import Symbols
from streamer.learning.hdp.topology import Topology


def fit(
    sequences: Iterable[Any],
    topology: Topology = "left-to-right",
    *,
    seed: int = 0,
    shared: bool = True,
    exit: Exit = "bayes",
    max_states: int = 24,
    max_components: int = 32,
    chains: int = 4,
    sweeps: int = 60,
    progress: bool = True,
) -> Model:
    """Learn a hidden Markov model, and its number of states, from sequences.

    Args:
        sequences: each a (T, D) or (T,) array of numbers, or a list of strings. NaN or None is missing.
        topology: "left-to-right" (stay, or move to any later state), "bakis" (stay, or move to the next),
            "looping" (left-to-right, with a return to the first state) or "ergodic" (any transition).
        seed: the same seed and arguments give the same model, on any number of cores.
        shared: whether all states mix one pool of Gaussians, or each has its own.
        exit: how to estimate each state's probability of ending the sequence: "bayes", "ml", or None
            for sequences that were merely cut off.
        max_states: the cap on states.
        max_components: the cap on Gaussians in the pool.
        chains: how many independent chains to run. The best one's model is returned.
        sweeps: Gibbs sweeps in each chain.
        progress: whether to draw a progress bar, if standard error is a terminal.

    Returns:
        The model, with a `FitReport` as its `report`.

    Raises:
        InputError: an argument or a sequence cannot be used.

    Warns:
        FitWarning: the cap on states was reached, or the chains disagree.
    """
    _check_choice("topology", topology, get_args(Topology))
    _check_choice("exit", exit, ("bayes", "ml", None))
    _check_choice("shared", shared, (True, False))
    _check_count("seed", seed, 0, 2**128)
    _check_count("max_states", max_states, 1, 200)
    _check_count("max_components", max_components, 1, 500)
    _check_count("chains", chains, 1, 256)
    _check_count("sweeps", sweeps, 1, 1_000_000)
    data = read_sequences(sequences)
    corpus = Corpus(data.frames)
    rng = np.random.default_rng(seed)
    components = Symbols(len(data.symbols)) if data.symbols else gaussian_prior(corpus, max_components, rng)
    prior = default_prior(components, topology, max_states, max_components, shared=shared, exits=bool(exit))

    # Chains start in different places, so that their agreement means something.
    sizes = np.ceil(max_states * np.linspace(2 / 3, 1 / 3, chains)).astype(int).tolist()
    plans = [Plan(size, by_state=i % 4 == 1, sweeps=sweeps) for i, size in enumerate(sizes)]
    runs = [partial(run_chain, corpus, prior, *own) for own in zip(plans, rng.spawn(chains), strict=True)]
    results = run_chains(runs, corpus.frames, progress=progress)
    best = max(results, key=lambda result: result.score)

    states_by_chain = tuple(result.stats.states for result in results)
    log_units = (~np.isnan(corpus.values()) * np.log(data.scale)).sum()
    report = FitReport(
        states=best.stats.states,
        components=None if data.symbols else best.stats.support.shape[1],
        states_by_chain=states_by_chain,
        scores_by_chain=tuple(float(result.score - log_units) / corpus.frames for result in results),
        held_out=corpus.folds > 1,
        warnings=doubts(best.stats.states, states_by_chain, max_states),
    )
    for message in report.warnings:
        warnings.warn(message, FitWarning, stacklevel=2)
    model = Model.from_dict(to_document(best, data, exit))
    model.report = report
    return model


def _check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name}: expected one of {', '.join(map(repr, choices))}, found {value!r}")


def _check_count(name: str, value: Any, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name}: expected a whole number from {least} to {most}, found {value!r}")
