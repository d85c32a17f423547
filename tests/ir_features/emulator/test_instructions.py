"""Instructions against the host's own results."""

import pytest

GROUPS = ["integers", "bit_operations", "floats", "conversions", "halves", "library_functions"]
FLAGS = ("--extended-lambda", "-fmad=false", "-Xcompiler=-ffp-contract=off")


@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.parametrize(
    "build",
    [
        pytest.param("-arch=compute_90"),
        # A newer NVVM writes the PTX from compute_100 on, and -G keeps every call and stack slot.
        pytest.param("-arch=compute_75", marks=pytest.mark.full),
        pytest.param("-arch=compute_120", marks=pytest.mark.full),
        pytest.param("-arch=compute_90 -G", marks=pytest.mark.full),
    ],
)
def test_arithmetic_matches_the_host(program, expect_pass, build, group):
    expect_pass(program("arithmetic.cu", *FLAGS, arch=build), group)


@pytest.mark.parametrize("order", ["forward", "reverse", "lockstep"])
@pytest.mark.parametrize("group", ["warp_operations", "barriers", "atomics", "waits"])
def test_threads_cooperate_in_every_order(program, expect_pass, group, order):
    expect_pass(program("cooperation.cu", "--extended-lambda"), group, order=order)


def test_only_lockstep_runs_warp_synchronous_code(program, emulate):
    built = program("cooperation.cu", "--extended-lambda")
    statuses = [
        emulate(built, "warp_synchronous", order=order).returncode for order in ("forward", "reverse", "lockstep")
    ]
    assert statuses == [1, 1, 0]


@pytest.mark.full
@pytest.mark.parametrize("order", ["forward", "reverse", "lockstep"])
@pytest.mark.parametrize("arch", ["-arch=compute_80", "-arch=compute_90", "-arch=compute_120"])
def test_thrust_algorithms(program, expect_pass, arch, order):
    expect_pass(program("thrust.cu", arch=arch), order=order)
