"""Learners on static counts. They predict how much faster a choice is, which says more than which one is fastest.

Their settings are fixed here, the same for every table, and none was tuned on one.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor

from training.studies.thesis.cases import Floats
from training.studies.thesis.gaussian import gaussian_process
from training.studies.thesis.work_folder import Store

Groups = Sequence[Floats]
"""Inputs that belong together, each [rows, columns]."""
COMMITTEE = "committee"


def _boosted_trees(known: Groups, values: Floats, asked: Groups, seed: int) -> Floats:
    model = GradientBoostingRegressor(n_estimators=200, max_depth=5, subsample=0.8, max_features=0.3, random_state=seed)
    return np.asarray(model.fit(np.hstack(known), values).predict(np.hstack(asked)))


def _extra_trees(known: Groups, values: Floats, asked: Groups, seed: int) -> Floats:
    model = ExtraTreesRegressor(n_estimators=100, random_state=seed)
    return np.asarray(model.fit(np.hstack(known), values).predict(np.hstack(asked)))


_MEMBERS: Mapping[str, Callable[[Groups, Floats, Groups, int], Floats]] = {
    "boosted-trees": _boosted_trees,
    "extra-trees": _extra_trees,
    "gaussian-process": gaussian_process,
}
REGRESSORS = (*_MEMBERS, COMMITTEE)


def regress(name: str, known: Groups, values: Floats, asked: Groups, seed: int, store: Store) -> Floats:
    """The committee is the mean of the others."""
    if name == COMMITTEE:
        return np.asarray(np.mean([regress(each, known, values, asked, seed, store) for each in _MEMBERS], axis=0))

    def compute() -> tuple[Floats, list[float]]:
        predicted = _MEMBERS[name](known, values, asked, seed)
        store.report(f"fitted to {len(values):,} rows")
        return predicted, []

    return store.remember((name, known, values, asked, seed), compute)
