"""Command lines and files that have broken other nvcc wrappers. Each builds as with plain nvcc."""

import os
import re

import pytest

from tests.driver.programs import KERNEL, MAIN, as_plain, compiled, write, write_program
from tests.support import FLAGS, WRAPPER, emulate, run, variants_run

NEEDS_HEADERS = '#include "one.h"\n#include "two.h"\n' + KERNEL
RESPONSES = {
    "a.rsp": "-DA=1 --options-file inner.rsp\n",
    "inner.rsp": "-c\ta.cu",
    "b.rsp": '-DB=2 -o "an object.o"\r\n',
}


def needing(condition):
    return f"#if !({condition})\n#error the flags did not arrive\n#endif\n{KERNEL}"


@pytest.mark.parametrize(
    ("files", "arguments", "variables"),
    [
        ({"a.cu": needing("A == 1 && B == 2"), **RESPONSES}, ["--options-file", "a.rsp,b.rsp"], {}),
        ({"a.cu": needing("__OPTIMIZE__")}, ["-Xcompiler", ',"-Wall","-O3"', "-c", "a.cu"], {}),
        (
            {"a.cu": needing("__SANITIZE_ADDRESS__")},
            ["-Xcompiler", '"-fsanitize=address,undefined"', "-c", "a.cu"],
            {},
        ),
        (
            {"a.cu": needing("__SANITIZE_ADDRESS__")},
            ["-Xcompiler", r"-fsanitize=address\,undefined", "-c", "a.cu"],
            {},
        ),
        ({"a.cu": NEEDS_HEADERS, "a/one.h": "", "b/two.h": ""}, ["-Ia,b", "-c", "a.cu", "-MMD"], {}),
        ({"a.cu": needing("A == 1 && B == 2")}, ["-DA=1,B=2", "-c", "a.cu"], {}),
        ({"a.cu": KERNEL}, ["-Werror", "all-warnings", "-MD", "--dependency-output", "x.d", "-c", "a.cu"], {}),
        ({"a.cpp": KERNEL}, ["-x", "cu", "-c", "a.cpp"], {}),
        ({"a.cpp": KERNEL}, ["-c", "a.cpp", "-x", "cu"], {}),
        (
            {
                "größe ü/a b.cu": NEEDS_HEADERS + "static_assert(sizeof NAME == 4);",
                "my dir/one.h": "",
                "日本/two.h": "",
            },
            ["-Imy dir", "-I", "日本", '-DNAME="x y"', "-c", "größe ü/a b.cu", "-MMD"],
            {},
        ),
        ({"a.cu": KERNEL}, ["-gencode", "arch=compute_90,code=compute_90", "-c", "a.cu"], {}),
        ({"a.cu": KERNEL}, ["-rdc=true", "-c", "a.cu"], {}),
        (
            {"a.cu": needing("FIRST == 1 && LAST == 3") + "#warning shown as often as by nvcc\n"},
            ["-DLAST=2", "-c", "a.cu"],
            {"NVCC_PREPEND_FLAGS": "-DFIRST=1 -DLAST=1", "NVCC_APPEND_FLAGS": "-DLAST=3"},
        ),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_as_nvcc_and_with_twins(files, arguments, variables, tmp_path):
    assert as_plain(write(tmp_path, files), [*arguments, "--no-compress"], **variables) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [("-dc -dlto -arch=sm_90 a.cu", 0), ("-Xcompiler -O2,-funsigned-char -c a.cu", 0), ("@a.rsp", 1)],
)
def test_as_nvcc_and_left_alone(arguments, status, tmp_path):
    write(tmp_path, {"a.cu": KERNEL, "a.rsp": "-c a.cu"})
    assert as_plain(tmp_path, arguments.split()) == (status, False)


@pytest.mark.parametrize("way", ["folder", "variable"])
def test_the_host_compiler_is_the_users(way, tmp_path):
    for name in ("gcc", "g++"):
        write(tmp_path, {f"my bin/{name}": f'#!/bin/sh\nexec {name} -DMINE=1 "$@"\n'})
        (tmp_path / "my bin" / name).chmod(0o755)
    write(tmp_path, {"a.cu": needing("MINE")})
    flags, variables = (["-ccbin", "my bin"], {}) if way == "folder" else ([], {"NVCC_CCBIN": tmp_path / "my bin/g++"})
    assert as_plain(tmp_path, [*flags, "-c", "a.cu"], **variables) == (0, True)


def test_a_reproducible_build_gives_identical_objects(tmp_path):
    helper = "namespace { __device__ int at() { return blockIdx.x * blockDim.x + threadIdx.x; } }\n"
    template = "template <class T> __global__ void k(T* p, T* q) { p[at()] += q[at()]; }\nauto* used = k<float>;\n"
    write(tmp_path, {"a.cu": helper + template + KERNEL})
    objects = set()
    for seed, cache in ((1, "one"), (2, "one"), (3, "two")):
        flags = ["--objdir-as-tempdir", "--frandom-seed=1", "a.cu", "-o", "a.o"]
        found = compiled(tmp_path, *flags, cache_dir=tmp_path / cache, PYTHONHASHSEED=seed)
        assert all(":" in twins for twins in found.values())
        objects.add((tmp_path / "a.o").read_bytes())
    assert len(objects) == 1


def test_what_cmake_reads_of_a_verbose_compile_is_nvccs(tmp_path):
    write_program(tmp_path)

    def facts(compiler):
        output = run([compiler, *FLAGS, "-v", "--keep", "-c", "twice.cu"], cwd=tmp_path).stderr
        return re.findall(r"^#\$ (?:(?:TOP|INCLUDES|LIBRARIES|_HERE_)=.*|\S*gcc )", output, re.MULTILINE)

    assert facts(WRAPPER) == facts("nvcc") != []


def test_a_link_to_the_real_nvcc_keeps_its_headers(tmp_path):
    here = re.search(r"_HERE_=(.*)", run(["nvcc", "--dryrun", "-E", "-x", "cu", os.devnull]).stderr)[1]
    (write(tmp_path, {"a.cu": KERNEL}) / "nvcc").symlink_to(f"{here}/nvcc")
    assert compiled(tmp_path, "a.cu", nvcc=tmp_path / "nvcc", force="block:4") == {"twice": "block:4"}


def test_a_launch_under_an_inactive_ifdef_is_right_once_it_is_active(tmp_path):
    again = "#ifdef AGAIN\n  add<<<2, 256>>>(a.dev);\n  for (int i = 0; i < 512; ++i) a[i] += 1;\n#endif\n  VERIFY"
    write(write_program(tmp_path), {"main.cu": MAIN.replace("  VERIFY", again)})
    for flags, launches in (([], 2), (["-DAGAIN"], 3)):
        run([WRAPPER, *FLAGS, *flags, "twice.cu", "main.cu"], cwd=tmp_path, force="thread:2")
        assert variants_run(emulate(tmp_path / "a.out")) == ["thread2"] * launches


def test_a_kernel_that_is_newer_than_libclang_is_left_alone(tmp_path):
    newer = "struct A { int a; };\n__global__ void k(int* p) { *p = __builtin_is_corresponding_member(&A::a, &A::a); }"
    found = compiled(write(tmp_path, {"a.cu": f"{newer}\n{KERNEL}"}), "a.cu", "-std=c++20", force="block:4")
    assert found == {"k": "parse-error", "twice": "block:4"}


CLEAN = (
    "// Größe\n#define AT \\\n  (blockIdx.x * blockDim.x + threadIdx.x)\n__global__ void k(int* p) {\n  p[AT] = 1;\n}\n"
)


@pytest.fixture(scope="module")
def of_clean(tmp_path_factory):
    return twins_and_log(tmp_path_factory.mktemp("clean"), CLEAN.encode())


def twins_and_log(folder, content):
    log = run([WRAPPER, "-arch=sm_90", "--keep", "-c", "a.cu"], cwd=write(folder, {"a.cu": content}), log=1).stderr
    return (folder / "a.ptx").read_text(), log


@pytest.mark.xdist_group("saved")
@pytest.mark.parametrize(
    "content",
    [CLEAN.replace("\n", "\r\n").encode(), CLEAN.encode("utf-8-sig"), CLEAN.encode("latin-1"), CLEAN.rstrip().encode()],
    ids=["crlf", "bom", "latin-1", "no final newline"],
)
def test_a_source_reads_the_same_however_it_was_saved(content, of_clean, tmp_path):
    assert twins_and_log(tmp_path, content) == of_clean
    assert "a.cu:4: kernel 'k' coarsened" in of_clean[1]
