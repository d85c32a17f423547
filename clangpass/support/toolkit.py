"""Finds the real nvcc, in a toolkit or in NVIDIA's wheels."""

import os
import sys
from collections.abc import Iterator

from clangpass.support.command_line import CommandLine, without
from clangpass.support.errors import UsageError
from clangpass.support.nvcc_options import Role

CALLERS_VARIABLE = "CLANGPASS_CALLERS"
"""Lists the compilers that wrappers further out have called. One that leads back to a wrapper is not the real one."""
_WHEEL_BINARY = "nvidia/cu13/bin/nvcc"
_SHARED_RUNTIME = "libcudart.so.13"


def callers() -> list[str]:
    return [each for each in os.environ.get(CALLERS_VARIABLE, "").split(os.pathsep) if each]


def environment_for(nvcc: str) -> dict[str, str]:
    return {**os.environ, CALLERS_VARIABLE: os.pathsep.join([*callers(), nvcc])}


def is_wrapper(path: str) -> bool:
    return _real_name(path) in ("clangpass", "clangpass-nvcc")


def which(name: str) -> str | None:
    """shutil would take a tenth of the time that a link may lose."""
    paths = [name] if os.sep in name else [os.path.join(folder, name) for folder in os.get_exec_path()]
    return next((each for each in paths if os.path.isfile(each) and os.access(each, os.X_OK)), None)


def find_nvcc(named: str | None = None) -> str:
    """`named` is the compiler of the launcher form."""
    for origin, name in (("the compiler", named), ("CLANGPASS_NVCC", os.environ.get("CLANGPASS_NVCC"))):
        found = which(name) if name else None
        if found and _is_real(found):
            return _in_its_toolkit(found)
        if name and not found and name != "nvcc":
            raise UsageError(f"{origin} names {name}, which is not an executable file")
    for candidate in _candidates():
        if which(os.path.abspath(candidate)) and _is_real(candidate):
            return _in_its_toolkit(candidate)
    raise UsageError(
        "cannot find nvcc: put it on PATH, set CLANGPASS_NVCC to it, or install clangpass with its extra 'cuda'"
    )


def for_toolkit(nvcc: str, command: CommandLine) -> list[str]:
    """NVIDIA's wheels keep their libraries where their nvcc does not look, and have no `libcudart.so`."""
    libraries = os.path.join(os.path.dirname(os.path.dirname(nvcc)), "lib")
    if not nvcc.endswith(f"/{_WHEEL_BINARY}") or os.path.exists(f"{libraries}64"):
        return command.words
    if command.last(Role.RUNTIME) != "shared":
        return [*command.words, f"-L{libraries}"]
    from clangpass.support.runtime_link import folder_with_link  # kept out of every start-up

    search = [f"-L{libraries}", f'-Xlinker=-rpath="{libraries}"']
    if linked := folder_with_link(os.path.join(libraries, _SHARED_RUNTIME)):
        return [*command.words, f"-L{linked}", *search]
    # The second best, since nvcc then skips the device link that -rdc needs.
    return [*without(command.words, Role.RUNTIME), *search, "-cudart=none", f"-l:{_SHARED_RUNTIME}"]


def _candidates() -> Iterator[str]:
    yield from (os.path.join(folder, "nvcc") for folder in os.get_exec_path())
    homes = (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda")
    yield from (os.path.join(home, "bin", "nvcc") for home in homes if home)
    yield from (os.path.join(folder, _WHEEL_BINARY) for folder in sys.path)


def _is_real(path: str) -> bool:
    """A link to ccache is passed over: behind us it could never hit."""
    return not is_wrapper(path) and _real_name(path) != "ccache" and _in_its_toolkit(path) not in callers()


def _real_name(path: str) -> str:
    return os.path.basename(os.path.realpath(path))


def _in_its_toolkit(path: str) -> str:
    """Called through a link, nvcc does not find its headers."""
    return os.path.realpath(path) if os.path.islink(path) and _real_name(path) == "nvcc" else os.path.abspath(path)
