"""The network's rival: gradient-boosted trees that see the IR features and the launch, and no tokens."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from ir_features.static import FEATURE_NAMES
from predictor.query import feature_vector
from training.model.dataset import LabelledKernel
from training.model.evaluate import Table, speedups_of

_TREES = 200


def trees_speedups(
    training: Sequence[LabelledKernel], test: Sequence[LabelledKernel], seed: int, names: Sequence[str] = FEATURE_NAMES
) -> Table:
    """One forest for each candidate, on the features of those names."""
    inputs, asked, columns = _inputs(training, names), _inputs(test, names), []
    for labels in np.log(speedups_of(training)).T:
        forest = HistGradientBoostingRegressor(max_iter=_TREES, early_stopping=False, random_state=seed)
        columns.append(forest.fit(inputs, labels).predict(asked))
    speedups: Table = np.exp(np.stack(columns, axis=1))
    return speedups


def _inputs(kernels: Sequence[LabelledKernel], names: Sequence[str]) -> Table:
    rows = (
        np.hstack([each.launch_vectors(), np.tile(feature_vector(names, each.features), (len(each.queries), 1))])
        for each in kernels
    )
    return np.concatenate(list(rows))
