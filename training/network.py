"""The network that predicts the logarithm of each candidate's speedup, and how far below that it may lie."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from predictor.candidates import CANDIDATES
from predictor.metadata import Metadata
from predictor.query import LAUNCH_WIDTH, feature_width
from training.architectures import ARCHITECTURES
from training.errors import TrainingError
from training.layers import Standardize, dense_stack

DENSE_WIDTHS = (192, 128, 32)
_FIRST_LOG_SPREAD = -3.0


def require_architecture(name: str) -> str:
    if name not in ARCHITECTURES:
        raise TrainingError(f"there is no architecture {name!r}; choose from {', '.join(ARCHITECTURES)}")
    return name


class SpeedupNetwork(nn.Module):
    """Reads each kernel once, and answers many queries about it."""

    spread_scale: Tensor

    def __init__(self, feature_names: Sequence[str], architecture: str = Metadata.architecture) -> None:
        super().__init__()
        self.feature_names = tuple(feature_names)
        self.encoder = ARCHITECTURES[require_architecture(architecture)]()
        self.launch_scale = Standardize(LAUNCH_WIDTH)
        self.feature_scale = Standardize(feature_width(feature_names))
        # One dense layer over code, launch and features, in two parts so that the code's is computed once a kernel.
        self.join_code = nn.Linear(self.encoder.output_width, DENSE_WIDTHS[0], bias=False)
        self.join_query = nn.Linear(LAUNCH_WIDTH + feature_width(feature_names), DENSE_WIDTHS[0])
        self.dense = dense_stack(DENSE_WIDTHS)
        self.output = nn.Linear(DENSE_WIDTHS[-1], len(CANDIDATES))
        # With a layer of its own, so that learning the bounds costs the predictions nothing.
        self.spread = nn.Sequential(dense_stack((sum(DENSE_WIDTHS[::2]), 64)), nn.Linear(64, len(CANDIDATES)))
        self.register_buffer("spread_scale", torch.ones(()))

    @property
    def device(self) -> torch.device:
        return self.spread_scale.device

    def forward(self, tokens: Tensor, launches: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """[kernels, time], [kernels, queries, width] and the same, to two of [kernels, queries, candidates]."""
        code = self.join_code(self.encoder(tokens)).unsqueeze(1)
        query = self.join_query(torch.cat([self.launch_scale(launches), self._known_features(features)], dim=2))
        joined = nn.functional.silu(code + query)
        hidden = self.dense(joined)
        spreads = self.spread(torch.cat([joined, hidden], dim=2).detach())
        return self.output(hidden), nn.functional.softplus(spreads + _FIRST_LOG_SPREAD)

    def _known_features(self, features: Tensor) -> Tensor:
        """Standardized, with zero for what is unknown. The layout is that of `feature_vector`."""
        has_features, has_registers = features[..., 0:1], features[..., 1:2]
        scaled = self.feature_scale(features)
        parts = [has_features, has_registers, scaled[..., 2:3] * has_registers, scaled[..., 3:] * has_features]
        return torch.cat(parts, dim=2)
