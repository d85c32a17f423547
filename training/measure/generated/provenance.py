"""What a reader needs to know of a run besides its times. Campaign bundles hold this file."""

import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from training.kernels.compiler import NVCC, environment

_UNKNOWN = "unknown"
_PATIENCE_SECONDS = 20.0


@dataclass(frozen=True)
class Run:
    command: str
    date: str
    driver: str
    nvcc: str
    commit: str


def this_run(arguments: Sequence[str], commit: str | None) -> Run:
    return run_of(["clangpass-train", *arguments], NVCC, commit or this_commit())


def run_of(command: Sequence[str], nvcc: Sequence[str], commit: str, patience: float = _PATIENCE_SECONDS) -> Run:
    driver = _output(["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"], patience)
    today = datetime.now(UTC).date().isoformat()
    return Run(shlex.join(command), today, driver.partition("\n")[0], nvcc_version(nvcc, patience), commit)


def this_commit() -> str:
    return _output(["git", "-C", str(Path(__file__).parent), "describe", "--always", "--dirty"]).strip()


def nvcc_version(nvcc: Sequence[str], patience: float = _PATIENCE_SECONDS) -> str:
    return found[1] if (found := re.search(r"\bV([0-9.]+)", _output([*nvcc, "--version"], patience))) else _UNKNOWN


def _output(command: Sequence[str], patience: float = _PATIENCE_SECONDS) -> str:
    try:
        done = subprocess.run(command, env=environment({}), capture_output=True, text=True, timeout=patience)
    except (OSError, subprocess.TimeoutExpired):
        return _UNKNOWN
    return _UNKNOWN if done.returncode else done.stdout
