"""Calls clangpass as a user would, whatever the caller's environment forces or disables."""

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from clangpass.support.errors import UsageError
from training.kernels.compiler import NVCC, environment
from training.measure import timer
from training.measure.timer.provenance import nvcc_version

KERNELS = Path(__file__).with_name("kernels")
OPTIMISATION = ("-O3", "-std=c++17")

_FORCED_REMARK = re.compile(r"kernel '.*' (?:coarsened as (?P<twins>.*): forced|left alone: (?P<cause>.*))")
_TIMER = Path(__file__).with_name("timer") / "main.cu"


@dataclass(frozen=True)
class Compiler:
    architectures: tuple[str, ...]
    runtime: Path
    """The folder's own copy of the shared CUDA runtime."""
    for_counts: bool = False
    """The runner learns what the default build picks at the full size by capturing that launch, so as not to run it.
    Only a per-thread default stream can be captured."""

    @property
    def flags(self) -> list[str]:
        return [*OPTIMISATION, *self._targets(), f"-I{KERNELS}"]

    def analyze(self, source: Path) -> dict[str, Any]:
        """The default build's decision about the file's kernel."""
        kernels: list[dict[str, Any]] = json.loads(
            run_clangpass(["analyze", "--json", str(source), "--", *self.flags]).stdout
        )["kernels"]
        if len(kernels) != 1:
            raise UsageError(f"{source} has {len(kernels)} kernels; a benchmark needs exactly one")
        return kernels[0]

    def build_original(self, source: Path, library: Path) -> None:
        self._library(source, library, CLANGPASS_DISABLE="1")

    def build_default(self, source: Path, library: Path) -> None:
        self._library(source, library, *(["--default-stream=per-thread"] if self.for_counts else []))

    def build_forced(self, source: Path, library: Path, variants: Sequence[str]) -> tuple[list[str], str | None]:
        """The twins that were built and, where there is none, the cause."""
        log = self._library(source, library, CLANGPASS_FORCE=";".join(variants), CLANGPASS_LOG="1")
        remark = _FORCED_REMARK.search(log)
        if not remark:
            raise UsageError(f"the build of {source} did not say which twins it made:\n{log}")
        return (remark["twins"].split(" and ") if remark["twins"] else []), remark["cause"]

    def build_timer(self, program: Path) -> None:
        # An RPATH, unlike a RUNPATH, keeps another toolkit on LD_LIBRARY_PATH from replacing the folder's runtime.
        linking = ["-Xlinker", "--disable-new-dtags,-rpath,$ORIGIN,-s", "-ldl", *self._runtime_flags()]
        sources = [str(_TIMER), f"-I{KERNELS}", f"-I{resources.files(timer) / 'cuda'}"]
        flags = ["-O1", "-std=c++17", *self._targets(), "-Xcompiler=-pthread"]
        run_clangpass(["nvcc", *flags, *sources, *linking, "-o", str(program)], CLANGPASS_DISABLE="1")

    def _library(self, source: Path, library: Path, *more_flags: str, **variables: str) -> str:
        linking = ["-shared", "-Xcompiler=-fPIC,-fvisibility=hidden", *self._runtime_flags()]
        arguments = ["nvcc", *self.flags, *more_flags, str(source), *linking, "-o", str(library)]
        return run_clangpass(arguments, **variables).stderr

    def _targets(self) -> list[str]:
        """The emulator needs the PTX, and registers come from the cubin."""
        numbers = (name.removeprefix("sm_") for name in self.architectures)
        return [f"-gencode=arch=compute_{each},code=[sm_{each},compute_{each}]" for each in numbers]

    def _runtime_flags(self) -> list[str]:
        return ["-cudart=none", f"-L{self.runtime.parent}", f"-l:{self.runtime.name}"]


def versions() -> dict[str, str]:
    return {"clangpass": run_clangpass(["--version"]).stdout.split()[-1], "nvcc": nvcc_version(NVCC)}


def run_clangpass(arguments: list[str], **variables: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [sys.executable, "-m", "clangpass", *arguments],
        env=environment({"CLANGPASS_STRICT": "1", **variables}, also_kept=("CLANGPASS_MODEL",)),
        capture_output=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise UsageError(f"`clangpass {' '.join(arguments)}` failed:\n{done.stderr.rstrip()}")
    return done
