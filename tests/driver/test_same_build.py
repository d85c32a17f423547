"""Exit status, diagnostics, depfiles and outputs are nvcc's."""

import pytest

from tests.driver.programs import KERNEL, MAIN, WARNINGS, as_plain
from tests.support import CLANGPASS, FLAGS, WRAPPER, emulate, run, variants_run

DEPRECATED_TYPE = """\
#pragma nv_diag_suppress 1215, 1444
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
template <class T> struct Chosen { typedef double4 Type; };
template <class T> __global__ void k(typename Chosen<T>::Type* p) { p[blockIdx.x * blockDim.x + threadIdx.x].x += 1; }
void launch(Chosen<int>::Type* p) { k<int><<<1, 256>>>(p); }
#pragma GCC diagnostic pop
"""


@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        (WARNINGS, "-c a.cu -MD -MF a.d -Xptxas -v -arch=sm_90"),
        (WARNINGS, "-c a.cu -Werror all-warnings"),
        (KERNEL, "-c a.cu -MMD -Werror all-warnings -Xcompiler -Wall,-Wextra,-Wshadow,-Wconversion,-Werror -std=c++11"),
        (DEPRECATED_TYPE, "-c a.cu -Xcompiler -Werror"),
        (KERNEL, "-c a.cu --keep -lineinfo"),
        (KERNEL.replace("*= 2;", "*= 2"), "-c a.cu"),
        (KERNEL.replace("*= 2;", "*= 2;\n#ifdef __CUDA_ARCH__\nonly_on_device\n#endif\n"), "-c a.cu"),
        (KERNEL, "a.cu -o no_main"),
        (KERNEL, "-c missing.cu"),
        (KERNEL, "-c a.cu --no-such-option"),
        (KERNEL, "-ptx a.cu -o /dev/stdout"),
        (KERNEL, "-M a.cu"),
        (KERNEL, "--version"),
        (KERNEL, ""),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_as_nvcc(source, arguments, tmp_path):
    (tmp_path / "a.cu").write_text(source)
    (tmp_path / "value.h").write_text("#define VALUE 3\n")
    as_plain(tmp_path, arguments.split())


@pytest.fixture
def two_files(tmp_path):
    folder = tmp_path / "my földer"
    folder.mkdir()
    (folder / "twice.cu").write_text(KERNEL)
    (folder / "main.cu").write_text(MAIN)
    return folder


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-rdc=true",
        "-t2 -gencode arch=compute_80,code=sm_80 -gencode arch=compute_75,code=[sm_75,sm_86]",
        "--default-stream per-thread -O3 --keep",
    ],
)
def test_several_sources_compile_and_link_at_once(flags, two_files):
    run([CLANGPASS, "nvcc", *FLAGS, *flags.split(), "twice.cu", "main.cu"], cwd=two_files, force="block:4")
    assert variants_run(emulate(two_files / "a.out")) == ["block4", "block4"]


def test_options_count_wherever_they_come_from(two_files):
    (two_files / "twice.cu").rename(two_files / "twice.cpp")
    (two_files / "inner.rsp").write_text('-c "twice.cpp"\r\n')
    (two_files / "outer.rsp").write_text("--options-file inner.rsp -o twice.o")
    flags = {"NVCC_PREPEND_FLAGS": "-ccbin g++", "NVCC_APPEND_FLAGS": "-x cu"}
    done = run([WRAPPER, *FLAGS, "-optf=outer.rsp"], cwd=two_files, force="block:4", **flags)
    assert done.stderr == ""
    run(["nvcc", *FLAGS, "twice.o", "main.cu"], cwd=two_files)
    assert variants_run(emulate(two_files / "a.out")) == ["block4", None]


@pytest.mark.parametrize(("flag", "variables"), [("-G", {}), ("-O3", {"disable": 1})])
def test_debug_and_disabled_builds_have_no_twins(flag, variables, two_files):
    run([WRAPPER, *FLAGS, flag, "-c", "twice.cu"], cwd=two_files, force="block:4", **variables)
    assert b"clangpass_" not in (two_files / "twice.o").read_bytes()


def test_the_users_host_compiler_is_the_one_that_runs(two_files):
    compiler = two_files / "my-g++"
    compiler.write_text('#!/bin/sh\necho "$@" >> calls\nexec g++ "$@"\n')
    compiler.chmod(0o755)
    done = run([WRAPPER, "-v", "-ccbin", compiler, "-c", "twice.cu"], cwd=two_files, force="block:4", log=1)
    assert "kernel 'twice' coarsened as block:4" in done.stderr
    assert done.stderr.count(f'#$ "{two_files}"/my-g++ ') == 3
    assert "cudafe1.cpp" in (two_files / "calls").read_text()


def test_emulate_setting_adds_what_the_emulator_needs(two_files):
    flags = [FLAGS[-1], "-cudart", "static", "-gencode", "arch=compute_90,code=sm_90"]
    run([WRAPPER, *flags, "-c", "twice.cu", "main.cu"], cwd=two_files, force="thread:2", emulate=1)
    run([WRAPPER, *flags, "twice.o", "main.o"], cwd=two_files, emulate=1)
    assert variants_run(emulate(two_files / "a.out")) == ["thread2", "thread2"]
