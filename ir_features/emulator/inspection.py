"""Decides whether a program can be emulated, before it starts."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from ir_features.elf import ElfFile
from ir_features.emulator.toolkit import RUNTIME_NAME
from ir_features.errors import CannotEmulate, InvalidBinary
from ir_features.fatbin import images

REBUILD = "rebuild it through clangpass with CLANGPASS_EMULATE=1"
_SYSTEM_LIBRARY = re.compile(r"(?:lib(?:c|m|dl|rt|pthread|gcc_s|gomp|stdc\+\+|cudart)\.so|ld-linux).*")


def find_program(name: str, environment: Mapping[str, str], directory: Path) -> Path:
    """As a shell would, except that a file in the working directory needs no `./`."""
    on_path = None if os.sep in name else shutil.which(name, path=environment.get("PATH", os.defpath))
    path = directory / (on_path or name)
    if name in ("env", "/usr/bin/env") or (not path.is_file() and re.match(r"\w+=", name)):
        raise CannotEmulate(f"{name}: name the program itself, and set its variables in front of `clangpass`")
    if not path.is_file():
        raise CannotEmulate(f"{name}: no such program")
    if not os.access(path, os.X_OK):
        raise CannotEmulate(f"{name} is not executable")
    return path


def binaries_of(program: Path, environment: Mapping[str, str], directory: Path) -> list[Path]:
    """The program, and the libraries that it loads at start-up but for the system's."""
    is_alone = all(map(_SYSTEM_LIBRARY.fullmatch, ElfFile(program.read_bytes()).needed_libraries()))
    return [program] if is_alone else [program, *_libraries(program, environment, directory)]


def ptx_targets(program: Path, environment: Mapping[str, str], directory: Path) -> set[int]:
    """The architectures of the PTX in the program and the libraries that it loads at start-up."""
    try:
        files = [ElfFile(path.read_bytes()) for path in binaries_of(program, environment, directory)]
        sections = [file.contents(name) for file in files for name in (".nv_fatbin", "__nv_relfatbin")]
        targets = {image.sm for section in sections for image in images(section) if image.is_ptx}
    except (InvalidBinary, OSError) as error:
        raise CannotEmulate(f"{program.name}: {error}; name a CUDA program built with CLANGPASS_EMULATE=1") from error
    runtimes = {name for file in files for name in file.needed_libraries() if name.startswith("libcudart.so")}
    if not runtimes and not any(sections):
        raise CannotEmulate(f"{program.name} has no CUDA code; name a CUDA program built with CLANGPASS_EMULATE=1")
    if not runtimes:
        raise CannotEmulate(f"{program.name} does not use the shared CUDA runtime; {REBUILD}, or with -cudart shared")
    if others := runtimes - {RUNTIME_NAME}:
        raise CannotEmulate(f"{program.name} uses {min(others)}, and the emulator stands in for {RUNTIME_NAME} only")
    if not targets and _registers_device_code(files):
        raise CannotEmulate(f"{program.name} holds no PTX; {REBUILD}, or with an -arch that embeds PTX")
    return targets


def _registers_device_code(files: list[ElfFile]) -> bool:
    names = ("__cudaRegisterFunction", "__cudaRegisterVar")
    return any(symbol.name in names for file in files for symbol in file.symbols(".dynsym"))


def _libraries(program: Path, environment: Mapping[str, str], directory: Path) -> list[Path]:
    ldd = shutil.which("ldd")
    if not ldd:
        raise CannotEmulate(f"ldd is needed to find the libraries of {program.name}")
    listing = subprocess.run([ldd, program], env=environment, cwd=directory, capture_output=True, check=False).stdout
    found = re.findall(r"^\s*(?:\S+ => )?(\S*/.*) \(0x", os.fsdecode(listing), re.M)
    return [directory / path for path in found if not _SYSTEM_LIBRARY.fullmatch(Path(path).name)]
