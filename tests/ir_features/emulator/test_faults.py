"""The emulator is only an oracle if wrong kernels fail on it."""

import pytest

STOPPED = 70


@pytest.fixture
def faults(program):
    # Immediate binding shows that a function which the emulator lacks does not fail the load.
    return program("faults.cu", "-lineinfo", "-Xlinker=-znow")


@pytest.mark.parametrize(
    ("scenario", "failing_orders"),
    [
        ("barrier_present", set()),
        ("no_barrier_reading_right", {"forward", "lockstep"}),
        ("no_barrier_reading_left", {"reverse"}),
    ],
)
def test_a_missing_barrier_gives_wrong_results_in_some_order(faults, emulate, scenario, failing_orders):
    runs = {order: emulate(faults, scenario, order=order) for order in ("forward", "reverse", "lockstep")}
    assert {order for order, run in runs.items() if run.stdout.endswith("FAIL\n")} == failing_orders


@pytest.mark.parametrize(
    ("scenario", "error", "message"),
    [
        ("overrun", 700, "out-of-bounds global store of 4 bytes at offset 508 of an allocation of 508 bytes"),
        ("underrun", 700, "at offset -4 of an allocation of 512 bytes"),
        ("null_pointer", 700, "which is in no allocation"),
        ("host_pointer", 700, "which is in no allocation"),
        ("use_after_free", 700, "which is in no allocation"),
        ("vector_past_end", 700, "out-of-bounds global load of 16 bytes at offset 0 of an allocation of 12 bytes"),
        ("misaligned_vector", 716, "misaligned global load of 16 bytes at offset 4"),
        ("shared_overrun", 700, "out-of-bounds shared load of 4 bytes at offset 64 of the block's 64 bytes"),
        ("shared_underrun", 700, "shared load of 4 bytes at offset -4"),
        ("local_overrun", 700, "out-of-bounds local load of 4 bytes at offset 32"),
        ("stack_overflow", 700, "stack overflow in kernel recurse"),
        ("failed_assert", 710, "Assertion `value == 1` failed"),
        ("lane_outside_mask", 715, "lane 0 is not in its own member mask"),
        ("null_function", 718, "no device function"),
        ("trap", 719, "trap"),
    ],
)
def test_a_fault_is_reported_and_gives_the_cuda_error(faults, emulate, scenario, error, message):
    run = emulate(faults, scenario)
    assert message in run.fault
    assert message in run.stderr
    assert f"gave CUDA error {error}\n" in run.stdout
    assert run.returncode == 1


def test_a_fault_names_the_kernel_the_thread_and_the_line(faults, emulate):
    fault = emulate(faults, "overrun").fault
    assert "in kernel fill(float*, int), block (1,0,0), thread (63,0,0), at 'st.global" in fault
    assert "faults.cu:" in fault


def test_a_fault_stays_until_the_device_is_reset(faults, emulate):
    assert emulate(faults, "error_stays_until_reset").stdout == "PASS\n"


def test_shared_memory_starts_poisoned_in_every_block(faults, expect_pass):
    expect_pass(faults, "poisoned_shared")


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("barrier_deadlock", ["deadlock", "shfl.sync", "bar.sync"]),
        ("spin_deadlock", ["deadlock", "wait_for_nobody", "atom."]),
        ("divergent_barrier", ["divergent barrier", "split_barrier"]),
        ("unknown_instruction", ["unsupported PTX instruction 'movmatrix.sync", "exotic"]),
        ("unknown_function", ["cudaIpcGetMemHandle"]),
    ],
)
def test_what_has_no_cuda_error_stops_the_program_by_name(faults, emulate, scenario, words):
    run = emulate(faults, scenario)
    assert run.returncode == STOPPED
    assert [word for word in words if word not in run.fault] == []


def test_an_unknown_instruction_is_harmless_until_it_is_reached(faults, expect_pass):
    expect_pass(faults, "unknown_instruction_not_reached")
