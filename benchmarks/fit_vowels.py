"""Speaker identification on Japanese Vowels, one model a speaker, beside hmmlearn.

python benchmarks/fit_vowels.py ../shared/data/japanese-vowels [--seeds N]
"""

import argparse
import itertools
import logging
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from hmmlearn.hmm import GaussianHMM

from streamer import FitWarning, fit

FOLDS = 5
PEERS = [
    ("bakis", 1, "full"),
    *itertools.product(["bakis"], [2, 3, 5, 7], ["full", "diag", "tied"]),
    *itertools.product(["ergodic"], [3, 5], ["full", "diag", "tied"]),
]


def read_speakers(path):
    """For each speaker, a list of utterances."""
    table = pd.read_csv(path)
    return [
        [frames.filter(regex=r"^c\d").to_numpy() for _, frames in spoken.groupby("utterance")]
        for _, spoken in table.groupby("speaker")
    ]


def fit_peer(sequences, topology, states, covariance):
    """hmmlearn. A Bakis model starts from equal cuts of each sequence, as is usual for speech."""
    model = GaussianHMM(states, covariance, n_iter=20, random_state=0)
    if topology == "bakis":
        model.init_params = "c"
        model.startprob_ = np.eye(states)[0]
        moves = np.eye(states) + np.eye(states, k=1)
        model.transmat_ = moves / moves.sum(axis=1, keepdims=True)
        model.transmat_prior = 1 + 0.01 * moves  # or a last state that is seldom reached gets an empty row
        parts = zip(*(np.array_split(sequence, states) for sequence in sequences), strict=True)
        model.means_ = np.array([np.concatenate(part).mean(axis=0) for part in parts])
    return model.fit(np.concatenate(sequences), list(map(len, sequences)))


def classify(learn, training, test):
    """The models, the number of errors, and the right model's log-likelihood a test frame."""
    models = [learn(sequences) for sequences in training]
    truth = np.repeat(np.arange(len(test)), list(map(len, test)))
    utterances = list(itertools.chain(*test))
    scores = np.array([[model.score(utterance) for model in models] for utterance in utterances])
    errors = int((np.nan_to_num(scores, nan=-np.inf).argmax(axis=1) != truth).sum())
    return models, errors, scores[np.arange(len(truth)), truth].sum() / sum(map(len, utterances))


def cross_validate(learn, training):
    """Errors and log-likelihood a frame over folds of the training set."""
    results = []
    for fold in range(FOLDS):
        kept = [[x for i, x in enumerate(spoken) if i % FOLDS != fold] for spoken in training]
        results.append(classify(learn, kept, [spoken[fold::FOLDS] for spoken in training])[1:])
    errors, likelihoods = zip(*results, strict=True)
    return sum(errors), np.mean(likelihoods)


def best_peer(training):
    """The settings with the fewest errors over the folds; held-out likelihood breaks ties."""
    ranks = {}
    for peer in PEERS:
        try:
            errors, likelihood = cross_validate(lambda x, peer=peer: fit_peer(x, *peer), training)
        except ValueError as error:
            print(f"hmmlearn {peer} failed: {error}")
        else:
            ranks[peer] = (errors, -likelihood)
    peer = min(ranks, key=ranks.get)
    print(f"hmmlearn: best of {len(ranks)} is {peer}, with {ranks[peer][0]} errors over the folds")
    return peer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", FitWarning)
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    training, test = (read_speakers(arguments.folder / name) for name in ("train.csv", "test.csv"))
    total, peer = sum(map(len, test)), best_peer(training)
    print("| Model | Errors, by seed | Right | Nats a frame | States | Components | CPU s a fit |")
    for settings in dict.fromkeys([peer, ("bakis", 5, "full")]):
        _, errors, likelihood = classify(lambda x, settings=settings: fit_peer(x, *settings), training, test)
        print(f"| hmmlearn {settings} | {errors} | {1 - errors / total:.1%} | {likelihood:.2f} | | | |")
    for topology, shared in itertools.product(["left-to-right", "ergodic"], [True, False]):
        began = time.process_time()
        learn = partial(fit, topology=topology, shared=shared)
        runs = [classify(partial(learn, seed=seed), training, test) for seed in range(arguments.seeds)]
        models, errors, likelihoods = zip(*runs, strict=True)
        sizes = [(model.report.states, model.report.components) for model in itertools.chain(*models)]
        states, components = np.mean(sizes, axis=0)
        print(
            f"| {topology}, {'shared' if shared else 'private'} | {', '.join(map(str, errors))} "
            f"| {1 - np.mean(errors) / total:.1%} | {np.mean(likelihoods):.2f} | {states:.1f} "
            f"| {components:.1f} | {(time.process_time() - began) / len(sizes):.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
