"""Models with fixed scores, by which a test decides what a build chooses."""

import math
from collections.abc import Mapping
from pathlib import Path

import torch

from predictor.candidates import CANDIDATES
from predictor.metadata import Metadata
from predictor.query import LAUNCH_WIDTH, feature_width
from training.errors import TrainingError
from training.model.architectures import POOL
from training.model.export import export
from training.model.network import SpeedupNetwork

_UNLISTED_SPEEDUP = 0.9


def export_constant(path: Path, speedups: Mapping[str, float], doubt: float = 1) -> None:
    """A model that gives the same scores to every kernel, to try out a decision.

    Unlisted candidates score 0.9. A lower bound is the score over `doubt`.
    """
    for candidate, speedup in speedups.items():
        if candidate not in CANDIDATES:
            raise TrainingError(f"{candidate!r} is not a candidate; they are {' '.join(CANDIDATES)}")
        if not speedup > 0:
            raise TrainingError(f"the speedup of {candidate} must be positive, not {speedup}")
    network = SpeedupNetwork(feature_names=())
    with torch.no_grad():
        network.output.weight.zero_()
        network.output.bias.copy_(
            torch.tensor([math.log(speedups.get(name, _UNLISTED_SPEEDUP)) for name in CANDIDATES])
        )
        for parameter in network.spread.parameters():
            parameter.zero_()
        _, spreads = network(
            torch.ones(1, POOL).long(), torch.zeros(1, 1, LAUNCH_WIDTH), torch.zeros(1, 1, feature_width(()))
        )
        network.spread_scale.fill_(math.log(doubt) / spreads.mean())
    export(network, path, Metadata("estimated", (), origin="constant scores"))
