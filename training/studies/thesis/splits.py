"""Folds for cross-validation. A grouped one never has a kernel, or a respelling of it, on both sides."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from training.errors import TrainingError
from training.studies.thesis.augmentation import fingerprint
from training.studies.thesis.cases import Integers, Tokens


@dataclass(frozen=True)
class Fold:
    train: Integers
    test: Integers


def kernel_groups(tokens: Sequence[Tokens], names: Sequence[str] = ()) -> Integers:
    """A number for each case, the same for two that share their code or their name."""
    related = DisjointSet(range(len(tokens)))
    for keys in (list(map(fingerprint, tokens)), names):
        first: dict[str, int] = {}
        for case, key in enumerate(keys):
            related.merge(first.setdefault(key, case), case)
    return np.array([min(related.subset(case)) for case in range(len(tokens))])


def stratified(labels: Integers, count: int, seed: int) -> list[Fold]:
    """The usual folds, which let a kernel's other input sizes into training. They suit every GPU's labels at once."""
    strata = _strata(labels, count)
    with warnings.catch_warnings(action="ignore"):  # of a class with fewer members than there are folds
        return [Fold(*parts) for parts in StratifiedKFold(count, shuffle=True, random_state=seed).split(strata, strata)]


def grouped(labels: Integers, groups: Integers, count: int, seed: int) -> list[Fold]:
    """As evenly stratified as whole groups allow."""
    if len(set(groups)) < count:
        raise TrainingError(f"{len(set(groups))} distinct kernels are too few for {count} folds")
    strata = _strata(labels, count)
    with warnings.catch_warnings(action="ignore"):
        parts = list(StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(strata, strata, groups))
    return [Fold(train, test) for train, test in parts if len(test)]


def leave_one_out(names: Sequence[str], groups: Integers) -> list[Fold]:
    """A fold for each name. Cases of other names that share a group with it are on neither side."""
    if len(set(names)) < 2:
        raise TrainingError(f"leaving one out takes at least two, and there is only {names[0]!r}")
    folds = []
    for name in sorted(set(names)):
        test = np.array([case for case, each in enumerate(names) if each == name])
        folds.append(Fold(np.flatnonzero(~np.isin(groups, groups[test])), test))
        if not len(folds[-1].train):
            raise TrainingError(f"without the kernels of {name!r} there is nothing to train on")
    return folds


def check_apart(train: Iterable[Tokens], test: Iterable[Tokens]) -> None:
    if shared := set(map(fingerprint, train)) & set(map(fingerprint, test)):
        raise TrainingError(f"the split leaks: {len(shared)} of the held-out kernels, or copies, are in training too")


def _strata(labels: Integers, count: int) -> Integers:
    _, strata, sizes = np.unique(labels, axis=0, return_inverse=True, return_counts=True)
    if not 2 <= count <= sizes.max():
        raise TrainingError(
            f"cannot make {count} folds: it takes from 2 to the size of the largest class, {sizes.max()}"
        )
    return strata.ravel()
