"""The network that predicts the logarithm of each candidate's speedup, and how far below that it may lie."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from predictor.candidates import CANDIDATES
from predictor.metadata import Metadata
from predictor.model import UNSCORED
from predictor.query import LAUNCH_WIDTH, SHAPE_WIDTH, feature_width
from training.errors import TrainingError
from training.model.architectures import ARCHITECTURES
from training.model.layers import Standardize, dense_stack

DENSE_WIDTHS = (256, 160, 64)
_FIRST_LOG_SPREAD = -3.0


def require_architecture(name: str) -> str:
    if name not in ARCHITECTURES:
        raise TrainingError(f"there is no architecture {name!r}; choose from {', '.join(ARCHITECTURES)}")
    return name


class SpeedupNetwork(nn.Module):
    """Reads each kernel once, and answers many queries about it."""

    spread_scale: Tensor

    def __init__(
        self,
        feature_names: Sequence[str],
        architecture: str = Metadata.architecture,
        launch_width: int = LAUNCH_WIDTH,
        widths: Sequence[int] = DENSE_WIDTHS,
    ) -> None:
        super().__init__()
        self.feature_names, self.launch_width = tuple(feature_names), launch_width
        self.encoder = ARCHITECTURES[require_architecture(architecture)]()
        self.launch_scale = Standardize(launch_width)
        self.feature_scale = Standardize(feature_width(feature_names))
        # One dense layer over code, launch and features, in two parts so that the code's is computed once a kernel.
        self.join_code = nn.Linear(self.encoder.output_width, widths[0], bias=False)
        self.join_query = nn.Linear(launch_width + feature_width(feature_names), widths[0])
        self.dense = dense_stack(widths)
        self.output = nn.Linear(widths[-1], len(CANDIDATES))
        # With a layer of its own, so that learning the bounds costs the predictions nothing.
        self.spread = nn.Sequential(dense_stack((sum(widths[::2]), 64)), nn.Linear(64, len(CANDIDATES)))
        self.register_buffer("spread_scale", torch.ones(()))

    @classmethod
    def with_weights(cls, metadata: Metadata, weights: Mapping[str, Tensor]) -> "SpeedupNetwork":
        """Its layers are as wide as the weights say. Where `metadata` reads less of a launch, the rest is dropped."""
        inner = [len(each) for name, each in weights.items() if name.startswith("dense.") and each.dim() == 2]
        widths, kept = (len(weights["join_query.bias"]), *inner), metadata.launch_width
        given, joining = len(weights["launch_scale.mean"]), weights["join_query.weight"]
        cut = {name: each[:kept] for name, each in weights.items() if name.startswith("launch_scale.")}
        cut["join_query.weight"] = torch.cat([joining[:, :kept], joining[:, given:]], dim=1)
        # A model with fewer candidates starts out expecting a loss from the others.
        for layer, bias in (("output", UNSCORED), ("spread.1", 0)):
            missing = len(CANDIDATES) - len(weights[f"{layer}.bias"])
            cut[f"{layer}.weight"] = nn.functional.pad(weights[f"{layer}.weight"], (0, 0, 0, missing))
            cut[f"{layer}.bias"] = nn.functional.pad(weights[f"{layer}.bias"], (0, missing), value=bias)
        network = cls(metadata.feature_names, metadata.architecture, kept, widths)
        network.load_state_dict({**weights, **cut})
        return network

    @property
    def device(self) -> torch.device:
        return self.spread_scale.device

    def forward(self, tokens: Tensor, launches: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """[kernels, time], [kernels, queries, width] and the same, to two of [kernels, queries, candidates]."""
        code = self.join_code(self.encoder(tokens)).unsqueeze(1)
        query = self.join_query(torch.cat([self._known_launches(launches), self._known_features(features)], dim=2))
        joined = nn.functional.silu(code + query)
        hidden = self.dense(joined)
        spreads = self.spread(torch.cat([joined, hidden], dim=2).detach())
        return self.output(hidden), nn.functional.softplus(spreads + _FIRST_LOG_SPREAD)

    def _known_launches(self, launches: Tensor) -> Tensor:
        """Standardized, with zero for an unknown effort, which therefore has the same effect as none."""
        scaled = self.launch_scale(launches[..., : self.launch_width])
        if self.launch_width == SHAPE_WIDTH:
            return scaled  # type: ignore[no-any-return]
        has_effort = launches[..., SHAPE_WIDTH : SHAPE_WIDTH + 1]
        return torch.cat([scaled[..., :SHAPE_WIDTH], has_effort, scaled[..., SHAPE_WIDTH + 1 :] * has_effort], dim=2)

    def _known_features(self, features: Tensor) -> Tensor:
        """Standardized, with zero for what is unknown. The layout is that of `feature_vector`."""
        has_features, has_registers = features[..., 0:1], features[..., 1:2]
        scaled = self.feature_scale(features)
        parts = [has_features, has_registers, scaled[..., 2:3] * has_registers, scaled[..., 3:] * has_features]
        return torch.cat(parts, dim=2)
