"""Each trace of a run goes to its own kernel, and counts as built are of the same work."""

import json
import os
import subprocess

import pytest

from tests.driver.programs import write
from tests.support import CLANGPASS, WRAPPER, environment, run

pytestmark = pytest.mark.xdist_group("report runs")
FIRST = """static __global__ void k(float* p) {
  p[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}
void first(float* p) { k<<<4, 64>>>(p); }
"""
SECOND = """#include <cstdio>
#include <cstdlib>
void first(float*);
static __global__ void k(float* p) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  p[i] += p[i + 4096];
}
template <class T> __global__ void special(T* p) { p[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
template <> __global__ void special<int>(int* p) {
  p[blockIdx.x * blockDim.x + threadIdx.x] += 2;
}
int main(int count, char**) {
  float* p;
  cudaMalloc(&p, 1 << 16);
  int blocks = 8;
  if (scanf("%d", &blocks) != 1 && count > 1) abort();
  k<<<blocks, 64>>>(p);
  first(p);
  special<<<4, 64>>>(p);
  special<<<12, 64>>>(reinterpret_cast<int*>(p));
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The first kernel is in a library, and the folder's name is not ASCII."""
    folder = write(tmp_path_factory.mktemp("runs") / "mön dir", {"a.cu": FIRST, "b.cu": SECOND, "build/input": "40"})
    build = [WRAPPER, "-arch=sm_90"]
    for words in (
        ["-lineinfo", "-shared", "-Xcompiler=-fPIC", "a.cu", "-o", "liba.so"],
        ["-lineinfo", "b.cu", "-L.", "-la", "-Xlinker=-rpath,.:..", "-o", "app"],
        ["a.cu", "b.cu", "-o", "no-lines"],
    ):
        run([*build, *words], cwd=folder, emulate=1, force="block:4")
    return folder


def report(folder, *arguments, **how):
    command = [CLANGPASS, "report", "--json", *arguments, "--", "-arch=sm_90"]
    how = how or {"stdin": subprocess.DEVNULL}
    done = subprocess.run(
        command, cwd=folder, env=environment(force="block:4"), capture_output=True, text=True, timeout=600, **how
    )
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def by_place(found):
    return {(os.path.basename(each["file"]), each["line"]): each for each in found["kernels"]}


def loads(kernel):
    return {name: counts["global_loads"] for name, counts in kernel["dynamic"]["counts"].items()}


def test_namesakes_and_specialisations_keep_their_own_counts_and_lines_from_a_build_folder(folder):
    with open(folder / "build" / "input") as file:
        kernels = by_place(report(folder / "build", "../a.cu", "../b.cu", "--run", "../app", stdin=file))
    assert {place: loads(each) for place, each in kernels.items()} == {
        place: {"original": count, "as built": count}
        for place, count in {("a.cu", 1): 256, ("b.cu", 4): 5120, ("b.cu", 8): 0, ("b.cu", 9): 768}.items()
    }
    assert kernels["b.cu", 9]["text"].startswith("template <>")
    assert "2" in kernels["a.cu", 1]["dynamic"]["line_shares"]
    assert all(each["notes"][0].endswith("1 ran block:4.") for each in kernels.values())


def test_a_namesake_whose_source_is_not_named_gets_its_own_row(folder):
    kernels = by_place(report(folder, "a.cu", "--run", "./app"))
    assert (loads(kernels["a.cu", 1])["original"], kernels["a.cu", 1]["variants"]) == (256, ["block:4"])
    assert (loads(kernels["b.cu", 4])["original"], kernels["b.cu", 4]["variants"]) == (1024, [])


def test_without_lines_namesakes_are_not_guessed(folder):
    kernels = [each for each in report(folder, "a.cu", "--run", "./no-lines")["kernels"] if each["name"] == "k"]
    assert [(each["file"], each["dynamic"] and loads(each)) for each in kernels] == [
        *(("", {"original": 1024}), ("", {"original": 256}), ("a.cu", None))
    ]
    assert "Another kernel has its name" in kernels[2]["notes"][0]


def test_a_second_run_of_other_work_is_not_compared(folder):
    kernels = by_place(report(folder, "--run", "./app", input="40"))
    assert loads(kernels["b.cu", 4]) == {"original": 5120}
    assert "the second run's launches differ" in kernels["b.cu", 4]["notes"][0]


def test_a_second_run_that_fails_is_a_problem(folder):
    found = report(folder, "--run", "./app 'needs > input'", input="40")
    assert found["problems"] == ["in the second run, with twins, ./app ended with: Aborted"]
    assert not any(each["notes"] for each in found["kernels"])


def test_a_source_newer_than_the_program_is_noted(folder):
    before = (folder / "a.cu").stat()
    os.utime(folder / "a.cu", (before.st_atime, before.st_mtime + 10**6))
    try:
        kernels = by_place(report(folder, "--run", "./app"))
    finally:
        os.utime(folder / "a.cu", (before.st_atime, before.st_mtime))
    assert [place for place, each in kernels.items() if "newer than" in each["notes"][0]] == [("a.cu", 1)]


@pytest.mark.parametrize(("command", "output"), [("./app", "app"), ("./app build/input", "build/input")])
def test_the_program_and_its_input_are_not_overwritten(command, output, folder):
    before = (folder / output).read_bytes()
    done = run([CLANGPASS, "report", "--run", command, "-o", output], cwd=folder, check=False)
    assert (done.returncode, f"-o would overwrite {output}" in done.stderr) == (2, True)
    assert (folder / output).read_bytes() == before
