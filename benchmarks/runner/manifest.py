"""What a built folder holds."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from clangpass.support.errors import UsageError
from clangpass.support.files import write_atomically
from training.decoding import decoded

PROGRAM, MANIFEST = "bench", "manifest.json"
LAUNCH = "launch"
"""The benchmark that times launches on the host, and not a kernel's work."""

Role = Literal["original", "default", "forced", "loop", "expert", "library", "copy"]
WRAPPED: tuple[Role, ...] = ("default", "forced", "loop")


@dataclass(frozen=True)
class Entry:
    role: Role
    name: str
    library: str
    pick: int = 0
    """For CLANGPASS_PICK."""


@dataclass
class Benchmark:
    """Or what one step of the build adds to one."""

    entries: list[Entry] = field(default_factory=list)
    """The original is first."""
    refused: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    model_choice: str = ""

    def __add__(self, other: "Benchmark") -> "Benchmark":
        return Benchmark(
            self.entries + other.entries,
            self.refused | other.refused,
            self.failed | other.failed,
            self.model_choice or other.model_choice,
        )


def write_manifest(folder: Path, build: Mapping[str, str], benchmarks: Mapping[str, Benchmark]) -> None:
    write_atomically(folder / MANIFEST, json.dumps({"build": build, "benchmarks": benchmarks}, default=vars).encode())


def read_manifest(folder: Path, names: Sequence[str]) -> tuple[dict[str, str], dict[str, Benchmark]]:
    """How it was built, and the benchmarks of these names, or else all."""
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        built = {name: decoded(Benchmark, each) for name, each in fields["benchmarks"].items()}
        if unknown := [name for name in names if name not in built]:
            raise UsageError(f"this folder has no kernel '{unknown[0]}'; see --list")
        return fields["build"], {name: built[name] for name in names or built}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UsageError(f"{folder / MANIFEST} is damaged; build the folder again") from None
