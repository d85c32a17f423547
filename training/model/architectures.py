"""The seven encoders of the thesis's chapter 4, by name. Each reads tokens [kernels, time] into one vector a kernel.

None lets padding in front change its result, and each exports to ONNX.
"""

from collections.abc import Callable, Mapping
from functools import partial

from torch import Tensor, nn

from training.model.layers import Attention, BiLstm, FinalState, Lstm, PooledConvolution, TokenEmbedding

WIDTH = 64
PHRASE = 3
POOL = 4


class Encoder(nn.Module):
    """An embedding, sequence layers, and a summary of their result. Saved weights go by these attributes' names."""

    def __init__(self, *layers: Callable[[], nn.Module]) -> None:
        super().__init__()
        self.embedding = TokenEmbedding(WIDTH)
        self.sequence_layers = nn.ModuleList(make() for make in layers)
        self.output_width = 2 * WIDTH if isinstance(self.sequence_layers[-1], BiLstm) else WIDTH

    def forward(self, tokens: Tensor) -> Tensor:
        values, mask = self.embedding(tokens)
        for layer in self.sequence_layers:
            values, mask = layer(values, mask)
        return self.summarize(values, mask)

    def summarize(self, values: Tensor, mask: Tensor) -> Tensor:
        raise NotImplementedError


class FinalStateEncoder(Encoder):
    """Keeps the state in which the last layer ends."""

    def __init__(self, *layers: Callable[[], nn.Module]) -> None:
        super().__init__(*layers)
        self.final_state = FinalState(both_directions=isinstance(self.sequence_layers[-1], BiLstm))

    def summarize(self, values: Tensor, mask: Tensor) -> Tensor:
        summary: Tensor = self.final_state(values, mask)
        return summary


class AttentionEncoder(Encoder):
    """Weighs all states of the last layer."""

    def __init__(self, *layers: Callable[[], nn.Module]) -> None:
        super().__init__(*layers)
        self.attention = Attention(self.output_width)

    def summarize(self, values: Tensor, mask: Tensor) -> Tensor:
        summary: Tensor = self.attention(values, mask)
        return summary


_convolution = partial(PooledConvolution, WIDTH, WIDTH, PHRASE, POOL)
_lstm = partial(Lstm, WIDTH, WIDTH)
_bilstm = partial(BiLstm, WIDTH, WIDTH)

ARCHITECTURES: Mapping[str, Callable[[], Encoder]] = {
    "deeptune": partial(FinalStateEncoder, _lstm, _lstm),
    "cnn-deeptune": partial(FinalStateEncoder, _convolution, _lstm, _lstm),
    "bilstm": partial(FinalStateEncoder, _bilstm),
    "bilstm-lstm": partial(FinalStateEncoder, _bilstm, partial(Lstm, 2 * WIDTH, WIDTH)),
    "bilstm-bilstm": partial(FinalStateEncoder, _bilstm, partial(BiLstm, 2 * WIDTH, WIDTH)),
    "attention": partial(AttentionEncoder, _lstm, _lstm),
    # The thesis's own proposal, and the shipped model's encoder.
    "cnn-bilstm-attention": partial(AttentionEncoder, _convolution, _bilstm),
}
