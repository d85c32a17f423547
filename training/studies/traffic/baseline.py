"""What plain statistics of a matrix's rows and columns can tell, without a network."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from training.studies.traffic.samples import Sample

BASELINES: dict[str, Callable[[int], Any]] = {
    "Logistic regression": lambda seed: make_pipeline(StandardScaler(), LogisticRegression(C=10, max_iter=2000)),
    "Decision tree": lambda seed: DecisionTreeClassifier(max_leaf_nodes=48, random_state=seed),
}
"""From a seed, a scikit-learn classifier."""

_LAGS = (1, 2, 4)


def statistics_of(samples: Sequence[Sample]) -> NDArray[np.float64]:
    return np.array([_statistics(sample.matrix / sample.matrix.sum()) for sample in samples])


def _statistics(shares: NDArray[np.float64]) -> list[float]:
    of_partitions, of_sms = shares.sum(axis=1), shares.sum(axis=0)
    within_sms = shares[:, of_sms > 0] / of_sms[of_sms > 0]
    contrast = shares - shares.mean(axis=0)
    energy = (contrast**2).sum() + 1e-12
    return [
        float(np.mean(of_sms > 0)),
        *_imbalance(of_sms),
        *_imbalance(of_partitions),
        float(within_sms.max(axis=0).mean()),
        float(within_sms.std(axis=0).mean()),
        # How alike neighbouring partitions are, and neighbouring SMs.
        *((contrast * np.roll(contrast, lag, axis)).sum() / energy for axis in (0, 1) for lag in _LAGS),
    ]


def _imbalance(shares: NDArray[np.float64]) -> list[float]:
    """The peak over the mean, the spread, and the part of the rows or columns that is in effect busy."""
    count = len(shares)
    return [np.log(shares.max() * count), np.log1p(shares.std() * count), 1 / (count * (shares**2).sum())]
