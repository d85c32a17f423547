"""Counts from a few blocks of the launches in programs/sampled.cu, against those derived from their source."""

import pytest

from training.kernels.work import Footprint

N = 4096


@pytest.fixture(scope="module")
def launches(program, emulate):
    run = emulate(program("sampled.cu"), sample=True)
    assert run.returncode == 0
    names = ("short", "long", "conflicting", "padded", "column", "faulty", "endless")
    return dict(zip(names, run.launches, strict=True))


def test_a_sample_stands_for_the_whole_launch(launches):
    short = launches["short"]
    assert (short["global_loads"], short["global_stores"], short["doubt"]) == (2 * 256 * N * N, N * N, "")
    assert short["load_lines"] == short["load_requests"] == short["global_loads"] // 32
    assert short["block_load_sectors"] == (N // 32) * (N // 8) * (32 + 8) * 256 * 4 // 32


def test_threads_that_are_cut_short_count_in_full(launches):
    assert launches["long"]["global_loads"] == pytest.approx(2 * 4 * N**3, rel=0.01)


def test_the_footprint_counts_what_blocks_share_once(launches):
    operand, result = 4 * 256 * N, 4 * N * N
    assert Footprint.of(launches["short"]) == (2 * operand + result, 2 * operand, result, operand)
    assert Footprint.of(launches["long"]).read_bytes == pytest.approx(2 * 4 * result, rel=0.02)


def test_bank_conflicts_take_further_passes(launches):
    warps = N * N // 32
    assert (launches["conflicting"]["shared_passes"], launches["padded"]["shared_passes"]) == (33 * warps, 2 * warps)


def test_half_a_warp_makes_a_whole_request(launches):
    assert (launches["column"]["load_requests"], launches["column"]["load_lines"]) == (N // 16, N)


def test_a_fault_or_an_endless_loop_ends_only_its_sample(launches):
    assert "out-of-bounds global load" in launches["faulty"]["doubt"]
    assert launches["endless"]["doubt"] == "a thread runs too long to be counted"
