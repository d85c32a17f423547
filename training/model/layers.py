"""The layers that networks are composed from.

Sequence layers map (values [batch, time, width], mask [batch, time]) to the same pair. Padding stands in front, and
none of them lets it change the result, so training can drop the padding that a batch has in common.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from predictor.vocabulary import PAD, TOKEN_IDS, TOKENS


class TokenEmbedding(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.table = nn.Embedding(len(TOKENS), width, padding_idx=TOKEN_IDS[PAD])
        # A token that training never meets keeps its first value, which should then say little.
        with torch.no_grad():
            self.table.weight *= 0.2

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return self.table(tokens), (tokens != TOKEN_IDS[PAD]).float()


class PooledConvolution(nn.Module):
    """Finds short phrases, and shortens the sequence by `pool`. Its windows are counted from the end."""

    def __init__(self, inputs: int, filters: int, width: int, pool: int) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(inputs, filters, width, padding=width // 2)
        self.pool = nn.MaxPool1d(pool)
        self.window = pool

    def forward(self, values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        if missing := -int(values.shape[1]) % self.window:
            values, mask = nn.functional.pad(values, (0, 0, missing, 0)), nn.functional.pad(mask, (missing, 0))
        phrases = torch.relu(self.convolution(values.transpose(1, 2))) * mask.unsqueeze(1)
        return self.pool(phrases).transpose(1, 2), self.pool(mask.unsqueeze(1)).squeeze(1)


class Lstm(nn.Module):
    """Reads the sequence in one direction, and the padding last."""

    def __init__(self, inputs: int, width: int, reverse: bool = False) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, width, batch_first=True)
        self.reverse = reverse

    def forward(self, values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        if self.reverse:
            return self.lstm(values.flip(1))[0].flip(1), mask
        # Packed sequences would do the same, but are several times slower on a CPU.
        padding = (1 - mask).sum(1, keepdim=True).long()
        states = self.lstm(_rotate_left(values, padding))[0]
        return _rotate_left(states, values.shape[1] - padding), mask


def _rotate_left(values: Tensor, steps: Tensor) -> Tensor:
    length = values.shape[1]
    positions = (torch.arange(length, device=values.device) + steps) % length
    return values.gather(1, positions.unsqueeze(2).expand_as(values))


class BiLstm(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.directions = nn.ModuleList([Lstm(inputs, width), Lstm(inputs, width, reverse=True)])

    def forward(self, values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return torch.cat([direction(values, mask)[0] for direction in self.directions], dim=2), mask


class FinalState(nn.Module):
    """The state after the last token. A BiLSTM's backward half ends at the first token instead."""

    def __init__(self, both_directions: bool) -> None:
        super().__init__()
        self.both_directions = both_directions

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        last = values[:, -1] * mask[:, -1:]
        if not self.both_directions:
            return last
        is_first = mask * (mask.cumsum(1) == 1)
        first = (values * is_first.unsqueeze(2)).sum(1)
        half = values.shape[2] // 2
        return torch.cat([last[:, :half], first[:, half:]], dim=1)


class Attention(nn.Module):
    """Sums a sequence into one vector, with learned weights."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = nn.Sequential(nn.Linear(width, width // 2), nn.Tanh(), nn.Linear(width // 2, 1, bias=False))

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        present = mask.unsqueeze(2)
        weights = torch.softmax(self.score(values) - 1e4 * (1 - present), dim=1) * present
        return (weights * values).sum(1)


class Standardize(nn.Module):
    """Centres and scales inputs, and holds them to the range seen in training: beyond it a network only guesses."""

    mean: Tensor
    scale: Tensor
    low: Tensor
    high: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        self.register_buffer("low", torch.full((width,), -1e4))
        self.register_buffer("high", torch.full((width,), 1e4))

    def fit(self, samples: Tensor) -> None:
        self.mean = samples.mean(0)
        self.scale = samples.std(0, correction=0).clamp(min=0.1)
        self.low = samples.amin(0)
        self.high = samples.amax(0)

    def forward(self, values: Tensor) -> Tensor:
        return (torch.minimum(torch.maximum(values, self.low), self.high) - self.mean) / self.scale


def dense_stack(widths: Sequence[int]) -> nn.Sequential:
    return nn.Sequential(*(layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.SiLU())))
