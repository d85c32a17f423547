"""Counts of the kernels in programs/counts.cu, derived from their source."""

import pytest

from ir_features.lift.classes import CLASSES

EXPECTED = {
    # 1,000 of 1,024 threads pass the guard. 4,000 bytes are 125 sectors.
    "saxpy": {
        "threads": 1024,
        "global_loads": 2000,
        "global_stores": 1000,
        "load_bytes": 8000,
        "store_bytes": 4000,
        "load_sectors": 250,
        "store_sectors": 125,
        "sectors": 375,
        "distinct_sectors": 250,
        "load_rounds": 1000,
        "load_requests": 64,
        "store_requests": 32,
        "load_lines": 64,
        "block_load_sectors": 250,
    },
    "looped": {"global_loads": 64 * 8, "load_rounds": 64 * 4},
    "interleaved": {"global_loads": 64 * 8, "load_rounds": 64},
    # Every index is 0, so each of the two warps gathers from one sector.
    "gather": {"load_rounds": 64 * 2, "load_sectors": 8 + 2, "distinct_sectors": 8 + 1 + 8},
    "strided": {"load_sectors": 64, "store_sectors": 8},
    "vectors": {"global_loads": 64, "load_bytes": 64 * 16, "load_sectors": 32},
    # Each iteration adds what it loaded before the next one loads.
    "rolled": {"global_loads": 64 * 5, "load_rounds": 64 * 5, "load_sectors": 8 * 5},
    "spaces": {
        "constant_loads": 128,
        "shared_loads": 128 * 2,
        "shared_stores": 128 + 2,
        "atomics": 128 * 2,
        "shared_atomics": 128,
        "atomic_sectors": 4,
        "barriers": 128 * 2,
        "dynamic_shared_bytes": 256,
        "global_loads": 0,
    },
    "either_space": {"global_loads": 16, "shared_loads": 48, "load_rounds": 16, "shared_bytes": 256},
    "written_in_ptx": {"grid": [1, 2, 3], "block": [5, 1, 2], "threads": 60, "instructions": 60 * 12},
}


@pytest.fixture(scope="module", params=["forward", "reverse", "lockstep"])
def launches(request, program, expect_pass):
    run = expect_pass(program("counts.cu"), "all", count=True, order=request.param)
    return {launch["kernel"]: launch for launch in run.launches}


def test_counts_are_the_derived_ones_in_every_order(launches):
    assert list(launches) == list(EXPECTED)
    assert {name: {key: launches[name][key] for key in keys} for name, keys in EXPECTED.items()} == EXPECTED


def test_instructions_are_counted_by_class(launches):
    per_thread = {"move": 1, "integer": 3, "predicate": 3, "branch": 4, "convert": 1}
    assert launches["written_in_ptx"]["typed"] == {name: 60 * per_thread.get(name, 0) for name in CLASSES}
    assert launches["saxpy"]["typed"]["float32"] == 1000
    assert all(sum(launch["typed"].values()) == launch["instructions"] for launch in launches.values())


def test_each_launch_that_ran_has_its_own_record(program, expect_pass):
    first, second = expect_pass(program("counts.cu"), "repeated", count=True).launches
    assert first == second
    assert first["registers"] > 0


def test_registers_are_zero_without_a_cubin_for_the_gpu(program, expect_pass):
    assert expect_pass(program("counts.cu"), "repeated", count=True, gpu="sm_120").launches[0]["registers"] == 0
