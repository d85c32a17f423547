"""Writes a network as the ONNX file that `predictor` loads."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from clangpass.support.files import write_atomically
from predictor.candidates import CANDIDATES
from predictor.metadata import Metadata, sealed
from predictor.model import INPUT_NAMES, OUTPUT_NAMES, Model
from predictor.query import feature_width
from predictor.tokens import SEQUENCE_LENGTH
from training.model.network import SpeedupNetwork

_OPSET = 17
_WIDEST_SPREAD = 3.0
_KEPT = "clangpass.weights."


class _OneKernel(nn.Module):
    def __init__(self, network: SpeedupNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: Tensor, launches: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.network(tokens, launches.unsqueeze(0), features.unsqueeze(0))
        log_speedups, spreads = (each.reshape(-1, len(CANDIDATES)) for each in outputs)
        return log_speedups, log_speedups - (self.network.spread_scale * spreads).clamp(max=_WIDEST_SPREAD)


def export(network: SpeedupNetwork, path: Path, metadata: Metadata) -> None:
    example = (
        torch.ones(1, SEQUENCE_LENGTH, dtype=torch.int64),
        torch.zeros(2, network.launch_width),
        torch.zeros(2, feature_width(network.feature_names)),
    )
    axes = {name: {0: "queries"} for name in (*INPUT_NAMES[1:], *OUTPUT_NAMES)}
    model = traced(_OneKernel(network), dict(zip(INPUT_NAMES, example, strict=True)), OUTPUT_NAMES, axes)
    # The exporter reorders and renames weights. onnxruntime ignores this second copy, from which training can go on.
    weights = network.state_dict().items()
    model.graph.initializer.extend(onnx.numpy_helper.from_array(each.numpy(), _KEPT + name) for name, each in weights)
    onnx.helper.set_model_props(model, metadata.to_properties())
    write_atomically(path, sealed(model.SerializeToString()))


def traced(
    network: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str], axes: Mapping[str, Mapping[int, str]]
) -> onnx.ModelProto:
    """`inputs` are examples, and `axes` those whose length may be another."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter needs no further package. It warns of its age, and of LSTM batches, which are 1 here.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=_OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def network_in(model: Model, metadata: Metadata) -> SpeedupNetwork:
    tensors = (each for each in onnx.load(model.path).graph.initializer if each.name.startswith(_KEPT))
    weights = {each.name[len(_KEPT) :]: torch.tensor(onnx.numpy_helper.to_array(each)) for each in tensors}
    return SpeedupNetwork.with_weights(metadata, weights)
