"""How much estimated speed a model's choices lose on held-out kernels, beside simple rules.

Model and labels both come from the cost model: a good score shows that the model learned it, and no more.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from predictor.candidates import CANDIDATES
from predictor.metadata import Labels
from predictor.model import Model
from predictor.query import Query
from training.constants import Constants
from training.dataset import LabelledKernel, label, split
from training.errors import TrainingError
from training.labels import Estimator
from training.sample import Sample

MARGIN = 1.10
_SLOWED = 0.97
_LAUNCHES_PER_KERNEL = 64
_MOST_KERNELS_FOR_RULES = 400
SEVERAL_WAVES = 8
_SEED = 0

_Speedups = NDArray[np.float32]  # [launches, candidates]


class Score(NamedTuple):
    rule: str
    speedup: float  # geometric mean
    lost: float  # against always choosing the best
    coarsened: float
    slowed: float


def evaluate(model: Model, samples: Sequence[Sample], constants: Constants) -> list[Score]:
    training, held_out = split(samples)
    if not training or not held_out:
        raise TrainingError(f"{len(samples)} kernels are too few to hold some out; generate more")
    kernels, seen = _labelled(held_out, constants), _labelled(training[:_MOST_KERNELS_FOR_RULES], constants)
    labels = _speedups(kernels)
    from_tokens = np.concatenate([predict(model, each.sample, each.queries) for each in kernels])
    from_all = np.concatenate([predict(model, each.sample, each.queries_with_features()) for each in kernels])
    fixed = int(np.log(_speedups(seen)).mean(0).argmax())
    fixed_if_large = int(np.log(_speedups(seen)[_is_large(seen)]).mean(0).argmax())
    outcomes = {
        "The best candidate for each launch": follow(labels, labels, 1.0),
        f"The same, where it gains {MARGIN:.2f}": follow(labels, labels, MARGIN),
        "Never coarsen": np.full(len(labels), np.nan),
        f"Always `{CANDIDATES[fixed]}`": labels[:, fixed],
        f"`{CANDIDATES[fixed_if_large]}` from {SEVERAL_WAVES} waves on": np.where(
            _is_large(kernels), labels[:, fixed_if_large], np.nan
        ),
        "Model, tokens only": follow(from_tokens, labels, 1.0),
        "Model, with IR features": follow(from_all, labels, 1.0),
        f"Model, tokens only, margin {MARGIN:.2f}": follow(from_tokens, labels, MARGIN),
        f"Model, with IR features, margin {MARGIN:.2f}": follow(from_all, labels, MARGIN),
    }
    return scores_of(outcomes)


def wasteful_share(model: Model, samples: Sequence[Sample], constants: Constants) -> float:
    """Of the twins chosen for held-out kernels, with features and the margin, those that touch more sectors."""
    verdicts = []
    for kernel in _labelled(split(samples)[1], constants):
        estimator, scores = Estimator(kernel.sample), predict(model, kernel.sample, kernel.queries_with_features())
        for query, row in zip(kernel.queries, scores, strict=True):
            if row.max() > MARGIN:
                verdicts.append(CANDIDATES[row.argmax()] in estimator.wasteful(query.block))
    return sum(verdicts) / max(len(verdicts), 1)


def scores_of(outcomes: Mapping[str, NDArray[np.floating]]) -> list[Score]:
    """Each rule's speedup at each launch, NaN where it keeps the original. The first rule is the best possible."""
    best = _geometric_mean(np.nan_to_num(next(iter(outcomes.values())), nan=1.0))
    return [_score(rule, outcome, best) for rule, outcome in outcomes.items()]


def score_table(scores: Sequence[Score], labels: Labels) -> str:
    rows = [
        f"| {each.rule} | {each.speedup:.3f} | {each.lost:.1%} | {each.coarsened:.0%} | {each.slowed:.2%} |"
        for each in scores
    ]
    head = (
        f"| Choice | {labels.capitalize()} speedup | Lost against the best | Launches coarsened | Slowed by over 3% |"
    )
    return "\n".join([head, "|---|---|---|---|---|", *rows])


def _labelled(samples: Sequence[Sample], constants: Constants) -> list[LabelledKernel]:
    return [label(sample, _LAUNCHES_PER_KERNEL, _SEED, constants, as_written=True) for sample in samples]


def _speedups(kernels: Sequence[LabelledKernel]) -> _Speedups:
    return np.concatenate([kernel.speedups for kernel in kernels])


def _is_large(kernels: Sequence[LabelledKernel]) -> NDArray[np.bool_]:
    return np.array([query.waves >= SEVERAL_WAVES for kernel in kernels for query in kernel.queries])


def predict(model: Model, sample: Sample, queries: Sequence[Query]) -> _Speedups:
    return np.array([list(scores.values()) for scores in model.predict(sample.source, queries)], np.float32)


def follow(scores: _Speedups, labels: _Speedups, margin: float) -> NDArray[np.floating]:
    """The label of the best-scoring candidate, or NaN where the original stays."""
    return np.where(scores.max(1) > margin, labels[np.arange(len(labels)), scores.argmax(1)], np.nan)


def _score(rule: str, outcome: NDArray[np.floating], best: float) -> Score:
    speedup = _geometric_mean(np.nan_to_num(outcome, nan=1.0))
    return Score(
        rule, speedup, 1 - speedup / best, float(np.mean(~np.isnan(outcome))), float(np.mean(outcome < _SLOWED))
    )


def _geometric_mean(values: NDArray[np.floating]) -> float:
    return float(np.exp(np.log(values).mean(dtype=np.float64)))
