"""The cost model, on counts that are written out by formula. test_published.py compares it with measured times."""

import math
from typing import NamedTuple

import pytest

from predictor.gpus import GPUS
from training.estimate.cost_model import Demands, demand_of, estimated_ns
from training.kernels.work import Counts, Footprint, Work

CARDS = {gpu.name: gpu for gpu in GPUS}
H100 = CARDS["H100 SXM"]


class Launch(NamedTuple):
    counts: Counts
    footprint: Footprint
    grid: tuple
    block: int

    def changed(self, **fields):
        return self._replace(counts=Counts(self.counts.work._replace(**fields), self.counts.registers))

    def ns(self, gpu=H100, is_warm=True):
        return estimated_ns(gpu, Demands.of([demand_of(gpu, *self, is_warm)]))[0]


def triad(elements=2**24, width=4, copies=1, block=256, flops=1, registers=16):
    """Two arrays are read and a third is written. A thread's copies lie a block apart, and load together."""
    request, sectors = copies / min(block, 32), copies * width / 32
    lines = max(request, sectors / 4)
    work = Work(
        instructions=6 + (5 + flops) * copies,
        float32=flops * copies,
        global_loads=2 * copies,
        other_accesses=copies,
        load_rounds=1,
        load_requests=2 * request,
        load_lines=2 * lines,
        load_sectors=2 * sectors,
        block_load_sectors=2 * sectors,
        store_requests=request,
        store_lines=lines,
        store_sectors=sectors,
    )
    size = elements * width
    grid = (math.ceil(elements / block / copies), 1, 1)
    return Launch(Counts(work, registers), Footprint(3 * size, 2 * size, size, 0), grid, block)


def product(side=1024, x=1, y=1):
    """Of floats, in blocks of 16 x 16 whose threads have x by y results."""
    loads = side * (x + y)
    work = Work(
        instructions=side * (1.5 + x + y + x * y),
        branches=side / 4,
        float32=side * x * y,
        global_loads=loads,
        other_accesses=x * y,
        load_rounds=side,
        load_requests=loads / 32,
        load_lines=side * (x + 2 * y) / 32,
        load_sectors=2 * loads / 32,
        block_load_sectors=loads / 128,
        store_requests=x * y / 32,
        store_lines=x * y / 16,
        store_sectors=x * y / 8,
    )
    size, grid = 4 * side**2, (side / 16 / x, side / 16 / y, 1)
    return Launch(Counts(work, 28 + 4 * x * y), Footprint(3 * size, 2 * size, size, size), grid, 256)


def gain_of_four(gpu=H100, **shape):
    return triad(**shape).ns(gpu) / triad(copies=4, **shape).ns(gpu)


def test_a_stream_gains_less_the_more_bytes_each_thread_has_in_flight():
    by_width = [gain_of_four(elements=2**26, width=width) for width in (1, 2, 4, 8)]
    assert by_width == sorted(by_width, reverse=True)
    assert by_width[0] > 2 > by_width[2] > 1.08


@pytest.mark.parametrize("block", [256, 512, 1024])
def test_a_triad_of_doubles_gains_next_to_nothing(block):
    assert 0.99 < gain_of_four(width=8, block=block) < 1.05


def test_small_blocks_are_bound_by_the_rate_at_which_blocks_start():
    for block in (8, 16, 32, 64):
        assert triad(block=block).ns() == pytest.approx(1000 * 2**24 / block / H100.blocks_per_us, rel=0.05)


@pytest.mark.parametrize("gpu", GPUS, ids=list(CARDS))
def test_what_holds_on_every_card(gpu):
    assert gain_of_four(gpu, elements=20_000) < 1.05
    assert gain_of_four(gpu, flops=2000) < 1.02
    assert 12 * 2**26 / triad(2**26, copies=8).ns(gpu) < gpu.bandwidth_gb_s


def test_a_card_that_is_short_of_bandwidth_gains_nothing():
    assert gain_of_four(CARDS["L4"]) < 1.03


def test_only_data_that_fits_the_l2_is_faster_when_warm():
    small, large = triad(2**21, copies=4), triad(2**26, copies=4)
    assert small.ns(is_warm=False) > 1.4 * small.ns()
    assert large.ns(is_warm=False) == pytest.approx(large.ns(), rel=0.001)


def test_loads_in_flight_gain_more_than_copies_in_turn():
    together = triad(2**26, width=2, copies=4)
    assert together.changed(load_rounds=4).ns() > 1.1 * together.ns()


def test_loads_that_only_look_dependent_cost_little():
    assert triad(copies=4).changed(load_rounds=2, store_requests=1 / 32).ns() < 1.02 * triad(copies=4).ns()


def test_registers_cost_occupancy_and_can_rule_a_launch_out():
    assert triad(registers=128).ns() > 1.5 * triad().ns()
    assert math.isnan(triad(registers=128, block=1024).ns())
    assert math.isnan(triad().changed(shared_bytes=1024).ns())


def test_atomics_leave_nothing_to_gain():
    assert triad().changed(atomics=1).ns() / triad(copies=4).changed(atomics=4).ns() < 1.03


def test_idle_lanes_show_a_warp_that_takes_both_sides_of_a_branch():
    full = triad(2**24, width=1, copies=4, flops=60)
    half_idle = full.changed(global_loads=4, other_accesses=2)
    assert half_idle.ns() > 1.1 * full.ns()


@pytest.mark.parametrize("tile", [(2, 2), (1, 4)])
def test_tiles_in_registers_gain_only_where_they_leave_the_gpu_full(tile):
    assert 1.4 < product().ns() / product(1024, *tile).ns() < 2.05
    assert product(128).ns() / product(128, *tile).ns() < 1


def test_lanes_a_row_apart_cost_the_l1_a_clock_for_each_line():
    apart = product().changed(load_lines=1024 * 33 / 32, load_sectors=1024 * 33 / 32)
    clocks_per_turn = apart.ns() * H100.clock_ghz / (1024**3 / 32 / H100.sm_count)
    assert 24 < clocks_per_turn < 36


def test_a_sum_that_is_stored_in_every_turn_is_slow():
    stores = {"other_accesses": 1024, "store_requests": 32, "store_lines": 64, "store_sectors": 128}
    assert product().changed(**stores).ns() > 2 * product().ns()


def test_the_sm_with_most_blocks_ends_the_launch():
    def ns(blocks):
        return triad(1024 * blocks, block=1024, flops=20_000).ns()

    assert ns(H100.sm_count) == pytest.approx(ns(1), rel=0.02)
    assert ns(H100.sm_count + 1) == pytest.approx(2 * ns(1), rel=0.05)


def test_each_row_of_a_batch_is_estimated_on_its_own():
    launches = [triad(), product(), triad(block=16), Launch(Counts(Work(), 8), Footprint(0, 0, 0, 0), (1, 1, 1), 32)]
    together = estimated_ns(H100, Demands.of([demand_of(H100, *each) for each in launches]))
    assert list(together) == pytest.approx([each.ns() for each in launches])
    assert (together > 1000).all()
