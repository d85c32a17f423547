"""Traces stream, and regions follow the edges that were taken."""

import itertools
import subprocess
import sys
from collections import Counter

import pytest

from ir_features.traces.records import Step, Trace
from ir_features.traces.regions import hot_regions
from tests.driver.programs import write
from tests.support import CLANGPASS, FLAGS, environment, run

LONG = """#include <cstdio>
#include <cstdlib>
__global__ void walk(int* p, int turns) {
  for (int k = 0; k < turns; ++k)
    if (p[(k * 37 + threadIdx.x * 9) % 4096] == k) atomicAdd(p, 1);
}
int main(int, char** words) {
  int* p;
  cudaMalloc(&p, 4096 * sizeof(int));
  walk<<<1, 32>>>(p, 20000 * atoi(words[1]));
  for (int i = 0; i < 50 * atoi(words[1]); ++i) walk<<<1, 32>>>(p, 1);
  FILE* status = fopen("/proc/self/status", "r");
  for (char line[200]; fgets(line, sizeof line, status);) fputs(line, stdout);
  while (words[2]) walk<<<1, 32>>>(p, 1);
}
"""
MEASURED = """import sys, tracemalloc
from clangpass.commands import report
tracemalloc.start()
report.main(sys.argv[1:])
print("Python:", tracemalloc.get_traced_memory()[1] // 1024, file=sys.stderr)
"""


@pytest.fixture(scope="module")
def long_program(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("long"), {"long.cu": LONG})
    run(["nvcc", *FLAGS, "long.cu", "-o", "long"], cwd=folder)
    return folder / "long"


@pytest.mark.xdist_group("long")
def test_a_run_ten_times_as_long_needs_no_more_memory(long_program):
    def kibibytes(length):
        said = run([sys.executable, "-c", MEASURED, "--json", "--run", f"{long_program} {length}"]).stderr
        return [int(said.partition(name)[2].split()[0]) for name in ("VmHWM:", "Python:")]

    (program, python), (longer_program, longer_python) = kibibytes(1), kibibytes(10)
    assert longer_program < program + 1024
    assert longer_python < python + 256


@pytest.mark.xdist_group("long")
def test_a_program_that_never_ends_is_stopped(long_program):
    command = [CLANGPASS, "report", "--json", "--seconds", "2", "--run", f"{long_program} 0 forever"]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=300)
    assert (done.returncode, "was stopped after 2 s" in done.stderr) == (1, True)


def traced(*paths):
    """Each thread's blocks, of one instruction each."""
    count = max(map(max, paths)) + 1
    runs = Counter(block for path in paths for block in path)
    trace = Trace([[Step(("a.cu", block + 1), "integer")] for block in range(count)], [runs[n] for n in range(count)])
    for path in paths:
        trace.edges.update(itertools.pairwise(path))
        for distance in range(1, 6):
            trace.near.update(zip(path, path[distance:], strict=False))
    return [(each.depth, each.blocks, each.turns) for each in hot_regions(trace)][1:]


def test_loops_in_a_row_stay_apart():
    assert traced([0, *[1] * 30, 2, *[3, 4] * 30, 5]) == [(1, (1,), 30), (1, (3, 4), 30)]


def test_a_rare_block_joins_its_loop_and_a_cold_loop_is_left_out():
    assert traced([0, *[1, 3] * 499, 1, 2, 3, 4, 4, 5]) == [(1, (1, 2, 3), 500)]


def test_a_short_inner_loop_is_split_from_its_outer_one():
    assert traced([0, *[1, 2, 2, 3] * 10, 4]) == [(1, (1, 2, 3), 10), (2, (2,), 2)]
