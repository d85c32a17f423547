"""A network in training, as a file."""

import io
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from clangpass.support.files import write_atomically
from predictor.metadata import Metadata
from training.errors import TrainingError
from training.model.network import SpeedupNetwork

CHECKPOINT_FORMAT = 2


@dataclass(frozen=True)
class Checkpoint:
    run: str  # a hash of the kernels and the settings
    epochs: int
    metadata: Metadata
    weights: dict[str, Any]
    optimizer: dict[str, Any]
    losses: list[list[float]]  # of each finished epoch: in training, and held out

    @property
    def is_finished(self) -> bool:
        return len(self.losses) == self.epochs

    def save(self, path: Path) -> None:
        buffer = io.BytesIO()
        torch.save({"format": CHECKPOINT_FORMAT, **vars(self), "metadata": asdict(self.metadata)}, buffer)
        write_atomically(path, buffer.getvalue())

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        if not path.is_file():
            raise TrainingError(f"there is no checkpoint {path}; `clangpass-train train` writes it")
        try:
            fields = torch.load(path, "cpu", weights_only=True)
            version = fields.pop("format")
            if version == CHECKPOINT_FORMAT:
                return cls(**fields | {"metadata": Metadata(**fields["metadata"])})
        except Exception:  # torch.load's errors have no common base
            raise TrainingError(f"the checkpoint {path} is damaged; delete it to train afresh") from None
        raise TrainingError(f"the checkpoint {path} has format {version}, and this clangpass reads {CHECKPOINT_FORMAT}")

    def network(self) -> SpeedupNetwork:
        return SpeedupNetwork.with_weights(self.metadata, self.weights).eval()
