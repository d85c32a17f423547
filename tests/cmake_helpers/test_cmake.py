"""The four ways into a CMake build."""

import os
import re
import time

import pytest

from tests.constant_model import export_constant
from tests.driver.programs import EMPTY_PROFILE, KERNEL, PROGRAM, write, write_program
from tests.driver.tools import CLANG, clang_flags, needs
from tests.support import CLANGPASS, WRAPPER, emulate, run, variants_run

GENERATORS = ["Unix Makefiles", "Ninja"]
PROJECT = """cmake_minimum_required(VERSION 3.18)
project(demo CUDA)
set(CMAKE_CUDA_ARCHITECTURES 90-real)
add_library(twice SHARED twice.cu)
add_executable(demo main.cu)
target_link_libraries(demo twice)
"""
SEPARABLE = """add_library(parts STATIC at.cu)
set_target_properties(parts demo PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES "80-real;90")
target_link_libraries(demo parts)
string(APPEND CMAKE_CUDA_FLAGS " -device-entity-has-hidden-visibility=false")
"""
ENABLE = "find_package(clangpass REQUIRED)\nclangpass_enable({})\n"


def settings(way):
    folder = run([CLANGPASS, "--cmake-dir"]).stdout.strip()
    found = f"-DCMAKE_PROGRAM_PATH={CLANGPASS.rpartition('/')[0]}"
    return {
        "package": [f"-Dclangpass_DIR={folder}", found],
        "toolchain": [f"-DCMAKE_TOOLCHAIN_FILE={folder}/clangpass-toolchain.cmake", found],
        "launcher": [f"-DCMAKE_CUDA_COMPILER_LAUNCHER={CLANGPASS}", "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared"],
        "compiler": [f"-DCMAKE_CUDA_COMPILER={WRAPPER}"],
    }[way]


def rebuilt(folder, **variables):
    output = run(["cmake", "--build", "build"], cwd=folder, **variables).stdout
    return sorted(re.findall(r"Building CUDA object .*/(\w+)\.cu\.o", output))


@pytest.mark.parametrize("generator", GENERATORS)
@pytest.mark.parametrize("way", ["package", "launcher", "compiler", "toolchain"])
def test_builds_twins_and_then_nothing(way, generator, tmp_path):
    """With a shared library, separable compilation and two architectures."""
    project = PROJECT + SEPARABLE + ENABLE.format("twice demo parts") * (way == "package")
    write(write_program(tmp_path), {"CMakeLists.txt": project, "at.cu": "__device__ int one() { return 1; }"})
    variables = {"force": "block:4", "emulate": 1}
    run(["cmake", "-G", generator, "-B", "build", *settings(way)], cwd=tmp_path, **variables)
    assert rebuilt(tmp_path, **variables) == ["at", "main", "twice"]
    assert variants_run(emulate(tmp_path / "build" / "demo")) == ["block4", "block4"]
    assert rebuilt(tmp_path, **variables) == []


@pytest.mark.parametrize("generator", GENERATORS)
def test_the_package_rebuilds_what_a_change_affects(generator, tmp_path):
    folder = tmp_path / "my [project]" if generator == "Ninja" else tmp_path / "my project"
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.19)\nproject(demo CUDA)\nadd_subdirectory(one)\n"
        "add_library(plain OBJECT plain.cu)\nadd_library(far INTERFACE)\nadd_library(my::far ALIAS far)\n"
        "target_sources(far INTERFACE $<1:${CMAKE_SOURCE_DIR}/two/b.cu>)\ntarget_link_libraries(both $<1:my::far>)",
        "one/CMakeLists.txt": "add_library(both OBJECT a.cu)\nadd_library(my::both ALIAS both)\n"
        + ENABLE.format("my::both"),
        **dict.fromkeys(("one/a.cu", "two/b.cu", "plain.cu"), KERNEL),
    }

    def after(changes):
        time.sleep(0.05)  # a file's time has a coarse clock
        for name, content in changes.items():
            (folder / name).unlink() if content is None else write(folder, {name: content})
        return rebuilt(folder)

    def twins(name):
        return set(re.findall(rb"twice_clangpass_(block[0-9])", next(folder.rglob(f"{name}.cu.o")).read_bytes()))

    export_constant(write(folder, files) / "m.onnx", {"block:2": 1.5})
    export_constant(tmp_path / "next.onnx", {"block:8": 1.5})
    run(["cmake", "-G", generator, "-B", "build", "-DCMAKE_CUDA_ARCHITECTURES=90", *settings("package")], cwd=folder)
    assert after({}) == ["a", "b", "plain"]
    assert after({"one/clangpass.toml": 'model = "../m.onnx"'}) == ["a"]
    assert (twins("a"), twins("plain")) == ({b"block2"}, set())
    assert after({"m.onnx": (tmp_path / "next.onnx").read_bytes()}) == ["a"]
    assert twins("a") == {b"block8"}
    assert after({"one/clangpass.toml": 'model = "../m.onnx"  # a comment'}) == []
    assert after({"two/clangpass-profile.json": EMPTY_PROFILE}) == ["b"]
    assert after({"two/clangpass-profile.json": None}) == ["b"]
    assert after({}) == []


@pytest.mark.parametrize("generator", [*GENERATORS, pytest.param("Ninja Multi-Config", marks=pytest.mark.full)])
@pytest.mark.parametrize(
    "way", ["launcher", "toolchain", *(pytest.param(each, marks=pytest.mark.full) for each in ("compiler", "package"))]
)
def test_no_way_leaves_stale_twins(way, generator, tmp_path):
    """The launcher and the compiler have only depfiles, which tell neither of new files nor of old times."""
    project = (
        PROJECT.partition("add_library")[0] + "add_subdirectory(src)\n" + ENABLE.format("demo") * (way == "package")
    )
    files = {"CMakeLists.txt": project, "src/CMakeLists.txt": "add_executable(demo a.cu)", "src/a.cu": PROGRAM}
    write(tmp_path, files)
    config, profile = tmp_path / "clangpass.toml", tmp_path / "clangpass-profile.json"

    def after(path, content, seconds_ahead=0):
        time.sleep(0.05)
        path.unlink() if content is None else path.write_text(content)
        if seconds_ahead:
            os.utime(path, (time.time() + seconds_ahead,) * 2)
        builds = [rebuilt(tmp_path, emulate=1, strict=0) for _ in range(2)]
        assert builds == [["a"], []]
        return variants_run(emulate(next((tmp_path / "build").rglob("demo"))))[0]

    profile.write_text(EMPTY_PROFILE)
    run(["cmake", "-G", generator, "-B", "build", *settings(way)], cwd=tmp_path, emulate=1)
    assert after(config, 'pin.twice = "block:2"') == "block2"
    assert after(config, 'pin.twice = "block:4"') == "block4"
    assert after(profile, f"{EMPTY_PROFILE}\n") == "block4"
    assert after(profile, None) == "block4"
    assert after(config, None) is None
    if way in ("package", "toolchain"):
        assert after(config, 'pin.twice = "block:8"', seconds_ahead=-86400) == "block8"
        assert after(config, 'pin.twice = "block:2"', seconds_ahead=86400) == "block2"


def test_the_package_names_a_wrong_target(tmp_path):
    write(tmp_path, {"CMakeLists.txt": "project(demo NONE)\n" + ENABLE.format("nothing")})
    done = run(["cmake", "-B", "build", *settings("package")], cwd=tmp_path, check=False)
    assert (done.returncode, "there is no target named 'nothing'" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("before", "after"), [("ccache", "{};ccache"), ("env;/bin/ccache", "env;{};/bin/ccache"), ("time", "time;{}")]
)
def test_another_launcher_stays(before, after, tmp_path):
    toolchain = settings("toolchain")[0].partition("=")[2]
    script = f'set(CMAKE_CUDA_COMPILER_LAUNCHER "{before}")\n' + f'include("{toolchain}")\n' * 2
    write(tmp_path, {"show.cmake": script + 'message("${CMAKE_CUDA_COMPILER_LAUNCHER}")'})
    shown = run(["cmake", f"-DCLANGPASS_EXECUTABLE={CLANGPASS}", "-P", tmp_path / "show.cmake"]).stderr
    assert shown.strip() == after.format(CLANGPASS)


@needs(CLANG)
def test_clang_as_the_cuda_compiler(tmp_path):
    write(write_program(tmp_path), {"CMakeLists.txt": PROJECT + ENABLE.format("twice demo")})
    # CMake 3.25 identifies clang by a compile for sm_52, which CUDA 13 has dropped.
    write(tmp_path, {"clang++": f'#!/bin/bash\nexec {CLANG} "${{@//sm_52/sm_90}}"\n'})
    (tmp_path / "clang++").chmod(0o755)
    clang = [f"-DCMAKE_CUDA_COMPILER={tmp_path}/clang++", f"-DCMAKE_CUDA_FLAGS={' '.join(clang_flags())}"]
    variables = {"force": "block:4", "emulate": 1}
    run(
        ["cmake", "-B", "build", "-DCMAKE_CUDA_ARCHITECTURES=90", *clang, *settings("package")],
        cwd=tmp_path,
        **variables,
    )
    assert rebuilt(tmp_path, **variables) == ["main", "twice"]
    assert variants_run(emulate(tmp_path / "build" / "demo")) == ["block4", "block4"]


def test_a_source_that_is_yet_to_be_written_into_the_source_folder(tmp_path):
    generating = 'file(GENERATE OUTPUT ${CMAKE_SOURCE_DIR}/made.cu CONTENT "int main() {}")\n'
    project = f"{PROJECT.partition('add_library')[0]}add_executable(demo made.cu)\n{generating}"
    write(tmp_path, {"CMakeLists.txt": project})
    run(["cmake", "-B", "build", "-G", "Ninja", *settings("toolchain")], cwd=tmp_path)
    assert rebuilt(tmp_path) == ["made"]
