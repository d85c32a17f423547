"""Everyday formulas keep their twins, and the disassembly shows that those round as their originals do."""

import re
from collections import Counter

import pytest

from clangpass.check.twins import Original
from ir_features.ptx import parse_module
from tests.check.machine_code import as_assembled, compare, disassemble, numbered
from tests.check.test_handmade import SOURCE
from tests.support import WRAPPER, run

FORMULAS = [
    "s * t + a[i] * b[i]",
    "a[i] + s * t",
    "sqrtf(s * s - a[i] * a[i])",
    "(1.f - t) * s + t * a[i]",
    "a[i] - s / t",
    "a[i] + expf(s)",
    "a[i] + n * 0.37f",
    "0.25f * a[i - 1] + 0.5f * a[i] + 0.25f * a[i + 1]",
    "a[i + 1] * a[i + 1] - a[i] * a[i]",
    "b[0] * b[1] + a[i] * s",
    "mix(s, a[i], t)",
    "p.u * p.v - a[i] * p.u",
    "weights[0] * weights[1] + a[i]",
    "a[i - 1] + a[i + 1] - 4 * a[i]",
    "b[i] - a[i] / 4",
    "b[i] + -0.1f * a[i] * s",
    "sqrtf(a[i]) - b[i] * a[i]",
    "b[i] * a[i] - sqrtf(a[i])",
    "b[i] / n - (a[i] / n) * (a[i] / n)",
    "b[i] + (i < n - 3 ? s * a[i] : 0.f)",
    "b[i] + (sizeof(s) == 4 ? s * a[i] : a[i])",
    "b[i] + (i < n - 3 ? a[i] * 3 : 0.f)",
    "a[i] + sizeof(a[0]) * 0.5f",
    "b[i] * s + below * a[i]",
    "double(s) * t - a[i] * 0.1",
]
PROGRAM = "\n".join(
    [
        "struct Pair { float u, v; };",
        "template <class V> __device__ V operator*(V pair, int k) { return {pair.u * k, pair.v * k}; }",
        "__constant__ float weights[2];",
        "__device__ float mix(float x, float y, float t) { return (1 - t) * x + t * y; }",
        *(
            f"__global__ void k{number}(float* out, const float* a, const float* b, float s, float t, Pair p, int n) {{"
            " int i = blockIdx.x * blockDim.x + threadIdx.x; float below; below = -0.3;"
            f" if (i < n) out[i] = {formula}; }}"
            for number, formula in enumerate(FORMULAS)
        ),
    ]
)


@pytest.mark.parametrize(
    "flags",
    [
        "-arch=sm_90",
        "-arch=sm_120 --use_fast_math",
        *(pytest.param(each, marks=pytest.mark.full) for each in ("-arch=sm_80 --use_fast_math", "-arch=sm_120")),
    ],
)
def test_twins_are_kept_and_fused_alike(flags, tmp_path):
    (tmp_path / "k.cu").write_text(PROGRAM)
    log = run([WRAPPER, *flags.split(), "--keep", "-c", "k.cu"], cwd=tmp_path, force="thread:4;block:2", log=1).stderr
    assert re.findall(r"kernel '\w+' (.*)", log) == ["coarsened as thread:4 and block:2: forced"] * len(FORMULAS)
    tally = Counter()
    assert list(compare((tmp_path / "k.ptx").read_text(), tally)) == []
    assert tally["twins"] == 2 * len(FORMULAS)
    assert tally["sums that ptxas fused"] > 20
    assert tally["sums not fused as the rule expects"] == 0


LOOPS = [
    "c[at] *= s; for (int j = 0; j < n; ++j) c[at] += t * a[y * n + j] * b[j * n + x];",
    "for (int j = 0; j < n; ++j) c[at] += s * a[y * n + j] * b[x * n + j] + s * b[y * n + j] * a[x * n + j];",
    "c[at] = 0; for (int j = 0; j < n; ++j) c[at] += (a[j * n + x] - b[y]) * (a[j * n + x] - b[y]); c[at] /= s;",
    "for (int j = 0; j < n; ++j) { c[at] += a[at * n + j] * b[j]; d[at] += b[at * n + j] * b[j]; }"
    " d[at] = s * c[at] + t * d[at];",
    "for (int j = 0; j < n; ++j) c[at * n + j] -= a[j] * b[at];",
    "float sum = 0; for (int j = 0; j < 3; ++j) for (int i = 0; i < 3; ++i)"
    " sum += b[3 * j + i] * a[at + j * n + i]; c[at] = sum;",
    "p[at].u += s * q[at].u; p[at].v += s * q[at].v;",
]


@pytest.mark.parametrize("flags", ["-arch=sm_90", pytest.param("-arch=sm_120 --use_fast_math", marks=pytest.mark.full)])
def test_held_sums_and_shared_windows_are_fused_alike(flags, tmp_path):
    head = "(const float* a, const float* b, float* c, float* d, Pair* p, const Pair* q, int n, float s, float t) {"
    head += " int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, at = y * n + x;"
    kernels = (f"__global__ void k{number}{head} if (x < n) {{ {body} }} }}" for number, body in enumerate(LOOPS))
    (tmp_path / "k.cu").write_text("\n".join(["struct Pair { float u, v; };", *kernels]))
    log = run([WRAPPER, *flags.split(), "--keep", "-c", "k.cu"], cwd=tmp_path, force="remap;thread:2x2", log=1).stderr
    assert re.findall(r"kernel '\w+' (.*)", log) == ["coarsened as remap and thread:2x2: forced"] * len(LOOPS)
    tally = Counter()
    assert list(compare((tmp_path / "k.ptx").read_text(), tally)) == []
    assert (tally["twins"], tally["sums not fused as the rule expects"]) == (2 * len(LOOPS), 0)


@pytest.mark.parametrize("end", ["c[at] = alpha * sum + beta * c[at];", "c[at] += alpha * sum;"])
def test_a_scaled_sum_keeps_its_twins(end, tmp_path):
    (tmp_path / "k.cu").write_text(
        "__global__ void k(const float* a, const float* b, float* c, int n, int depth, float alpha, float beta) {"
        " int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, at = y * n + x;"
        f" float sum = 0; for (int j = 0; j < depth; ++j) sum += a[y * depth + j] * b[j * n + x]; {end} }}"
    )
    command = [WRAPPER, "-arch=sm_90", "--keep", "-c", "k.cu"]
    log = run(command, cwd=tmp_path, force="thread:4;thread:2,block:4", log=1).stderr
    assert "coarsened as thread:4 and thread:2,block:4: forced" in log
    assert list(compare((tmp_path / "k.ptx").read_text(), Counter())) == []


def test_the_disassembly_shows_what_a_shared_product_changes(tmp_path):
    run(["nvcc", "-w", "-std=c++17", "-arch=sm_90", "-ptx", SOURCE, "-o", tmp_path / "k.ptx"])
    ptx = numbered((tmp_path / "k.ptx").read_text())
    module, names = parse_module(ptx), ["squares", "squares__own_products__same", "squares__shared_product__rounds"]
    machine = disassemble(ptx, names)
    kernels = (Original(module, module.functions[name]).compiled for name in names)
    fused = [{how.index("fused") for _, how, _ in as_assembled(each, machine, Counter())} for each in kernels]
    assert fused[:2] == [{0}, {0}] and 1 in fused[2]
