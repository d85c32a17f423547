"""Tests the CNN and the baselines on families of kernels that they were not trained on."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from predictor.traffic import PATTERNS
from training.showing import markdown_table
from training.studies.thesis.wording import spread
from training.studies.traffic.baseline import BASELINES, statistics_of
from training.studies.traffic.families import FAMILIES, FOLDS
from training.studies.traffic.network import features_and_guesses, fit
from training.studies.traffic.samples import Sample, labels_of

_CNN = "CNN"


class Evaluation(NamedTuple):
    guesses: dict[str, NDArray[np.int64]]
    """For each classifier, [seeds, samples]. Each guess was made without the sample's fold."""
    features: NDArray[np.float32]
    """Of all samples, from the first seed's network that lacks fold 0."""


def split(samples: Sequence[Sample], fold: int) -> tuple[list[int], list[int]]:
    """The positions of the training samples and of the test samples."""
    is_held = np.array([sample.family.fold == fold for sample in samples])
    return np.flatnonzero(~is_held).tolist(), np.flatnonzero(is_held).tolist()


def evaluate(samples: Sequence[Sample], epochs: int, seeds: Sequence[int], say: Callable[[str], None]) -> Evaluation:
    labels, statistics = labels_of(samples), statistics_of(samples)
    guesses = {name: np.zeros((len(seeds), len(samples)), np.int64) for name in (_CNN, *BASELINES)}
    features = []
    for row, seed in enumerate(seeds):
        for fold in range(FOLDS):
            say(f"seed {seed}: training without fold {fold}")
            seen, held = split(samples, fold)
            found, guessed = features_and_guesses(fit([samples[each] for each in seen], epochs, seed), samples)
            features.append(found)
            guesses[_CNN][row, held] = guessed[held]
            for name, baseline in BASELINES.items():
                guesses[name][row, held] = baseline(seed).fit(statistics[seen], labels[seen]).predict(statistics[held])
    return Evaluation(guesses, features[0])


def tables(samples: Sequence[Sample], evaluation: Evaluation) -> Iterator[str]:
    """Markdown: accuracies in per cent by family, and the CNN's confusion matrix over all seeds."""
    labels = labels_of(samples)

    def accuracies(name: str, positions: Sequence[int]) -> list[object]:
        hits = [each[:, positions] == labels[positions] for each in evaluation.guesses.values()]
        return [name, len(positions), *(spread((100 * each.mean(axis=1)).tolist(), 1) for each in hits)]

    rows = [accuracies("All", range(len(samples)))]
    for family in FAMILIES:
        if positions := [position for position, sample in enumerate(samples) if sample.family is family]:
            rows.append(accuracies(f"{family.name} (fold {family.fold})", positions))
    yield markdown_table(["Held-out family", "Launches", *evaluation.guesses], rows)

    confusion = np.zeros((len(PATTERNS), len(PATTERNS)), np.int64)
    np.add.at(confusion, (labels, evaluation.guesses[_CNN]), 1)
    rows = [[pattern, *(count or "" for count in counts)] for pattern, counts in zip(PATTERNS, confusion, strict=True)]
    yield markdown_table(["Built as; named as", *PATTERNS], rows)
