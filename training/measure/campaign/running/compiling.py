"""Compiles the timer, and assembles kernels on all cores while the GPU times earlier ones."""

import re
import subprocess
import threading
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from clangpass.support.command_line import FLAG_VARIABLES, CommandLine
from clangpass.support.toolkit import find_nvcc, for_toolkit
from training.errors import TrainingError
from training.kernels.compiler import environment
from training.measure.campaign.running.deadline import Deadline, OutOfTime
from training.measure.generated.supervision import end_group

TIMER_FOLDERS = ("campaign/timer", "generated/timer")
"""In the package `training.measure`."""

_MOST_SECONDS = 300
# A timer that waits for a core leaves the GPU idle.
_LOW_PRIORITY = ("nice", "-n", "15")
_MULTIPLY_ADD = re.compile(rb"(?m)^(\s*)fma\.rn(\.ftz)?(\.sat)?(\.f32|\.f64)\s+([^,;]+),([^,;]+),([^,;]+),([^,;]+);")
_APART = rb"\1{ .reg \4 clangpass_product; mul.rn\2\4 clangpass_product,\6,\7; add.rn\2\3\4 \5, clangpass_product,\8; }"


class CompileFailed(TrainingError):
    pass


def unfused(ptx: bytes) -> bytes:
    """With every multiply-add taken apart, it no longer matters which ones nvcc chose to fuse."""
    return _MULTIPLY_ADD.sub(_APART, ptx)


class Compiler:
    def __init__(self, folder: Path, deadline: Deadline) -> None:
        self._folder, self._deadline = folder, deadline
        self.nvcc = find_nvcc()
        self._running: set[subprocess.Popen[str]] = set()
        self._lock = threading.Lock()
        self._is_closed = False

    def timer(self, sm: int, *, is_emulated: bool) -> Path:
        for name in TIMER_FOLDERS:
            (self._folder / name).mkdir(parents=True, exist_ok=True)
            for file in resources.files("training.measure").joinpath(name).iterdir():
                (self._folder / name / file.name).write_bytes(file.read_bytes())
        program, source = self._folder / "timer", self._folder / TIMER_FOLDERS[0] / "main.cu"
        flags = ["-O1", "-std=c++17", f"-arch=sm_{sm}", f"-cudart={'shared' if is_emulated else 'static'}", "-lpthread"]
        self._run([self.nvcc, *for_toolkit(self.nvcc, CommandLine([*flags, str(source), "-o", str(program)]))])
        return program

    def library(self, name: str, ptx: bytes, flags: Sequence[str], sm: int, *, fuses: bool) -> Path:
        """Unless it `fuses` multiply-adds, twins must match their original to the last bit."""
        source = self._folder / f"{name}{'' if fuses else '-unfused'}.ptx"
        library = source.with_suffix(".fatbin")
        source.write_bytes(ptx if fuses else unfused(ptx))
        flags = [*flags, *(() if fuses else ("-fmad=false",)), "-fatbin", "--no-compress", f"-arch=sm_{sm}"]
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
