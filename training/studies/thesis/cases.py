"""What a learner is shown. Labels travel apart from it, so that those of held-out cases never reach one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Tokens = tuple[str, ...]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Cases:
    """A case is a kernel at one input size, on each of several GPUs."""

    tokens: list[Tokens]
    numbers: Floats
    """[cases, GPUs, width]: what joins the code before the dense layer. The width may be zero."""

    def __len__(self) -> int:
        return len(self.tokens)

    def take(self, indices: Integers) -> "Cases":
        return Cases([self.tokens[index] for index in indices], self.numbers[indices])

    def on_gpu(self, gpu: int) -> "Cases":
        return Cases(self.tokens, self.numbers[:, gpu : gpu + 1])


def code_alone(tokens: list[Tokens], gpus: int = 1) -> Cases:
    return Cases(tokens, np.zeros((len(tokens), gpus, 0)))
