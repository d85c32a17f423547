"""The tool that reports on whole programs at their real sizes."""

import json
import subprocess
import sys

import pytest

from tests.constant_model import export_constant
from tests.support import ROOT, WRAPPER, run

PROGRAM = r"""
#include <cstdio>
#include <cstdlib>
extern "C" int cublasCreate_v2(void**);
__global__ void halve(const short* in, short* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] / 2;
}
__global__ void shift(short* p) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  p[i] = p[i + 1];
}

int main(int argc, char** argv) {
  const int n = 1 << 28;
  short *in, *out;
  if (cublasCreate_v2(nullptr)) return 3;
  if (!malloc(3L << 30) || cudaMalloc(&in, 2L * n) || cudaMalloc(&out, 2L * n)) return puts("no memory"), 4;
  for (int turn = 0; turn < 500; ++turn) halve<<<n / 256, 256>>>(in, out, n);
  halve<<<4, 256>>>(in, out, 1000);
  shift<<<1 << 16, 256>>>(in);
  while (argc > 1) getenv("forever");
}
"""
pytestmark = pytest.mark.xdist_group("programs")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The library that it links fails, as the real one does without a GPU."""
    folder = tmp_path_factory.mktemp("programs")
    (folder / "a.cu").write_text(PROGRAM)
    library = ["gcc", "-shared", "-Wl,-soname,libcublas.so.13,--default-symver", "-xc", "-", "-o", "libcublas.so.13"]
    subprocess.run(library, input=b"int cublasCreate_v2(void) { return 1; }", cwd=folder, check=True)
    export_constant(folder / "model.onnx", {"block:2": 1.5})
    command = [WRAPPER, "-arch=sm_90", "a.cu", "-L.", "-l:libcublas.so.13", f"-Xlinker=-rpath={folder}", "-o"]
    run([*command, "default"], cwd=folder, emulate=1, model="model.onnx")
    run([*command, "candidates"], cwd=folder, emulate=1, force="block:2;thread:4,block:4")
    return folder


def tool(*arguments, **options):
    return run([sys.executable, "-m", "benchmarks.programs", *arguments], cwd=ROOT, **options)


def test_each_kernel_has_what_ran_why_and_what_was_best(folder):
    report = folder / "report.json"
    text = tool("run", "--candidates", folder / "candidates", "--json", report, "--", folder / "default").stdout
    halve, shift = json.loads(report.read_text())["program"]["kernels"]
    assert (halve["ran"], halve["best"]) == ({"block:2": 500, "original": 1}, {"thread:4,block:4": 500, "original": 1})
    assert halve["reasons"] == ["the model estimates a gain", "the launch is too small to gain"]
    assert halve["best_ns"] < halve["ran_ns"] < halve["original_ns"]
    assert halve["original_counts"]["global_loads"] == 500 * 2**28 + 1000
    assert (shift["best"], shift["reasons"][0].split()[-1]) == ({"original": 1}, "[lanes-may-exchange]")
    assert all(each in text for each in ("None was measured", "Calls of libcublas.so.13 did nothing"))
    assert "stopped early" not in text
    share = (halve["original_ns"] - halve["ran_ns"]) / (halve["original_ns"] - halve["best_ns"])
    row = next(each for each in tool("table", report).stdout.splitlines() if each.startswith("| report"))
    assert row.startswith("| report | 502 | 500 |")
    assert row.endswith(f"| {share:.0%} | 0 |")


def test_time_and_memory_are_bounded_and_it_says_where_the_program_stopped(folder):
    endless = tool("run", "--seconds", "8", "--", folder / "default", "forever").stdout
    assert "It stopped early after launch 502 (shift): it was stopped after 8 s" in endless
    assert (
        "after launch 0: it ended with status 4: no memory" in tool("run", "--memory", "3", folder / "default").stdout
    )


def test_a_file_that_is_no_program_or_no_report_is_named(folder):
    for arguments, cause in (
        (["run", "missing"], "missing: no such program"),
        (["table", folder / "a.cu"], "is no report"),
    ):
        done = tool(*arguments, check=False)
        assert (done.returncode, cause in done.stderr) == (2, True)
