"""Compiled kernels on disk. A hit needs neither the lifter nor LLVM, whose imports take longer than most runs."""

import os
import platform
import subprocess
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ir_features.cache_root import key_of
from ir_features.emulator.device_code import DeviceCode
from ir_features.errors import CannotEmulate
from ir_features.files import replacing

_KERNELS_PER_FOLDER = 64  # in each of 256 folders


class KernelCache:
    def __init__(self, folder: Path, linker: str, *, counting: bool, for_trials: bool) -> None:
        self._folder, self._linker = folder / "kernels", linker
        self._modes = {"counting": counting, "for_trials": for_trials}

    @cached_property
    def _compiler_version(self) -> str:
        package = Path(__file__).parents[1]
        patterns = ("lift/**/*.py", "ptx/*.py", "emulator/codegen.py", "traces/origins.py")
        files = sorted(file for each in patterns for file in package.glob(each))
        return key_of(_processor_features(), self._modes, *map(Path.read_bytes, files))

    def library(self, code: DeviceCode, kernel: str) -> Path:
        key = key_of(self._compiler_version, code.digest, kernel)
        path = self._folder / key[:2] / f"{key[2:]}.so"
        try:
            os.utime(path)
        except FileNotFoundError:
            from ir_features.emulator.codegen import compile_kernel

            self._link(compile_kernel(code.program, kernel, **self._modes), path)
            _drop_least_recently_used(path.parent)
        return path

    def _link(self, object_code: bytes, path: Path) -> None:
        with replacing(path) as partial, tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            Path(scratch, "kernel.o").write_bytes(object_code)
            command = [self._linker, "-shared", "-s", "-z", "noexecstack", "kernel.o", "-o", str(partial)]
            linked = subprocess.run(command, cwd=scratch, env={}, capture_output=True, text=True, check=False)
            if linked.returncode:
                raise CannotEmulate(f"cannot link a compiled kernel: {linked.stderr.strip()}")


def _processor_features() -> str:
    """Kernels are compiled for this processor, and a home folder may be shared with others."""
    with suppress(OSError), open("/proc/cpuinfo") as lines:
        for line in lines:
            if line.startswith(("flags", "Features")):
                return line
    return platform.node()


def _drop_least_recently_used(folder: Path) -> None:
    with suppress(FileNotFoundError):  # another process is doing the same
        for path in sorted(folder.glob("*.so"), key=os.path.getmtime)[:-_KERNELS_PER_FOLDER]:
            path.unlink()
