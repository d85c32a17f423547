"""Each access's sectors and cause follow from the addresses, and a twin's are put beside the right one."""

import json
from collections import Counter

import pytest

from clangpass.tools.report.accesses import Accesses
from clangpass.tools.report.data import AccessAfter
from ir_features.traces.accesses import Site
from ir_features.traces.origins import Origin
from tests.driver.programs import write
from tests.support import CLANGPASS, FLAGS, run

pytestmark = pytest.mark.xdist_group("report page")
PROGRAM = """__device__ float table[4096];
__global__ void narrow(const float* in, float* out, int width) {
  out[threadIdx.y * 4 + threadIdx.x] = in[threadIdx.y * width + threadIdx.x];
}
__global__ void short_rows(float* out, int width) { out[threadIdx.x * width] = 1; }
__global__ void interleaved(float* out) { out[threadIdx.x * 3] = 1; }
__global__ void constant_rows(float* out) { out[threadIdx.x * 64] = 1; }
__global__ void loaded_width(float* out, const int* width) { out[threadIdx.x * *width] = 1; }
__global__ void backwards(float* out) { out[31 - threadIdx.x] = table[7]; }
__global__ void long_loop(float* out, int turns) {
  for (int k = 0; k < turns; ++k) atomicAdd(&out[threadIdx.x * 256 + k % 256], 1);
}
int main() {
  float* p;
  int* width;
  cudaMalloc(&p, 1 << 16);
  cudaMallocManaged(&width, 4);
  *width = 16;
  narrow<<<1, dim3(4, 8)>>>(p, p + 1024, 64);
  short_rows<<<1, 32>>>(p, 3);
  interleaved<<<1, 32>>>(p);
  constant_rows<<<1, 32>>>(p);
  loaded_width<<<1, 32>>>(p, width);
  backwards<<<1, 32>>>(p);
  long_loop<<<1, 32>>>(p, 10000);
}
"""


def test_causes_need_neither_source_nor_lines(tmp_path):
    run(["nvcc", *FLAGS, "a.cu", "-o", "app"], cwd=write(tmp_path, {"a.cu": PROGRAM}))
    kernels = json.loads(run([CLANGPASS, "report", "--json", "--run", "./app"], cwd=tmp_path).stdout)["kernels"]
    fields = ("array", "touched", "needed", "cause", "stride")
    found = {each["name"]: [tuple(map(row.get, fields)) for row in each["dynamic"]["accesses"]] for each in kernels}
    assert found == {
        "narrow": [("argument 1", 8, 4, "short rows", None), ("argument 2", 4, 4, None, None)],
        "short_rows": [("argument 1", 12, 4, "a row apart", 12)],
        "interleaved": [("argument 1", 12, 4, "a struct apart", 12)],
        "constant_rows": [("argument 1", 32, 4, "a row apart", 256)],
        "loaded_width": [("argument 2", 1, 1, None, None), ("argument 1", 32, 4, "a row apart", 64)],
        "backwards": [("table", 1, 1, None, None), ("argument 1", 4, 4, None, None)],
        "long_loop": [("argument 1", 320_000, 40_000, "a row apart", 1024)],
    }


def test_the_accesses_add_up_to_the_counts(sample_kernels):
    traced = [each.dynamic for each in sample_kernels.values() if each.dynamic]
    assert sum(len(each.counts) > 1 for each in traced) > 2
    for dynamic in traced:
        for name, counts in dynamic.counts.items():
            own = dynamic.accesses if name == "original" else [each.after[name] for each in dynamic.accesses]
            assert sum(each.touched for each in own) == counts["sectors"]


def site(line, kind, parameter, touched):
    return Site(
        ("a.cu", line),
        kind,
        4,
        Origin(() if parameter is None else ((parameter, 0),)),
        touched,
        10,
        Counter(scattered=touched - 10),
    )


def test_an_access_that_a_twin_moved_is_followed_and_one_in_doubt_has_no_figure():
    accesses = Accesses([site(5, "load", 0, 80), site(5, "load", 1, 80), site(5, "store", 2, 80)], str)
    accesses.compare("moved", [site(5, "load", 1, 40), site(5, "load", 2, 99), site(4, "store", 3, 10)])
    accesses.compare("in doubt", [site(5, "load", None, 160), site(4, "load", 3, 10), site(5, "store", 3, 80)])
    rows = accesses.rows({}, is_invented=False)
    assert [{name: each.outcome for name, each in row.after.items()} for row in rows] == [
        {"moved": "better"},
        {"moved": "worse"},
        {"moved": "mended", "in doubt": "same"},
    ]


def test_lines_that_one_wide_access_serves_divide_its_sectors():
    accesses = Accesses([site(5, "store", 0, 20), site(6, "store", 0, 20)], str)
    accesses.compare("wide", [site(5, "store", 1, 20)])
    assert [row.after["wide"] for row in accesses.rows({}, is_invented=False)] == [AccessAfter(10, "mended")] * 2
