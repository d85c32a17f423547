"""What a build does with the check's verdicts."""

import re

import pytest

from tests.constant_model import export_constant
from tests.driver.tools import CLANG, clang_flags, needs
from tests.support import CLANGPASS, FLAGS, WRAPPER, analyze, build, emulate, run, variants_run

PROGRAM = """
#include <cassert>
#include "check.h"
%s
__global__ void k(int* p, int* q) { int i = blockIdx.x * blockDim.x + threadIdx.x; %s }
int main() {
  const int n = 1 << 16;
  Array<int> p(n), q(n);
  k<<<n / 64, 64>>>(p.dev, q.dev);
  for (int i = 0; i < n; ++i) p[i] = q[i] + 1;
  VERIFY(p);
  return finish();
}
"""
# A twin's lambda holds the indices, where a `goto` keeps the kernel from being respelt.
SEES_ITS_LAMBDA = "goto on; on: auto f = [] { return threadIdx.x; }; p[i] = q[i] + sizeof(f) + (f() > 64);"


def compile_with(folder, body, before="", *flags, **variables):
    (folder / "k.cu").write_text(PROGRAM % (before, body))
    return run([WRAPPER, *FLAGS, *flags, "k.cu", "-o", "program"], cwd=folder, check=False, log=1, **variables)


def log_of(folder, source, force):
    (folder / "k.cu").write_text(source)
    return run([WRAPPER, *FLAGS, "-c", "k.cu"], cwd=folder, force=force, log=1).stderr


@pytest.fixture
def eager(tmp_path):
    export_constant(tmp_path / "model.onnx", {"block:4": 2})
    return tmp_path / "model.onnx"


@pytest.mark.parametrize("pin", ["variable", "directive"])
def test_a_twin_that_fails_never_runs(pin, tmp_path):
    body = f'static_assert(true, "clangpass: block:4"); {SEES_ITS_LAMBDA}' if pin == "directive" else SEES_ITS_LAMBDA
    done = compile_with(tmp_path, body, strict=0, force="block:2")
    assert done.returncode == 0 and re.search(r"left alone: .* of argument 1, .*\[twin-differs\]", done.stderr)
    assert variants_run(emulate(tmp_path / "program")) == [None]


def test_a_strict_build_fails_with_it_also_from_the_cache(tmp_path):
    for _ in range(2):
        done = compile_with(tmp_path, SEES_ITS_LAMBDA, force="block:2", cache_dir=tmp_path / "cache")
        assert done.returncode == 1 and re.search(r"error: .*k\.cu:5: kernel 'k'.*\[twin-differs\]", done.stderr)
        assert not (tmp_path / "program").exists()


def test_a_strict_build_fails_where_a_twin_does_not_compile(tmp_path):
    unique = "struct Unique { int* p; Unique(const Unique&) = delete; }; __global__ void u(Unique u) { *u.p = 1; }"
    done = compile_with(tmp_path, "p[i] = q[i] + 1;", unique, force="block:2")
    assert done.returncode == 1 and "[twin-failed]" in done.stderr
    assert compile_with(tmp_path, "p[i] = q[i] + 1;", unique, force="block:2", strict=0).returncode == 0


@pytest.mark.parametrize(
    ("body", "code"),
    [("if (i < 40000) return; p[i] = q[i];", "twin-unchecked"), ("assert(q[i] != 77); p[i] = q[i] + 1;", "assertion")],
)
def test_a_twin_in_doubt_needs_force(body, code, tmp_path, eager):
    assert re.search(rf"left alone: .*\[{code}\]", compile_with(tmp_path, body, model=eager).stderr)
    assert "coarsened as block:4: forced" in compile_with(tmp_path, body, force="block:4").stderr


def test_a_kernel_whose_assertions_are_off_gets_its_twin(tmp_path, eager):
    done = compile_with(tmp_path, "assert(q[i] != 77); p[i] = q[i] + 1;", "", "-DNDEBUG", model=eager)
    assert "coarsened as block:4" in done.stderr


def test_a_counter_that_the_compiler_keeps_in_a_double_is_no_difference(tmp_path):
    loop = "double v = q[i] & 7, sum = 0; for (int j = 0; j < 256; ++j) { v = sqrt(v) + .37; sum += v * j; }"
    compile_with(tmp_path, f"{loop} p[i] = q[i] + (sum > 0);", force="block:4")
    assert variants_run(emulate(tmp_path / "program")) == ["block4"]


def test_a_sum_that_the_compiler_narrows_only_in_the_original_fails_no_strict_build(tmp_path):
    source = (
        "__global__ void k(float* out, float s, size_t width, size_t height) {"
        " int x = blockDim.x * blockIdx.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"
        " if (x >= width || y >= height) return;"
        " float fx = s * x, fy = rsqrtf(y) * 2.f - 1.0; out[y * width + x] = fx + .25f * fy; }"
    )
    assert "[twin-rounds]" in log_of(tmp_path, source, "thread:4")


@pytest.mark.parametrize("flags", [[], ["--use_fast_math"]])
@pytest.mark.parametrize("value", ["i < n ? GAIN * a[i] : 0.f", "gain * a[blockIdx.x]"])
def test_no_product_by_one_changes_a_subnormal_number_or_a_nan(value, flags, tmp_path):
    source = f"""
    #include <cstdio>
    constexpr float GAIN = 1;
    template <bool SCALED> __global__ void k(float* out, float* sum, const float* a, const float2* p, int n) {{
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      float gain = SCALED ? p->x : 1.f, v = {value};
      out[i] = v, sum[i] += v;
    }}
    int main() {{
      unsigned* bits;
      cudaMallocManaged(&bits, 3 * 256 * sizeof(float));
      for (int i = 0; i < 3 * 256; ++i) bits[i] = i % 2 ? 0x7f800123 : 0x116c2;
      float* data = (float*)bits;
      k<false><<<2, 128>>>(data, data + 256, data + 512, nullptr, 200);
      cudaDeviceSynchronize();
      puts(bits[0] == 0x116c2 && bits[129] == 0x7f800123 ? "PASS" : "FAIL");
    }}"""
    emulate(build(tmp_path, source, "-w", *flags, force="thread:4"))


def test_a_branch_that_the_compiler_splits_off_with_a_zero_costs_no_twin(tmp_path):
    source = (
        "__global__ void k(float* out, const float* a, const float* b, int n) {"
        " int i = blockIdx.x * blockDim.x + threadIdx.x;"
        " if (i < n) out[i] = a[i] * out[i] + (1 - a[i]) * (b ? b[i] : 0); }"
    )
    assert "coarsened as thread:4" in log_of(tmp_path, source, "thread:4")


def test_rows_of_constant_length_race_in_no_made_up_launch(tmp_path):
    source = (
        "__global__ void k(float* c, float* a, float* b, int rows, int columns, int depth) {"
        " int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"
        " if (y < rows && x < columns) { c[y * 1024 + x] = 0;"
        " for (int j = 0; j < depth; ++j) c[y * 1024 + x] += a[y * 1024 + j] * b[j * 1024 + x]; } }"
    )
    assert "coarsened as thread:1x2 and thread:1x4" in log_of(tmp_path, source, "thread:1x2;thread:1x4")


@pytest.mark.parametrize(
    ("element", "body"),
    [
        ("uchar4", "out[i] = make_uchar4(out[i].y, in[i].z, in[i].w, i); out[i].w += in[i / 2].x;"),
        ("Pair", "out[i].first = in[i].first; out[i].first += in[i].first; out[i].first += in[i].second;"),
    ],
)
def test_no_made_up_pointer_is_one_that_its_type_forbids(element, body, tmp_path):
    source = (
        f"struct Pair {{ unsigned first, second; }}; __global__ void k({element}* out, const {element}* in) {{"
        f" int i = blockIdx.x * blockDim.x + threadIdx.x; {body} }}"
    )
    assert "coarsened as thread:2 and block:4" in log_of(tmp_path, source, "thread:2;block:4")


def test_sizes_that_overflow_in_a_made_up_launch_fail_no_twin(tmp_path):
    source = (
        "__global__ void k(const float* in, float* out, int h, int w) {"
        " int i = blockIdx.x * blockDim.x + threadIdx.x, size = h * w;"
        " if (i < size) { out[i] = in[i]; out[i + size] = in[i + size]; out[i + 2 * size] = in[i + 2 * size]; } }"
    )
    assert "coarsened as thread:4 and block:4" in log_of(tmp_path, source, "thread:4;block:4")


HIDDEN_RACES = {
    "in_a_helper": ("__device__ int t; __device__ void keep(int v) { t = v; }", "keep(q[i]); p[i] = t + 1;"),
    "far_apart": (
        "__device__ int t[64]; __device__ int* of(int i) { return t + i % 64; }",
        "int* own = of(i); *own = q[i]; p[i] = t[i % 64] + 1;",
    ),
    "through_a_pointer": ("__device__ int t;", "int* own = &t; *own = q[i]; p[i] = t + 1;"),
}


@pytest.mark.parametrize("name", HIDDEN_RACES)
def test_a_race_that_the_source_hides_keeps_the_original(name, tmp_path):
    before, body = HIDDEN_RACES[name]
    done = compile_with(tmp_path, body, before, force="thread:4")
    assert done.returncode == 0 and "[shared-race]" in done.stderr
    assert variants_run(emulate(tmp_path / "program")) == [None]


RACES = {
    "element": ("g[3] = q[i]; p[i] = g[3];", {"thread", "block"}),
    "of_the_block": ("g[blockIdx.x] = q[i]; p[i] = g[blockIdx.x];", {"thread"}),
    "of_the_lane": ("g[threadIdx.x] = q[i]; p[i] = g[threadIdx.x];", {"block"}),
    "of_a_pair": ("__shared__ int s[64]; s[threadIdx.x / 2] = q[i]; p[i] = s[threadIdx.x / 2];", {"thread"}),
    "of_even_threads": ("__shared__ int s; if (i % 2 == 0) { s = q[i]; p[i] = s; }", {"thread"}),
    "whole_struct": ("__shared__ int2 s; s = make_int2(q[i], i); p[i] = s.x * s.y;", {"thread"}),
    "clamped": ("int j = min(i, 127); g[j] = q[i]; p[i] = g[j];", {"thread", "block"}),
    "spelt_otherwise": ("int j = i % 64; g[j] = q[i]; p[i] = g[i % 64];", {"thread", "block"}),
    "set_by_a_callee": ("__shared__ float s, c; __sincosf(q[i], &s, &c); p[i] = s + c;", {"thread"}),
    "elected": ("__shared__ int s; if (threadIdx.x == 0) { s = q[i]; p[i] = s; }", set()),
    "elected_by_leaving": ("__shared__ int s; if (threadIdx.x) return; s = q[i]; p[i] = s;", set()),
    "own_element": ("g[i / 8 * 8 + i % 8] = q[i]; p[i] = g[i / 8 * 8 + i % 8];", set()),
    "same_value": ("g[0] = q[0]; p[i] = g[0];", set()),
    "after_a_barrier": ("__shared__ int s; if (q[i] == 5) s = i; __syncthreads(); p[i] = s;", set()),
}


def test_threads_that_read_back_one_place_are_not_merged(tmp_path):
    head = "(int* p, int* q, int* g) { int i = blockIdx.x * blockDim.x + threadIdx.x;"
    kernels = analyze(
        tmp_path, "".join(f"__global__ void {name}{head} {body} }}\n" for name, (body, _) in RACES.items())
    )
    found = {
        name: {each for each, code in own["refusals"].items() if code == "shared-race"} for name, own in kernels.items()
    }
    assert found == {name: refused for name, (_, refused) in RACES.items()}


WITH_HELPER = "namespace { __device__ __noinline__ float next(float v) { return v * 1.f + 1; } }"


def test_a_helpers_shared_variable_is_no_change_to_an_original(tmp_path):
    helper = (
        "__device__ float slow(float v) { __shared__ float s[64]; s[threadIdx.x] = v; __syncthreads(); return s[0]; }"
    )
    body = "float v = slow(q[i]); for (int j = 0; j < 100000; ++j) v = v * v + 1; p[i] = v;"
    done = compile_with(tmp_path, body, helper, "-lineinfo", force="block:2")
    assert done.returncode == 0 and "coarsened as block:2" in done.stderr


def test_the_originals_are_compiled_again_where_twins_share_a_helper(tmp_path):
    flags = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=compute_90", "--keep", "--threads=2"]
    source = PROGRAM % (WITH_HELPER, "p[i] = next(q[i]);")
    program = build(tmp_path, source, *flags, f"--keep-dir={tmp_path}", sm_90=False, force="block:2")
    assert variants_run(emulate(program)) == ["block2"]


@needs(CLANG)
def test_twins_that_change_an_original_are_given_up(tmp_path):
    """clang inlines a long static function only into its sole caller, and only then fuses across the call."""
    steps = " ".join(f"v = fmaf(v, v, {k}.5f) / (s + {k});" for k in range(700))
    (tmp_path / "k.cu").write_text(
        f"static __device__ float scaled(float v, float s) {{ {steps} return v * s; }}\n"
        "__global__ void k(float* p, float s) { p[blockIdx.x] = scaled(p[blockIdx.x], s) + s; }"
    )
    command = [CLANGPASS, CLANG, *clang_flags(), "--cuda-gpu-arch=sm_90", "-c", "k.cu"]
    assert (
        "adding twins changed how k(float*, float) is compiled"
        in run(command, tmp_path, force="block:2", strict=0).stderr
    )
