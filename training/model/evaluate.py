"""How much speed a model's choices lose on held-out kernels, beside simple rules.

Where the labels are the cost model's, a good score shows that the model learned it, and no more.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clangpass.decide.advisor import MARGIN_ESTIMATED, MARGIN_MEASURED
from predictor.candidates import CANDIDATES
from predictor.metadata import Labels
from predictor.model import Estimates, Model
from training.estimate.constants import Constants
from training.kernels.sample import Sample
from training.model.dataset import LabelledKernel, label

SEVERAL_WAVES = 8
_SLOWED = 0.97
_LAUNCHES_PER_KERNEL = 64
_RESAMPLINGS = 1000
_SEED = 0

Table = NDArray[np.floating]  # [launches, candidates]
Outcome = NDArray[np.floating]  # a rule's speedup at each launch, NaN where it keeps the original


class Score(NamedTuple):
    rule: str
    speedup: float  # geometric mean
    of_best: float
    interval: tuple[float, float]  # of that share, from the 5th to the 95th percentile over resampled kernels
    coarsened: float
    slowed: float


def estimated(samples: Sequence[Sample], constants: Constants) -> list[LabelledKernel]:
    return [label(sample, _LAUNCHES_PER_KERNEL, _SEED, constants, as_written=True) for sample in samples]


class Judgement(NamedTuple):
    scores: list[Score]
    bounds_held: int
    choices: int


def report_on(model: Model, kernels: Sequence[LabelledKernel], seen: Sequence[LabelledKernel], labels: Labels) -> str:
    return described(judge(model, kernels, seen, labels), labels)


def described(judgement: Judgement, labels: Labels) -> str:
    held = f"{judgement.bounds_held:,} of {judgement.choices:,} choices above the margin of {_margin(labels):.2f}"
    return f"{score_table(judgement.scores, labels)}\n\nThe lower bound held for {held}."


def spread_of(judgements: Sequence[Judgement], labels: Labels) -> str:
    """Means and standard deviations. Each run has its own best fixed variant."""

    def cell(values: Sequence[float], form: str) -> str:
        return f"{np.mean(values):{form}} ± {np.std(values, ddof=1):{form}}"

    rows = []
    for scores in zip(*(each.scores for each in judgements), strict=True):
        rule = " or ".join(dict.fromkeys(each.rule for each in scores))
        _, speedups, shares, _, coarsened, slowed = zip(*scores, strict=True)
        cells = cell(speedups, ".3f"), cell(shares, ".1%"), cell(coarsened, ".0%"), cell(slowed, ".2%")
        rows.append(f"| {rule} | {' | '.join(cells)} |")
    held = cell([each.bounds_held / max(each.choices, 1) for each in judgements], ".0%")
    return "\n".join([*_head(labels), *rows, "", f"The lower bound held for {held} of the choices."])


def judge(
    model: Model,
    kernels: Sequence[LabelledKernel],
    seen: Sequence[LabelledKernel],
    labels: Labels,
    rivals: Mapping[str, Table] | None = None,
) -> Judgement:
    """The fixed rules are chosen on the `seen` kernels. `rivals` are other predictors' speedups."""
    truth, is_large = speedups_of(kernels), _is_large(kernels)
    margin = _margin(labels)
    seen_logs = np.nan_to_num(np.log(speedups_of(seen)))
    fixed, fixed_if_large = (int(logs.sum(0).argmax()) for logs in (seen_logs, seen_logs[_is_large(seen)]))
    from_tokens, from_all = (ask(model, kernels, has_features=each) for each in (False, True))
    outcomes = {
        "The best candidate for each launch": follow(truth, truth, 1.0),
        f"The same, where it gains {margin:.2f}": follow(truth, truth, margin),
        "Never coarsen": np.full(len(truth), np.nan),
        f"Always `{CANDIDATES[fixed]}`": truth[:, fixed],
        f"`{CANDIDATES[fixed_if_large]}` from {SEVERAL_WAVES} waves on": np.where(
            is_large, truth[:, fixed_if_large], np.nan
        ),
        **{name: follow(table, truth, margin) for name, table in (rivals or {}).items()},
        "Model, before there is PTX": follow(if_sure(from_tokens), truth, margin),
        "Model, ignoring its bounds": follow(from_all.speedups, truth, margin),
        "Model, with no margin": follow(if_sure(from_all), truth, 1.0),
        "**Model, as a build uses it**": follow(if_sure(from_all), truth, margin),
    }
    lows = follow(from_all.speedups, np.where(np.isnan(truth), np.nan, from_all.lows), margin)
    chosen = follow(from_all.speedups, truth, margin)
    scores = scores_of(outcomes, [len(each.queries) for each in kernels])
    return Judgement(scores, int(np.sum(chosen >= lows)), int(np.sum(~np.isnan(chosen))))


def ask(model: Model, kernels: Sequence[LabelledKernel], *, has_features: bool) -> Estimates:
    parts = (model.estimate(k.tokens, k.queries_with_features() if has_features else k.queries) for k in kernels)
    return Estimates(*map(np.concatenate, zip(*parts, strict=True)))


def if_sure(estimates: Estimates) -> Table:
    return np.where(estimates.is_sure, estimates.speedups, 0)


def follow(scores: Table, labels: Table, margin: float) -> Outcome:
    """The label of the best-scoring candidate that has one."""
    scores = np.where(np.isnan(labels), 0, scores)
    return np.where(scores.max(1) > margin, labels[np.arange(len(labels)), scores.argmax(1)], np.nan)


def speedups_of(kernels: Sequence[LabelledKernel]) -> Table:
    return np.concatenate([kernel.speedups for kernel in kernels])


def scores_of(outcomes: Mapping[str, Outcome], launches: Sequence[int]) -> list[Score]:
    """The first rule is the best possible. `launches` has each kernel's number of them."""
    sizes = np.array(launches)
    draws = np.random.default_rng(_SEED).integers(len(sizes), size=(_RESAMPLINGS, len(sizes)))
    logs = {rule: np.log(np.nan_to_num(each, nan=1.0), dtype=np.float64) for rule, each in outcomes.items()}
    scores = []
    for rule, outcome in outcomes.items():
        lost = logs[rule] - next(iter(logs.values()))
        by_kernel = np.add.reduceat(lost, sizes.cumsum() - sizes)
        low, high = np.exp(np.quantile(by_kernel[draws].sum(1) / sizes[draws].sum(1), (0.05, 0.95)))
        shares = float(np.mean(~np.isnan(outcome))), float(np.mean(outcome < _SLOWED))
        scores.append(Score(rule, np.exp(logs[rule].mean()), np.exp(lost.mean()), (low, high), *shares))
    return scores


def score_table(scores: Sequence[Score], labels: Labels) -> str:
    rows = [
        f"| {each.rule} | {each.speedup:.3f} | {each.of_best:.1%} ({each.interval[0]:.1%} to {each.interval[1]:.1%}) "
        f"| {each.coarsened:.0%} | {each.slowed:.2%} |"
        for each in scores
    ]
    return "\n".join([*_head(labels), *rows])


def _head(labels: Labels) -> list[str]:
    titles = f"| Choice | {labels.capitalize()} speedup | Of the best | Launches coarsened | Slowed by over 3% |"
    return [titles, "|---|---|---|---|---|"]


def _margin(labels: Labels) -> float:
    return MARGIN_MEASURED if labels == "measured" else MARGIN_ESTIMATED


def _is_large(kernels: Sequence[LabelledKernel]) -> NDArray[np.bool_]:
    return np.array([query.waves >= SEVERAL_WAVES for kernel in kernels for query in kernel.queries])
