"""A network in training, as a file."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from training.errors import TrainingError
from training.files import write_atomically
from training.network import SpeedupNetwork

CHECKPOINT_FORMAT = 1


@dataclass(frozen=True)
class Checkpoint:
    run: str  # a hash of the kernels and the settings
    epochs_done: int
    origin: str
    feature_names: tuple[str, ...]
    weights: dict[str, Any]
    optimizer: dict[str, Any]
    measured_gpus: tuple[str, ...] = ()

    def save(self, path: Path) -> None:
        buffer = io.BytesIO()
        torch.save({"format": CHECKPOINT_FORMAT, **vars(self)}, buffer)
        write_atomically(path, buffer.getvalue())

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        if not path.is_file():
            raise TrainingError(f"there is no checkpoint {path}; `clangpass-train train` writes it")
        try:
            fields = torch.load(path, weights_only=True)
            version = fields.pop("format")
            if version == CHECKPOINT_FORMAT:
                return cls(**fields)
        except Exception:  # torch.load's errors have no common base
            raise TrainingError(f"the checkpoint {path} is damaged; delete it to train afresh") from None
        raise TrainingError(f"the checkpoint {path} has format {version}, and this clangpass reads {CHECKPOINT_FORMAT}")

    def network(self) -> SpeedupNetwork:
        network = SpeedupNetwork(self.feature_names)
        network.load_state_dict(self.weights)
        return network.eval()
