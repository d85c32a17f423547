"""Two files may decide differently about one kernel in a header."""

import pytest

from tests.support import FLAGS, WRAPPER, emulate, run, variants_run

HEADER = """
template <class T> __global__ void add(T* p, T amount) { p[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
static __global__ void twice(int* p) { p[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }
"""
USER = '#include "kernels.cuh"\nvoid %s(int* p) { add<<<8, 64>>>(p, 1); twice<<<8, 64>>>(p); }\n'
MAIN = """#include "check.h"
void first(int*), second(int*), plain(int*);
int main() {
  Array<int> a(512);
  for (auto step : {first, second, plain}) {
    step(a.dev);
    for (int i = 0; i < 512; ++i) a[i] = 2 * (a[i] + 1);
  }
  VERIFY(a);
  return finish();
}
"""


@pytest.mark.parametrize("is_separable", [False, True])
def test_each_launch_runs_a_twin_with_its_own_shape(is_separable, tmp_path):
    flags = [*FLAGS, f"-rdc={str(is_separable).lower()}"]
    (tmp_path / "kernels.cuh").write_text(HEADER)
    (tmp_path / "main.cu").write_text(MAIN)
    for name, variables in (
        ("first", {"force": "block:4"}),
        ("second", {"force": "thread:2"}),
        ("plain", {"disable": 1}),
    ):
        (tmp_path / f"{name}.cu").write_text(USER % name)
        run([WRAPPER, *flags, "-c", f"{name}.cu"], cwd=tmp_path, **variables)
    run(["nvcc", *flags, "first.o", "second.o", "plain.o", "main.cu"], cwd=tmp_path)
    ran = variants_run(emulate(tmp_path / "a.out"))
    assert ran[1::2] == ["block4", "thread2", None]
    # With separate compilation, the linker keeps one stub for a template: the first.
    assert ran[::2] == (["block4"] * 3 if is_separable else ["block4", "thread2", None])
