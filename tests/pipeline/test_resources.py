"""A twin that the model wants is dropped for what ptxas reports."""

import pytest

from tests.constant_model import export_constant
from tests.support import analyze

KERNELS = r"""
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void sine(const float* x, float* y) { y[INDEX] = sinf(x[INDEX]); }
__global__ void __launch_bounds__(1024, 2) crowded(const float* x, float* y, int n) {
  float sums[12] = {};
  for (int j = 0; j < n; ++j)
#pragma unroll
    for (int k = 0; k < 12; ++k) sums[k] = sums[k] * k + x[j * n + INDEX];
#pragma unroll
  for (int k = 0; k < 12; ++k) y[k * n + INDEX] = sums[k];
}
__global__ void unrolled(const float* x, float* y) {
  float v = x[INDEX];
#pragma unroll
  for (int k = 0; k < 1200; ++k) v = v * v + k;
  y[INDEX] = v;
}
"""


@pytest.mark.parametrize("target", ["-arch=sm_90", "-arch=compute_90"])
def test_spills_and_code_size(target, tmp_path):
    export_constant(tmp_path / "model.onnx", {"block:8": 2})
    kernels = analyze(tmp_path, KERNELS, target, model=tmp_path / "model.onnx")
    outcomes = {name: each["variant"] or each["reason"].rpartition("[")[2][:-1] for name, each in kernels.items()}
    assert outcomes == {"sine": "block:8", "crowded": "twin-spills", "unrolled": "twin-too-large"}


def test_ptx_alone_is_judged_under_the_builds_limit_of_registers(tmp_path):
    export_constant(tmp_path / "model.onnx", {"block:8": 2})
    text = KERNELS.replace("__launch_bounds__(1024, 2)", "").partition("__global__ void unrolled")[0]
    limits = ([], ["-maxrregcount=32"], ["-Xptxas", "-maxrregcount=32", "-rdc=true"])
    found = [
        analyze(tmp_path, text, "-arch=compute_90", *each, model=tmp_path / "model.onnx")["crowded"] for each in limits
    ]
    assert [each["variant"] or each["reason"].split()[-1] for each in found] == ["block:8", *["[twin-spills]"] * 2]
