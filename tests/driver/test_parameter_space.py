"""A twin's extra parameter never takes a file past a limit that its originals keep to."""

import re

import pytest

from tests.driver.programs import verdicts, write
from tests.driver.tools import needs, older_nvcc
from tests.support import CLANGPASS, run

TYPES = """
template <int N, int A = 1> struct alignas(A) Bytes { char c[N] = {}; };
#define BODY { p[blockIdx.x * blockDim.x + threadIdx.x] = given.c[0]; }
"""
ANYWHERE = {
    "fits": ("Bytes<4072> given, int p[9999]", "block:4"),
    "crosses": ("int* p, Bytes<4073> given", "large-parameters"),
    "padded": ("Bytes<4032, 64> given, int* p", "large-parameters"),
}
SINCE_12_1 = {
    "beyond": ("int* p, Bytes<4089> given", "block:4"),
    "at_the_end": ("int* p, Bytes<32741> given", "large-parameters"),
}
COMPILERS = [("nvcc", False), pytest.param(older_nvcc("12.0"), True, marks=needs(older_nvcc("12.0")), id="12.0")]


def compile_ptx(folder, nvcc, text):
    """The log, and the entries of the twins in the object's PTX."""
    command = [CLANGPASS, nvcc, "-arch=sm_80", "-std=c++14", "-Xfatbin=-compress=false", "-c", "a.cu"]
    log = run(command, cwd=write(folder, {"a.cu": TYPES + text}), force="block:4", log=1).stderr
    return log, re.findall(r"\.entry (\w*_clangpass_\w*)", (folder / "a.o").read_text("latin-1"))


@pytest.mark.parametrize(("nvcc", "is_old"), COMPILERS)
def test_a_twin_that_would_cross_a_limit_is_not_compiled(nvcc, is_old, tmp_path):
    kernels = ANYWHERE if is_old else ANYWHERE | SINCE_12_1
    text = "".join(f"__global__ void {name}({parameters}) BODY\n" for name, (parameters, _) in kernels.items())
    log, twins = compile_ptx(tmp_path, nvcc, text)
    assert verdicts(log) == {name: verdict for name, (_, verdict) in kernels.items()}
    assert len(twins) == [*verdicts(log).values()].count("block:4")


@pytest.mark.parametrize(("nvcc", "is_old"), COMPILERS)
def test_a_template_loses_only_the_twins_that_would_cross_one(nvcc, is_old, tmp_path):
    sizes = [4072, 4073] if is_old else [4072, 4073, 32741]
    launches = "".join(f"some<<<1, 1>>>(p, Bytes<{size}>());" for size in sizes)
    text = f"""
template <class T> __global__ void some(int* __restrict__ p, const T given) BODY
template <class T, class... Rest> __global__ void none(int* p, T given, Rest...) BODY
template <class T> __global__ void unused(int* p, T, char) {{ p[blockIdx.x] = 1; }}
void launch(int* p) {{
  {launches}
  none<<<1, 1>>>(p, Bytes<4072>(), 'a');
  unused<<<1, 1>>>(p, Bytes<4072>(), 'a');
}}
"""
    log, twins = compile_ptx(tmp_path, nvcc, text)
    crossing = [*(f"some<Bytes<{size}>>" for size in sizes[1:]), "none<Bytes<4072>, ...>", "unused<Bytes<4072>>"]
    assert verdicts(log) == {"some<Bytes<4072>>": "block:4", **dict.fromkeys(crossing, "large-parameters")}
    assert ["some_clangpass_" in each for each in twins] == [True]
