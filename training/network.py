"""The CNN-BiLSTM-Attention network, which predicts the logarithm of each candidate's speedup."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from predictor.candidates import CANDIDATES
from predictor.query import LAUNCH_WIDTH, feature_width
from training.architectures import CnnBiLstmAttention
from training.layers import Standardize, dense_stack

DENSE_WIDTHS = (192, 128, 32)


class SpeedupNetwork(nn.Module):
    """Reads each kernel once, and answers many queries about it."""

    def __init__(self, feature_names: Sequence[str], dense_widths: Sequence[int] = DENSE_WIDTHS) -> None:
        super().__init__()
        self.feature_names = tuple(feature_names)
        self.dense_widths = tuple(dense_widths)
        self.encoder = CnnBiLstmAttention()
        self.launch_scale = Standardize(LAUNCH_WIDTH)
        self.feature_scale = Standardize(feature_width(feature_names))
        # One dense layer over code, launch and features, in two parts so that the code's is computed once a kernel.
        self.join_code = nn.Linear(self.encoder.output_width, dense_widths[0], bias=False)
        self.join_query = nn.Linear(LAUNCH_WIDTH + feature_width(feature_names), dense_widths[0])
        self.dense = dense_stack(dense_widths)
        self.output = nn.Linear(dense_widths[-1], len(CANDIDATES))

    def forward(self, tokens: Tensor, launches: Tensor, features: Tensor) -> Tensor:
        """[kernels, time], [kernels, queries, width] and the same, to [kernels, queries, candidates]."""
        code = self.join_code(self.encoder(tokens)).unsqueeze(1)
        query = self.join_query(torch.cat([self.launch_scale(launches), self._known_features(features)], dim=2))
        log_speedups: Tensor = self.output(self.dense(nn.functional.silu(code + query)))
        return log_speedups

    def _known_features(self, features: Tensor) -> Tensor:
        """Standardized, with zero for what is unknown. The layout is that of `feature_vector`."""
        has_features, has_registers = features[..., 0:1], features[..., 1:2]
        scaled = self.feature_scale(features)
        parts = [has_features, has_registers, scaled[..., 2:3] * has_registers, scaled[..., 3:] * has_features]
        return torch.cat(parts, dim=2)
