"""Kernels that use the standard library, libcu++ or Thrust get twins, whichever GCC's headers they are built with."""

from pathlib import Path

import pytest

from tests.driver.tools import CLANG, NEWER_GCC, clang_flags, needs
from tests.support import CLANGPASS, FLAGS, WRAPPER, emulate, run, variants_run

PROGRAM = Path(__file__).with_name("library_uses.cu")


@pytest.mark.parametrize(
    ("host", "standard"),
    [
        pytest.param(NEWER_GCC, "c++20", marks=needs(NEWER_GCC), id="newer-c++20"),
        pytest.param(NEWER_GCC, "c++17", marks=[needs(NEWER_GCC), pytest.mark.full], id="newer-c++17"),
        pytest.param("g++", "c++20", marks=pytest.mark.full),
    ],
)
def test_each_use_runs_a_twin(host, standard, tmp_path):
    flags = [*(each for each in FLAGS if not each.startswith("-std=")), f"-std={standard}", "--expt-relaxed-constexpr"]
    run([WRAPPER, *flags, "-ccbin", host, PROGRAM], cwd=tmp_path, force="thread:4")
    assert set(variants_run(emulate(tmp_path / "a.out"))) == {"thread4"}


@needs(CLANG)
@pytest.mark.parametrize(
    ("use", "verdict"),
    [
        ("#include <thrust/complex.h>", "coarsened"),
        ("int column = std::source_location::current().column();", "clang-only"),
    ],
)
def test_with_clang_only_a_use_of_source_location_costs_the_twins(use, verdict, tmp_path):
    kernel = "template <class T> __global__ void k(T* p) { p[blockIdx.x] = 1; }\ntemplate __global__ void k(int*);"
    (tmp_path / "a.cu").write_text(f"#include <source_location>\n{use}\n{kernel}")
    command = [CLANGPASS, CLANG, *clang_flags(), "-std=c++20", "--cuda-gpu-arch=sm_90", "-c", "a.cu"]
    (said,) = run(command, cwd=tmp_path, force="block:2", log=1).stderr.splitlines()
    assert verdict in said
