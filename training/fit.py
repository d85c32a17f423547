"""Trains the network on estimated and measured labels. A run that is interrupted goes on from its last checkpoint."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from predictor.query import REGISTERS
from predictor.tokens import SEQUENCE_LENGTH, tokenize
from predictor.vocabulary import PAD, TOKEN_IDS, UNKNOWN
from training.architectures import POOL
from training.augment import respell
from training.calibration import calibrate
from training.checkpoint import Checkpoint
from training.cost_model import COST_MODEL_VERSION
from training.dataset import label, label_from
from training.errors import TrainingError
from training.labels import SLOWEST
from training.network import SpeedupNetwork
from training.observations import Observations, cards_in
from training.sample import Sample

_LAUNCHES_PER_KERNEL = 128
_LAUNCHES_PER_STEP = 48
_MEASURED_PER_STEP = 24  # of a kernel's measured launches, drawn with replacement
_KERNELS_PER_STEP = 32
_STEPS_PER_BUCKET = 8
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.03
_WARM_UP_SHARE = 0.04
_WITHOUT_FEATURES = 0.4
_WITHOUT_REGISTERS = 0.1
_TOKEN_NOISE = 0.015
_FEATURE_NOISE = 0.04
# A claim that is too high costs this many times one that is too low, so the network aims below the median.
_OVERCLAIM_WEIGHT = 1.5
# To claim a gain where there is none, or where a twin wastes sectors, costs this much more again.
_FALSE_CLAIM_WEIGHT = 4
_CLAIM = 1.04
_EXACT_ENOUGH = 0.02


@dataclass(frozen=True)
class Examples:
    tokens: list[list[str]]
    launches: Tensor  # [kernels, launches, width]
    features: Tensor  # [kernels, width]
    log_speedups: Tensor  # [kernels, launches, candidates]
    measured: Tensor  # [kernels]: how many measured launches follow the estimated ones; the rest is padding


def fit(
    samples: Sequence[Sample],
    epochs: int,
    seed: int,
    path: Path,
    report: Callable[[str], None],
    observations: Observations | None = None,
) -> None:
    """Leaves the trained network in the checkpoint `path`. One of another run there is replaced."""
    if not samples:
        raise TrainingError("there are no kernels to train on")
    torch.manual_seed(seed)
    network = SpeedupNetwork([name for name in samples[0].features if name != REGISTERS])
    optimizer = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    observed = {each.name: observations[each.name] for each in samples if observations and each.name in observations}
    cards = tuple(gpu.name for gpu in cards_in(observed))
    run = hashlib.sha256(repr((COST_MODEL_VERSION, epochs, seed, samples, observed)).encode()).hexdigest()
    done = 0
    if path.exists() and (saved := Checkpoint.load(path)).run == run:
        network.load_state_dict(saved.weights)
        optimizer.load_state_dict(saved.optimizer)
        done = saved.epochs_done
    if done < epochs:
        report(f"estimating labels for {len(samples)} kernels")
        examples = _examples(samples, observed, network.feature_names, seed)
        network.launch_scale.fit(examples.launches[:, :_LAUNCHES_PER_KERNEL].flatten(0, 1))
        network.feature_scale.fit(examples.features)
        for epoch in range(done, epochs):
            loss = _train_epoch(network, optimizer, examples, Random(f"{seed}/{epoch}"), epoch, epochs)
            origin = f"{len(samples)} generated kernels, seed {seed}, {epoch + 1} epochs, {_provenance(observed)}"
            Checkpoint(
                run, epoch + 1, origin, network.feature_names, network.state_dict(), optimizer.state_dict(), cards
            ).save(path)
            report(f"epoch {epoch + 1} of {epochs}: loss {loss:.4f}")


def loss_of(predicted: Tensor, labels: Tensor) -> Tensor:
    """Both are logarithms of speedups. A label at SLOWEST only says "this or worse"."""
    error = predicted - labels
    error = torch.where(labels <= math.log(SLOWEST) + 1e-6, error.clamp(min=0), error)
    size = torch.nn.functional.smooth_l1_loss(error, torch.zeros_like(error), reduction="none", beta=_EXACT_ENOUGH)
    false_claim = (predicted - math.log(_CLAIM)).clamp(min=0) * (labels <= 0)
    return (size * torch.where(error > 0, _OVERCLAIM_WEIGHT, 1.0) + _FALSE_CLAIM_WEIGHT * false_claim).mean()


def _provenance(observed: Observations) -> str:
    if not observed:
        return "estimated labels"
    cards, launches = " and ".join(gpu.name for gpu in cards_in(observed)), sum(map(len, observed.values()))
    return f"labels measured on {cards} ({launches} launches of {len(observed)} kernels), otherwise estimated"


def _examples(samples: Sequence[Sample], observed: Observations, feature_names: Sequence[str], seed: int) -> Examples:
    launches, features, speedups = [], [], []
    cards, constants = cards_in(observed), calibrate(samples, observed)
    for sample in samples:
        parts = [label(sample, _LAUNCHES_PER_KERNEL, seed, constants, measured=cards)]
        if sample.name in observed:
            parts.append(label_from(sample, observed[sample.name], constants))
        launches.append(torch.from_numpy(np.concatenate([part.launch_vectors() for part in parts])))
        features.append(parts[0].feature_vector(feature_names))
        speedups.append(torch.from_numpy(np.concatenate([part.speedups for part in parts])).log())
    return Examples(
        tokens=[tokenize(sample.source) for sample in samples],
        launches=pad_sequence(launches, batch_first=True),
        features=torch.from_numpy(np.stack(features)),
        log_speedups=pad_sequence(speedups, batch_first=True),
        measured=torch.tensor([len(observed.get(sample.name, ())) for sample in samples]),
    )


def _train_epoch(
    network: SpeedupNetwork,
    optimizer: torch.optim.Optimizer,
    examples: Examples,
    random: Random,
    epoch: int,
    epochs: int,
) -> float:
    torch.manual_seed(random.getrandbits(63))
    batches = _batches(examples, random)
    total = 0.0
    for step, kernels in enumerate(batches):
        progress = (epoch + (step + 0.5) / len(batches)) / epochs
        for group in optimizer.param_groups:
            group["lr"] = _LEARNING_RATE * min(progress / _WARM_UP_SHARE, 1 - progress)
        chosen = (torch.tensor(kernels).unsqueeze(1), _draw_launches(examples.measured[kernels]))
        tokens = _token_batch([respell(examples.tokens[kernel], random) for kernel in kernels])
        predicted = network(tokens, examples.launches[chosen], _feature_batch(examples.features[kernels]))
        loss = loss_of(predicted, examples.log_speedups[chosen])
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimizer.step()
        total += loss.item()
    return total / len(batches)


def _draw_launches(measured: Tensor) -> Tensor:
    """For each kernel, the positions of its launches in one step. Half are measured ones, if it has any."""
    launches = torch.randperm(_LAUNCHES_PER_KERNEL)[:_LAUNCHES_PER_STEP].repeat(len(measured), 1)
    counts = measured.unsqueeze(1)
    drawn = _LAUNCHES_PER_KERNEL + (torch.rand(len(measured), _MEASURED_PER_STEP) * counts).long()
    launches[:, :_MEASURED_PER_STEP] = torch.where(counts > 0, drawn, launches[:, :_MEASURED_PER_STEP])
    return launches


def _batches(examples: Examples, random: Random) -> list[list[int]]:
    """Kernels of like length go together, since a batch costs what its longest kernel does."""
    order = random.sample(range(len(examples.tokens)), len(examples.tokens))
    batches = []
    for start in range(0, len(order), size := _KERNELS_PER_STEP * _STEPS_PER_BUCKET):
        bucket = sorted(order[start : start + size], key=lambda kernel: len(examples.tokens[kernel]))
        batches += [bucket[first : first + _KERNELS_PER_STEP] for first in range(0, len(bucket), _KERNELS_PER_STEP)]
    random.shuffle(batches)
    return batches


def _token_batch(kernels: list[list[str]]) -> Tensor:
    """As `encode` gives them, less the padding that all have, and with a few tokens made unknown."""
    length = min(-(-max(map(len, kernels)) // POOL) * POOL, SEQUENCE_LENGTH)
    padded = [[PAD] * (length - len(tokens)) + tokens[:length] for tokens in kernels]
    numbers = torch.tensor([[TOKEN_IDS[token] for token in tokens] for tokens in padded])
    is_hidden = (torch.rand(numbers.shape) < _TOKEN_NOISE) & (numbers != TOKEN_IDS[PAD])
    return numbers.masked_fill(is_hidden, TOKEN_IDS[UNKNOWN])


def _feature_batch(features: Tensor) -> Tensor:
    """Each kernel's features for each launch, some of them hidden. The layout is that of `feature_vector`."""
    noise = _FEATURE_NOISE * torch.randn_like(features) * (features != 0)
    batch = (features + noise).unsqueeze(1).repeat(1, _LAUNCHES_PER_STEP, 1)
    draws = torch.rand(batch.shape[:2])
    batch[..., 0] = draws > _WITHOUT_FEATURES
    batch[..., 1] = draws > _WITHOUT_FEATURES + _WITHOUT_REGISTERS
    return batch
