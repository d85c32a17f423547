"""The model decides, for each target, and the hook holds it to the actual launch."""

import pytest

from ir_features.emulator import run_program
from tests.constant_model import export_constant
from tests.support import analyze, build, emulate, variants_run

SAXPY = """
__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}
"""
REST = r"""
#include "check.h"
__host__ __device__ unsigned scrambled(unsigned v) {
  for (int round = 0; round < 200; ++round) v = (v ^ (v >> 13)) * 2654435761u + round;
  return v;
}

__global__ void scramble(unsigned* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = scrambled(i);
}

int main(int argc, char** argv) {
  const int n = atoi(argv[1]), threads = atoi(argv[2]), blocks = (n + threads - 1) / threads;
  if (argc > 3) {
    Array<unsigned> out(n);
    scramble<<<blocks, threads>>>(out.dev, n);
    for (int i = 0; i < n; ++i) out[i] = scrambled(i);
    VERIFY(out);
    return finish();
  }
  Array<float> x(n), y(n);
  saxpy<<<blocks, threads>>>(n, 2, x.dev, y.dev);
  for (int i = 0; i < n; ++i) y[i] += 2 * x[i];
  VERIFY(y);
  return finish();
}
"""
PROGRAM = SAXPY + REST
LARGE = "4000000"
SM_80, SM_89 = "-gencode=arch=compute_80,code=[sm_80,compute_80]", "-gencode=arch=compute_89,code=[sm_89,compute_89]"


def constant_model(folder, **speedups):
    export_constant(folder / "model.onnx", {name.replace("_", ":"): value for name, value in speedups.items()})
    return folder / "model.onnx"


def outcome(program, *arguments, gpu=None):
    done = emulate(program, *arguments, gpu=gpu, log=1)
    return variants_run(done)[0], done.stderr.splitlines()[0].rpartition(": ")[2].partition("; with")[0]


def test_a_model_that_cannot_rule_out_a_loss_keeps_the_original(tmp_path):
    export_constant(tmp_path / "model.onnx", {"block:2": 1.5}, doubt=2)
    kernel = analyze(tmp_path, SAXPY, "-arch=sm_90", model=tmp_path / "model.onnx")["saxpy"]
    assert (kernel["variants"], kernel["scores"]["block:2"], kernel["lower_bounds"]["block:2"]) == ([], 1.5, 0.75)
    prediction = f"1.50x for block:2 at {kernel['scored_launch']}"
    assert kernel["reason"] == f"the model predicts {prediction}, but cannot rule out a loss [unsure]"


def test_with_no_settings_only_large_launches_that_gain_run_a_twin(tmp_path):
    program = build(tmp_path, PROGRAM)
    variant, why = outcome(program, LARGE, "256")
    assert (variant is not None, why) == (True, "the model estimates a gain")
    assert outcome(program, "1000", "256") == (None, "the launch is too small to gain")
    variant, why = outcome(program, LARGE, "256", "scramble")
    assert variant is None
    assert "no gain" in why


@pytest.mark.parametrize(
    ("speedups", "expected"),
    [
        ({"block_2": 1.5, "thread_2": 1.2}, "block2"),
        ({"block_2": 1.2, "thread_2": 1.5}, "thread2"),
        ({"block_2": 1.04}, None),
        ({"block_2": 1.3, "thread_4": 1.5}, "thread4"),
        ({"block_2": 1.8, "thread_4": 1.5}, "block2"),
    ],
)
def test_another_model_gives_another_variant(speedups, expected, tmp_path):
    program = build(tmp_path, PROGRAM, model=constant_model(tmp_path, **speedups))
    assert outcome(program, LARGE, "256")[0] == expected


@pytest.mark.parametrize(
    ("flags", "gpus"),
    [
        (["-arch=sm_80"], [80, 86, 89, 90, 121]),
        (["-arch=compute_75"], [75, 90]),
        (["-arch=sm_100f"], [100, 103]),
        pytest.param([SM_80, SM_89], [80, 86, 89], marks=pytest.mark.full),
        pytest.param(["-arch=all-major"], [120, 121], marks=pytest.mark.full),
        ([], [87, 120]),
    ],
)
def test_every_card_that_runs_the_build_runs_its_twin(flags, gpus, tmp_path):
    model = constant_model(tmp_path, block_2=1.5)
    program = build(tmp_path, PROGRAM, *flags, model=model, sm_90=False, emulate=1)
    for sm in gpus:
        assert outcome(program, "500000", "256", gpu=f"sm_{sm}") == ("block2", "the model estimates a gain")


LOOPING = r"""
#include <cstdlib>
__global__ void scale(const __half* in, __half* out, long n) {
  for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) out[i] = in[i] + in[i];
}

int main(int, char** argv) {
  __half* data;
  const long n = atol(argv[2]);
  cudaMalloc(&data, 4 * n);
  scale<<<atoi(argv[1]), 128>>>(data, data + n, n);
}
"""


def test_the_arguments_decide_between_launches_of_one_shape(tmp_path):
    """With one turn a thread, starting blocks takes all the time. With hundreds, DRAM does."""
    program, blocks = build(tmp_path, f"#include <cuda_fp16.h>\n{LOOPING}", "-arch=sm_89", sm_90=False), 2**15
    runs = (run_program([program, str(blocks), str(blocks * 128 * turns)], sample=True) for turns in (1, 256))
    assert [variants_run(each) != [None] for each in runs] == [True, False]


def test_the_shipped_model_tells_targets_apart(tmp_path):
    on_80, on_89, both = (analyze(tmp_path, SAXPY, *flags)["saxpy"] for flags in ([SM_80], [SM_89], [SM_80, SM_89]))
    assert on_80["scores"] != on_89["scores"]
    assert list(both["targets"])[:2] == ["sm_80", "sm_89"]
    assert both["targets"]["sm_80"] is not None
    assert both["targets"]["sm_89"] is None


def test_the_hook_overrules_the_model_where_the_twin_would_have_partial_warps(tmp_path):
    program = build(tmp_path, PROGRAM, model=constant_model(tmp_path, thread_4=2))
    assert outcome(program, LARGE, "256")[0] == "thread4"
    assert outcome(program, LARGE, "160") == (None, "the twin's block would have partial warps or narrow rows")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("p[i] = p[i + 1];", "lanes-may-exchange"),
        ("int* row = p + i; int v = row[1]; *row = v;", "lanes-may-exchange"),
        ("if (i % 32 == 0) p[i / 32] = i; q[i] = p[i / 32];", "lanes-may-exchange"),
        ("int j = i; int v = p[j]; j ^= 1; p[j] = v;", "lanes-may-exchange"),
        ("int t[40]; for (int j = 0; j < 40; ++j) t[j] = q[j] + i; p[i] = t[q[i]];", "twin-spills"),
        ("[&] { p[i] = q[i]; }();", None),
        ("[&] { goto on; on: p[i] = q[i]; }();", "sequential-only"),
        ("switch (q[i]) { case 1: p[i] += 2; }", "sequential-only"),
        ("[&] { p[i] = i; }();", None),
        ("int v = q[i]; while (v % 7) v = v * 3 + 1; p[i] = v;", "lasting-loop"),
        ("int v = q[i]; for (int j = 0; j < gridDim.y; ++j) v = v * v + j; p[i] = v;", None),
        ("goto on; on: p[i] = Sums::total(q, i);", "lasting-loop"),
        ("p[i] = total(q, i);", None),
        ("p[i] = __syncthreads_count(q[i]);", None),
        ("int v = q[i]; for (int d = warpSize / 2; d; d /= 2) v += __shfl_xor_sync(~0u, v, d); p[i] = v;", None),
        ("__shared__ int s[1024]; s[threadIdx.x] = q[i]; p[i] = s[threadIdx.x ^ 1];", "lanes-may-exchange"),
        ("int v = 0; for (int j = 0; j < i; ++j) v += q[j]; p[i] = v;", None),
        ("p[i] = expf(q[i]);", None),
        ("p[i] = p[i] + q[i + 1];", None),
    ],
)
def test_what_keeps_the_original_unless_forced(body, code, tmp_path):
    text = f"__global__ void k(int* p, int* q) {{ int i = blockIdx.x * blockDim.x + threadIdx.x; {body} }}"
    total = "__device__ int total(const int* q, int n) { int v = 0; while (n--) v += q[n]; return v; }"
    text = f"{total}\nstruct Sums {{ static {total} }};\n{text}"
    kernel = analyze(tmp_path, text, "-arch=sm_90", model=constant_model(tmp_path, block_4=2))["k"]
    assert kernel["legal"] == ["thread", "block"]
    assert kernel["variant"] == (None if code else "block:4")
    assert code is None or kernel["obstacles"][0]["code"] == code
