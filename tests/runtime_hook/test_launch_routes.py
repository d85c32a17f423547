"""Each way to launch a kernel, and which kernel it gets."""

import re

import pytest

from tests.driver.tools import CLANG, clang_flags, needs, older_nvcc, runtime_flags
from tests.support import CLANGPASS, FLAGS, WRAPPER, build, emulate, run, variants_run

KERNELS = r"""
#include "check.h"
#define ID (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void add(int* p, int amount = 1) { p[ID] += amount; }
"""
BY_ADDRESS = r"""
namespace inner {
template <class T> __global__ void scale(T* p, T factor) { p[ID] *= factor; }
template <> __global__ void scale(int* p, int factor) { p[ID] *= 2 * factor; }
}
__device__ int visits;
namespace { __global__ void visit() { atomicAdd(&visits, ID < 512); } }

int main() {
  Array<int> a(512);
  Array<float> b(512);
  int amount = 3;
  float factor = 2;
  void *whole[] = {&a.dev, &amount}, *real[] = {&b.dev, &factor};
  CHECK(cudaLaunchKernel(add, 8, 64, whole));
  CHECK(cudaLaunchKernel((const void*)inner::scale<int>, 8, 64, whole, 0, 0));
  CHECK(cudaLaunchKernel(inner::scale<float>, 8, 64, real));
  CHECK(cudaLaunchKernel(visit, 8, 64, nullptr));
  const cudaError_t status = cudaLaunchKernel(add, 8, 2048, whole);
  EXPECT(status != cudaSuccess && cudaGetLastError() == status);
  CHECK(cudaLaunchCooperativeKernel((const void*)add, 8, 64, whole));

  cudaLaunchAttribute attributes[] = {{cudaLaunchAttributePriority}, {cudaLaunchAttributeCooperative}};
  cudaLaunchConfig_t config = {};
  config.gridDim = 8, config.blockDim = 64, config.attrs = attributes, config.numAttrs = 2;
  CHECK(cudaFuncSetCacheConfig(add, cudaFuncCachePreferL1));
  CHECK(cudaLaunchKernelEx(&config, add, a.dev, 10));
  attributes[1].val.cooperative = 1;
  CHECK(cudaLaunchKernelExC(&config, (const void*)add, whole));
  EXPECT(cudaLaunchKernelExC(nullptr, (const void*)add, whole) != cudaSuccess && cudaGetLastError() != cudaSuccess);
  for (int i = 0; i < 512; ++i) a[i] = (a[i] + 3) * 6 + 16, b[i] *= 2;
  CHECK(cudaMemcpyFromSymbol(&amount, visits, sizeof(int)));
  EXPECT(amount == 512);
  VERIFY(a);
  VERIFY(b);
  return finish();
}
"""
RUN_BY_ADDRESS = ["block4"] * 4 + [None, "block4", None]
EDITED_GRAPH = r"""
int main() {
  Array<int> a(1024), b(1024);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaGraphNode_t node;
  size_t count = 1;
  cudaKernelNodeParams launch;
  CHECK(cudaStreamCreate(&stream));
  add<<<8, 64, 0, stream>>>(a.dev);
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  add<<<8, 64, 0, stream>>>(a.dev);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&runnable, graph, 0));
  CHECK(cudaGraphLaunch(runnable, stream));

  CHECK(cudaGraphGetNodes(graph, &node, &count));
  CHECK(cudaGraphKernelNodeGetParams(node, &launch));
  EXPECT(launch.func == (void*)add && launch.gridDim.x == 8 && launch.blockDim.x == 64);
  int amount = 50;
  void* arguments[] = {&b.dev, &amount};
  launch.gridDim.x = 16;
  launch.kernelParams = arguments;
  CHECK(cudaGraphExecKernelNodeSetParams(runnable, node, &launch));
  CHECK(cudaGraphLaunch(runnable, stream));
  for (int i = 0; i < 1024; ++i) a[i] += 2 * (i < 512), b[i] += 50;
  VERIFY(a);
  VERIFY(b);
  return finish();
}
"""
EXTENDED_LAMBDA = r"""
template <class Work> __global__ void for_each(Work work) { work(ID); }
int main() {
  Array<int> a(512);
  int* p = a.dev;
  for_each<<<8, 64>>>([=] __device__(int i) { p[i] += i; });
  for_each<<<8, 64>>>([=] __device__(int i) { p[i] += blockIdx.x; });
  for (int i = 0; i < 512; ++i) a[i] += i + i / 64;
  VERIFY(a);
  return finish();
}
"""


@pytest.mark.parametrize("flags", [[], ["--default-stream=per-thread", "-rdc=true", "-Xcompiler=-Wall,-Werror"]])
def test_cuda_launch_kernel_runs_twins_and_reports_errors(flags, tmp_path):
    program = build(tmp_path, KERNELS + BY_ADDRESS, *flags, force="block:4")
    assert variants_run(emulate(program)) == RUN_BY_ADDRESS


@needs(CLANG)
@pytest.mark.parametrize("flags", [[], ["-fgpu-default-stream=per-thread"]])
def test_clang_builds_take_the_same_routes(flags, tmp_path):
    (tmp_path / "a.cu").write_text(KERNELS + BY_ADDRESS)
    command = [CLANGPASS, CLANG, *clang_flags(), "--cuda-gpu-arch=sm_90", *flags, "a.cu", *runtime_flags()]
    run(command, cwd=tmp_path, emulate=1, force="block:4")
    assert variants_run(emulate(tmp_path / "a.out")) == RUN_BY_ADDRESS


@needs(older_nvcc("12.0"))
def test_cuda_12_takes_the_same_routes(tmp_path):
    with_casts = re.sub(r"(?<=cudaLaunchKernel\()(?=\w)", "(void*)", BY_ADDRESS)  # 12.0 lacks the overload
    (tmp_path / "a.cu").write_text(KERNELS + with_casts)
    run([CLANGPASS, older_nvcc("12.0"), *FLAGS, "-c", "a.cu"], cwd=tmp_path, force="block:4", emulate=1)
    run(["nvcc", *FLAGS, "a.o"], cwd=tmp_path)
    assert variants_run(emulate(tmp_path / "a.out")) == RUN_BY_ADDRESS


def test_a_file_that_declares_cuda_launch_kernel_itself_keeps_its_own(tmp_path):
    own = 'extern "C" cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t) { abort(); }'
    (tmp_path / "a.cu").write_text(KERNELS + own)
    run([WRAPPER, *FLAGS, "-c", "a.cu"], cwd=tmp_path, force="block:4")
    assert " T cudaLaunchKernel\n" in run(["nm", tmp_path / "a.o"]).stdout


def test_a_captured_node_is_the_users_own_to_find_and_edit(tmp_path):
    program = build(tmp_path, KERNELS + EDITED_GRAPH, force="thread:2,block:4")
    assert variants_run(emulate(program)) == ["thread2_block4", None, None]


def test_an_extended_lambda_gets_a_twin_even_if_it_reads_the_merged_index(tmp_path):
    program = build(tmp_path, KERNELS + EXTENDED_LAMBDA, "--extended-lambda", force="block:4")
    assert variants_run(emulate(program)) == ["block4", "block4"]


@pytest.mark.parametrize("wrapped", ["kernel", "launcher"])
def test_a_launch_from_another_file_when_only_one_went_through_the_wrapper(wrapped, tmp_path):
    (tmp_path / "kernel.cu").write_text(KERNELS)
    (tmp_path / "launcher.cu").write_text(r"""#include "check.h"
__global__ void add(int* p, int amount);
int main() {
  Array<int> a(512);
  int amount = 2;
  void* arguments[] = {&a.dev, &amount};
  add<<<8, 64>>>(a.dev, amount);
  CHECK(cudaLaunchKernel(add, 8, 64, arguments));
  for (int i = 0; i < 512; ++i) a[i] += 4;
  VERIFY(a);
  return finish();
}""")
    for name in ("kernel", "launcher"):
        run([WRAPPER if name == wrapped else "nvcc", *FLAGS, "-c", f"{name}.cu"], cwd=tmp_path, force="block:4")
    run(["nvcc", *FLAGS, "kernel.o", "launcher.o"], cwd=tmp_path)
    assert variants_run(emulate(tmp_path / "a.out")) == ["block4" if wrapped == "kernel" else None, None]
