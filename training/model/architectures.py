"""The seven encoders of the thesis's chapter 4, by name. Each reads tokens [kernels, time] into one vector a kernel.

None lets padding in front change its result, and each exports to ONNX.
"""

from collections.abc import Callable, Iterable, Mapping

from torch import Tensor, nn

from training.model.layers import Attention, BiLstm, FinalState, Lstm, PooledConvolution, TokenEmbedding

WIDTH = 64
PHRASE = 3
POOL = 4


class Encoder(nn.Module):
    """An embedding, sequence layers, and a summary of their result. Saved weights go by these attributes' names."""

    def __init__(self, embedding: TokenEmbedding, layers: Iterable[nn.Module], output_width: int) -> None:
        super().__init__()
        self.embedding = embedding
        self.sequence_layers = nn.ModuleList(layers)
        self.output_width = output_width

    def forward(self, tokens: Tensor) -> Tensor:
        values, mask = self.embedding(tokens)
        for layer in self.sequence_layers:
            values, mask = layer(values, mask)
        return self.summarize(values, mask)

    def summarize(self, values: Tensor, mask: Tensor) -> Tensor:
        raise NotImplementedError


class FinalStateEncoder(Encoder):
    """Keeps the state in which the last layer ends."""

    def __init__(self, embedding: TokenEmbedding, layers: Iterable[nn.Module], output_width: int) -> None:
        super().__init__(embedding, layers, output_width)
        self.final_state = FinalState(both_directions=isinstance(self.sequence_layers[-1], BiLstm))

    def summarize(self, values: Tensor, mask: Tensor) -> Tensor:
        summary: Tensor = self.final_state(values, mask)
        return summary


class AttentionEncoder(Encoder):
    """Weighs all states of the last layer."""

    def __init__(self, embedding: TokenEmbedding, layers: Iterable[nn.Module], output_width: int) -> None:
        super().__init__(embedding, layers, output_width)
        self.attention = Attention(output_width)

    def summarize(self, values: Tensor, mask: Tensor) -> Tensor:
        summary: Tensor = self.attention(values, mask)
        return summary


class CnnBiLstmAttention(AttentionEncoder):
    """The thesis's own proposal, and the shipped model's encoder."""

    def __init__(self, width: int = WIDTH) -> None:
        super().__init__(TokenEmbedding(width), [_convolution(width), BiLstm(width, width)], 2 * width)


def deeptune(width: int = WIDTH) -> Encoder:
    return FinalStateEncoder(TokenEmbedding(width), _two_lstms(width), width)


def cnn_deeptune(width: int = WIDTH) -> Encoder:
    return FinalStateEncoder(TokenEmbedding(width), [_convolution(width), *_two_lstms(width)], width)


def bilstm(width: int = WIDTH) -> Encoder:
    return FinalStateEncoder(TokenEmbedding(width), [BiLstm(width, width)], 2 * width)


def bilstm_lstm(width: int = WIDTH) -> Encoder:
    return FinalStateEncoder(TokenEmbedding(width), [BiLstm(width, width), Lstm(2 * width, width)], width)


def bilstm_bilstm(width: int = WIDTH) -> Encoder:
    return FinalStateEncoder(TokenEmbedding(width), [BiLstm(width, width), BiLstm(2 * width, width)], 2 * width)


def attention(width: int = WIDTH) -> Encoder:
    return AttentionEncoder(TokenEmbedding(width), _two_lstms(width), width)


def _convolution(width: int) -> nn.Module:
    return PooledConvolution(width, width, PHRASE, POOL)


def _two_lstms(width: int) -> list[nn.Module]:
    return [Lstm(width, width), Lstm(width, width)]


# Each takes an optional `width`, of the embedding and of every layer.
ARCHITECTURES: Mapping[str, Callable[..., Encoder]] = {
    "deeptune": deeptune,
    "cnn-deeptune": cnn_deeptune,
    "bilstm": bilstm,
    "bilstm-lstm": bilstm_lstm,
    "bilstm-bilstm": bilstm_bilstm,
    "attention": attention,
    "cnn-bilstm-attention": CnnBiLstmAttention,
}
