"""Writes a network as the ONNX file that `predictor` loads."""

import io
import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from predictor.candidates import CANDIDATES
from predictor.gpus import GPUS
from predictor.metadata import Metadata
from predictor.model import INPUT_NAMES, OUTPUT_NAME
from predictor.query import LAUNCH_WIDTH, feature_width
from predictor.tokens import SEQUENCE_LENGTH
from training.errors import TrainingError
from training.files import write_atomically
from training.network import SpeedupNetwork

_OPSET = 17
_UNLISTED_SPEEDUP = 0.9


class _OneKernel(nn.Module):
    def __init__(self, network: SpeedupNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: Tensor, launches: Tensor, features: Tensor) -> Tensor:
        log_speedups: Tensor = self.network(tokens, launches.unsqueeze(0), features.unsqueeze(0))
        return log_speedups.reshape(-1, len(CANDIDATES))


def export(network: SpeedupNetwork, path: Path, origin: str, measured: Sequence[str] = ()) -> None:
    """Its labels were estimated, except for the cards named in `measured`. `origin` tells a reader of the file more."""
    example = (
        torch.ones(1, SEQUENCE_LENGTH, dtype=torch.int64),
        torch.zeros(2, LAUNCH_WIDTH),
        torch.zeros(2, feature_width(network.feature_names)),
    )
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter needs no further package. It warns of its age, and of LSTM batches, which are 1 here.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _OneKernel(network).eval(),
            example,
            buffer,  # type: ignore[arg-type]
            input_names=list(INPUT_NAMES),
            output_names=[OUTPUT_NAME],
            dynamic_axes={name: {0: "queries"} for name in (*INPUT_NAMES[1:], OUTPUT_NAME)},
            opset_version=_OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    sms = tuple(sorted({gpu.sm for gpu in GPUS if gpu.name in measured}))
    metadata = Metadata("estimated", network.feature_names, sms, origin, tuple(measured))
    onnx.helper.set_model_props(model, metadata.to_properties())
    write_atomically(path, model.SerializeToString())


def export_constant(path: Path, speedups: Mapping[str, float]) -> None:
    """A model that gives the same scores to every kernel, to try out a decision. Unlisted candidates score 0.9."""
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
    export(network, path, origin="constant scores")
