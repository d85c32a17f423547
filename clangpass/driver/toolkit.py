"""Finds the real nvcc, in a toolkit or in NVIDIA's wheels."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from clangpass.driver.command_line import CommandLine, without
from clangpass.driver.nvcc_options import Role
from clangpass.errors import UsageError

CALLERS_VARIABLE = "CLANGPASS_CALLERS"
"""Lists the compilers that wrappers further out have called. One that leads back to a wrapper is not the real one."""
_WHEEL_BINARY = Path("nvidia", "cu13", "bin", "nvcc")
_SHARED_RUNTIME = "libcudart.so.13"


def callers() -> list[str]:
    return [each for each in os.environ.get(CALLERS_VARIABLE, "").split(os.pathsep) if each]


def environment_for(nvcc: str) -> dict[str, str]:
    return {**os.environ, CALLERS_VARIABLE: os.pathsep.join([*callers(), nvcc])}


def is_wrapper(path: str) -> bool:
    return Path(path).resolve().name in ("clangpass", "clangpass-nvcc")


def find_nvcc(named: str | None = None) -> str:
    """`named` is the compiler of the launcher form."""
    for origin, name in (("the compiler", named), ("CLANGPASS_NVCC", os.environ.get("CLANGPASS_NVCC"))):
        found = shutil.which(name) if name else None
        if found and _is_real(found):
            return _in_its_toolkit(found)
        if name and not found and name != "nvcc":
            raise UsageError(f"{origin} names {name}, which is not an executable file")
    for candidate in _candidates():
        if os.path.isfile(candidate) and os.access(candidate, os.X_OK) and _is_real(candidate):
            return _in_its_toolkit(candidate)
    raise UsageError(
        "cannot find nvcc: put it on PATH, set CLANGPASS_NVCC to it, or install clangpass with its extra 'cuda'"
    )


def for_toolkit(nvcc: str, command: CommandLine) -> list[str]:
    """NVIDIA's wheels keep their libraries where their nvcc does not look, and have no `libcudart.so`."""
    libraries = Path(nvcc).parent.parent / "lib"
    if Path(nvcc).parts[-4:] != _WHEEL_BINARY.parts or libraries.with_name("lib64").exists():
        return command.words
    if command.last(Role.RUNTIME) != "shared":
        return [*command.words, f"-L{libraries}"]
    from clangpass.driver.runtime_link import folder_with_link  # kept out of every start-up

    search = [f"-L{libraries}", f'-Xlinker=-rpath="{libraries}"']
    if linked := folder_with_link(libraries / _SHARED_RUNTIME):
        return [*command.words, f"-L{linked}", *search]
    # The second best, since nvcc then skips the device link that -rdc needs.
    return [*without(command.words, Role.RUNTIME), *search, "-cudart=none", f"-l:{_SHARED_RUNTIME}"]


def _candidates() -> Iterator[str]:
    yield from (os.path.join(folder, "nvcc") for folder in os.get_exec_path())
    homes = (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda")
    yield from (os.path.join(home, "bin", "nvcc") for home in homes if home)
    yield from (os.path.join(folder, _WHEEL_BINARY) for folder in sys.path)


def _is_real(path: str) -> bool:
    return not is_wrapper(path) and _in_its_toolkit(path) not in callers()


def _in_its_toolkit(path: str) -> str:
    """Called through a link, nvcc does not find its headers."""
    target = Path(path).resolve()
    return str(target) if os.path.islink(path) and target.name == "nvcc" else os.path.abspath(path)
