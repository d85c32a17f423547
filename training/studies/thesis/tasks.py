"""The thesis's three tasks on one-dimensional kernels, balanced as in its section 5.3.3, in folds grouped by kernel.

On the thesis's own counts, the caps give its classes. "Coarsen" is scored at the factor that does best on the training
side, and only that side is augmented.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from clangpass.records.variant import FACTORS, Strategy
from training.showing import markdown_table
from training.studies.thesis.cases import Floats, Integers, Tokens, code_alone
from training.studies.thesis.counts import count_vectors
from training.studies.thesis.networks import GRID, classify, grid_search
from training.studies.thesis.regressors import regress
from training.studies.thesis.settings import AUGMENTED_CLASS, Settings
from training.studies.thesis.splits import Fold, grouped, kernel_groups
from training.studies.thesis.times import Speedups
from training.studies.thesis.trainer import Lesson
from training.studies.thesis.wording import seeds_and_cuts, spread
from training.studies.thesis.work_folder import Store

_MAJORITY, _NETWORK, _AUGMENTED, _TREES = "majority-class", "network", "network+augmentation", "boosted-trees"


@dataclass(frozen=True)
class Task:
    title: str
    strategy: Strategy
    classes: tuple[str, ...]
    cap: Callable[[Sequence[int]], int]
    """How many kernels a class keeps, by the sizes of all that have any, ascending."""
    settings: Settings
    published_percent: int
    published_speedup: str
    is_augmented: bool = False

    def labels(self, speedups: Floats) -> Integers:
        return np.asarray(np.minimum(speedups.argmax(1), len(self.classes) - 1))

    def balanced(self, labels: Integers, seed: int) -> Integers:
        members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        cap, random = self.cap(sorted(map(len, members))), np.random.default_rng(seed)
        return np.sort(np.concatenate([random.permutation(each)[:cap] for each in members]))


_FIVE = tuple(map(str, FACTORS))
_REGULARISED = Settings(epochs=250, learning_rate=1e-4, batch=256, dropout=0.5)
# On the thesis's own counts, the caps are its 153, 153 and 100.
TASKS = (
    Task("Coarsen threads or not", "thread", ("no", "yes"), min, _REGULARISED, 84, "1.7"),
    Task("The thread factor", "thread", _FIVE, lambda sizes: sizes[1], Settings(), 42, "", is_augmented=True),
    Task("The block factor", "block", _FIVE, lambda sizes: sizes[-2] * 100 // 68, Settings(), 33, "1.4"),
)


@dataclass(frozen=True)
class Protocol:
    folds: int
    seeds: Sequence[int]
    overrides: Mapping[str, Any]
    """Of each task's settings."""
    augmented_class: int
    searches: bool


@dataclass(frozen=True)
class Attempt:
    """One task on one form's labels."""

    task: Task
    speedups: Speedups
    protocol: Protocol
    store: Store

    def report(self, is_measured: bool) -> Iterator[str]:
        labels = self.task.labels(self.speedups.values)
        if obstacle := self._obstacle(labels):
            yield f"Not attempted: {obstacle}.\n"
            return
        kept = self.task.balanced(labels, self.protocol.seeds[0])
        yield (
            f"{len(kept):,} of {len(labels):,} kernels after balancing, in {self.protocol.folds} folds. "
            f"Unbalanced, a constant answer scores {100 * np.bincount(labels).max() / len(labels):.1f}%.\n"
        )
        yield f"{seeds_and_cuts(self.protocol.seeds, self._cuts())}\n"
        models = [_MAJORITY, _NETWORK, *[_AUGMENTED] * self.task.is_augmented, _TREES]
        runs = {model: [self._run(model, labels, seed) for seed in self.protocol.seeds] for model in models}
        percents = {model: [100 * each.trace() / each.sum() for each, _ in own] for model, own in runs.items()}
        rows = [
            [model, spread(percents[model], 1), spread([speedup for _, speedup in own], 3)]
            for model, own in runs.items()
        ]
        oracle = [self.speedups.values[self.task.balanced(labels, seed)].max(1).mean() for seed in self.protocol.seeds]
        rows += [["oracle", "100.0", spread(oracle, 3)]]
        rows += [["the thesis", str(self.task.published_percent), self.task.published_speedup]]
        yield markdown_table(["Model", "Percent right", f"Mean {'speedup' if is_measured else 'estimate'}"], rows)
        verdict = "met" if np.mean(percents[_NETWORK]) > self.task.published_percent else "missed"
        verdict = f"**{verdict}**" if is_measured else "not judged, since the labels are estimated"
        yield f"Goal, the network above the thesis's {self.task.published_percent}%: {verdict}.\n"
        confusion = np.sum([each for each, _ in runs[_NETWORK]], axis=0)
        header = ["The network, all seeds", *(f"chose {name}" for name in self.task.classes)]
        yield markdown_table(header, [[f"best: {name}", *confusion[row]] for row, name in enumerate(self.task.classes)])

    def _cuts(self) -> list[str]:
        cuts = replace(self.task.settings, **self.protocol.overrides).cuts(self.task.settings)
        if self.task.is_augmented and self.protocol.augmented_class < AUGMENTED_CLASS:
            cuts.append(f"classes augmented to {self.protocol.augmented_class:,} kernels, not {AUGMENTED_CLASS:,}")
        return cuts

    def _obstacle(self, labels: Integers) -> str | None:
        if len(set(labels)) < 2:
            return "all kernels are of one class" if len(labels) else "no kernel has a time at every factor"
        for kept in (self.task.balanced(labels, seed) for seed in self.protocol.seeds):
            groups = set(kernel_groups([self.speedups.tokens[each] for each in kept]))
            if min(np.bincount(labels[kept]).max(), len(groups)) < self.protocol.folds:
                return f"balancing leaves {len(kept)} kernels, too few for {self.protocol.folds} folds"
        return None

    def _run(self, model: str, labels: Integers, seed: int) -> tuple[Integers, float]:
        """The confusion matrix, and the mean speedup of the choices."""
        kept, classes = self.task.balanced(labels, seed), len(self.task.classes)
        groups = kernel_groups([self.speedups.tokens[each] for each in kept])
        confusion, speedups = np.zeros((classes, classes), dtype=np.int64), []
        for number, inner in enumerate(grouped(labels[kept, None], groups, self.protocol.folds, seed), 1):
            fold = Fold(kept[inner.train], kept[inner.test])
            answers = self._answers(model, fold, seed, self.store.about(f"{model}, seed {seed}, fold {number}"))
            np.add.at(confusion, (labels[fold.test], answers), 1)
            if classes == 2:  # "yes" means the factor that does best on the training side
                answers = answers * (1 + self.speedups.values[fold.train, 1:].mean(0).argmax())
            speedups.append(self.speedups.values[fold.test, answers])
        return confusion, float(np.concatenate(speedups).mean())

    def _answers(self, model: str, fold: Fold, seed: int, store: Store) -> Integers:
        known, asked = ([self.speedups.tokens[each] for each in side] for side in (fold.train, fold.test))
        speedups = self.speedups.values[fold.train]
        labels = self.task.labels(speedups)
        if model == _MAJORITY:
            return np.full(len(asked), np.bincount(labels).argmax())
        if model == _TREES:
            gains = regress(model, _inputs(known), np.log(speedups[:, 1:]).ravel(), _inputs(asked), seed, store)
            return self.task.labels(np.pad(gains.reshape(len(asked), -1), ((0, 0), (1, 0))))
        augmented_class = self.protocol.augmented_class if model == _AUGMENTED else 0
        settings = replace(self.task.settings, augmented_class=augmented_class, **self.protocol.overrides)
        lesson = Lesson(code_alone(known), labels[:, None], len(self.task.classes), settings, seed)
        if self.protocol.searches:
            grid = {name: values for name, values in GRID.items() if name not in self.protocol.overrides}
            lesson = replace(lesson, settings=grid_search(lesson, grid, store))
        return classify(lesson, code_alone(asked), store, is_grouped=True)[:, 0]


def _inputs(kernels: list[Tokens]) -> list[Floats]:
    """A row for each kernel and factor above 1."""
    kernel, factor = np.indices((len(kernels), len(FACTORS) - 1)).reshape(2, -1)
    return [count_vectors(kernels)[kernel], (factor[:, None] + 1).astype(np.float64)]
