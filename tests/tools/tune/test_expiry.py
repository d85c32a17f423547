"""Which edits of the source make a kernel another one, for a profile."""

import pytest

from clangpass.frontend.kernels import find_kernels
from clangpass.frontend.source import Source
from tests.support import run

SOURCE = """
#include <cassert>
constexpr int kBase = 3, kUnused = 1;
constexpr int kStep = kBase + 1;
const int n = 100;
typedef float Real;
enum Mode { kFirst = 1, kSecond };
static int host_only() { return 7; }
struct Cell {
  Real value;
  __device__ ~Cell();
  int describe() const;
};
__device__ Cell::~Cell() { value = 0; }
int Cell::describe() const { return host_only(); }
namespace util {
template <class T> __device__ T twice(T x) { return x + x; }
__device__ int unrelated() { return 5; }
}
__device__ Real helper(Real x, int unused = 11);
__device__ Real helper(Real x, int) { return util::twice(x) * kStep; }
__global__ void plain(Cell* cells, int n) {
  assert(n > 0);
  cells[threadIdx.x].value = helper(n) + kSecond;
}
struct Negate { __device__ float operator()(float x) const { return -x; } };
template <class T> struct Tile { static const int size = 1; };
template <> struct Tile<int> { static const int size = 12; };
template <class F> __global__ void apply(float* x, F f) { x[threadIdx.x] = f(x[Tile<F>::size]) + later(f); }
template <class F> __device__ int later(F) { return 13; }
int main() {
  apply<<<1, 32>>>(nullptr, Negate());
  apply<<<1, 32>>>(nullptr, [] __device__(float x) { return x * 9; });
  return 0;
}
"""
pytestmark = pytest.mark.xdist_group("expiry")


@pytest.fixture(scope="module")
def digests(tmp_path_factory):
    path = tmp_path_factory.mktemp("expiry") / "a.cu"
    path.write_text(SOURCE)
    text = run(["nvcc", "-E", "-arch=sm_90", "--extended-lambda", path]).stdout
    start = text.index("constexpr int kBase")

    def of(old="", new=""):
        assert old in text[start:]
        plain, apply = find_kernels(Source(text[:start] + text[start:].replace(old, new, 1)), "c++17")
        signature = "void apply<{0}>(float*, {0})"
        functor, lambda_ = (signature.format(each) for each in ("Negate", "main::{lambda(float)#1}"))
        arguments = {"functor": apply.digest_of_arguments(functor), "lambda": apply.digest_of_arguments(lambda_)}
        return {"plain": plain.digest(), "apply": apply.digest(), **arguments}

    before = of()
    return lambda old, new: {name for name, digest in of(old, new).items() if digest != before[name]}


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("helper(n) +", "helper(n) -", "plain"),
        ("x + x", "x * x", "plain"),
        ("kBase = 3", "kBase = 4", "plain"),
        ("typedef float", "typedef double", "plain"),
        ("kFirst = 1", "kFirst = 2", "plain"),
        ("Real value;", "Real value, other;", "plain"),
        ("value = 0", "value = 1", "plain"),
        ("unused = 11", "unused = 12", "plain"),
        ("size = 12", "size = 24", "apply"),
        ("return 13", "return 14", "apply"),
        ("return -x", "return x", "functor"),
        ("x * 9", "x * 8", "lambda"),
        ("x[threadIdx.x] =", "x[threadIdx.x] +=", "apply"),
        ("helper(n) +", "helper(n)\n\n  /* more */ +", None),
        ('a.cu", 23', 'moved.cu", 50', None),
        ("kUnused = 1", "kUnused = 2", None),
        ("n = 100", "n = 200", None),
        ("return 7", "return 8", None),
        ("return 5", "return 6", None),
        ("return 0", "return 1", None),
    ],
)
def test_only_what_the_kernel_uses_counts(digests, old, new, changed):
    assert digests(old, new) == {changed} - {None}
