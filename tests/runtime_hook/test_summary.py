"""Under `CLANGPASS_LOG` a process ends with one summary, whatever files and libraries it is made of."""

import pytest

from tests.driver.programs import write
from tests.driver.tools import CLANG, clang_flags, needs, older_nvcc, runtime_flags
from tests.runtime_hook.logs import SUMMARY, summary_in
from tests.support import CLANGPASS, FLAGS, WRAPPER, build, emulate, run, variants_run

PART = """
static __global__ void add_NAME(int* p) { p[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
static __global__ void tick_NAME(int* p) { *p = clock(); }
extern "C" __attribute__((visibility("default"))) void NAME(int twins, int originals) {
  int* p;
  cudaMalloc(&p, 2048);
  while (twins--) add_NAME<<<8, 64>>>(p);
  while (originals--) tick_NAME<<<1, 1>>>(p);
}
"""
MAIN = r"""
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>
using Part = void(int, int);
extern "C" Part one, two, linked;
struct Late { ~Late() { one(1, 0), fputs("destroyed\n", stderr); } };

static void visit(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  ((Part*)dlsym(library, "opened"))(1, 2);
  dlclose(library);
  if (dlopen(path, RTLD_NOW | RTLD_NOLOAD)) abort();
}

static void in_child(int twins) {
  if (!fork()) { if (twins) two(twins, 0); exit(0); }
  wait(nullptr);
}

int main(int, char** words) {
  const std::string mode = words[1];
  if (mode == "all") one(1, 1), visit(words[2]), two(2, 3), fflush(nullptr), linked(4, 0);
  if (mode == "closed") for (int i = 0; i < 3; ++i) visit(words[2]);
  if (mode == "fork") one(1, 1), in_child(0), in_child(5), one(1, 0);
  if (mode == "exec") one(1, 1), execl(words[0], words[0], "closed", words[2], nullptr);
  if (mode == "late") { static Late late; two(1, 0); }
  if (mode == "threads") {
    std::vector<std::thread> threads;
    for (Part* part : {one, two, linked, one, two, linked}) threads.emplace_back(part, 100, 50);
    for (std::thread& each : threads) each.join();
  }
  fputs("returning\n", stderr);
  puts("PASS");
}
"""
CLOCK = "it reads a clock or a hardware register"
HIDING = ["-shared", "-Xcompiler=-fPIC,-fvisibility=hidden", "-Xlinker=-Bsymbolic,--version-script=exports,-s"]
pytestmark = pytest.mark.xdist_group("summary")


@pytest.fixture(scope="module", params=["nvcc", pytest.param("clang", marks=needs(CLANG))])
def folder(request, tmp_path_factory):
    """`one` has the prebuilt hook. A flag that could matter to it gives `two` the compiled one."""
    names = ("one", "two", "linked", "opened")
    files = {f"{name}.cu": PART.replace("NAME", name) for name in names}
    exports = "{ global: linked; opened; local: *; };"
    folder = write(tmp_path_factory.mktemp("summary"), {**files, "main.cpp": MAIN, "exports": exports})
    for name in names:
        if request.param == "clang" and name in ("two", "opened"):
            command = [CLANGPASS, CLANG, *clang_flags(), "--cuda-gpu-arch=sm_90", "-fPIC"]
        else:
            command = [WRAPPER, *FLAGS, HIDING[1], *["-Xcompiler=-fwrapv"] * (name == "two")]
        run([*command, "-c", f"{name}.cu"], cwd=folder, force="block:4", emulate=1)
    for name in ("linked", "opened"):
        run(["nvcc", *FLAGS, *HIDING, f"{name}.o", "-o", folder / f"{name}.so"], cwd=folder)
    run(["g++", "main.cpp", "one.o", "two.o", folder / "linked.so", *runtime_flags()], cwd=folder)
    return folder


def logged(folder, mode):
    return emulate(folder / "a.out", mode, str(folder / "opened.so"), log=1)


def test_all_files_and_libraries_share_one_summary_which_comes_last(folder):
    done = logged(folder, "all")
    total, reason = summary_in(done.stderr)
    assert (variants_run(done).count("block4"), len(done.launches)) == (8, 14)
    assert total == "8 of 14 launches ran a twin; the rest ran the original"
    assert reason.startswith(f"6 launches of 3 kernels, such as tick_two: {CLOCK}")
    before, _, after = done.stderr.partition("returning\n")
    assert SUMMARY not in before and "not counted" in after.splitlines()[-1]


@pytest.mark.parametrize("mode", ["closed", "exec"])
def test_a_library_is_unloaded_as_usual_and_its_launches_still_count(folder, mode):
    before, _, after = logged(folder, mode).stderr.partition("returning\n")
    total, reason = summary_in(after)
    assert SUMMARY not in before and total.startswith("3 of 9 launches ran a twin")
    assert reason.startswith(f"6 of tick_opened: {CLOCK}")


def test_a_forked_child_sums_up_only_its_own_launches(folder):
    totals = [line for line in summary_in(logged(folder, "fork").stderr) if "ran a twin" in line]
    assert totals == ["5 of 5 launches ran a twin", "2 of 3 launches ran a twin; the rest ran the original"]


def test_a_destructors_launch_counts(folder):
    done = logged(folder, "late")
    assert variants_run(done) == ["block4"] * 2
    assert summary_in(done.stderr) == summary_in(done.stderr.partition("destroyed\n")[2])
    assert summary_in(done.stderr) == ["2 of 2 launches ran a twin"]


def test_threads_lose_no_launch(folder):
    done = logged(folder, "threads")
    assert variants_run(done).count("block4") == 600
    assert [line.split(" of ")[0] for line in summary_in(done.stderr)] == ["600", "300 launches"]


def test_without_the_log_or_a_launch_nothing_is_said(folder):
    assert emulate(folder / "a.out", "all", str(folder / "opened.so")).stderr == "returning\n"
    assert logged(folder, "none").stderr == "returning\n"


MANY_REASONS = r"""
#include <cstdio>
__global__ void add(int* p) { p[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
__global__ void LONG(int* p) { *p = clock(); }
__global__ void off(int* p) { static_assert(true, "clangpass: off"); *p = 1; }
__global__ void lanes(int* p) { p[threadIdx.x] = __shfl_sync(~0u, p[threadIdx.x], 0); }
int main() {
  int* p;
  cudaMalloc(&p, 4096);
  void* arguments[] = {&p};
  for (int i = 0; i < 7; ++i) LONG<<<1, 1>>>(p);
  for (int i = 0; i < 6; ++i) cudaLaunchKernel(off, 1, 1, arguments);
  for (int i = 0; i < 5; ++i) add<<<2, dim3(32, 2)>>>(p);
  for (int i = 0; i < 4; ++i) lanes<<<1, 64>>>(p);
  for (int i = 0; i < 3; ++i) add<<<0, 64>>>(p);
  for (int i = 0; i < 2; ++i) add<<<2, 64>>>(p);
  cudaGetLastError();
  add<<<2, 64>>>(p);
  puts("PASS");
}
"""


def test_the_five_commonest_reasons_come_in_order(tmp_path):
    done = emulate(build(tmp_path, MANY_REASONS.replace("LONG", "k" * 300 + "_end"), force="thread:4"), log=1)
    total, *reasons = summary_in(done.stderr)
    assert variants_run(done) == [None] * 24 + ["thread4"]
    assert total.startswith("1 of 28 launches ran a twin")
    starts = ["7 of kkk", "6 of off: ", "5 of add: several", "4 of lanes: ", "3 of add: the launch is invalid", "2 for"]
    assert [line[: len(start)] for line, start in zip(reasons, starts, strict=True)] == starts
    assert "kkk ... kkk" in reasons[0] and f"kkk_end: {CLOCK}" in reasons[0]


@pytest.mark.parametrize("stream", ["legacy", "per-thread"])
@needs(older_nvcc("12.0"))
def test_an_original_that_an_older_stub_launches_by_address_counts_once(stream, tmp_path):
    write(tmp_path, {"a.cu": MANY_REASONS.replace("(off,", "((void*)off,")})
    command = [CLANGPASS, older_nvcc("12.0"), *FLAGS, f"--default-stream={stream}", "-c", "a.cu"]
    run(command, cwd=tmp_path, force="thread:4", emulate=1)
    run(["nvcc", *FLAGS, "a.o"], cwd=tmp_path)
    done = emulate(tmp_path / "a.out", log=1)
    assert variants_run(done) == [None] * 24 + ["thread4"]
    assert summary_in(done.stderr)[0].startswith("1 of 28 launches ran a twin")


def test_a_file_without_twins_counts_its_launches_by_address_too(tmp_path):
    done = emulate(build(tmp_path, MANY_REASONS.replace("{ p[", '{ static_assert(true, "clangpass: off"); p[')), log=1)
    assert set(variants_run(done)) == {None}
    assert summary_in(done.stderr)[0].startswith("0 of 28 launches ran a twin")
