"""Where rows of a constant length keep threads apart only up to some size, larger launches keep the original."""

from tests.support import build, emulate, variants_run

PROGRAM = r"""
#include "check.h"
__global__ void eliminate(int* a, int k, long n) {
  const int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i > k && j > k && i < 16 && j < n) a[i * 64 + j] -= a[i * 64 + k] * a[k * 64 + j];
}
int main() {
  Array<int> a(64 * 17);
  const struct { int k; long n; } launches[] = {{3, 64}, {0, 64}, {3, 68}, {0, 65}, {3, 1L << 40}};
  // Only the arguments count, so half a row of threads will do, and none races.
  for (auto each : launches) {
    eliminate<<<dim3(1, 2), dim3(32, 8)>>>(a.dev, each.k, each.n);
    for (int i = each.k + 1; i < 16; ++i)
      for (int j = each.k + 1; j < 32; ++j) a[i * 64 + j] -= a[i * 64 + each.k] * a[each.k * 64 + j];
    VERIFY(a);
  }
  return finish();
}
"""


def test_even_a_forced_twin_runs_only_within_them(tmp_path):
    done = emulate(build(tmp_path, PROGRAM, "-Xcompiler=-fwrapv", force="thread:2"), log=1)
    assert variants_run(done) == ["thread2", "thread2", None, None, None]
    assert "at these sizes, its threads may exchange data" in done.stderr
