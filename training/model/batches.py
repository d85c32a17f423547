"""Labelled kernels as tensors, in batches that are respelled and partly hidden anew in each epoch."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from predictor.query import SHAPE_WIDTH, feature_vector
from predictor.tokens import SEQUENCE_LENGTH
from predictor.vocabulary import PAD, TOKEN_IDS, UNKNOWN
from training.model.architectures import POOL
from training.model.augment import respell
from training.model.dataset import LabelledKernel

_LAUNCHES_PER_STEP = 80
_KERNELS_PER_STEP = 32
_STEPS_PER_BUCKET = 8
_WITHOUT_FEATURES = 0.4
_WITHOUT_REGISTERS = 0.1
_WITHOUT_EFFORT = 0.12  # a model that goes on from a corpus's times is never told it
_TOKEN_NOISE = 0.015
_FEATURE_NOISE = 0.04


class Batch(NamedTuple):
    tokens: Tensor  # [kernels, time]
    launches: Tensor  # [kernels, launches, width]
    features: Tensor  # [kernels, launches, width]
    log_speedups: Tensor  # [kernels, launches, candidates]

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(each.to(device) for each in self))


class Examples:
    def __init__(self, kernels: Sequence[LabelledKernel], feature_names: Sequence[str]) -> None:
        self.tokens = [each.tokens for each in kernels]
        self.features = torch.tensor([feature_vector(feature_names, each.features) for each in kernels])
        self.launches, self.log_speedups, self.weights = (
            pad_sequence([torch.from_numpy(each) for each in arrays], batch_first=True)
            for arrays in zip(*((each.launch_vectors(), each.speedups, each.weights) for each in kernels), strict=True)
        )
        self.log_speedups.log_()

    @property
    def steps(self) -> int:
        return -(-len(self.tokens) // _KERNELS_PER_STEP)

    def batches(self, random: Random, *, is_augmented: bool) -> Iterator[Batch]:
        torch.manual_seed(random.getrandbits(63))
        for kernels in self._groups(random):
            drawn = torch.multinomial(self.weights[kernels], _LAUNCHES_PER_STEP, replacement=True)
            chosen = (torch.tensor(kernels).unsqueeze(1), drawn)
            texts = [respell(self.tokens[each], random) if is_augmented else self.tokens[each] for each in kernels]
            tokens = _token_batch(texts, _TOKEN_NOISE * is_augmented)
            features = _feature_batch(self.features[kernels], _FEATURE_NOISE * is_augmented)
            launches = self.launches[chosen]
            if is_augmented:
                launches[..., SHAPE_WIDTH] *= torch.rand(drawn.shape) > _WITHOUT_EFFORT
            yield Batch(tokens, launches, features, self.log_speedups[chosen])

    def _groups(self, random: Random) -> list[list[int]]:
        """Kernels of like length go together, since a batch costs what its longest kernel does."""
        order = random.sample(range(len(self.tokens)), len(self.tokens))
        groups = []
        for start in range(0, len(order), size := _KERNELS_PER_STEP * _STEPS_PER_BUCKET):
            bucket = sorted(order[start : start + size], key=lambda kernel: len(self.tokens[kernel]))
            groups += [bucket[first : first + _KERNELS_PER_STEP] for first in range(0, len(bucket), _KERNELS_PER_STEP)]
        random.shuffle(groups)
        return groups


def _token_batch(kernels: list[list[str]], noise: float) -> Tensor:
    """As `encode` gives them, less the padding that all have, and with a few tokens made unknown."""
    length = min(-(-max(1, *map(len, kernels)) // POOL) * POOL, SEQUENCE_LENGTH)
    padded = [[PAD] * (length - len(tokens)) + tokens[:length] for tokens in kernels]
    numbers = torch.tensor([[TOKEN_IDS[token] for token in tokens] for tokens in padded])
    is_hidden = (torch.rand(numbers.shape) < noise) & (numbers != TOKEN_IDS[PAD])
    return numbers.masked_fill(is_hidden, TOKEN_IDS[UNKNOWN])


def _feature_batch(features: Tensor, noise: float) -> Tensor:
    """Each kernel's features for each launch, some of them hidden. The layout is that of `feature_vector`."""
    noisy = features + noise * torch.randn_like(features) * (features != 0)
    batch = noisy.unsqueeze(1).repeat(1, _LAUNCHES_PER_STEP, 1)
    draws = torch.rand(batch.shape[:2])
    batch[..., 0] = features[:, :1] * (draws > _WITHOUT_FEATURES)
    batch[..., 1] = features[:, 1:2] * (draws > _WITHOUT_FEATURES + _WITHOUT_REGISTERS)
    return batch
