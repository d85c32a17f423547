"""Asks the model: first which twins to build, then, with their PTX at hand, when each should run."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clangpass.decide.decision import Decision, Explanation, Rule
from clangpass.decide.kernel_text import text_of
from clangpass.decide.launches import Conditions, Launch, launches, typical_launch
from clangpass.frontend import tree
from clangpass.frontend.tree import Kernel
from clangpass.variant import Strategy, Variant
from predictor.candidates import CANDIDATES
from predictor.gpus import Gpu
from predictor.model import Estimates, Model, Query
from predictor.tokens import tokenize

MARGIN_MEASURED = 1.05
MARGIN_ESTIMATED = 1.10
TWINS_PER_TARGET = 2
MAX_TWINS = 4
TWINS_TO_TUNE = 4
_WORTH_ANOTHER_TWIN = 0.1
"""The share of a target's predicted gain that a further twin must add."""
_COST_OF_A_COPY = 0.002
"""Settles near ties in favour of the smaller twin."""
_WORTH_OF_WIDE_ACCESSES = 0.04
"""Settles them in favour of a twin that is known to have vector accesses, which the model can only guess."""
_DOUBT = 0.95
"""The speedup that tuning expects of a twin at a launch for which the hook would not choose it."""
_WIDENING = Variant(thread=(4, 1))


@dataclass(frozen=True)
class Scores:
    gpus: tuple[Gpu, ...]
    is_2d: bool
    estimates: Estimates
    """A row for each of `launches`."""

    def of(self, variant: Variant) -> NDArray[np.float64]:
        return self.estimates.speedups[:, CANDIDATES.index(str(variant))]

    @property
    def launches(self) -> tuple[Launch, ...]:
        return launches(self.gpus, is_2d=self.is_2d)

    def by_waves(self, like: Launch) -> dict[str, list[float]]:
        rows = [at for at, each in enumerate(self.launches) if (each.gpu, each.blocks) == (like.gpu, like.blocks)]
        return dict(zip(CANDIDATES, self.estimates.speedups[rows].T.round(3).tolist(), strict=True))

    def typical(self, gpu: Gpu) -> tuple[Launch, dict[str, float], dict[str, float]]:
        """The launch, each candidate's speedup there, and its lower bound."""
        launch = typical_launch(gpu, is_2d=self.is_2d)
        rows = (each[self.launches.index(launch)].tolist() for each in self.estimates)
        speedups, lows = (dict(zip(CANDIDATES, row, strict=True)) for row in rows)
        return launch, speedups, lows


class Advisor:
    def __init__(self, model_path: str | None) -> None:
        self.model = Model.load(Path(model_path) if model_path else None)
        self._candidates = [Variant.parse(name) for name in self.model.candidates]

    def scores(self, kernel: Kernel, gpus: tuple[Gpu, ...], features: Mapping[str, float] | None = None) -> Scores:
        members = (node for node in kernel.body.walk() if isinstance(node, tree.Member))
        is_2d = any(isinstance(each.base, tree.Builtin) and each.name == "y" for each in members)
        queries = [Query(each.gpu, each.blocks.block, each.waves, features) for each in launches(gpus, is_2d=is_2d)]
        return Scores(gpus, is_2d, self.model.estimate(tokenize(text_of(kernel)), queries))

    def choose(
        self, scores: Scores, legal: Sequence[Strategy], expected: Conditions, can_widen: Callable[[Variant], bool]
    ) -> list[Variant]:
        """The few variants that together gain most. Every target gets its best before any gets a second.

        Where `thread:4` gives a 1D kernel vector accesses, a target's first is the best twin that is at least as wide.
        """
        candidates = self._legal(legal)
        gains = self._gains(scores, dict.fromkeys(candidates, expected))
        chosen: list[Variant] = []
        reached = gains[0]
        is_wide = np.array([False, *(each.thread[0] >= _WIDENING.thread[0] for each in candidates)])
        starts_wide = not scores.is_2d and gains[is_wide].any() and can_widen(_WIDENING)
        for turn, gpu in itertools.product(range(TWINS_PER_TARGET), scores.gpus):
            weights = np.array([each.blocks.weight * (each.gpu is gpu) for each in scores.launches])
            totals = np.maximum(gains, reached) @ weights
            is_narrowed = starts_wide and turn == 0 and totals[is_wide].max() > 0
            best = int((totals * is_wide if is_narrowed else totals).argmax())
            if len(chosen) < MAX_TWINS and totals[best] > totals[0] * (1 + _WORTH_ANOTHER_TWIN):
                chosen.append(candidates[best - 1])
                reached = np.maximum(reached, gains[best])
        return chosen

    def shortlist(
        self, scores: Scores, legal: Sequence[Strategy], expected: Conditions, chosen: Sequence[Variant]
    ) -> list[Variant]:
        """For tuning: those already chosen, then the best of each other kind, since the model's errors go by kind."""
        weights = np.array([each.blocks.weight for each in scores.launches])

        def promise(variant: Variant) -> float:
            logs = np.log(scores.of(variant))
            admitted = weights * _admitted(scores.gpus, scores.is_2d, variant, expected)
            return float(logs @ admitted + np.log(_DOUBT) * (weights - admitted).sum())

        ranked = sorted(self.candidates(legal, is_2d=scores.is_2d), key=promise, reverse=True)
        firsts = {_kind(each): each for each in reversed([*chosen, *ranked])}
        best_of_kinds = [each for each in ranked if firsts[_kind(each)] == each]
        return list(dict.fromkeys([*chosen, *best_of_kinds, *ranked]))[: max(TWINS_TO_TUNE, len(chosen))]

    def candidates(self, legal: Sequence[Strategy], *, is_2d: bool) -> list[Variant]:
        return [each for each in self._legal(legal) if is_2d or each.thread[1] == each.block[1] == 1]

    def _legal(self, legal: Sequence[Strategy]) -> list[Variant]:
        return [each for each in self._candidates if set(each.strategies) <= set(legal)]

    def pick(self, scores: Scores, twins: Mapping[Variant, Conditions]) -> dict[Launch, Variant | None]:
        """What to run at each launch."""
        options = [None, *twins]
        best = self._gains(scores, twins).argmax(axis=0)
        return {launch: options[index] for launch, index in zip(scores.launches, best, strict=True)}

    def explain(
        self,
        kernel: Kernel,
        decision: Decision,
        launch: Launch,
        pick: Variant | None,
        features: Mapping[str, float] | None,
    ) -> Explanation:
        """Of the twin that runs at that launch, or else of the legal one that comes nearest."""
        from clangpass.decide.explaining import explain  # only `analyze --explain` needs it

        legal = self.candidates(decision.legal, is_2d=not launch.blocks.is_flat)
        return explain(
            self.model, kernel, launch, pick or max(legal, key=lambda each: decision.scores[str(each)]), features
        )

    def margin(self, gpu: Gpu) -> float:
        return MARGIN_MEASURED if gpu.sm in self.model.measured_sms else MARGIN_ESTIMATED

    def _gains(self, scores: Scores, twins: Mapping[Variant, Conditions]) -> NDArray[np.float64]:
        """A row for the original, then one for each variant; a column for each launch. In doubt, the gain is 0."""
        margins = [self.margin(each.gpu) for each in scores.launches]
        rows = [np.zeros(len(margins))]
        for variant, conditions in twins.items():
            speedups, is_sure = scores.of(variant), scores.estimates.is_sure[:, CANDIDATES.index(str(variant))]
            counts = (speedups >= margins) & is_sure & _admitted(scores.gpus, scores.is_2d, variant, conditions)
            bias = _WORTH_OF_WIDE_ACCESSES * conditions.has_wide_accesses - _COST_OF_A_COPY * variant.copies
            rows.append(np.where(counts, np.log(speedups) + bias, 0))
        return np.array(rows)


def _kind(variant: Variant) -> tuple[object, ...]:
    return variant.strategies, variant.thread[1] > 1


@functools.cache
def _admitted(gpus: tuple[Gpu, ...], is_2d: bool, variant: Variant, twin: Conditions) -> NDArray[np.bool_]:
    return np.array([launch.admits(variant, twin) for launch in launches(gpus, is_2d=is_2d)])


def rules_for(picks: Mapping[Launch, Variant | None]) -> list[Rule]:
    """Within a class of blocks, from the largest launches down. Each class ends in a rule that takes all the rest."""
    rules = []
    for (gpu, blocks), group in itertools.groupby(picks, key=lambda launch: (launch.gpu, launch.blocks)):
        steps = [(0, None), *((launch.waves, picks[launch]) for launch in group)]
        changes = [next(same) for _, same in itertools.groupby(steps, key=lambda step: step[1])]
        for waves, variant in reversed(changes):
            rules.append(Rule(gpu.sm, blocks.is_flat, blocks.max_width, blocks.max_threads, waves, variant))
    return rules
