"""clang as the CUDA compiler."""

import re

import pytest

from clangpass.driver.clang.command import ClangCommand
from clangpass.driver.clang.options import WITH_VALUE
from tests.catalog import HAZARDS, header, sources
from tests.driver.programs import KERNEL, WARNINGS, as_plain, verdicts, write, write_program
from tests.driver.tools import CLANG, clang_flags, needs, runtime_flags
from tests.support import CASES, CLANGPASS, emulate, run, variants_run

pytestmark = needs(CLANG)
ARCH = "--cuda-gpu-arch=sm_90"
ALWAYS = ["template_kernels", "barrier_tiled_matmul", "builtins_in_functor_default_lambda", "grid_stride_loop"]


def build(folder, *arguments, **variables):
    command = [CLANGPASS, CLANG, *clang_flags(), ARCH, *arguments, *runtime_flags()]
    return run(command, cwd=folder, emulate=1, **variables)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.full] * (name not in ALWAYS)) for name in HAZARDS]
)
def test_cases(name, tmp_path):
    is_for_nvcc = (
        header(name, "flags")
        or run([CLANG, *clang_flags(), ARCH, "-fsyntax-only", *sources(name)], check=False).returncode
    )
    if is_for_nvcc:
        pytest.skip("plain clang does not build it")
    build(tmp_path, *sources(name), force="thread:4;block:4")
    ran = {each for pick in (0, 1) for each in variants_run(emulate(tmp_path / "a.out", order="reverse", pick=pick))}
    assert ran <= {None, "thread4", "block4"}
    assert name not in ALWAYS or ran == {"thread4", "block4"}


@pytest.mark.parametrize("name", ["callables", "meanings"])
def test_modern_spellings(name, tmp_path):
    build(tmp_path, "-w", CASES / "modern" / f"{name}.cu", force="thread:4")
    original, twin = emulate(tmp_path / "a.out", disable=1), emulate(tmp_path / "a.out")
    assert twin.stdout == original.stdout
    assert variants_run(twin).count("thread4") >= len(twin.launches) - (name == "meanings") * 4


def test_the_model_decides_and_the_hook_keeps_small_launches(tmp_path):
    example = CASES.parents[1] / "examples" / "denoise"
    found = verdicts(build(tmp_path, "-x", "cuda", *sorted(example.glob("*.cu")), "-x", "none", log=1).stderr)
    assert ":" in found["accumulate"]
    ran = variants_run(emulate(tmp_path / "a.out"))
    assert (ran[:4], None in ran[4:6]) == ([None] * 4, False)


@pytest.mark.parametrize("flags", ["--cuda-gpu-arch=sm_80 -g", "-fgpu-default-stream=per-thread -fPIC"])
def test_a_launch_from_another_file_runs_the_twin(flags, tmp_path):
    write(write_program(tmp_path), {"my args": f"{flags} -c 'twice.cu'\r\n"})
    run([CLANGPASS, CLANG, *clang_flags(), ARCH, "@my args"], cwd=tmp_path, force="block:4", emulate=1)
    build(tmp_path, "main.cu", "twice.o", force="thread:2")
    assert variants_run(emulate(tmp_path / "a.out")) == ["block4", "thread2"]


def test_overloads_and_macros_in_pragmas_mean_what_they_do_to_clang(tmp_path):
    source = """#include "check.h"
#define TURNS (2 * 2)
#define WIRE 1
#pragma pack(push, WIRE)
struct Packed { char tag; int value; };
#pragma pack(pop)
static_assert(sizeof(Packed) == 5);
inline int step(int*, int) { return 1; }
__device__ int step(int* p, int i) { return p[i] += threadIdx.x; }
__global__ void k(int* p) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll TURNS
  for (int j = 0; j < 4; ++j) step(p, i);
}
int main() {
  Array<int> a(512);
  int* p = a.dev;
  void* arguments[] = {&p};
  cudaLaunchKernel((void*)k, 4, 128, arguments);
  for (int i = 0; i < 512; ++i) a[i] += 4 * (i % 128);
  VERIFY(a);
  return finish();
}
"""
    build(write(tmp_path, {"a.cu": source}), "a.cu", force="thread:4")
    assert variants_run(emulate(tmp_path / "a.out")) == ["thread4"]


@pytest.mark.parametrize(
    ("source", "arguments", "outcome"),
    [
        (WARNINGS, "-c a.cu -MD -MF a.d -Wall", (0, True)),
        (WARNINGS, "-c a.cu -Wall -Werror", (1, False)),
        (KERNEL, "-c a.cu -Wall -Wextra -Wshadow -Wconversion -Werror -std=c++14 -o b.o", (0, True)),
        (KERNEL.replace("*= 2;", "*= 2"), "-c a.cu", (1, False)),
        (KERNEL, "-c a.cu -lunused", (0, True)),
        (KERNEL, "-c a.cu -fgpu-rdc", (0, False)),
        (KERNEL, "-c a.cu -Xclang -fshort-enums", (0, False)),
        (KERNEL, "-c a.cu -o /dev/null", (0, False)),
        (KERNEL, "-c a.cu --no-such-option", (1, False)),
        (KERNEL, "-c missing.cu", (1, False)),
        (KERNEL, "--cuda-device-only -S a.cu -o -", (0, False)),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_as_clang(source, arguments, outcome, tmp_path):
    write(tmp_path, {"a.cu": source, "value.h": "#define VALUE 3\n"})
    assert as_plain(tmp_path, [*clang_flags(), ARCH, *arguments.split()], CLANG) == outcome


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("__device__ float sum(float a, float b) {\n#pragma clang fp reassociate(off)\nreturn a + b; }", "clang-only"),
        ("__device__ void end(int*) {} __device__ void f() { [[gnu::cleanup(end)]] int held = 1; }", "clang-only"),
        (
            "__device__ void end(int*) {} __device__ void f() { __attribute__((unused, cleanup(end))) int a; }",
            "clang-only",
        ),
        ("constexpr int kColumn = __builtin_COLUMN();", "clang-only"),
        ("__device__ void cleanup(int*) {}", "block:4"),
    ],
)
def test_a_file_that_twins_would_change_is_left_alone(text, verdict, tmp_path):
    command = [CLANGPASS, CLANG, *clang_flags(), ARCH, "-c", write(tmp_path, {"a.cu": f"{text}\n{KERNEL}"}) / "a.cu"]
    assert verdicts(run(command, cwd=tmp_path, force="block:4", log=1).stderr) == {"twice": verdict}


def test_a_kernel_that_could_tell_the_types_of_the_indices_is_left_alone(tmp_path):
    source = """#include <algorithm>
__device__ int kind(const unsigned&) { return 1; }
__device__ int kind(unsigned&&) { return 2; }
template <class T> __device__ int x_of(const T& index) { return index.x; }
__global__ void category(int* p) { p[threadIdx.x] = kind((threadIdx.x)); }
__global__ void whole(int* p) { p[threadIdx.x] = x_of(threadIdx); }
__global__ void size(int* p) { p[threadIdx.x] = sizeof(blockIdx); }
__global__ void library(int* p) { p[blockIdx.x * 64 + threadIdx.x] = std::min(threadIdx.x, 5u); }
"""
    command = [CLANGPASS, CLANG, *clang_flags(), ARCH, "-c", write(tmp_path, {"a.cu": source}) / "a.cu"]
    found = verdicts(run(command, cwd=tmp_path, force="block:4", log=1).stderr)
    assert found == {**dict.fromkeys(("category", "whole", "size"), "clang-only"), "library": "block:4"}


@needs("ccache")
def test_ccache_does_not_give_the_object_of_a_plain_build(tmp_path):
    command = ["ccache", CLANG, *clang_flags(), ARCH, "-x", "cuda", "-c", "a.cu", "-o", "a.o"]
    for launcher in ([], [CLANGPASS]):
        run([*launcher, *command], cwd=write(tmp_path, {"a.cu": KERNEL}), force="block:4", CCACHE_DIR=tmp_path / "c")
        assert (b"_clangpass_block4" in (tmp_path / "a.o").read_bytes()) == bool(launcher)


def test_remarks_are_in_clangs_format_and_an_unoptimised_build_is_left_alone(tmp_path):
    write(tmp_path, {"a.cu": KERNEL, "clangpass.toml": 'verbosity = "remarks"'})
    command = [CLANGPASS, CLANG, *clang_flags(), ARCH, "-c", "a.cu"]
    assert run(command, cwd=tmp_path).stderr.startswith("a.cu:1:1: remark: kernel 'twice' coarsened as")
    assert "left alone: clang optimises device code only under -O1" in run([*command, "-O0"], cwd=tmp_path).stderr


def test_a_crash_of_libclang_builds_the_originals(tmp_path):
    write(tmp_path, {"a.cu": KERNEL, "clang/__init__.py": "import os; os.abort()"})
    done = run([CLANGPASS, CLANG, *clang_flags(), ARCH, "-c", "a.cu"], cwd=tmp_path, strict=0, PYTHONPATH=tmp_path)
    assert done.stderr == "clangpass: warning: a.cu: building the original kernels: the analysis crashed\n"
    assert (tmp_path / "a.o").exists()


def test_an_option_takes_a_value_where_clang_asks_for_one():
    refused = {option: run([CLANG, "-###", option], check=False).stderr for option in WITH_VALUE}
    assert [option for option, text in refused.items() if not re.search("argument to .* is missing", text)] == []


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("a.cpp -x cuda b.cpp -x none c.cu d.o", ["b.cpp", "c.cu"]),
        ("-xc++ a.cu", []),
        ("-include x.cu -o y.cu -Xarch_device z.cu -MF w.cu a.cu", ["a.cu"]),
    ],
)
def test_sources(line, found):
    assert ClangCommand(line.split()).sources == found
