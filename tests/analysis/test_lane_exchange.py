"""Which kernels keep their original by default, because their lanes may exchange data with no barrier between."""

import pytest

from clangpass.analysis.facts import Facts
from clangpass.analysis.varying.index_reads import IndexReads
from clangpass.frontend.kernels import find_kernels
from clangpass.frontend.source import Source
from tests.support import run

HELPERS = """
#include <cooperative_groups.h>
__shared__ int common[256];
__device__ void put(int v) { common[threadIdx.x] = v; }
__device__ int neighbour() { return common[threadIdx.x ^ 1]; }
__device__ void in_step(volatile int* v, int t) { v[t] += v[t + 32]; v[t] += v[t + 16]; }
__device__ void in_step_by_luck(int* v, int t) { v[t] += v[t + 32]; v[t] += v[t + 16]; }
__device__ void reduce(int* v, int t) {
  __syncthreads();
  for (int d = 128; d; d /= 2) { if (t < d) v[t] += v[t + d]; __syncthreads(); }
}
__device__ int read_then_meet(int* v, int t) { int x = v[t ^ 1]; __syncthreads(); return x; }
__device__ void swap(int* v, int a, int b) { int old = v[a]; v[a] = v[b]; v[b] = old; }
__device__ int everyones[256];
struct View {
  int* p;
  __device__ void shift(int t) const { p[t] = p[t ^ 1]; }
  __device__ void twice(int t) const { shift(t); shift(t); }
};
__device__ const View constant_view = {everyones};
__device__ View view() { return View{everyones}; }
__device__ void through_a_view(int* v) { View all = view(); all.p[v[0]] = all.p[v[0] ^ 1]; }
__device__ void through_a_constant(int* v) { constant_view.p[v[0]] = constant_view.p[v[0] ^ 1]; }
template <class T> struct Dynamic { __device__ operator T*() { extern __shared__ int all[]; return (T*)all; } };
"""
INDEX = "int i = blockIdx.x * blockDim.x + threadIdx.x;"
FILL = "s[t] = p[t]; __syncthreads();"
SEPARATED = [
    f"{FILL} p[t] = s[t ^ 1];",
    f"{FILL} for (int d = 128; d; d >>= 1) {{ if (t < d) s[t] += s[t + d]; __syncthreads(); }} p[t] = s[0];",
    f"{FILL} if (n > threadIdx.x && t + n < 200) s[t] = max(s[t], s[n + t]); __syncthreads(); p[t] = s[0];",
    f"{FILL} for (int d = 1; d < n; d *= 2) {{ if (t % (2 * d) == 0) s[t] += s[t + d]; __syncthreads(); }}",
    f"{FILL} for (int d = 1; d < n; d *= 2) {{ int v = s[t - d]; __syncthreads(); s[t] += v; __syncthreads(); }}",
    f"{FILL} if (t < 32) in_step(s, t); if (t == 0) p[0] = s[0];",
    "int v = p[t + 1]; __syncthreads(); p[t] = v;",
    "s[t] = p[t]; __syncwarp(); p[t] = s[t ^ 1];",
    "s[t] = p[t]; cooperative_groups::this_thread_block().sync(); p[t] = s[t ^ 1];",
    "s[t] = p[t]; reduce(s, t); p[t] = s[0];",
    "put(t); __syncthreads(); p[t] = neighbour();",
    "s[t] = 0; __syncthreads(); atomicAdd(&s[p[t]], 1); atomicAdd(&s[0], 1); __syncthreads(); p[t] = s[t];",
    "s[t] = 0; for (int j = 0; j < n; ++j) s[t] += p[j]; __syncthreads(); p[t] = s[t + 1];",
]
SEPARATED += [
    "if (t > 0) p[t] /= p[0];",
    "p[t] = __ldcs(p + t) + __ldcg(&p[t]);",
    "for (int k = 1; k < n; ++k) p[t * n + k] += p[t * n + k - 1];",
    "for (int k = 1; k < 8; ++k) s[t * 8 + k] += s[t * 8 + k - 1];",
    f"{INDEX} if (i < n) for (int k = 1; k < 9; ++k) p[k * n + i] += p[(k - 1) * n + i];",
    f"{INDEX} if (i >= n / 2) return; p[i] += p[i + n / 2];",
    f"{INDEX} int* own = p + 4 * i; own[0] = own[3]; own[1] = own[2];",
    f"{INDEX} for (int k = i + 1; k < n; ++k) p[k * n + i] = p[i * n + k];",
    "int v[3] = {n, t, 1}; v[2] = q[t]; swap(v, 0, 1); swap(v, 1, 2); p[t] = v[1];",
]
EXCHANGING = [
    f"{INDEX} p[i] = p[i + 2];",
    "for (int k = 1; k <= n; ++k) p[t * n + k] += p[t * n + k - 1];",
    "for (int k = 0; k < 8; ++k) s[t * 8 + k] += s[t * 8 + k - 1];",
    f"{INDEX} for (int k = 1; k < 9; ++k) p[k * n + i] += p[(k - 1) * n + i];",
    f"{INDEX} for (int k = 0; k < n; ++k) if (i < n) p[k * n + i] = p[i * n + k];",
    f"{INDEX} int* own = p + 4 * i; own[0] = own[4];",
    f"{INDEX} int j = i; if (j < n) {{ j += n; p[j] = p[i + 1 + n]; }}",
    "p[t * 2 + 1] = p[t * 2] + threadIdx.y; p[2 * t] = p[1 + t * 2];",
    "unsigned u = threadIdx.x; if (u - 1 >= 4) p[u] = p[1]; else p[u] = 0;",
    f"{INDEX} p[i] = p[i + 0xffffffffu];",
    f"{INDEX} unsigned u = i; if (u < n) p[i + 1] = p[i + n + 1];",
    "p[t] = __ldcg(p + (t ^ 1));",
    "int v[1] = {t}; through_a_view(v);",
    "int v[1] = {t}; through_a_constant(v);",
    "View{p}.twice(t);",
    "int v[3] = {n, t, 1}; swap(v, 0, 1); swap(p, t, t ^ 1);",
    "s[t] = p[t]; p[t] = s[t ^ 1];",
    f"{FILL} if (t < 32) {{ s[t] += s[t + 32]; s[t] += s[t + 16]; }}",
    f"{FILL} for (int d = 16; d; d >>= 1) if (t < d) s[t] += s[t + d];",
    f"{FILL} if (t < 16) s[t] += s[t + 16]; if (t < 8) s[t] += s[t + 8];",
    f"{FILL} int d = 16; if (t < d) {{ d /= 2; s[t] += s[t + d]; }}",
    f"{FILL} int d = t % 2 ? 32 : 1; if (t < d) s[t] += s[t + d];",
    f"{FILL} if (t <= n) s[t] += s[t + n];",
    f"{FILL} for (int d = 1; d < n; d *= 2) {{ if (t >= d) s[t] += s[t - d]; __syncthreads(); }}",
    f"{FILL} if (t < 32) in_step_by_luck(s, t);",
    "int v = 0; for (int j = 0; j < n; ++j) { s[t] = p[j]; __syncthreads(); v += s[t ^ 1]; } p[t] = v;",
    "for (int j = 0; j < n; ++j) { s[t] = j; if (j == 3) break; __syncthreads(); } p[t] = s[t ^ 1];",
    "s[t] = p[t]; if (n > 32) __syncthreads(); p[t] = s[t ^ 1];",
    "s[t] = p[t]; if (n) goto on; __syncthreads(); on: p[t] = s[t ^ 1];",
    "s[t] = p[t]; p[t] = read_then_meet(s, t);",
    "put(t); p[t] = neighbour();",
    "__shared__ int first; if (t == 0) first = p[0]; __syncwarp(); if (t == 1) first = 2; s[t] = first;",
    "s[t] = 0; __syncthreads(); atomicAdd(&s[p[t]], 1); p[t] = s[t];",
    "extern __shared__ int one[]; extern __shared__ int other[]; one[t] = t; p[t] = other[t ^ 1];",
    "int* d = Dynamic<int>(); d[t] = t; p[t] = d[t ^ 1];",
    "__shared__ int2 pairs[256]; pairs[t] = make_int2(t, n); p[t] = pairs[t ^ 1].x;",
    "__syncthreads(); p[t] = t; s[t] = p[t ^ 1];",
]


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder, bodies = tmp_path_factory.mktemp("exchange"), SEPARATED + EXCHANGING
    start = "(int* p, const int* q, int n) { __shared__ int s[256]; int t = threadIdx.x;"
    kernels = [f"__global__ void k{number}{start} {body} }}" for number, body in enumerate(bodies)]
    (folder / "kernels.cu").write_text("\n".join([HELPERS, *kernels]))
    run(["nvcc", "-arch=sm_90", "-E", "kernels.cu", "-o", "kernels.ii"], cwd=folder)
    found = {each.name: each for each in find_kernels(Source.read(folder / "kernels.ii", 90), "c++17")}
    return {body: Facts(found[f"k{number}"], IndexReads()).lane_exchange for number, body in enumerate(bodies)}


@pytest.mark.parametrize("body", SEPARATED)
def test_a_barrier_a_guard_or_the_addresses_keep_accesses_apart(refusals, body):
    assert refusals[body] is None


@pytest.mark.parametrize("body", EXCHANGING)
def test_lanes_that_count_on_lockstep_are_found(refusals, body):
    assert refusals[body].code == "lanes-may-exchange"
