"""The turns and bytes that a kernel's source shows, against what its launch really does."""

import subprocess

import pytest

from clangpass.analysis.facts import Facts
from clangpass.analysis.varying.index_reads import IndexReads
from clangpass.analysis.workload.estimate import workload_of
from clangpass.frontend.kernels import find_kernels
from clangpass.frontend.source import Source
from predictor.query import TRAITS

GRID, BLOCK, N, M = (10, 20, 1), (32, 8, 1), 3200, 50
X, Y = GRID[0] * BLOCK[0], GRID[1] * BLOCK[1]
UNKNOWN = None
# A body, with its turns and its bytes.
CASES = {
    "stream": ("q[x] = p[x] + p[x + 1];", 1, 8 * X),
    "product": (
        "for (int k = 0; k < m; ++k) q[y * n + x] += p[y * m + k] * r[k * n + x];",
        M,
        4 * (X * Y + Y * M + M * X),
    ),
    "grid_stride": ("for (int i = x; i < n; i += blockDim.x * gridDim.x) q[i] = 0;", N / X, 4 * N),
    "while_form": ("int k = 0; while (k < n) { q[k] = 0; k += 4; }", N / 4, N),
    "downwards": ("for (long k = n; k >= m; k--) q[x] += 1;", N - M + 1, 4 * X),
    "quotient": ("for (int k = 0; k < n / 16; ++k) for (int j = 0; j < (m >> 1); ++j) q[x] += 1;", N * M / 32, 4 * X),
    "window": ("for (int k = -m; k <= m; ++k) q[x] += p[x + k];", 2 * M + 1, 8 * X),
    "in_turn": ("int k; for (k = 0; k < n; ++k) q[x] += 1; for (k = 0; k < m; ++k) q[x] += 2;", N + M, 4 * X),
    "in_helper": ("q[x] = total(p + x * m, m);", M, 4 * X * (M + 1)),
    "by_reference": ("float4& v = ((float4*)q)[x]; v.x += v.y;", 1, None),
    "shared": ("__shared__ float s[256]; s[threadIdx.x] = p[x]; __syncthreads(); q[x] = s[0];", 1, 8 * X),
    "by_data": ("for (int k = 0; k < p[x]; ++k) q[x] += 1;", UNKNOWN, None),
    "by_thread": ("for (int k = 0; k < x; ++k) q[x] += 1;", UNKNOWN, None),
    "changed_bound": ("for (int k = 0; k < n; ++k) n /= 2; q[x] = n;", UNKNOWN, None),
    "halving": ("for (int k = n; k > 0; k /= 2) q[x] += 1;", UNKNOWN, None),
    "halved_bound": ("for (int s = n; s > 1; s = s >> 1) for (int k = 0; k < (s >> 1); ++k) q[x] += 1;", UNKNOWN, None),
    "long_chain": (
        "int h0 = n;"
        + "".join(f"int h{k + 1} = h{k} / 2 + h{k} / 2 + h{k} / 4 - h{k} / 4;" for k in range(40))
        + "for (int k = 0; k < h40; ++k) q[x] += 1;",
        N,
        None,
    ),
    "wrapping": (
        "unsigned a0 = 1664525;"
        + "".join(f"unsigned a{k + 1} = a{k} * a{k};" for k in range(7))
        + "for (unsigned k = 0; k < a7; ++k) q[x] += 1;",
        UNKNOWN,
        None,
    ),
    "endless": ("for (;;) q[x] += 1;", UNKNOWN, None),
}


@pytest.fixture(scope="module")
def workloads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workload")
    head = "(const float* p, int n, float* q, unsigned long m, const float* r)"
    indices = "int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"
    text = (
        "__device__ int total(const float* v, int n) { int s = 0; for (int k = 0; k < n; ++k) s += v[k]; return s; }\n"
    )
    text += "".join(f"__global__ void {name}{head} {{ {indices} {body} }}\n" for name, (body, _, _) in CASES.items())
    (folder / "k.cu").write_text(text)
    subprocess.run(["nvcc", "-E", "k.cu", "-o", "k.ii"], cwd=folder, check=True)
    return {
        each.name: workload_of(Facts(each, IndexReads()))
        for each in find_kernels(Source.read(folder / "k.ii"), "c++17")
    }


def test_turns_and_bytes_follow_from_the_launch(workloads):
    operands = [*GRID, *BLOCK, 0, N, 0, M, 0]
    for name, (_, turns, size) in CASES.items():
        workload = workloads[name]
        assert workload.has_unknown_loops == (turns is UNKNOWN), name
        assert turns is UNKNOWN or workload.turns.at(operands) == pytest.approx(turns), name
        assert size is None or workload.bytes.at(operands) == pytest.approx(size), name


def test_traits_show_what_neighbours_share(workloads):
    product, stream = (dict(zip(TRAITS, workloads[name].traits, strict=True)) for name in ("product", "stream"))
    assert (product["standing_stores"], product["loads_left_x"], product["loads_left_y"]) == (1, 0.75, 0.75)
    assert (stream["unit_loads"], stream["loads_left_x"], stream["new_load_bytes"]) == (1, 5 / 8, 4)
