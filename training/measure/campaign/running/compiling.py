"""Compiles the timer, and assembles kernels on all cores while the GPU times earlier ones."""

import subprocess
import threading
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from clangpass.support.command_line import FLAG_VARIABLES, CommandLine
from clangpass.support.toolkit import find_nvcc, for_toolkit
from training.errors import TrainingError
from training.kernels.compiler import environment
from training.measure.campaign.records import Loss
from training.measure.timer.deadline import Deadline, OutOfTime
from training.measure.timer.supervision import end_group

TIMER_PACKAGES = ("training.measure.timer", "training.measure.campaign.running")
"""Each has sources of the timer in its folder `cuda`."""
_MOST_SECONDS = 300
# A timer that waits for a core leaves the GPU idle.
_LOW_PRIORITY = ("nice", "-n", "15")


class CompileFailed(TrainingError):
    def __init__(self, message: str, loss: Loss = Loss.NO_COMPILE) -> None:
        super().__init__(message)
        self.loss = loss


class Compiler:
    def __init__(self, folder: Path, deadline: Deadline) -> None:
        self._folder, self._deadline = folder, deadline
        self.nvcc = find_nvcc()
        self._running: set[subprocess.Popen[str]] = set()
        self._lock = threading.Lock()
        self._is_closed = False

    def timer(self, sm: int, *, is_emulated: bool) -> Path:
        """Without an `sm` it is PTX for the oldest architecture, since only the timer can tell which GPU there is."""
        for package in TIMER_PACKAGES:
            for file in resources.files(package).joinpath("cuda").iterdir():
                (self._folder / file.name).write_bytes(file.read_bytes())
        program, source = self._folder / "timer", self._folder / "main.cu"
        flags = ["-O1", "-std=c++17", f"-cudart={'shared' if is_emulated else 'static'}", "-lpthread"]
        flags += [f"-arch=sm_{sm}"] if sm else []
        self._run([self.nvcc, *for_toolkit(self.nvcc, CommandLine([*flags, str(source), "-o", str(program)]))])
        return program

    def library(self, name: str, ptx: bytes, flags: Sequence[str], sm: int) -> Path:
        source, library = self._folder / f"{name}.ptx", self._folder / f"{name}.fatbin"
        source.write_bytes(ptx)
        flags = [*flags, "-fatbin", "--no-compress", f"-arch=sm_{sm}"]
        try:
            self._run([*_LOW_PRIORITY, self.nvcc, *flags, str(source), "-o", str(library)])
        finally:
            source.unlink()
        return library

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for process in self._running:
                end_group(process)

    def _run(self, command: list[str]) -> None:
        variables = environment({"TMPDIR": str(self._folder)} | dict.fromkeys(FLAG_VARIABLES, ""))
        with self._lock:
            if self._is_closed:
                raise OutOfTime
            process = subprocess.Popen(
                command,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                process_group=0,
            )
            self._running.add(process)
        with process:
            try:
                output = process.communicate(timeout=self._deadline.at_most(_MOST_SECONDS))[0]
            except subprocess.TimeoutExpired:
                self._deadline.check()
                raise CompileFailed(f"nvcc took more than {_MOST_SECONDS} s") from None
            finally:
                with self._lock:
                    self._running.discard(process)
                    end_group(process)
        if process.returncode:
            raise CompileFailed(f"nvcc failed: {output.strip()[-1000:]}")
