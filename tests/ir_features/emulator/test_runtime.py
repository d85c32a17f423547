"""The stand-in runtime, under the ways in which programs are built."""

import pytest


@pytest.mark.parametrize("scenario", ["attributes", "memory", "variables", "calls", "graphs", "host_threads"])
def test_runtime_api(program, expect_pass, scenario):
    expect_pass(program("runtime.cu"), scenario)


@pytest.mark.full
@pytest.mark.parametrize("scenario", ["variables", "calls"])
@pytest.mark.parametrize("build", ["-arch=sm_90 -G", "-arch=sm_90 -rdc=true", "-arch=sm_120"])
def test_variables_and_calls_in_other_builds(program, expect_pass, build, scenario):
    expect_pass(program("runtime.cu", arch=build), scenario)


@pytest.mark.parametrize(("order", "step"), [("forward", 1), ("reverse", -1)])
def test_printf_follows_the_order_of_threads(program, expect_pass, order, step):
    lines = [f"t{thread} c| 1.50|-7  |10000000000|  {block}|ab|100%" for block in (0, 1) for thread in (0, 1)]
    run = expect_pass(program("runtime.cu"), "printing", order=order)
    assert run.stdout.splitlines() == ["before", *lines[::step], "PASS"]


def test_per_thread_default_stream(program, emulate, expect_pass):
    for scenario in ("default_stream_capture", "host_threads", "memory"):
        expect_pass(program("runtime.cu", "--default-stream=per-thread"), scenario)
    assert "CUDA error 900" in emulate(program("runtime.cu"), "default_stream_capture").stdout


@pytest.mark.parametrize("flag", ["-rdc=false", "-rdc=true"])
def test_two_translation_units(program, expect_pass, flag):
    run = expect_pass(program("linked_main.cu", "linked_part.cu", flag), count=True)
    assert len(run.launches) == (3 if flag == "-rdc=true" else 2)
    assert all(launch["registers"] for launch in run.launches)


def test_kernels_in_a_shared_library_alone(plain_nvcc, expect_pass, tmp_path):
    library, main = tmp_path / "libpart.so", tmp_path / "main.cpp"
    main.write_text('#include <cstdio>\nint launch_part();\nint main() { puts(launch_part() == 2 ? "PASS" : "FAIL"); }')
    plain_nvcc("-arch=sm_80", "-cudart=shared", "-shared", "-Xcompiler=-fPIC", "linked_part.cu", "-o", library)
    plain_nvcc("-cudart=none", "--no-device-link", main, library, "-o", tmp_path / "main")
    assert expect_pass(tmp_path / "main").gpu == "sm_80"
