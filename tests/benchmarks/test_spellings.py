"""The benchmark's kernels, respelt with a lambda and views, get twins with the counts of their plain spelling."""

import re

import pytest

from benchmarks.compiler import KERNELS
from benchmarks.counts import COUNTS
from ir_features.emulator import run_program
from ir_features.emulator.twins import variant_in
from tests.support import build, environment, run

VARIANTS = {
    "saxpy": "thread:4,block:2",
    "copy": "thread:2,block:4",
    "brighten_bytes": "thread:4,block:4",
    "stencil": "thread:1x4",
    "convolution": "thread:1x2,block:2",
    "transpose_naive": "thread:1x8",
    "matmul_naive": "thread:4x4",
    "row_sums": "remap",
    "filter_3x3": "thread:1x4",
    "flip_images": "thread:4",
    "reduce_tree": "thread:4,block:2",
}
QUICK = ("saxpy", "row_sums", "reduce_tree")
MODERN = """template <class T> struct View {
  T* data;
  View(T* given) : data(given) {}
  template <class I> __device__ T& operator[](I at) const { return data[at]; }
};
template <class Body> __global__ void each(Body body) { body(); }
struct Shape { dim3 grid, block; size_t shared = 0; };
"""


def respelt(text):
    def as_lambda(kernel):
        parameters = re.sub(r"((?:const )?\w+(?: char)?)\*(?: __restrict__)?", r"View<\1>", kernel[2])
        launch = f"each<<<shape.grid, shape.block, shape.shared>>>([=] __device__() {kernel[3]});"
        return f"{MODERN}void {kernel[1]}(Shape shape, {parameters}) {{\n{launch}\n}}\n"

    text = re.sub(r"<<<(.*)>>>\(", r"(Shape{\1}, ", text)
    return re.sub(r"__global__ void (\w+)\((.*?)\) (\{.*?\n\})\n", as_lambda, text, count=1, flags=re.DOTALL)


@pytest.fixture(scope="module")
def main(tmp_path_factory):
    made = tmp_path_factory.mktemp("spellings") / "main.o"
    run(["nvcc", "-O2", f"-I{KERNELS}", "-c", KERNELS.parent / "programs" / "one_launch.cpp", "-o", made])
    return made


@pytest.mark.parametrize("name", [pytest.param(e, marks=[] if e in QUICK else [pytest.mark.full]) for e in VARIANTS])
def test_a_kernel_in_a_lambda_and_behind_views_has_the_counts_of_its_plain_spelling(name, main, tmp_path):
    def counts(text):
        (tmp_path / "k.cu").write_text(text)
        flags = ["-O2", "-w", "--extended-lambda", f"-I{KERNELS}"]
        program = build(tmp_path, [tmp_path / "k.cu", main], *flags, force=VARIANTS[name])
        (launch,) = run_program([program], gpu="sm_90", sample=True, capture_output=True, env=environment()).launches
        assert variant_in(launch["kernel"]) == VARIANTS[name]
        return {key: launch[key] for key in COUNTS}

    plain = (KERNELS / f"{name}.cu").read_text()
    assert "each<<<" in respelt(plain)
    assert counts(respelt(plain)) == pytest.approx(counts(plain), rel=0.1)
