"""What people attach to a build or a binary works as with plain nvcc, and twins still run."""

import re

import pytest

from tests.driver.programs import write
from tests.driver.tools import needs, runtime_flags
from tests.runtime_hook.logs import summary_in
from tests.runtime_hook.mocked import LARGE, build_launches, build_runtime
from tests.support import FLAGS, WRAPPER, emulate, run, variants_run

PART = """#include <cstdio>
#include <unistd.h>
static __global__ void add(int* p) { p[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
void NAME(int* p) {
  void* arguments[] = {&p};
  add<<<8, 64>>>(p);
  if (cudaLaunchKernel((void*)add, 8, 64, arguments, 0, 0)) fprintf(stderr, "%d", fclose(fdopen(getpid(), "r")));
}
"""
MAIN = """#include <cuda_runtime_api.h>
#include <cstdio>
#include <thread>
void one(int*), two(int*);
int main() {
  int* p;
  cudaMallocManaged((void**)&p, 4096);
  cudaMemset(p, 0, 4096);
  std::thread first(one, p), second(two, p + 512);
  first.join(), second.join();
  cudaDeviceSynchronize();
  puts(p[5] == 2 && p[1000] == 2 ? "PASS" : "FAIL");
  cudaFree(p);
}
"""
pytestmark = pytest.mark.xdist_group("attached_tools")


@pytest.fixture(scope="module")
def main(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("attached"), {"main.cpp": MAIN})
    run(["nvcc", "-c", "main.cpp"], cwd=folder)
    return folder / "main.o"


def linked(folder, main, compiling, linking, compiler=WRAPPER):
    """From a static library, in silence. nvcc's own stubs allow only one file to be optimised at link time."""
    write(folder, {f"{name}.cu": PART.replace("NAME", name) for name in ("one", "two")})
    flags = {"one": compiling, "two": compiling.replace("-flto", "-fno-lto")}
    done = [
        run([compiler, *FLAGS, f"-Xcompiler={flags[name]}", "-c", f"{name}.cu"], cwd=folder, force="block:4")
        for name in flags
    ]
    run(["gcc-ar", "rcs", "parts.a", "one.o", "two.o"], cwd=folder)
    done.append(run(["g++", main, "parts.a", *runtime_flags(), *linking.split()], cwd=folder))
    assert "".join(each.stdout + each.stderr for each in done) == ""
    return folder / "a.out"


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.full)


@pytest.mark.parametrize(
    ("compiling", "linking"),
    [
        ("-flto,-O2,-Wall", "-flto -O2 -Wall"),
        ("-fsanitize=thread", "-fsanitize=thread"),
        ("-O2", "-Wl,--gc-sections -s"),
        slow("-fsanitize=address,-fsanitize=undefined", "-fsanitize=address,undefined"),
        slow("-ffunction-sections,-fdata-sections", "-fuse-ld=gold -Wl,--gc-sections,--icf=all"),
        slow("-O2,-D_FORTIFY_SOURCE=3,-fstack-protector-all,-fcf-protection", "-Wl,-z,now,--fatal-warnings"),
    ],
)
def test_twins_run_and_the_log_draws_no_report(compiling, linking, main, tmp_path):
    done = emulate(linked(tmp_path, main, compiling, linking), log=1, ASAN_OPTIONS="verify_asan_link_order=0")
    assert variants_run(done) == ["block4"] * 4
    assert summary_in(done.stderr) == ["4 of 4 launches ran a twin"]


def test_coverage_names_no_new_file_and_the_same_lines_of_the_users(main, tmp_path):
    def covered(compiler, expected):
        folder = tmp_path / str(expected)
        assert variants_run(emulate(linked(folder, main, "--coverage", "--coverage", compiler))) == [expected] * 4
        files = dict(re.findall(r"File '(.*)'\n(.*)", run(["gcov", "-n", "one.o"], cwd=folder).stdout))
        return {re.sub(r".*tmpxft_.*_", "", name) for name in files}, files["one.cu"]

    assert covered(WRAPPER, "block4") == covered("nvcc", None)


@needs("gdb")
def test_a_breakpoint_on_a_kernel_stops_at_a_launch_that_runs_its_twin(tmp_path):
    program = build_launches(WRAPPER, build_runtime(tmp_path), tmp_path / "a", "-g", force="block:4")
    steps = [word for step in ("break saxpy", "run", "backtrace", "continue") for word in ("-ex", step)]
    shown = run(["gdb", "-nx", "-batch", *steps, "--args", program, f"launch={LARGE}"], MOCK_DEVICES=132).stdout
    assert re.search(rf"#0 +saxpy \(\w+={256 * LARGE}, .*\n#1 .* launch \(blocks={LARGE}\) at .*launches.cu", shown)
    assert " twin\n" in shown
