"""Builds `mock/launches.cu` against the mock runtime, and runs its steps."""

from pathlib import Path

from tests.support import run

MOCK = Path(__file__).parent / "mock"
SMALL, LARGE = 8, 100_000
"""Blocks."""
PRELUDE = """
#include <cstdlib>
#include <cuda_runtime_api.h>
#define CLANGPASS_STREAM_SUFFIX ""
extern "C" {
void** __cudaRegisterFatBinary(void*);
void __cudaRegisterFunction(void**, const void*, char*, const char*, int, void*, void*, void*, void*, int*);
unsigned __cudaPushCallConfiguration(dim3, dim3, size_t, cudaStream_t);
cudaError_t __cudaPopCallConfiguration(dim3*, dim3*, size_t*, cudaStream_t*);
}
"""
"""For a program with tables of a test's own."""


def build_runtime(folder: Path) -> Path:
    run(["nvcc", "-O2", "-std=c++17", "-c", MOCK / "runtime.cpp", "-o", folder / "runtime.o"])
    return folder / "runtime.o"


def build_launches(compiler: str, runtime: Path, program: Path, *flags: str, **variables: object) -> Path:
    sources = [MOCK / "launches.cu", runtime]
    run([compiler, "-cudart=none", "--no-device-link", *flags, *sources, "-o", program], **variables)
    return program


def follow(program: Path, steps: str, devices: str = "132", **variables: object) -> list[str]:
    return run([program, *steps.split()], MOCK_DEVICES=devices, **variables).stdout.splitlines()
