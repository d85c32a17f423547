"""A network's answers on held-out cases, and the grid search of the thesis's section 5.3.3."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from training.studies.thesis.cases import Cases, Floats, Integers
from training.studies.thesis.settings import Settings
from training.studies.thesis.splits import check_apart, grouped, kernel_groups
from training.studies.thesis.trainer import Lesson, train
from training.studies.thesis.work_folder import Store

# The thesis names only what it started from and what it chose: these are the two.
GRID: Mapping[str, Sequence[Any]] = {
    "learning_rate": (1e-3, 1e-4),
    "epochs": (50, 250),
    "batch": (64, 256),
    "dropout": (0.0, 0.5),
}
INNER_FOLDS = 3


def classify(lesson: Lesson, held_out: Cases, store: Store, *, is_grouped: bool) -> Integers:
    """[cases, GPUs]. For a grouped split, it refuses to train on a held-out kernel or on a copy of one."""
    if is_grouped:
        check_apart(lesson.shown()[0].tokens, held_out.tokens)
    gpus = lesson.labels.shape[1]
    if lesson.settings.shares_encoder or gpus == 1:
        parts = [(lesson, held_out)]
    else:
        parts = [
            (replace(lesson, cases=lesson.cases.on_gpu(gpu), labels=lesson.labels[:, [gpu]]), held_out.on_gpu(gpu))
            for gpu in range(gpus)
        ]
    classes: Integers = np.concatenate([_probabilities(*part, store) for part in parts], axis=1).argmax(2)
    return classes


def grid_search(lesson: Lesson, grid: Mapping[str, Sequence[Any]], store: Store) -> Settings:
    """The most accurate settings in grouped folds inside the lesson, which has none of the outer held-out cases."""
    folds = grouped(lesson.labels, kernel_groups(lesson.cases.tokens), INNER_FOLDS, lesson.seed)

    def hits(values: Mapping[str, Any]) -> int:
        total, settings = 0, replace(lesson.settings, **values)
        progress = store.about("trying " + ", ".join(f"{name} {value}" for name, value in values.items()))
        for fold in folds:
            inner = replace(
                lesson, cases=lesson.cases.take(fold.train), labels=lesson.labels[fold.train], settings=settings
            )
            answers = classify(inner, lesson.cases.take(fold.test), progress, is_grouped=True)
            total += int((answers == lesson.labels[fold.test]).sum())
        return total

    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    return replace(lesson.settings, **max(points, key=hits))


def _probabilities(lesson: Lesson, held_out: Cases, store: Store) -> Floats:
    def compute() -> tuple[Floats, list[float]]:
        trained = train(lesson, store.checkpoint(lesson), store.report)
        return trained.classifier.probabilities(held_out), trained.losses

    found = store.remember((lesson, held_out), compute)
    store.checkpoint(lesson).unlink(missing_ok=True)
    return found
