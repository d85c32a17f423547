"""Asks the model: first which twins to build, then, with their PTX at hand, when each should run."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clangpass.analysis.workload.estimate import Workload
from clangpass.decide.kernel_text import text_of
from clangpass.decide.launches import SHOWN_WAVES, WAVES, Cell, Conditions, Launches, admits
from clangpass.frontend import tree
from clangpass.frontend.tree import Kernel
from clangpass.records.chart import Picks
from clangpass.records.decision import Decision, Explanation
from clangpass.records.variant import Strategy, Variant
from predictor.candidates import CANDIDATES
from predictor.gpus import Gpu
from predictor.model import Estimates, Model, Query
from predictor.tokens import tokenize

MARGIN_MEASURED = 1.05
MARGIN_ESTIMATED = 1.05
"""From the cost model's test against published times (docs/cost-model.md)."""
MAX_TWINS = 4
TWINS_TO_TUNE = 4
_WORTH_A_TWIN = 0.002
"""The share of time that a kernel's first twin must save, over all likely launches."""
_WORTH_ANOTHER_TWIN = 0.04
"""The share of their saving that a further twin must add. Each costs compile time."""
_COST_OF_A_COPY = 0.001
"""Settles near ties in favour of the smaller twin."""
_WORTH_OF_WIDE_ACCESSES = 0.015
"""Settles them in favour of a twin that has vector accesses."""
_DOUBT = 0.95
"""The speedup that tuning expects of a twin at a launch for which the hook would not choose it."""

Column = NDArray[np.float64]


@dataclass(frozen=True)
class Scores:
    gpus: tuple[Gpu, ...]
    launches: Launches
    estimates: Estimates
    """With the axes [gpu, *Cell, candidate]."""

    def of(self, variant: Variant) -> Estimates:
        return Estimates(*(each[..., CANDIDATES.index(str(variant))] for each in self.estimates))

    def at(self, gpu: Gpu, cell: Cell) -> tuple[dict[str, float], dict[str, float]]:
        """Each candidate's speedup, and its lower bound."""
        rows = (each[self.gpus.index(gpu)][cell].tolist() for each in self.estimates)
        speedups, lows = (dict(zip(CANDIDATES, row, strict=True)) for row in rows)
        return speedups, lows

    def by_waves(self, gpu: Gpu, like: Cell) -> dict[str, list[float]]:
        rows = self.estimates.speedups[self.gpus.index(gpu)][like[:-1]][[*map(list(WAVES).index, SHOWN_WAVES)]]
        return dict(zip(CANDIDATES, rows.T.round(3).tolist(), strict=True))

    def weights(self, of_gpus: Mapping[Gpu, float]) -> Column:
        shares = np.array([of_gpus[each] for each in self.gpus])
        return np.asarray(np.multiply.outer(shares / shares.sum(), self.launches.weights))

    def admitted(self, variant: Variant, twin: Conditions) -> NDArray[np.bool_]:
        return _admitted(self.gpus, tuple(self.launches.blocks), variant, twin)


class Advisor:
    def __init__(self, model_path: str | None) -> None:
        self.model = Model.load(Path(model_path) if model_path else None)
        self._candidates = [Variant.parse(name) for name in self.model.candidates]

    def scores(
        self, kernel: Kernel, workload: Workload, gpus: tuple[Gpu, ...], features: Mapping[str, float] | None = None
    ) -> Scores:
        launches = Launches(workload, is_2d=reads_y(kernel, ("threadIdx", "blockDim")))
        matrix = np.concatenate([launches.matrix(gpu) for gpu in gpus])
        answers = self.model.answer(tokenize(text_of(kernel)), matrix, features)
        return Scores(
            gpus, launches, Estimates(*(each.reshape(len(gpus), *launches.weights.shape, -1) for each in answers))
        )

    def choose(
        self, scores: Scores, of_gpus: Mapping[Gpu, float], legal: Sequence[Strategy], expected: Conditions
    ) -> list[Variant]:
        """The few variants that together save most time over likely launches, the most useful first."""
        candidates, weights = self._legal(legal), scores.weights(of_gpus).ravel()
        narrow = replace(expected, has_wide_accesses=False)
        gains = self._gains(scores, {each: expected if each.thread[0] > 1 else narrow for each in candidates})
        savings = -np.expm1(-gains[1:].reshape(len(candidates), -1))
        return [candidates[each] for each in _best_together(savings, weights)]

    def shortlist(
        self,
        scores: Scores,
        of_gpus: Mapping[Gpu, float],
        candidates: Sequence[Variant],
        expected: Conditions,
        chosen: Sequence[Variant],
    ) -> list[Variant]:
        """For tuning: those already chosen, then the best of each other kind, since the model's errors go by kind."""
        weights = scores.weights(of_gpus)

        def promise(variant: Variant) -> float:
            speedups = np.where(scores.admitted(variant, expected), scores.of(variant).speedups, _DOUBT)
            return float((np.log(speedups) * weights).sum())

        ranked = sorted(candidates, key=promise, reverse=True)
        firsts = {_kind(each): each for each in reversed([*chosen, *ranked])}
        best_of_kinds = [each for each in ranked if firsts[_kind(each)] == each]
        return list(dict.fromkeys([*chosen, *best_of_kinds, *ranked]))[: max(TWINS_TO_TUNE, len(chosen))]

    def candidates(self, legal: Sequence[Strategy], *, is_2d: bool) -> list[Variant]:
        return [each for each in self._legal(legal) if is_2d or each.thread[1] == each.block[1] == 1]

    def _legal(self, legal: Sequence[Strategy]) -> list[Variant]:
        return [each for each in self._candidates if set(each.strategies) <= set(legal)]

    def pick(self, scores: Scores, twins: Mapping[Variant, Conditions]) -> dict[Gpu, Picks]:
        """What to run at each launch."""
        options = np.array([None, *twins], dtype=object)
        gains = self._gains(scores, twins).reshape(len(options), len(scores.gpus), -1)
        first = gains.argmax(axis=0)
        np.put_along_axis(gains, first[None], 0, axis=0)
        second = gains.argmax(axis=0)
        return {
            gpu: Picks(options[first[at]].tolist(), options[second[at]].tolist()) for at, gpu in enumerate(scores.gpus)
        }

    def explain(
        self,
        kernel: Kernel,
        decision: Decision,
        query: Query,
        by_waves: Sequence[Query],
        pick: Variant | None,
    ) -> Explanation:
        """Of the twin that runs at that launch, or else of the legal one that comes nearest."""
        from clangpass.decide.explaining import explain  # only `analyze --explain` needs it

        legal = self.candidates(decision.legal, is_2d=query.block[1] > 1)
        variant = pick or max(legal, key=lambda each: decision.scores[str(each)])
        return explain(self.model, kernel, query, [each for each in by_waves if each.waves in SHOWN_WAVES], variant)

    def margin(self, gpu: Gpu) -> float:
        return MARGIN_MEASURED if gpu.sm in self.model.measured_sms else MARGIN_ESTIMATED

    def _gains(self, scores: Scores, twins: Mapping[Variant, Conditions]) -> Column:
        """Logarithms of speedups: the original's, then each variant's. In doubt, the gain is 0."""
        margins = np.reshape([self.margin(each) for each in scores.gpus], (-1, 1, 1, 1, 1))
        rows = [np.zeros(scores.estimates.speedups.shape[:-1])]
        for variant, conditions in twins.items():
            own = scores.of(variant)
            counts = (own.speedups >= margins) & own.is_sure & scores.admitted(variant, conditions)
            bias = _WORTH_OF_WIDE_ACCESSES * conditions.has_wide_accesses - _COST_OF_A_COPY * variant.copies
            rows.append(np.where(counts, np.log(own.speedups) + bias, 0))
        return np.array(rows)


def reads_y(kernel: Kernel, builtins: Sequence[str] = tree.BUILTINS) -> bool:
    members = (node for node in kernel.function.nodes_in_reach if isinstance(node, tree.Member))
    return any(
        isinstance(each.base, tree.Builtin) and each.base.name in builtins and each.name == "y" for each in members
    )


def _best_together(savings: Column, weights: Column) -> list[int]:
    """Rows whose greatest savings add up to most. After each one that it adds, it tries to better the earlier ones."""

    def best_beside(others: Sequence[int]) -> tuple[int, float]:
        totals = np.maximum(savings, savings[list(others)].max(axis=0, initial=0)) @ weights
        return int(totals.argmax()), float(totals.max())

    chosen: list[int] = []
    reached = 0.0
    while len(chosen) < min(MAX_TWINS, len(savings)):
        trial = [*chosen, best_beside(chosen)[0]]
        for place in range(len(trial)):
            trial[place], total = best_beside(trial[:place] + trial[place + 1 :])
        if total < max(reached * (1 + _WORTH_ANOTHER_TWIN), reached + _WORTH_A_TWIN):
            break
        chosen, reached = trial, total
    return sorted(chosen, key=lambda each: -savings[each] @ weights)


def _kind(variant: Variant) -> tuple[object, ...]:
    return variant.strategies, variant.thread[1] > 1


@functools.cache
def _admitted(
    gpus: tuple[Gpu, ...], blocks: tuple[tuple[int, int], ...], variant: Variant, twin: Conditions
) -> NDArray[np.bool_]:
    found = [admits(gpu, block, variant, twin) for gpu in gpus for block in blocks]
    return np.reshape(found, (len(gpus), len(blocks), 1, 1, 1))
