"""Asks the model: first which twins to build, then, with their PTX at hand, when each should run."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clangpass.analysis.workload.estimate import Workload
from clangpass.decide.kernel_text import reads_y, text_of
from clangpass.decide.launches import FEWEST_WAVES_TO_MERGE, WAVES, Conditions, Launches, admits
from clangpass.frontend.tree import Kernel
from clangpass.records.chart import Picks
from clangpass.records.variant import Strategy, Variant
from clangpass.support.cache.keys import content_key
from predictor import SHIPPED_MODEL
from predictor.candidates import CANDIDATES
from predictor.gpus import Gpu
from predictor.model import Estimates, Model
from predictor.tokens import tokenize

MARGIN_MEASURED = 1.05
MARGIN_ESTIMATED = 1.05
"""From the cost model's test against published times (docs/training/cost-model.md)."""
MAX_TWINS = 4
TWINS_TO_TUNE = 4
_MANY_KERNELS = 64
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
_VARIANTS = tuple(map(Variant.parse, CANDIDATES))
_MOST_COPIES = max(each.copies for each in _VARIANTS)

Column = NDArray[np.float64]


class Allowance(NamedTuple):
    """What one kernel's twins may cost in compile time."""

    twins: int = MAX_TWINS
    copies: int = _MOST_COPIES
    """Of each twin."""

    @classmethod
    def among(cls, kernels: int) -> "Allowance":
        """In a file of very many kernels, compiling the twins is most of the build, and few of the kernels are hot."""
        return cls() if kernels <= _MANY_KERNELS else cls(twins=1, copies=4)


@dataclass(frozen=True)
class Question:
    """All that the model is told of a kernel's source. Names and the values of constants are not in it."""

    tokens: list[str]
    launches: Launches

    @classmethod
    def about(cls, kernel: Kernel, workload: Workload) -> "Question":
        return cls(tokenize(text_of(kernel)), Launches(workload, is_2d=reads_y(kernel, ("threadIdx", "blockDim"))))


@dataclass(frozen=True)
class Scores:
    gpus: tuple[Gpu, ...]
    launches: Launches
    estimates: Estimates
    """With the axes [gpu, *Cell, candidate]."""

    def of(self, variant: Variant) -> Estimates:
        return Estimates(*(each[..., CANDIDATES.index(str(variant))] for each in self.estimates))

    def weights(self, of_gpus: Mapping[Gpu, float]) -> Column:
        shares = np.array([of_gpus[each] for each in self.gpus])
        return np.asarray(np.multiply.outer(shares / shares.sum(), self.launches.weights))

    def admitted(self, variant: Variant, twin: Conditions) -> NDArray[np.bool_]:
        return _admitted(self.gpus, tuple(self.launches.blocks), variant, twin)


@dataclass(frozen=True)
class Advisor:
    path: Path
    digest: str | None
    """Of a model of the user's. With it, `repr` tells advisors apart whose answers may differ."""

    @classmethod
    def of(cls, model_path: str | None) -> "Advisor":
        return cls(Path(model_path or SHIPPED_MODEL), model_path and content_key(model_path))

    @functools.cached_property
    def model(self) -> Model:
        return Model.load(self.path)

    def scores(self, question: Question, gpus: tuple[Gpu, ...], features: Mapping[str, float] | None = None) -> Scores:
        launches = question.launches
        matrix = np.concatenate([launches.matrix(gpu) for gpu in gpus])
        answers = self.model.answer(question.tokens, matrix, features)
        return Scores(
            gpus, launches, Estimates(*(each.reshape(len(gpus), *launches.weights.shape, -1) for each in answers))
        )

    def choose(
        self,
        question: Question,
        of_gpus: Mapping[Gpu, float],
        legal: Sequence[Strategy],
        expected: Conditions,
        allowed: Allowance,
    ) -> tuple[Variant, ...]:
        """The few variants that together save most time over likely launches, the most useful first."""
        scores = self.scores(question, tuple(of_gpus))
        candidates = self.candidates(legal, is_2d=True, may_remap=question.launches.workload.may_remap)
        candidates = [each for each in candidates if each.copies <= allowed.copies]
        narrow = replace(expected, has_wide_accesses=False)
        gains = self._gains(scores, {each: expected if each.thread[0] > 1 else narrow for each in candidates})
        savings = -np.expm1(-gains[1:].reshape(len(candidates), -1))
        weights = scores.weights(of_gpus)
        chosen = [candidates[each] for each in _best_together(savings, weights.ravel(), allowed.twins)]
        # No other twin can serve a launch that leaves SMs idle, and this one compiles quickly.
        when_idle = savings @ (weights * [each < FEWEST_WAVES_TO_MERGE for each in WAVES]).ravel()
        spreading = [each for each, saving in zip(candidates, when_idle, strict=True) if saving >= _WORTH_A_TWIN]
        return tuple(dict.fromkeys([*chosen, *spreading]))[:MAX_TWINS]

    def shortlist(
        self,
        question: Question,
        of_gpus: Mapping[Gpu, float],
        candidates: Sequence[Variant],
        expected: Conditions,
        chosen: Sequence[Variant],
    ) -> list[Variant]:
        """For tuning: those already chosen, then the best of each other kind, since the model's errors go by kind."""
        scores = self.scores(question, tuple(of_gpus))
        weights = scores.weights(of_gpus)

        def promise(variant: Variant) -> float:
            speedups = np.where(scores.admitted(variant, expected), scores.of(variant).speedups, _DOUBT)
            return float((np.log(speedups) * weights).sum())

        ranked = sorted(candidates, key=promise, reverse=True)
        firsts = {_kind(each): each for each in reversed([*chosen, *ranked])}
        best_of_kinds = [each for each in ranked if firsts[_kind(each)] == each]
        best = list(dict.fromkeys([*chosen, *best_of_kinds, *ranked]))[: max(TWINS_TO_TUNE, len(chosen))]
        # What a new mapping gains depends on the real launch more than on anything that the build can see.
        return best if any(each.remaps for each in best) else [*best, *[each for each in candidates if each.remaps][:1]]

    def candidates(self, legal: Sequence[Strategy], *, is_2d: bool, may_remap: bool) -> list[Variant]:
        usable = (each for each in _VARIANTS if is_2d or each.thread[1] == each.block[1] == 1)
        return [each for each in usable if set(each.needed) <= set(legal) and (may_remap or not each.remaps)]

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

    def margin(self, gpu: Gpu) -> float:
        return MARGIN_MEASURED if gpu.sm in self.model.metadata.measured_sms else MARGIN_ESTIMATED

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


def _best_together(savings: Column, weights: Column, most: int) -> list[int]:
    """Rows whose greatest savings add up to most. After each one that it adds, it tries to better the earlier ones."""

    def best_beside(others: Sequence[int]) -> tuple[int, float]:
        totals = np.maximum(savings, savings[list(others)].max(axis=0, initial=0)) @ weights
        return int(totals.argmax()), float(totals.max())

    chosen: list[int] = []
    reached = 0.0
    while len(chosen) < min(most, len(savings)):
        trial = [*chosen, best_beside(chosen)[0]]
        for place in range(len(trial)):
            trial[place], total = best_beside(trial[:place] + trial[place + 1 :])
        if total < max(reached * (1 + _WORTH_ANOTHER_TWIN), reached + _WORTH_A_TWIN):
            break
        chosen, reached = trial, total
    return sorted(chosen, key=lambda each: -savings[each] @ weights)


def _kind(variant: Variant) -> tuple[object, ...]:
    return ("remaps",) if variant.remaps else (variant.strategies, variant.thread[1] > 1)


@functools.cache
def _admitted(
    gpus: tuple[Gpu, ...], blocks: tuple[tuple[int, int], ...], variant: Variant, twin: Conditions
) -> NDArray[np.bool_]:
    found = [admits(gpu, block, variant, twin) for gpu in gpus for block in blocks]
    has_work = [variant.copies == 1 or each >= FEWEST_WAVES_TO_MERGE for each in WAVES]
    return np.asarray(np.reshape(found, (len(gpus), len(blocks), 1, 1, 1)) & has_work)
