"""A network in training, as a file."""

import io
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch

from clangpass.support.files import write_atomically
from predictor.metadata import Metadata
from training.errors import TrainingError
from training.model.network import SpeedupNetwork

CHECKPOINT_FORMAT = 2

T = TypeVar("T")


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
        save_state(path, CHECKPOINT_FORMAT, {**vars(self), "metadata": asdict(self.metadata)})

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        if not path.is_file():
            raise TrainingError(f"there is no checkpoint {path}; `clangpass-train train` writes it")

        def read(fields: dict[str, Any]) -> Checkpoint:
            return cls(metadata=Metadata(**fields.pop("metadata")), **fields)

        return load_state(path, CHECKPOINT_FORMAT, read)

    def network(self) -> SpeedupNetwork:
        return SpeedupNetwork.with_weights(self.metadata, self.weights).eval()


def save_state(path: Path, version: int, fields: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save({"format": version, **fields}, buffer)
    write_atomically(path, buffer.getvalue())


def load_state(path: Path, version: int, read: Callable[[dict[str, Any]], T]) -> T:
    try:
        fields = torch.load(path, "cpu", weights_only=True)
        if (found := fields.pop("format")) == version:
            return read(fields)
    except Exception:  # torch.load's errors have no common base
        raise TrainingError(f"the checkpoint {path} is damaged; delete it to train afresh") from None
    raise TrainingError(f"the checkpoint {path} has format {found}, and this clangpass reads {version}")
