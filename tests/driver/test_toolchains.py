"""Other toolkits, host compilers and standards build twins that run."""

import pytest

from tests.driver.programs import MAIN, WARNINGS, as_plain, write
from tests.driver.tools import CLANG, needs, older_nvcc
from tests.support import CASES, CLANGPASS, FLAGS, emulate, run, variants_run

TEMPLATES, BARRIERS = (CASES / "hazards" / name for name in ("template_kernels.cu", "barrier_tree_reduction.cu"))
OLDER = [pytest.param(older_nvcc(each), marks=needs(older_nvcc(each)), id=each) for each in ("12.0", "12.9")]


@pytest.mark.parametrize("nvcc", OLDER)
@pytest.mark.parametrize(
    ("source", "flags"), [(TEMPLATES, []), (BARRIERS, ["-rdc=true", "--default-stream=per-thread"])]
)
def test_cuda_12(nvcc, source, flags, tmp_path):
    """The emulator stands in for CUDA 13's runtime, which takes the same calls, so that one is linked."""
    objects = ["a.o", "linked.o"] if flags else ["a.o"]
    run([CLANGPASS, nvcc, *FLAGS, *flags, "-c", source, "-o", "a.o"], cwd=tmp_path, force="thread:4", emulate=1)
    run(["nvcc", *FLAGS, "-dlink", "a.o", "-o", "linked.o"], cwd=tmp_path)
    run(["nvcc", *FLAGS, "--no-device-link", *objects], cwd=tmp_path)
    assert set(variants_run(emulate(tmp_path / "a.out"))) == {"thread4"}


@pytest.mark.parametrize("nvcc", OLDER)
def test_cuda_12_says_what_it_would_and_links(nvcc, tmp_path):
    write(tmp_path, {"a.cu": WARNINGS + "int main() {}", "value.h": "#define VALUE 3\n"})
    flags = ["-arch=sm_80", "-Xptxas", "-v", f"-L{nvcc.removesuffix('bin/nvcc')}lib"]
    assert as_plain(tmp_path, [*flags, "a.cu"], nvcc) == (0, True)
    decided = run([CLANGPASS, nvcc, "-c", CASES / "speed" / "saxpy_float.cu"], cwd=tmp_path, log=1)
    assert "the model predicts" in decided.stderr


@pytest.mark.parametrize("host", [pytest.param(each, marks=needs(each)) for each in (CLANG, "mpicxx")])
def test_host_compilers(host, tmp_path):
    flags = ["-ccbin", host, "-allow-unsupported-compiler"]
    run([CLANGPASS, "nvcc", *FLAGS, *flags, TEMPLATES], cwd=tmp_path, force="thread:4")
    assert set(variants_run(emulate(tmp_path / "a.out"))) == {"thread4"}
    write(tmp_path, {"a.cu": WARNINGS, "value.h": "#define VALUE 3\n"})
    assert as_plain(tmp_path, [*flags, "-Xcompiler=-Wall,-Wextra", "-c", "a.cu"]) == (0, True)


@pytest.mark.parametrize("standard", ["c++11", "c++14", "c++20"])
def test_standards(standard, tmp_path):
    generic = "template <class T> __global__ void k(T* p) { p[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }\n"
    launch = "void twice_all(int* p) { k<<<8, 64>>>(p); }"
    main = MAIN.replace("twice<<<8, 64>>>", "twice_all").replace("__global__ void twice", "void twice_all")
    write(tmp_path, {"twice.cu": generic + launch, "main.cu": main})
    run([CLANGPASS, "nvcc", FLAGS[0], f"-std={standard}", "-c", "twice.cu"], cwd=tmp_path, force="thread:4")
    run(["nvcc", *FLAGS, "twice.o", "main.cu"], cwd=tmp_path)
    assert variants_run(emulate(tmp_path / "a.out")) == ["thread4", None]


def test_a_host_compiler_that_writes_other_line_markers_builds_the_originals(tmp_path):
    edit = r"""sed -i -E '/^# 0/d; s/^# ([0-9]+ ".*").*/#line \1/'"""
    respell = f'for word; do case $word in *.cpp1.ii) {edit} "$word";; esac; done'
    write(tmp_path, {"odd-g++": f'#!/bin/sh\ng++ "$@" || exit\n{respell}\n'})
    (tmp_path / "odd-g++").chmod(0o755)
    run([CLANGPASS, "nvcc", *FLAGS, "-w", "-ccbin", "./odd-g++", TEMPLATES], cwd=tmp_path, force="thread:4")
    assert set(variants_run(emulate(tmp_path / "a.out"))) == {None}
