"""What the worker tells the wrapper about one run of nvcc."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path

from clangpass.records.decision import Decision, KernelKey
from ir_features.files import replacing


@dataclass(frozen=True)
class Edited:
    """A kernel that was given twins."""

    key: KernelKey
    file: str
    first_line: int
    last_line: int
    names: tuple[str, ...]


@dataclass
class Outcome:
    decisions: list[Decision] = field(default_factory=list)
    remarks: list[Decision] = field(default_factory=list)
    """Those that the configuration asks to be told."""
    lookups: list[str] = field(default_factory=list)
    """How each source fared in the cache."""
    listings: list[str] = field(default_factory=list)
    edited: set[Edited] = field(default_factory=set)
    split_lines: set[tuple[str, int]] = field(default_factory=set)
    error: str | None = None
    traceback: str = ""

    def save(self, folder: Path) -> None:
        with replacing(folder / "outcome") as partial:
            partial.write_bytes(pickle.dumps(self))

    @classmethod
    def load(cls, folder: Path) -> "Outcome":
        path = folder / "outcome"
        outcome: Outcome = pickle.loads(path.read_bytes()) if path.exists() else cls()
        return outcome
