"""DeepTune's classifier around any encoder: code and numbers, batch normalisation, 32 units, a score for each class."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from predictor.vocabulary import PAD, TOKEN_IDS
from training.model.architectures import ARCHITECTURES
from training.studies.thesis.cases import Cases, Floats, Tokens
from training.studies.thesis.settings import Settings

_DENSE_WIDTH = 32
_SHORTEST_BUCKET = 128
_KERNELS_PER_BUCKET = 256


class Classifier(nn.Module):
    def __init__(self, settings: Settings, gpus: int, numbers: int, classes: int) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = ARCHITECTURES[settings.architecture]()
        width = self.encoder.output_width + numbers
        self.norm = nn.BatchNorm1d(gpus * width)
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.Linear(width, _DENSE_WIDTH),
                nn.ReLU(),
                nn.Dropout(settings.dropout),
                nn.Linear(_DENSE_WIDTH, classes),
            )
            for _ in range(gpus)
        )

    def forward(self, cases: Cases) -> Tensor:
        """[cases, GPUs, classes], before the softmax."""
        inputs = self.norm(self._joined(cases)).view(len(cases), len(self.heads), -1)
        return torch.stack([head(inputs[:, gpu]) for gpu, head in enumerate(self.heads)], dim=1)

    def settle(self, cases: Cases) -> None:
        """Normalises by these cases from now on. After few steps, the running averages lag behind the weights."""
        with torch.no_grad():
            self.norm.running_var, self.norm.running_mean = torch.var_mean(self._joined(cases), dim=0, correction=0)

    def probabilities(self, cases: Cases) -> Floats:
        with torch.no_grad():
            found: Floats = self.eval()(cases).softmax(2).double().cpu().numpy()
        return found

    def _joined(self, cases: Cases) -> Tensor:
        code = self._encoded(cases.tokens).unsqueeze(1).expand(-1, len(self.heads), -1)
        return torch.cat([code, torch.from_numpy(cases.numbers).to(code)], dim=2).flatten(1)

    def _encoded(self, kernels: Sequence[Tokens]) -> Tensor:
        """Reads each distinct kernel once, together with those of about its length."""
        buckets: dict[int, list[Tokens]] = defaultdict(list)
        for kernel in dict.fromkeys(kernels):
            length = max(min(len(kernel), self.settings.tokens), _SHORTEST_BUCKET)
            buckets[(length - 1).bit_length()].append(kernel)
        vectors = torch.cat(
            [
                self._read(bucket[start : start + _KERNELS_PER_BUCKET])
                for bucket in buckets.values()
                for start in range(0, len(bucket), _KERNELS_PER_BUCKET)
            ]
        )
        rows = {kernel: row for row, kernel in enumerate(each for bucket in buckets.values() for each in bucket)}
        return vectors[[rows[kernel] for kernel in kernels]]

    def _read(self, kernels: Sequence[Tokens]) -> Tensor:
        device = self.norm.weight.device
        rows = [_numbers(kernel)[: self.settings.tokens] for kernel in kernels]
        tokens = pad_sequence(rows, batch_first=True, padding_value=TOKEN_IDS[PAD], padding_side="left")
        with torch.autocast(device.type, torch.bfloat16, enabled=self.settings.bfloat16):
            vectors: Tensor = self.encoder(tokens.to(device))
        return vectors.float()


def has_bfloat16() -> bool:
    """Whether torch can train an LSTM in it on this processor, which only trying shows."""
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad(), torch.autocast("cpu", torch.bfloat16):
            nn.LSTM(8, 8)(torch.zeros(2, 2, 8))[0].sum().backward()
    except RuntimeError:
        return False
    return True


@lru_cache(maxsize=1 << 15)
def _numbers(kernel: Tokens) -> Tensor:
    return torch.tensor([TOKEN_IDS[token] for token in kernel or (PAD,)])
