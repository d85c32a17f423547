"""Trains a network, on a GPU if there is one. A run that is interrupted goes on from its last checkpoint."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import torch

from predictor.metadata import Metadata
from training.errors import TrainingError
from training.model.batches import Examples
from training.model.checkpoint import Checkpoint
from training.model.curves import write_curves
from training.model.dataset import LabelledKernel
from training.model.losses import COVERAGE, total_loss
from training.model.network import SpeedupNetwork

LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.03
_WARM_UP_SHARE = 0.04
_WORTH_CHOOSING = 1.05
_FEWEST_CHOICES = 50
_CALIBRATION_PASSES = 4


@dataclass(frozen=True)
class Lesson:
    """All that decides a run."""

    training: Sequence[LabelledKernel]
    calibration: Sequence[LabelledKernel]
    """They give the curve of held-out loss, and the width of the lower bounds."""
    metadata: Metadata
    epochs: int
    seed: int
    start: SpeedupNetwork | None = None
    learning_rate: float = LEARNING_RATE

    def digest(self) -> str:
        digest = hashlib.sha256(repr((self.metadata, self.epochs, self.seed, self.learning_rate)).encode())
        for kernel in (*self.training, *self.calibration):
            digest.update(repr((kernel.tokens, kernel.features)).encode() + kernel.speedups.tobytes())
        for weights in self.start.state_dict().values() if self.start else ():
            digest.update(weights.cpu().numpy().tobytes())
        return digest.hexdigest()


def fit(lesson: Lesson, path: Path, report: Callable[[str], None]) -> None:
    """Leaves the trained network in the checkpoint `path`, with curves beside it. One of another run is replaced."""
    if not lesson.training:
        raise TrainingError("there are no kernels to train on")
    state = Checkpoint(lesson.digest(), lesson.epochs, lesson.metadata, {}, {}, [])
    if path.exists() and (saved := Checkpoint.load(path)).run == state.run:
        state = saved
    if state.is_finished:
        return
    names = lesson.metadata.feature_names
    examples, held_out = Examples(lesson.training, names), lesson.calibration and Examples(lesson.calibration, names)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = (state.network() if state.losses else lesson.start or _fresh(lesson, examples)).to(device)
    optimizer = torch.optim.AdamW(network.parameters(), lesson.learning_rate, weight_decay=_WEIGHT_DECAY)
    if state.losses:
        optimizer.load_state_dict(state.optimizer)
    report(f"training {lesson.metadata.architecture} on {len(lesson.training)} examples, on the {device.type.upper()}")
    for epoch in range(len(state.losses), lesson.epochs):
        losses = [_train_epoch(network, optimizer, examples, lesson, epoch), math.nan]
        if isinstance(held_out, Examples):
            losses[1] = _held_out_loss(network, held_out)
            if epoch + 1 == lesson.epochs:
                _calibrate(network, held_out)
        weights = {name: each.cpu() for name, each in network.state_dict().items()}
        state = replace(state, weights=weights, optimizer=optimizer.state_dict(), losses=[*state.losses, losses])
        write_curves(path.parent, state.losses, has_plot=state.is_finished)
        state.save(path)
        report(
            f"epoch {epoch + 1} of {lesson.epochs}: loss {losses[0]:.4f}"
            + f", held out {losses[1]:.4f}" * bool(held_out)
        )


def _fresh(lesson: Lesson, examples: Examples) -> SpeedupNetwork:
    torch.manual_seed(lesson.seed)
    network = SpeedupNetwork(lesson.metadata.feature_names, lesson.metadata.architecture, lesson.metadata.launch_width)
    network.launch_scale.fit(examples.launches[examples.weights > 0][:, : network.launch_width])
    if (has_features := examples.features[:, 0] > 0).any():
        network.feature_scale.fit(examples.features[has_features])
    return network


def _train_epoch(
    network: SpeedupNetwork, optimizer: torch.optim.Optimizer, examples: Examples, lesson: Lesson, epoch: int
) -> float:
    network.train()
    total = 0.0
    for step, batch in enumerate(examples.batches(Random(f"{lesson.seed}/{epoch}"), is_augmented=True)):
        progress = (epoch + (step + 0.5) / examples.steps) / lesson.epochs
        for group in optimizer.param_groups:
            group["lr"] = lesson.learning_rate * min(progress / _WARM_UP_SHARE, 1 - progress)
        *inputs, labels = batch.to(network.device)
        loss = total_loss(*network(*inputs), labels)  # type: ignore[call-arg]
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimizer.step()
        total += loss.item()
    return total / examples.steps


@torch.no_grad()
def _answers(network: SpeedupNetwork, examples: Examples, passes: int) -> list[torch.Tensor]:
    """Predictions, spreads and labels, each [launches, candidates]."""
    network.eval()
    batches = (each for seed in range(passes) for each in examples.batches(Random(seed), is_augmented=False))
    parts = [(*network(*inputs), labels) for *inputs, labels in (each.to(network.device) for each in batches)]
    return [torch.cat(each).flatten(0, 1) for each in zip(*parts, strict=True)]


def _held_out_loss(network: SpeedupNetwork, examples: Examples) -> float:
    return total_loss(*_answers(network, examples, passes=1)).item()


def _calibrate(network: SpeedupNetwork, examples: Examples) -> None:
    """Conformal: scales the spreads until the bounds of the twins that it would choose hold often enough."""
    predicted, spreads, labels = _answers(network, examples, _CALIBRATION_PASSES)
    best, choices = predicted.masked_fill(labels.isnan(), -math.inf).max(1, keepdim=True)
    shortfalls = ((best - labels.gather(1, choices)) / spreads.gather(1, choices))[best > math.log(_WORTH_CHOOSING)]
    if len(shortfalls) >= _FEWEST_CHOICES:
        network.spread_scale.fill_(shortfalls.quantile(COVERAGE).clamp(min=0).item())
