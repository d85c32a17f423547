"""What a reader needs to know of a run besides its times."""

import shlex
import subprocess
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from training.measuring.building import nvcc_version
from training.measuring.results import Run


def this_run(arguments: Sequence[str], commit: str | None) -> Run:
    return Run(
        command=shlex.join(["clangpass-train", *arguments]),
        date=datetime.now(UTC).date().isoformat(),
        driver=_first_line("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"),
        nvcc=nvcc_version(),
        commit=commit or _first_line("git", "-C", str(Path(__file__).parent), "describe", "--always", "--dirty"),
    )


def _first_line(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.partition("\n")[0]
    except (OSError, subprocess.CalledProcessError):
        return "unknown"
