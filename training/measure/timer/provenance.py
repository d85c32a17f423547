"""What a reader needs to know of a run besides its times."""

import re
import shlex
import subprocess
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from training.kernels.compiler import environment

_UNKNOWN = "unknown"
_PATIENCE_SECONDS = 20.0


def provenance(command: Sequence[str], nvcc: Sequence[str], patience: float = _PATIENCE_SECONDS) -> dict[str, str]:
    versions = {"driver": driver_version(patience), "nvcc": nvcc_version(nvcc, patience)}
    return {"command": shlex.join(command), "date": datetime.now(UTC).date().isoformat(), **versions}


def driver_version(patience: float = _PATIENCE_SECONDS) -> str:
    """The runtime tells only which version of CUDA the driver supports."""
    return _output(["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"], patience).partition("\n")[0]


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
