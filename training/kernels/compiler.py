"""Calls the wrapper as a user would, whatever the caller's environment forces or disables."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from training.errors import TrainingError

NVCC = (sys.executable, "-m", "clangpass", "nvcc")


def compile_file(source: Path, output: Path, flags: Sequence[str], settings: Mapping[str, str]) -> None:
    command = [*NVCC, "-w", *flags, str(source), "-o", str(output)]
    result = subprocess.run(command, env=environment(settings), capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise TrainingError(f"{source.name} did not build:\n{result.stderr.strip()[-2000:]}")


def environment(settings: Mapping[str, str], also_kept: Sequence[str] = ()) -> dict[str, str]:
    """The caller's own choice of variants must not reach the corpus; where its nvcc is must."""
    kept = ("CLANGPASS_NVCC", "CLANGPASS_CACHE_DIR", *also_kept)
    inherited = {name: value for name, value in os.environ.items() if name in kept or not name.startswith("CLANGPASS_")}
    return inherited | dict(settings)
