"""Runs the compiler once, with twins or without, and holds its output back."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from clangpass.driver.shim import Shim
from clangpass.driver.watch import Watch
from clangpass.driver.worker import Worker
from clangpass.records.decision import KernelKey
from clangpass.records.outcome import Outcome
from clangpass.settings.environment import Settings
from clangpass.support import processes
from clangpass.support.command_line import CommandLine
from clangpass.support.toolkit import environment_for

if TYPE_CHECKING:
    from clangpass.driver.clang.command import ClangCommand

Command: TypeAlias = "CommandLine | ClangCommand"


@dataclass(frozen=True)
class Attempt:
    status: int
    stdout: bytes
    stderr: bytes
    outcome: Outcome = field(default_factory=Outcome)


def run_plain(nvcc: str, command: Command) -> Attempt:
    with scratch() as folder:
        return Attempt(_start(nvcc, command.words, folder, {}).wait(), *output_in(folder))


def run_coarsening(nvcc: str, command: CommandLine, settings: Settings, failed: frozenset[KernelKey]) -> Attempt:
    with scratch() as folder, closing(Shim(folder, command)) as shim:
        watch = Watch(folder, settings, failed)
        compiler = _start(nvcc, shim.words, folder, shim.environment)
        worker = watch.fork(lambda: Worker(nvcc, command, watch).serve(shim))
        ended = 0
        while ended not in (compiler.pid, worker):
            ended, status = os.wait()
        compiler.returncode = os.waitstatus_to_exitcode(status) if ended == compiler.pid else 1
        if compiler.returncode:
            processes.kill_descendants()
        else:
            os.kill(worker, signal.SIGKILL)
            os.waitpid(worker, 0)
        outcome = watch.result(status if ended == worker else None)
        stdout, stderr = (shim.hide_in(output) for output in output_in(folder))
        return Attempt(compiler.returncode, stdout, stderr, outcome)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="clangpass-") as name:
        try:
            yield Path(name)
        except BaseException:
            processes.kill_descendants()
            raise


def _start(nvcc: str, words: list[str], folder: Path, variables: dict[str, str]) -> subprocess.Popen[bytes]:
    """nvcc's temporary files go into our folder."""
    environment = {**environment_for(nvcc), **variables, "TMPDIR": str(folder)}
    with open(folder / "stdout", "wb") as stdout, open(folder / "stderr", "wb") as stderr:
        return processes.start_tied([nvcc, *words], environment, stdout, stderr)


def output_in(folder: Path) -> tuple[bytes, bytes]:
    return (folder / "stdout").read_bytes(), (folder / "stderr").read_bytes()
