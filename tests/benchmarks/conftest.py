"""One benchmark folder, built as a user would build it, for all the tests here."""

import shutil
import sys

import pytest

from benchmarks.compiler import KERNELS
from tests.support import ROOT, run

WAITING_KERNEL = """
#include "benchmark.h"

__global__ void wait(int* flag, float* out) {
  while (atomicAdd(flag, 0) == 0) {}
  out[threadIdx.x] = 7;
}

void describe(Problem& problem) {
  int* flag = problem.array<int>(1, [](Random&) { return 1; });
  float* out = problem.floats(32);
  problem.launch([=] { wait<<<1, 32>>>(flag, out); });
}
"""

# Stands in for a library's saxpy. It takes two launches, and misbehaves as the variable MOOD says.
MOODY_ROUTINE = """
#include <signal.h>
#include <unistd.h>

#include <string>

#include "benchmark.h"

__global__ void part(float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = a * x[i] + y[i];
}

void describe(Problem& problem) {
  const auto x = problem.next<float>(), y = problem.next<float>();
  const std::string mood = getenv("MOOD") ? getenv("MOOD") : "";
  problem.launch([=] {
    if (mood == "crash") raise(SIGKILL);
    if (mood == "hang") pause();
    const int half = y.count / 2;
    part<<<half / 32, 32>>>(2.5f, mood == "fault" ? nullptr : x.data, y.data);
    part<<<half / 32, 32 - (mood == "wrong")>>>(2.5f, x.data + half, y.data + half);
  });
}
"""


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The folder, and what the command printed. The caller's CLANGPASS_FORCE must not reach the build."""
    scratch = tmp_path_factory.mktemp("bench")
    (scratch / "waits.cu").write_text(WAITING_KERNEL)
    for name in ("saxpy.cu", "expert/saxpy.vector4.cu"):
        (scratch / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(KERNELS / name, scratch / name)
    (scratch / "library").mkdir()
    (scratch / "library/saxpy.moody.cu").write_text(MOODY_ROUTINE)
    variants = [f"--variant={variant}" for variant in ("block:4", "thread:2", "thread:2,loop")]
    arguments = ["launch", scratch / "saxpy.cu", scratch / "waits.cu", *variants, "--counts", "--jobs=1"]
    done = run(
        [sys.executable, "-m", "benchmarks", *arguments, "--folder", scratch / "built"], cwd=ROOT, force="block:8"
    )
    return scratch / "built", done.stdout


@pytest.fixture
def folder(built, tmp_path):
    """A copy in another place, which a test may damage."""
    return shutil.copytree(built[0], tmp_path / "moved folder")
