"""A kernel that is left alone has one reason in every tool, which names all that is in the way, and where."""

import json

import pytest

from tests.constant_model import export_constant
from tests.support import CLANGPASS, WRAPPER, analyze, emulate, run, variants_run

pytestmark = pytest.mark.xdist_group("reasons")

HEADER = """#include <cooperative_groups.h>
template <class T> __global__ void unused(T* p) { p[threadIdx.x] = 1; }
__device__ inline int now() {
  return clock();
}
"""
KERNELS = """#include "parts/helpers.cuh"
#include <cassert>
namespace cg = cooperative_groups;
#define INDEX blockIdx.x * blockDim.x + threadIdx.x
__global__ void many(int* p, int* q, const int* r) {
  int i = INDEX;
  p[i] = p[i + 1];
  assert(r[i]);
  int time = now(), sm;
  asm("mov.u32 %0, %%smid;" : "=r"(sm));
  for (int k = 0; k < r[0]; ++k) time += r[k];
  while (atomicCAS(q, 0, time + sm)) {}
  free(q + 4);
}
__global__ void tile(int* p) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  p[INDEX] = p[warp.meta_group_rank()];
}
__global__ void leaves(int* p, int n) {
  if (!n) goto start; start:;
  int i = INDEX;
  if (threadIdx.x >= n) return;
  p[i] = n;
  __syncthreads();
  p[i] += 1;
}
__global__ void plain(int* p, const int* q) { p[INDEX] = q[INDEX]; }
struct Scratch { int* p; __device__ ~Scratch() { __shared__ int s; *p = atomicAdd(&s, 1); } };
__global__ void hidden(int* p) {
  Scratch scratch{p + INDEX};
}
__global__ void chooses(int* p, const int* q) {
  p[INDEX] = p[INDEX + 1];
  if (q[INDEX]) goto end; p[INDEX] += q[0]; end:;
}
"""
COMMAND = ["kernels.cu", "--", "-arch=sm_90"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reasons")
    (folder / "parts").mkdir()
    (folder / "parts" / "helpers.cuh").write_text(HEADER)
    export_constant(folder / "model.onnx", {})
    return folder


@pytest.fixture(scope="module")
def kernels(folder):
    return analyze(folder, KERNELS, "-arch=sm_90", model=folder / "model.onnx")


def obstacles_of(kernel):
    return {
        each["code"]: (each["strategy"], [f"{place['file']}:{place['line']}" for place in each["places"]])
        for each in kernel["obstacles"]
    }


def test_every_obstacle_is_named_at_its_own_file_and_line(kernels):
    assert obstacles_of(kernels["many"]) == {
        "special-register": (None, ["parts/helpers.cuh:4", "kernels.cu:10"]),
        "unknown-callee": (None, ["kernels.cu:13"]),
        "may-wait": (None, ["kernels.cu:12"]),
        "lanes-may-exchange": (None, ["kernels.cu:7"]),
        "assertion": (None, ["kernels.cu:8"]),
    }
    assert "(in 'now', helpers.cuh:4 and kernels.cu:10) [special-register]; also, " in kernels["many"]["reason"]
    assert "(p[i + 1], kernels.cu:7) [lanes-may-exchange]" in kernels["many"]["reason"]


def test_what_a_remedy_would_uncover_is_told_at_once(kernels):
    assert obstacles_of(kernels["tile"]) == {
        "lanes-may-exchange": (None, ["kernels.cu:17"]),
        "index-outside-body": ("thread", ["kernels.cu:17"]),
        "sequential-only": (None, ["kernels.cu:16"]),
    }
    assert kernels["tile"]["refusals"] == {"thread": "index-outside-body"}
    assert obstacles_of(kernels["chooses"])["sequential-only"] == (None, ["kernels.cu:34"])


def test_a_kernel_that_can_have_no_twin_is_not_said_to_lack_gain(kernels):
    assert obstacles_of(kernels["leaves"]) == {
        "divergent-barrier": ("block", ["kernels.cu:24"]),
        "barrier": ("thread", ["kernels.cu:20"]),
    }
    assert kernels["leaves"]["refusals"] == {"block": "divergent-barrier", "thread": "barrier"}
    assert obstacles_of(kernels["hidden"]) == {"shared-memory": (None, ["kernels.cu:30"])}
    assert kernels["plain"]["reason"] == "the model predicts no gain, from estimated labels [no-gain]"


def test_the_build_and_every_tool_give_the_same_reason(folder, kernels):
    given = {"cwd": folder, "model": folder / "model.onnx"}
    used = {name: each for name, each in kernels.items() if name != "unused"}
    log = run([WRAPPER, "-arch=sm_90", "-c", "kernels.cu"], log=1, **given).stderr.splitlines()
    assert log == [
        f"clangpass: kernels.cu:{each['line']}: kernel '{name}' left alone: {each['reason']}"
        for name, each in used.items()
    ]
    verified = json.loads(run([CLANGPASS, "verify", "--json", *COMMAND], check=False, **given).stdout)["kernels"]
    reported = json.loads(run([CLANGPASS, "report", "--json", "--static", *COMMAND], **given).stdout)["kernels"]
    for name, kernel in used.items():
        (one,), (other,) = ([each for each in found if each["name"] == name] for found in (verified, reported))
        assert one["reason"] == kernel["reason"] or f"your build leaves it alone: {kernel['reason']}" in one["notes"]
        assert f"[{other['reason']}]" in kernel["reason"].partition("; also")[0]
        assert all(each["text"] in json.dumps(other) for each in kernel["obstacles"])


def test_the_shipped_model_scores_a_kernel_alike_in_the_build_and_in_analyze(tmp_path):
    text = """__global__ void sum(float* p, const float* q, int n) {
      float total = 0;
      for (int i = threadIdx.x; i < n; i += 32) total += q[blockIdx.x * n + i];
      for (int step = 16; step; step /= 2) total += __shfl_down_sync(~0u, total, step);
      if (!threadIdx.x) p[blockIdx.x] = total;
    }
    __global__ void count(float* p, const float* q) {
      atomicAdd(p, q[blockIdx.x * blockDim.x + threadIdx.x]);
      __syncwarp();
    }
    """
    (tmp_path / "kernels.cu").write_text(text)
    log = run([WRAPPER, "-arch=sm_90", "-c", "kernels.cu"], cwd=tmp_path, log=1).stderr
    assert "left alone" in log
    assert log.replace("clangpass: ", "") == run([CLANGPASS, "analyze", *COMMAND], cwd=tmp_path).stdout


def test_a_template_is_unused_only_if_no_file_of_a_folder_instantiates_it(tmp_path):
    (tmp_path / "a.h").write_text(HEADER.replace("unused", "once") + HEADER.splitlines()[1])
    (tmp_path / "a.cpp").write_text('#include "a.h"\n')
    (tmp_path / "b.cc").write_text('#include "a.h"\nvoid go(int* p) { once<<<1, 1>>>(p); }\n')
    lines = run([CLANGPASS, "analyze", ".", "--", "-x", "cu"], cwd=tmp_path, force="block:2").stdout.splitlines()
    assert lines[:3] == [
        "a.h:2: kernel 'once' coarsened as block:2: forced",
        "a.h:6: kernel 'unused' left alone: no code for it was found in the PTX [not-instantiated]",
        "",
    ]
    assert "add `-- -x cu`" in run([CLANGPASS, "analyze", "."], cwd=tmp_path, check=False).stderr


UNCERTAIN = """#include <cooperative_groups.h>
#define INDEX int i = blockIdx.x * blockDim.x + threadIdx.x
__global__ void chosen(int* p, const int* q) {
  INDEX; int v = __shfl_sync(~0u, i, 0);
  v += q[i] > 0 ? __shfl_sync(~0u, i, 1) : 0;
  p[i] = v;
}
__global__ void named(int* p) {
  INDEX; int smid = p[i];
  asm("add.s32 %0, %0, 1; // not %%smid" : "+r"(smid));
  asm volatile("mov.u32 %0, %%smid;" : "=r"(p[i]));
}
template <bool kHasTiles> __global__ void ranks(int* p) {
  INDEX; p[i] = clock() + cooperative_groups::coalesced_threads().thread_rank();
  if constexpr (kHasTiles) p[i] += cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block())
    .thread_rank();
}
template __global__ void ranks<false>(int*);
"""


def test_no_innocent_line_is_blamed(tmp_path):
    kernels = analyze(tmp_path, UNCERTAIN, "-arch=sm_90", force="thread:2")
    assert {name: obstacles_of(each) for name, each in kernels.items()} == {
        "chosen": {"warp-operation": (None, ["kernels.cu:5"])},
        "named": {"special-register": (None, ["kernels.cu:11"])},
        "ranks": {"special-register": (None, ["kernels.cu:14"])},
    }


AUTO = """#include <concepts>
#include <cstdio>
#define INDEX int i = blockIdx.x * blockDim.x + threadIdx.x
__global__ void __launch_bounds__(64) fill(auto* p, int n) { INDEX; if (i < n) p[i] = i; }
template <int K> __global__ void add(auto* p, const auto* q, int n) { INDEX; if (i < n) p[i] += K * q[i]; }
__global__ void each(int n, auto f) { INDEX; if (i < n) f(i); }
__global__ void jumps(auto* p) {
  INDEX; if (i) goto end;
  p[i] = 7;
  end:;
}
__global__ void never(auto* p) {}
__global__ void over(std::integral auto* p, auto none) { if (none == nullptr && !threadIdx.x) ++*p; }
__global__ void over(auto* p) { if (!threadIdx.x) ++*p; }
__managed__ short a[500];
__managed__ float b[500];
int main() {
  float* out = b;
  fill<<<8, 64>>>(a, 499), fill<<<8, 64>>>(b, 499), add<3><<<8, 64>>>(b, a, 499);
  each<<<8, 64>>>(499, [=] __device__(int i) { out[i] += 0.5f; });
  jumps<<<1, 64>>>(a), over<<<1, 64>>>(a, nullptr), over<<<1, 64>>>(a);
  bool is_right = !cudaDeviceSynchronize() && a[0] == 9 && !b[499];
  for (int i = 0; i < 499; ++i) is_right &= b[i] == 4 * i + 0.5f;
  puts(is_right ? "PASS" : "FAIL");
}
"""


def test_kernels_with_auto_parameters_are_listed_and_get_twins(tmp_path):
    flags = ["-std=c++20", "--extended-lambda"]
    kernels = analyze(tmp_path, AUTO, "-arch=sm_90", *flags, force="thread:2")
    assert {name: each["variant"] for name, each in kernels.items()} == dict.fromkeys(
        ("fill", "add", "each", "over"), "thread:2"
    ) | {"jumps": None, "never": None}
    assert obstacles_of(kernels["jumps"]) == {"auto-parameter": (None, ["kernels.cu:8"])}
    assert "a goto statement" in kernels["jumps"]["reason"]
    assert kernels["never"]["reason"].endswith("[not-instantiated]")
    program = tmp_path / "program"
    run([WRAPPER, "-arch=sm_90", "-cudart=shared", *flags, "kernels.cu", "-o", program], cwd=tmp_path, force="thread:2")
    assert variants_run(emulate(program)) == [*["thread2"] * 4, None, "thread2", "thread2"]
