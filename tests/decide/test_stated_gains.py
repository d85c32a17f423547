"""A build's gain comes with the launches that get it, and a file's size bounds what its twins may cost."""

import re

from clangpass.records.variant import Variant
from ir_features.emulator import run_program
from ir_features.emulator.twins import variant_in
from tests.constant_model import export_constant
from tests.support import FLAGS, WRAPPER, environment, run

PROGRAM = """#include <cstdlib>
__global__ void fill(char* p) { p[blockIdx.x * blockDim.x + threadIdx.x] = 7; }
int main(int, char** words) {
  const int threads = atoi(words[1]), blocks = atoi(words[2]);
  char* p;
  cudaMalloc(&p, blocks * threads);
  fill<<<blocks - 1, threads>>>(p);
  fill<<<blocks, threads>>>(p);
}
"""
TEMPLATES = """template <int> __global__ void unused() {}
template <int> __global__ void timed(int* p) { *p = clock(); }
"""


def test_twins_run_from_exactly_the_size_that_the_build_states(tmp_path):
    (tmp_path / "a.cu").write_text(PROGRAM)
    log = run([WRAPPER, *FLAGS, "a.cu", "-o", "a"], cwd=tmp_path, log=1).stderr
    stated = re.search(r"x for \S+ at [\d,]+ blocks of (\d+) threads on H100.*; twins run at ([\d,]+) ", log)
    command = [tmp_path / "a", stated[1], stated[2].replace(",", "")]
    done = run_program(command, gpu="sm_90", count=True, capture_output=True, env=environment())
    assert [bool(variant_in(each["kernel"])) for each in done.launches] == [False, True]


def test_among_very_many_kernels_each_gets_one_small_twin(tmp_path):
    export_constant(tmp_path / "model.onnx", {"thread:4,block:4": 3, "block:4": 2})
    chosen = {}
    for count in (64, 65):
        others = "".join(f"template __global__ void timed<{each}>(int*);\n" for each in range(count - 1))
        (tmp_path / "a.cu").write_text(PROGRAM + TEMPLATES + others)
        log = run([WRAPPER, *FLAGS, "-c", "a.cu"], cwd=tmp_path, log=1, model=tmp_path / "model.onnx").stderr
        chosen[count] = [*map(Variant.parse, re.search("coarsened as (.*?): the", log)[1].split(" and "))]
    assert (chosen[64][0].copies, [each.copies for each in chosen[65]]) == (16, [4])
