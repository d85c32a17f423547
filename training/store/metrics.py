"""The measures of Dash Database (Willis 2020), chapter 6. A matrix has rows of kernels and columns of features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]
Events = NDArray[np.int64]
"""For each kernel, the number of its event, from 0."""

SHUFFLES = 20
_DECIMALS = 12  # what lies beyond is rounding, and must not tell kernels apart


@dataclass(frozen=True)
class Richness:
    """After each further dimension, in the order of their variance."""

    names: list[str]
    explained_variance: list[float]
    """As a share of the whole."""
    entropy: list[float]
    """In bits."""


@dataclass(frozen=True)
class Information:
    """In bits."""

    by_label: Matrix
    by_chance: float
    """The mean with the labels shuffled. Where most kernels are events of their own, that is nearly everything."""

    @property
    def total(self) -> float:
        return max(float(self.by_label.sum()), 0)


def quartiles(matrix: Matrix) -> NDArray[np.int8]:
    """§6.1: each value's quarter of its column, from 0 to 3. One on a boundary belongs below it."""
    rounded = matrix.round(_DECIMALS)
    digits = np.zeros(matrix.shape, np.int8)
    for boundary in np.quantile(rounded, (0.25, 0.5, 0.75), axis=0):
        digits += rounded > boundary
    return digits


def events(matrix: Matrix) -> Events:
    """§6.1: kernels with the same string of quarters are one event."""
    found = np.zeros(len(matrix), np.int64)
    for found in _growing_events(matrix):  # noqa: B007
        pass
    return found


def breadth(matrix: Matrix) -> int:
    """§6.2: the size of the event space."""
    return len(np.unique(events(matrix)))


def entropy(values: Events) -> float:
    """Equation 6.4."""
    shares = np.unique(values, return_counts=True)[1] / len(values)
    return float(shares @ np.log2(1 / shares))


def univariate_richness(matrix: Matrix, names: Sequence[str]) -> Richness:
    """§6.4, over the features that vary."""
    variances = matrix.var(axis=0)
    order = [each for each in np.argsort(-variances, kind="stable") if variances[each] > 10**-_DECIMALS]
    explained = variances[order].cumsum() / variances[order].sum()
    entropies = [entropy(each) for each in _growing_events(matrix[:, order])]
    return Richness([names[each] for each in order], explained.tolist(), entropies)


def principal_richness(matrix: Matrix) -> Richness:
    """§6.4, over the principal components."""
    centred = matrix - matrix.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range(len(axes))])  # LAPACK's signs are arbitrary
    rows, places = np.unique(centred, axis=0, return_inverse=True)  # equal kernels must stay equal
    return univariate_richness((rows @ axes)[places.ravel()], [""] * len(axes))


def information(samples: Events, labels: Events) -> Information:
    """Equation 6.5, without its leading minus, which is a misprint. Each label contributes its own terms."""
    random = np.random.default_rng(0)
    by_chance = np.mean([_by_label(samples, random.permutation(labels)).sum() for _ in range(SHUFFLES)])
    return Information(_by_label(samples, labels), max(float(by_chance), 0))


def _by_label(samples: Events, labels: Events) -> Matrix:
    kinds = labels.max() + 1
    pairs, together = np.unique(samples * kinds + labels, return_counts=True)
    sample, label = np.divmod(pairs, kinds)
    lift = together * len(labels) / (np.bincount(samples)[sample] * np.bincount(labels)[label])
    return np.bincount(label, together / len(labels) * np.log2(lift), kinds).astype(np.float64)


def _growing_events(matrix: Matrix) -> Iterator[Events]:
    """Those of the first column, of the first two, and so on."""
    found = np.zeros(len(matrix), np.int64)
    for digits in quartiles(matrix).T:
        found = np.unique(found * 4 + digits, return_inverse=True)[1]
        yield found
