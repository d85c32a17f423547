"""The commands `clangpass` and `clangpass-nvcc`."""

import gc
import importlib
import os
import signal
import sys
from collections.abc import Callable

from clangpass.support.errors import UsageError
from ir_features.errors import CannotEmulate

COMMANDS = ("analyze", "rewrite", "verify", "report", "tune", "emulate", "cache", "doctor")
_COLLECTIONS = (200_000, 100)
"""New objects between two, and how many pass before the survivors are searched again. Most objects last to the end."""
USAGE = """\
usage: clangpass COMPILER ARGS...                       compile, as in `clangpass nvcc -c a.cu`
       clangpass analyze [OPTIONS] PATH... [-- FLAGS]   say what would happen to each kernel, and why
       clangpass rewrite FILE [-- FLAGS]                show the coarsened kernels
       clangpass verify [OPTIONS] PATH... [-- FLAGS]    compare twins with their originals, on the CPU
       clangpass report [OPTIONS] PATH... [-- FLAGS]    write a page on each kernel's work, twins and traffic
       clangpass tune --build COMMAND -- PROGRAM...     time the twins in your program, and write a profile
       clangpass emulate [OPTIONS] PROGRAM [ARGS...]    run a built program on the CPU
       clangpass cache [--json] [clear]                 show the cache's statistics, or empty it
       clangpass doctor                                 check the installation, and say how to mend it
       clangpass --cmake-dir                            print the folder of the CMake package and toolchain file
       clangpass --version

`clangpass-nvcc ARGS...` stands in for nvcc. Each command has a --help of its own."""


def main() -> int:
    return _run(_dispatch)


def nvcc_main() -> int:
    from clangpass.driver.wrapper import wrap_nvcc

    return _run(wrap_nvcc)


def _run(command: Callable[[list[str]], int]) -> int:
    gc.set_threshold(*_COLLECTIONS)
    try:
        status = command(sys.argv[1:])
        sys.stdout.flush()
    except (UsageError, CannotEmulate) as error:
        print(f"clangpass: error: {error}", file=sys.stderr)
        return 2
    except (KeyboardInterrupt, BrokenPipeError) as error:
        from clangpass.support.processes import end_by

        end_by(signal.SIGINT if isinstance(error, KeyboardInterrupt) else signal.SIGPIPE)
    gc.freeze()  # or the exit would search all of memory for cycles
    return status


def _dispatch(arguments: list[str]) -> int:
    first, *rest = arguments or [""]
    if first in COMMANDS:
        status: int = importlib.import_module(f"clangpass.commands.{first}").main(rest)
        return status
    if first in ("", "-h", "--help"):
        print(USAGE, file=sys.stdout if first else sys.stderr)
        return 0 if first else 2
    if first == "--version":
        from importlib.metadata import version

        print(f"clangpass {version('clangpass')}")
        return 0
    if first == "--cmake-dir":
        from cmake_helpers import FOLDER

        print(FOLDER)
        return 0
    if first == "--cmake-inputs":
        from clangpass.tools.cmake_inputs import renew_stamps

        if len(rest) != 1 or not os.path.isfile(rest[0]):
            raise UsageError("--cmake-inputs takes a file that lists sources")
        return renew_stamps(rest[0])
    return _launch(first, rest)


def _launch(compiler: str, words: list[str]) -> int:
    from clangpass.driver.passthrough import become
    from clangpass.driver.wrapper import wrap_nvcc
    from clangpass.support.toolkit import which

    name = os.path.basename(compiler)
    if "nvcc" in name and not compiler.startswith("-"):
        return wrap_nvcc(words, compiler)
    if not which(compiler):
        raise UsageError(f"'{compiler}' is neither a compiler nor one of the commands {', '.join(COMMANDS)}")
    if name == "ccache":
        from clangpass.driver.ccache import become_ccache

        become_ccache(compiler, words)
    if "clang" in name and "clangpass" not in name:
        from clangpass.driver.clang.wrapper import wrap_clang

        return wrap_clang(compiler, words)
    return become(compiler, words)
