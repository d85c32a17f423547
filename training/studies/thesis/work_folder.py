"""Keeps each fold's predictions under a hash of all that went into them, so that a command resumes."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from clangpass.support.files import write_atomically
from training.errors import TrainingError
from training.studies.thesis.cases import Floats

RESULT_FORMAT = 1
# Raise it when a learner changes what it makes of the same inputs.
LEARNERS_VERSION = 1


@dataclass(frozen=True)
class Store:
    folder: Path
    report: Callable[[str], None]

    def about(self, subject: str) -> "Store":
        """The same, with progress that says what it belongs to."""
        return Store(self.folder, lambda line: self.report(f"{subject}: {line}"))

    def checkpoint(self, inputs: object) -> Path:
        return self.folder / f"{digest(inputs)}.pt"

    def remember(self, inputs: object, compute: Callable[[], tuple[Floats, list[float]]]) -> Floats:
        """`compute` gives predictions, and a loss curve to keep beside them."""
        path = self.folder / f"{digest(inputs)}.json"
        if not path.exists():
            predictions, losses = compute()
            record = {"format": RESULT_FORMAT, "losses": losses, "predictions": predictions.tolist()}
            write_atomically(path, json.dumps(record).encode())
        return _predictions(path)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps([LEARNERS_VERSION, value], default=_plain).encode()).hexdigest()[:32]


def _plain(value: Any) -> object:
    if is_dataclass(value):
        return vars(value)
    return dict(value) if isinstance(value, Mapping) else value.tolist()  # an array or a tensor


def _predictions(path: Path) -> Floats:
    try:
        record = json.loads(path.read_bytes())
        if (version := record["format"]) == RESULT_FORMAT:
            return np.array(record["predictions"], dtype=np.float64)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise TrainingError(f"the result {path} is damaged; delete it to compute it afresh") from None
    raise TrainingError(f"the result {path} has format {version}, and this clangpass reads {RESULT_FORMAT}")
