"""What a built folder holds. The file is tab-separated, since the harness reads it without a JSON library."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

MANIFEST = "manifest.tsv"

Role = Literal["original", "default", "forced", "loop", "expert", "library"]


@dataclass(frozen=True)
class Entry:
    role: Role
    name: str
    library: str
    pick: int = 0
    """For CLANGPASS_PICK."""


@dataclass
class Built:
    """A benchmark, or what one step of the build adds to it."""

    entries: list[Entry] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    model_choice: str = ""

    def __add__(self, other: "Built") -> "Built":
        return Built(
            self.entries + other.entries,
            self.refused | other.refused,
            self.failed | other.failed,
            self.model_choice or other.model_choice,
        )


@dataclass(frozen=True)
class Benchmark:
    kind: Literal["kernel", "launches"]
    name: str
    built: Built


def write_manifest(folder: Path, facts: Mapping[str, str], benchmarks: Sequence[Benchmark]) -> None:
    rows = [*(("build", *fact) for fact in facts.items()), *(row for each in benchmarks for row in _rows(each))]
    lines = ("\t".join(" ".join(cell.split()) or "unknown" for cell in row) + "\n" for row in rows)
    (folder / MANIFEST).write_text("".join(lines), encoding="utf-8")


def _rows(benchmark: Benchmark) -> Iterator[tuple[str, ...]]:
    built = benchmark.built
    yield benchmark.kind, benchmark.name, built.model_choice
    yield from ((entry.role, entry.name, entry.library, str(entry.pick)) for entry in built.entries)
    yield from (("refused", *refusal) for refusal in built.refused.items())
    yield from (("failed", *failure) for failure in built.failed.items())
