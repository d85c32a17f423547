"""Builds the stand-in for libcudart on first use."""

import json
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

from ir_features.cache_root import cache_root, key_of
from ir_features.emulator.toolkit import RUNTIME_NAME, Toolkit, find_toolkit
from ir_features.errors import CannotEmulate
from ir_features.files import locked, replacing

_SOURCES = Path(__file__).parent / "runtime"
_FLAGS = ("-std=c++17", "-fPIC", "-fvisibility=hidden", "-fno-semantic-interposition", "-frounding-math", "-pthread")
# Each folder is one translation unit, which builds several times faster than its files would apart.
_OPTIMISATION = {"device": "-O2", "branches": "-O2", "trials": "-O1", "host": "-O0"}
_EXPORTED = "cuda*; __cuda*; ptx_*; bench_*;"


def cache_folder() -> Path:
    return cache_root() / "emulator"


def runtime_library() -> Path:
    """The built library. Of several processes that start at once, one builds it and the others wait."""
    files = [*sorted(_SOURCES.glob("*/*.*")), Path(__file__)]
    system = platform.machine(), os.confstr("CS_GNU_LIBC_VERSION")
    library = cache_folder() / f"libclangpass-cudart-{key_of(system, *map(Path.read_bytes, files))}.so"
    if library.exists():
        return library
    try:
        library.parent.mkdir(parents=True, exist_ok=True)
        with locked(library.parent / "build.lock"):
            if not library.exists():
                with replacing(library) as partial, tempfile.TemporaryDirectory(dir=library.parent) as scratch:
                    _build(Path(scratch), partial)
    except OSError as error:
        raise CannotEmulate(
            f"cannot build the emulator in {library.parent}: {error}; see CLANGPASS_CACHE_DIR"
        ) from error
    return library


def _build(scratch: Path, output: Path) -> None:
    compiler = next(filter(None, map(shutil.which, ("g++", "c++", "clang++"))), None)
    if not compiler:
        raise CannotEmulate("the emulator needs a C++ compiler on PATH: g++, c++ or clang++")
    toolkit = find_toolkit()
    _generate_sources(toolkit, scratch)
    compile_unit = [compiler, *_FLAGS, "-I.", "-isystem", str(toolkit.include), "-c"]
    units = {**_OPTIMISATION, "unimplemented": "-O0"}
    _run_together([[*compile_unit, level, f"{unit}.cpp"] for unit, level in units.items()], scratch)
    # Kernels call libm without naming it, hence --no-as-needed.
    linker_flags = f"-Wl,-soname,{RUNTIME_NAME},--version-script,exports.map,-Bsymbolic,--no-as-needed"
    objects = [f"{unit}.o" for unit in units]
    _run_together(
        [[compiler, "-shared", "-pthread", linker_flags, *objects, "-lm", "-ldl", "-o", str(output)]], scratch
    )


def _generate_sources(toolkit: Toolkit, scratch: Path) -> None:
    for unit in _OPTIMISATION:
        includes = (f'#include "{file}"\n' for file in sorted((_SOURCES / unit).glob("*.cpp")))
        (scratch / f"{unit}.cpp").write_text("".join(includes))
    texts = (f'{{{code}, "{name}", {json.dumps(text)}}},\n' for code, name, text in toolkit.error_texts())
    (scratch / "error_texts.inc").write_text("".join(texts))
    # Weak, so that real definitions win. With every name present, a program loads whatever it refers to.
    attributes = 'extern "C" __attribute__((weak, visibility("default")))'
    stand_ins = (
        f'{attributes} void {name}() {{ emulator_unimplemented("{name}"); }}\n' for name in toolkit.function_names()
    )
    (scratch / "unimplemented.cpp").write_text(
        'extern "C" void emulator_unimplemented(const char*);\n' + "".join(stand_ins)
    )
    (scratch / "exports.map").write_text(f"{RUNTIME_NAME} {{ global: {_EXPORTED} local: *; }};\n")


def _run_together(commands: list[list[str]], folder: Path) -> None:
    processes = [subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) for command in commands]
    outputs = [process.communicate()[1] for process in processes]
    for process, output in zip(processes, outputs, strict=True):
        if process.returncode:
            raise CannotEmulate(f"the emulator's runtime did not build:\n{output.strip()}")
