"""A kernel's own text can exclude it or pin its variant."""

from tests.support import FLAGS, WRAPPER, build, emulate, run, variants_run

PROGRAM = r"""
#include "check.h"
#define KERNEL(name, directive) __global__ void name(int* p) { directive; p[blockIdx.x * blockDim.x + threadIdx.x]++; }
#define COARSEN(wish) static_assert(true, "clangpass: " #wish)
KERNEL(excluded, COARSEN(off))
KERNEL(pinned, COARSEN(thread:2))
KERNEL(unmarked, static_assert(true, "about something else"))
int main() {
  Array<int> a(512);
  for (auto kernel : {excluded, pinned, unmarked}) kernel<<<8, 64>>>(a.dev);
  for (int i = 0; i < 512; ++i) a[i] += 3;
  VERIFY(a);
  return finish();
}
"""


def test_directives_outrank_the_model_and_the_environment(tmp_path):
    assert variants_run(emulate(build(tmp_path, PROGRAM))) == [None, "thread2", None]
    forced = emulate(build(tmp_path, PROGRAM, force="block:4"), log=1)
    assert variants_run(forced) == [None, "thread2", "block4"]
    assert "[excluded]" in forced.stderr


def test_plain_nvcc_has_no_warning_for_them(tmp_path):
    (tmp_path / "a.cu").write_text(PROGRAM)
    assert run(["nvcc", *FLAGS, "-Xcompiler=-Wall,-Wextra", "-c", "a.cu"], cwd=tmp_path).stderr == ""


def test_a_bad_directive_is_named_with_its_line(tmp_path):
    (tmp_path / "a.cu").write_text(PROGRAM.replace("thread:2", "thread:3"))
    done = run([WRAPPER, *FLAGS, "-c", "a.cu"], cwd=tmp_path, strict=0)
    assert done.stderr.endswith("a.cu:6: bad variant 'thread:3': factors are 1, 2, 4, 8 and 16\n")
    assert (tmp_path / "a.o").exists()
