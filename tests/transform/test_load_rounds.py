"""The interleaved form has all copies' loads in flight at once. These are the emulator's counts, not times."""

import pytest

from tests.support import CASES, build, emulate, variant_of

WAYS_TO_WRITE_IT = r"""
#include "check.h"
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
__device__ float squared(float v) { return v * v; }
struct View { const float* in; float* out; int n; };

__global__ void unguarded(const float* x, float* y, int) { y[INDEX] += x[INDEX] * x[INDEX]; }
__global__ void early_return(const float* x, float* y, int n) {
  const size_t i = INDEX;
  if (i >= n) return;
  float v = x[i];
  y[i] += squared(v);
}
__global__ void grid_stride(const float* x, float* y, int n) {
  for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) y[i] = y[i] + fabsf(x[i]) * x[i];
}
__global__ void moved_pointers(const float* x, float* y, int) {
  x += INDEX;
  y += INDEX;
  *y += *x * *x;
}
template <class T>
__global__ void generic(const T* x, T* y, int n) {
  auto i = INDEX;
  if (i < n) y[i] += x[i] * fabs(x[i]);
}
__global__ void through_struct(View view) {
  int i = INDEX;
  if (i < view.n) view.out[i] += view.in[i] * view.in[i];
}

int main() {
  const int n = 16 * 128;
  Array<float> x(n), y(n);
  for (auto kernel : {unguarded, early_return, grid_stride, moved_pointers, generic<float>})
    kernel<<<16, 128>>>(x.dev, y.dev, n);
  through_struct<<<16, 128>>>(View{x.dev, y.dev, n});
  for (int i = 0; i < n; ++i) y[i] += 6 * x[i] * x[i];
  VERIFY(y);
  return finish();
}
"""


def ratios(program, variant, **variables):
    originals, twins = (emulate(program, disable=disable, **variables).launches for disable in (1, 0))
    assert [variant_of(launch) for launch in twins] == [variant] * len(originals)
    return [twin["load_rounds"] / original["load_rounds"] for original, twin in zip(originals, twins, strict=True)]


@pytest.mark.parametrize(("case", "limit"), [("saxpy_float", 0.30), ("gather_indexed", 0.72)])
def test_interleaving_saves_rounds_and_a_loop_does_not(case, limit, tmp_path):
    program = build(tmp_path, [CASES / "speed" / f"{case}.cu"], force="block:4;block:4,loop")
    assert ratios(program, "block4", pick=0)[0] <= limit
    assert ratios(program, "block4_loop", pick=1) == [1.0]


def test_every_ordinary_way_to_write_a_streaming_kernel_is_interleaved(tmp_path):
    program = build(tmp_path, WAYS_TO_WRITE_IT, force="block:4;thread:4")
    assert ratios(program, "block4", pick=0) == [0.25] * 6
    assert max(ratios(program, "thread4", pick=1)) == 0.25


def test_a_fused_loop_loads_what_its_copies_share_once(tmp_path):
    program = build(tmp_path, [CASES / "speed" / "matmul_naive.cu"], force="block:2x2")
    original, twin = (emulate(program, disable=disable).launches[0] for disable in (1, 0))
    assert variant_of(twin) == "block2x2"
    assert (
        twin["global_loads"] == original["global_loads"] / 2 * (1 + 1 / 4) / 2
    )  # and four turns of a row are one load
