"""The CNN, its training, and its export as the ONNX file that predictor/traffic.py loads.

It reads three heat maps: cells over the largest cell, cells over their SM's largest, and SMs' totals. Its convolutions
are pooled over the whole matrix, so any number of SMs fits. Its probabilities are not calibrated.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from clangpass.support.files import write_atomically
from predictor import traffic
from predictor.metadata import sealed
from predictor.traffic import CHANNELS, PARTITIONS, PATTERNS, heat_maps
from training.model.export import traced
from training.studies.traffic.samples import Sample, labels_of

_BATCH = 24
_LEARNING_RATE = 0.01
_SMOOTHING = 0.03


class _Convolution(nn.Module):
    """Partitions form a ring, and SMs a line of any length."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=(0, 1))

    def forward(self, maps: Tensor) -> Tensor:
        return torch.relu(self.convolution(torch.cat([maps[:, :, -1:], maps, maps[:, :, :1]], dim=2)))


class TrafficNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(_Convolution(CHANNELS, 16), _Convolution(16, 16, 2), _Convolution(16, 32))
        self.hidden = nn.Sequential(nn.Linear(3 * 32 + CHANNELS, 48), nn.ReLU())
        self.output = nn.Linear(48, len(PATTERNS))

    def features(self, maps: Tensor) -> Tensor:
        found = self.convolutions(2 * maps - 1)
        # Pooling makes it blind to where a pattern lies, and to the number of SMs.
        average, strongest = found.mean(dim=2), found.max(dim=2).values
        pooled = average.mean(dim=2), strongest.mean(dim=2), average.max(dim=2).values
        # A column and a group differ in a small share of busy SMs, which shows best on a logarithmic scale.
        brightness = maps.mean(dim=(2, 3)).log()
        hidden: Tensor = self.hidden(torch.cat([*pooled, brightness], dim=1))
        return hidden

    def forward(self, maps: Tensor) -> Tensor:
        scores: Tensor = self.output(self.features(maps))
        return scores


def fit(samples: Sequence[Sample], epochs: int, seed: int) -> TrafficNetwork:
    torch.manual_seed(seed)
    network, random = TrafficNetwork(), np.random.default_rng(seed)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    labels, groups = torch.from_numpy(labels_of(samples)), _by_width(samples)
    batches = [
        (maps, indices, part)
        for _ in range(epochs)
        for indices, maps in groups
        for part in torch.randperm(len(maps)).tensor_split(max(1, len(maps) // _BATCH))
    ]
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, total_steps=len(batches))
    for position in random.permutation(len(batches)):
        maps, indices, part = batches[position]
        # Moving an array in memory, or numbering the blocks backwards, keeps the pattern.
        moved = maps[part].roll(int(random.integers(PARTITIONS)), 2).flip([d for d in (2, 3) if random.integers(2)])
        loss = nn.functional.cross_entropy(network(moved), labels[indices[part]], label_smoothing=_SMOOTHING)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
    return network.eval()


@torch.no_grad()
def features_and_guesses(
    network: TrafficNetwork, samples: Sequence[Sample]
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    features = torch.empty(len(samples), network.output.in_features)
    for indices, maps in _by_width(samples):
        features[indices] = network.features(maps)
    return features.numpy(), network.output(features).argmax(dim=1).numpy()


def export(network: TrafficNetwork, path: Path, origin: str) -> None:
    example, axes = {traffic.INPUT_NAME: torch.ones(1, CHANNELS, PARTITIONS, 16)}, {traffic.INPUT_NAME: {3: "sms"}}
    model = traced(nn.Sequential(network, nn.Softmax(dim=1)), example, [traffic.OUTPUT_NAME], axes)
    properties = {
        traffic.VERSION_KEY: str(traffic.FORMAT_VERSION),
        traffic.PATTERNS_KEY: " ".join(PATTERNS),
        traffic.ORIGIN_KEY: origin,
    }
    onnx.helper.set_model_props(model, properties)
    write_atomically(path, sealed(model.SerializeToString()))


def _by_width(samples: Sequence[Sample]) -> list[tuple[Tensor, Tensor]]:
    """For each number of SMs, the samples' positions and their heat maps."""
    positions = defaultdict(list)
    for position, sample in enumerate(samples):
        positions[sample.matrix.shape[1]].append(position)
    return [
        (torch.tensor(group), torch.from_numpy(np.array([heat_maps(samples[each].matrix) for each in group])))
        for group in positions.values()
    ]
