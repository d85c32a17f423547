"""Builds `mock/launches.cu` against the mock runtime, and runs its steps."""

from pathlib import Path

from tests.support import run

MOCK = Path(__file__).parent / "mock"
SMALL, LARGE = 8, 100_000
"""Blocks."""


def build_runtime(folder: Path) -> Path:
    run(["nvcc", "-O2", "-std=c++17", "-c", MOCK / "runtime.cpp", "-o", folder / "runtime.o"])
    return folder / "runtime.o"


def build_launches(compiler: str, runtime: Path, program: Path, *flags: str, **variables: object) -> Path:
    sources = [MOCK / "launches.cu", runtime]
    run([compiler, "-cudart=none", "--no-device-link", *flags, *sources, "-o", program], **variables)
    return program


def follow(program: Path, steps: str, devices: str = "132", **variables: object) -> list[str]:
    return run([program, *steps.split()], MOCK_DEVICES=devices, **variables).stdout.splitlines()
