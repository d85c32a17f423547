"""Compilers and tools beyond nvcc and GCC. `make test` installs those that it can; tests of the others are skipped."""

import shutil
import sysconfig
from pathlib import Path

import pytest

from ir_features.emulator.toolkit import find_toolkit
from tests.support import CASES, ROOT

CLANG = "clang++-22"
NEWER_GCC = str(ROOT / "build" / "gcc" / "bin" / "g++")


def needs(*programs):
    missing = [each for each in programs if not shutil.which(each)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}; see tests/install-tools")


def older_nvcc(version):
    return str(ROOT / "build" / "toolkits" / version / "bin" / "nvcc")


def clang_flags():
    """clang wants cuRAND's headers, which the extra `dev` has, and does not know where CUDA 13 keeps libcu++."""
    curand = Path(sysconfig.get_path("purelib"), "nvidia", "cu13", "include")
    folders = ["-idirafter", curand, "-isystem", find_toolkit().include / "cccl", f"-I{CASES / 'hazards'}"]
    return ["-O2", "-std=c++17", "-Wno-unknown-cuda-version", *map(str, folders)]


def runtime_flags():
    runtime = find_toolkit().runtime
    return [f"-L{runtime.parent}", f"-l:{runtime.name}"]
