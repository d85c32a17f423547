"""The hook's duties, apart from deciding."""

import pytest

from tests.runtime_hook.logs import outcomes_in, summary_in
from tests.support import WRAPPER, build, emulate, run, variants_run

PROGRAM = r"""
#include <string>
#include <thread>
#include "check.h"
__global__ void __launch_bounds__(256) add(int* p) {
  p[(blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x] += 1;
}

int main(int, char** argv) {
  const std::string mode = argv[1];
  const int n = 6 * 100;
  Array<int> a(n), b(n);
  int added = 1;
  if (mode == "once") add<<<dim3(3, 2), 100, 64>>>(a.dev);
  if (mode == "race") {
    add<<<6, dim3(100, 2)>>>(b.dev);
    CHECK(cudaMemset(b.dev, 0, n * sizeof(int)));
    for (int i = 0; i < n; ++i) b[i] = added = 0;
  }
  if (mode == "too_many_threads") {
    add<<<1, 512>>>(a.dev);
    EXPECT(cudaGetLastError() != cudaSuccess);
    added = 0;
  }
  if (mode == "later_attribute") {
    add<<<6, 100, 60000>>>(a.dev);
    EXPECT(cudaGetLastError() != cudaSuccess);
    CHECK(cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
    add<<<6, 100, 60000>>>(a.dev);
  }
  if (mode == "capture") {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add<<<6, 100, 0, stream>>>(a.dev);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&runnable, graph, 0));
    CHECK(cudaGraphLaunch(runnable, stream));
    add<<<6, 100, 0, stream>>>(a.dev);
    added = 2;
  }
  if (mode == "threads") {
    added = 50;
    auto work = [](int* p) { for (int i = 0; i < 50; ++i) add<<<6, 100>>>(p); };
    std::thread first(work, a.dev), second(work, b.dev);
    first.join();
    second.join();
    for (int i = 0; i < n; ++i) b[i] += added;
  }
  for (int i = 0; i < n; ++i) a[i] += added;
  VERIFY(a);
  VERIFY(b);
  return finish();
}
"""
TWIN = "thread8_block2x4"
pytestmark = pytest.mark.xdist_group("duties")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("duties"), PROGRAM, force="thread:8,block:2x4")


def test_the_twin_gets_the_coarsened_shape_rounded_up(program):
    done = emulate(program, "once")
    (launch,) = done.launches
    assert (launch["grid"], launch["block"], launch["shared_bytes"]) == ([2, 1, 1], [13, 1, 1], 64)
    assert (variants_run(done), done.stderr) == ([TWIN], "")


@pytest.mark.parametrize(("stream", "suffix"), [("legacy", ""), ("per-thread", "_ptsz")])
def test_twins_use_the_builds_default_stream(stream, suffix, tmp_path):
    (tmp_path / "a.cu").write_text("int trace_cudaStreamIsCapturing_ptsz_v1;\n__global__ void k(int* p) { *p = 1; }")
    run([WRAPPER, "--default-stream", stream, "-c", "a.cu"], cwd=tmp_path, force="block:2")
    used = run(["nm", "--undefined-only", tmp_path / "a.o"]).stdout.split()
    wanted = ("cudaLaunchKernel", "cudaLaunchKernelExC", "cudaStreamIsCapturing")
    assert sorted(name for name in used if name.startswith(wanted)) == sorted(name + suffix for name in wanted)


def test_disabling_at_run_time_runs_the_original(program):
    done = emulate(program, "once", disable=1, log=1)
    assert variants_run(done) == [None]
    assert done.stderr.startswith(
        "clangpass: add<<<(3, 2, 1), (100, 1, 1)>>> ran the original: CLANGPASS_DISABLE is set\n"
    )


def test_a_launch_that_only_the_twin_could_take_still_fails(program):
    assert emulate(program, "too_many_threads").launches == []


def test_threads_that_repeat_each_others_updates_keep_the_original(program):
    done = emulate(program, "race", log=1)
    assert variants_run(done) == [None]
    assert outcomes_in(done.stderr)[-1].endswith("which is a race")


def test_an_attribute_set_later_is_honoured(program):
    assert variants_run(emulate(program, "later_attribute")) == [TWIN]


COOPERATING = r"""
#include "check.h"
__global__ void mirror(int* p) {
  __shared__ int fixed[10000];
  extern __shared__ int more[];
  fixed[threadIdx.x] = more[threadIdx.x] = p[threadIdx.x];
  __syncthreads();
  p[threadIdx.x] = fixed[blockDim.x - 1 - threadIdx.x] - more[blockDim.x - 1 - threadIdx.x];
}
__global__ void broadcast(int* p) { p[threadIdx.x] = __shfl_sync(~0u, p[threadIdx.x], 0); }
int main() {
  Array<int> a(128);
  CHECK(cudaFuncSetAttribute(mirror, cudaFuncAttributeMaxDynamicSharedMemorySize, 20000));
  for (int threads : {128, 126}) mirror<<<1, threads, 20000>>>(a.dev);
  for (int threads : {128, 64}) broadcast<<<1, threads>>>(a.dev);
  for (int i = 0; i < 128; ++i) a[i] = 0;
  VERIFY(a);
  return finish();
}
"""


def test_cooperating_threads_need_a_block_that_splits_evenly_and_keeps_its_warps(tmp_path):
    done = emulate(build(tmp_path, COOPERATING, force="thread:4"), log=1)
    assert variants_run(done) == ["thread4", None, "thread4", None]
    assert "the factor does not divide the block" in done.stderr
    assert "rows would not be whole warps" in done.stderr


def test_a_captured_launch_is_the_original_unless_the_user_opts_in(program):
    assert variants_run(emulate(program, "capture")) == [None, TWIN]
    assert variants_run(emulate(program, "capture", graphs=1)) == [TWIN, TWIN]


def test_host_threads_launch_at_once_and_the_log_tells_each_outcome_once(program):
    done = emulate(program, "threads", log=1)
    assert variants_run(done) == [TWIN] * 100
    assert outcomes_in(done.stderr) == ["thread:8,block:2x4: forced"]
    assert summary_in(done.stderr) == ["100 of 100 launches ran a twin"]
