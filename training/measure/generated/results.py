"""The file of a measuring campaign: JSON, compressed with gzip. docs/model.md describes its fields."""

import gzip
import hashlib
import json
import zlib
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from clangpass.support.files import write_atomically
from predictor.candidates import CANDIDATES, CANDIDATES_VERSION
from predictor.gpus import is_emulator
from training.errors import TrainingError
from training.kernels.generator.kernel import Shape
from training.measure.generated.provenance import Run

RESULTS_FORMAT = 1


class LaunchTimes(NamedTuple):
    grid: Shape
    block: Shape
    original_ns: int
    original_again_ns: int
    twins_ns: dict[str, int]


@dataclass
class KernelTimes:
    name: str
    digest: str  # of its definition in the corpus
    launches: list[LaunchTimes] = field(default_factory=list)
    resources: dict[str, tuple[int, int]] = field(default_factory=dict)  # registers and local bytes
    differing: list[str] = field(default_factory=list)  # twins whose outputs are not the original's, bit for bit
    differing_unfused: list[str] | None = None  # the same under -fmad=false, where that was checked
    failure: str | None = None

    @property
    def awaits_recheck(self) -> bool:
        return bool(self.differing) and self.differing_unfused is None and not self.failure

    @property
    def is_sound(self) -> bool:
        return not (self.failure or self.awaits_recheck or self.differing_unfused)


@dataclass
class Campaign:
    gpu: str
    sm: int
    sm_count: int
    seed: int
    runs: list[Run] = field(default_factory=list)
    kernels: dict[str, KernelTimes] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return "rehearsal" if is_emulator(self.gpu) else "measured"

    def save(self, path: Path) -> None:
        fields = {
            "format": RESULTS_FORMAT,
            "kind": self.kind,
            "candidates_version": CANDIDATES_VERSION,
            "candidates": CANDIDATES,
            **vars(self),
            "runs": [asdict(run) for run in self.runs],
            "kernels": [_kernel_json(self.kernels[name]) for name in sorted(self.kernels)],
        }
        write_atomically(path, gzip.compress(json.dumps(fields, separators=(",", ":")).encode(), 6, mtime=0))

    @classmethod
    def load(cls, path: Path, *, allows_rehearsal: bool = False) -> "Campaign":
        try:
            fields = json.loads(gzip.decompress(path.read_bytes()))
            for key, ours in (("format", RESULTS_FORMAT), ("candidates_version", CANDIDATES_VERSION)):
                if fields[key] != ours:
                    raise TrainingError(f"{path} has {key} {fields[key]}, and this clangpass reads {ours}")
            runs = [Run(**run) for run in fields["runs"]]
            kernels = {each["name"]: _kernel_from_json(each) for each in fields["kernels"]}
            campaign = cls(fields["gpu"], fields["sm"], fields["sm_count"], fields["seed"], runs, kernels)
            is_measured = fields["kind"] == campaign.kind == "measured"
        except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, KeyError, TypeError, AttributeError):
            raise TrainingError(f"{path} is damaged, or not a file of `clangpass-train measure`") from None
        if not (is_measured or allows_rehearsal):
            raise TrainingError(f"{path} is a rehearsal: its times are the emulator's, and no GPU's")
        return campaign


def digest(definition: str) -> str:
    return hashlib.sha256(definition.encode()).hexdigest()[:12]


def _kernel_json(kernel: KernelTimes) -> dict[str, Any]:
    launches = [[*launch[:-1], [launch.twins_ns.get(name, 0) for name in CANDIDATES]] for launch in kernel.launches]
    return vars(kernel) | {"launches": launches}


def _kernel_from_json(fields: dict[str, Any]) -> KernelTimes:
    launches = [
        LaunchTimes(
            (gx, gy), (bx, by), first, again, {name: ns for name, ns in zip(CANDIDATES, twins, strict=True) if ns}
        )
        for (gx, gy), (bx, by), first, again, twins in fields["launches"]
    ]
    resources = {name: (registers, local) for name, (registers, local) in fields["resources"].items()}
    return replace(KernelTimes(**fields), launches=launches, resources=resources)
