"""Trains a classifier, on a GPU if there is one. An interrupted run goes on from its checkpoint to the same weights."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor

from training.errors import TrainingError
from training.model.checkpoint import load_state, save_state
from training.studies.thesis.augmentation import augment
from training.studies.thesis.cases import Cases, Integers, Tokens
from training.studies.thesis.classifier import Classifier
from training.studies.thesis.settings import Settings
from training.studies.thesis.work_folder import digest

CHECKPOINT_FORMAT = 1
CHECKPOINT_SECONDS = 10.0


@dataclass(frozen=True)
class Lesson:
    """All that decides the weights."""

    cases: Cases
    labels: Integers
    """[cases, GPUs]"""
    classes: int
    settings: Settings
    seed: int
    encoder: Mapping[str, Tensor] | None = None
    """Weights to start from, for transfer learning."""

    def shown(self) -> tuple[Cases, Integers]:
        """The cases with their synthetic copies."""
        return augment(self.cases, self.labels, self.settings.augmented_class, Random(self.seed))


@dataclass(frozen=True)
class Trained:
    classifier: Classifier
    losses: list[float]
    """The mean training loss of each epoch."""


def train(lesson: Lesson, checkpoint: Path, report: Callable[[str], None]) -> Trained:
    """Leaves the result in `checkpoint`. One of another lesson there is replaced."""
    if len(lesson.cases) < 2:
        raise TrainingError(f"training takes at least 2 cases, and there is {len(lesson.cases)}")
    settings, run = lesson.settings, digest(lesson)
    cases, labels = lesson.shown()
    classifier = _untrained(lesson)
    optimizer = torch.optim.Adam(classifier.parameters(), settings.learning_rate, fused=True)
    losses: list[float] = []
    if checkpoint.exists():
        its_run, *saved = load_state(checkpoint, CHECKPOINT_FORMAT, itemgetter("run", "weights", "optimizer", "losses"))
        if its_run == run:
            classifier.load_state_dict(saved[0])
            optimizer.load_state_dict(saved[1])
            losses = saved[2]
    saved_at = time.monotonic()
    for epoch in range(len(losses), settings.epochs):
        losses.append(_train_epoch(classifier, optimizer, cases, labels, Random(f"{lesson.seed}/{epoch}")))
        if epoch + 1 == settings.epochs or time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
            state = {"weights": classifier.state_dict(), "optimizer": optimizer.state_dict()}
            save_state(checkpoint, CHECKPOINT_FORMAT, {"run": run, "losses": losses, **state})
            saved_at = time.monotonic()
            report(f"epoch {epoch + 1} of {settings.epochs}: loss {losses[-1]:.4f}")
    classifier.settle(cases)
    return Trained(classifier.eval(), losses)


def batches(kernels: list[Tokens], size: int, random: Random) -> list[Integers]:
    """Of about `size` cases. A kernel's cases stay together, so an epoch reads each kernel once."""
    cases_of: dict[Tokens, list[int]] = defaultdict(list)
    for case, kernel in enumerate(kernels):
        cases_of[kernel].append(case)
    made: list[list[int]] = [[]]
    for cases in random.sample(list(cases_of.values()), len(cases_of)):
        if len(made[-1]) >= max(size, 2):
            made.append([])
        made[-1] += cases
    if len(made) > 1 and len(made[-1]) < max(size // 4, 2):  # too few to normalise by
        rest = made.pop()
        made[-1] += rest
    return [np.array(batch) for batch in made]


def _untrained(lesson: Lesson) -> Classifier:
    torch.manual_seed(lesson.seed)
    _, gpus, numbers = lesson.cases.numbers.shape
    classifier = Classifier(lesson.settings, gpus, numbers, lesson.classes)
    if lesson.encoder:
        classifier.encoder.load_state_dict(lesson.encoder)
    return classifier.to("cuda" if torch.cuda.is_available() else "cpu")


def _train_epoch(
    classifier: Classifier, optimizer: torch.optim.Optimizer, cases: Cases, labels: Integers, random: Random
) -> float:
    torch.manual_seed(random.getrandbits(32))
    total = 0.0
    for batch in batches(cases.tokens, classifier.settings.batch, random):
        scores = classifier(cases.take(batch))
        wanted = torch.from_numpy(labels[batch]).to(scores.device)
        loss = torch.nn.functional.cross_entropy(scores.flatten(0, 1), wanted.flatten())
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        total += loss.item() * len(batch)
    return total / len(cases)
