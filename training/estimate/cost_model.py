"""Estimates how long a launch takes, from its own counts and a GPU's figures.

docs/training/cost-model.md explains each term.

    time = launch + max(starting blocks, blend(blend(latency, memory), busiest SM))

`latency` is a block's lifetime times the waves. `memory` is what DRAM and the L2 need, and `busiest SM` what its L1 and
arithmetic need. All works on columns of launches.

A round of loads waits for DRAM, the L2 or the L1, by the share of loads that miss each. One that follows a store or a
barrier counts in full, so `c[i] += a[k] * b[k]` cannot overlap its turns. ptxas merges most of the others.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from predictor.gpus import WARP_SIZE, Gpu, resident_blocks
from training.estimate.constants import FITTED, Constants
from training.kernels.work import SECTOR_BYTES, Counts, Footprint, Work

# For each SM and clock.
_ISSUE_LANES = 128
_SPECIAL_LANES = 16
_LOAD_SECTORS = 4
_STORE_SECTORS = 2

_CACHE_SHARPNESS = 6
_ROUNDS_PER_BRANCH = 4  # nvcc unrolls a loop four times
_INSTRUCTIONS_PER_ACCESS = 8
_TINY = 1e-9

Column = NDArray[np.float64]


class Demands(NamedTuple):
    """What launches ask of one GPU. Each field, and each field of the first two, is a column."""

    work: Work  # of one physical thread
    footprint: Footprint
    grid_x: Column
    grid_y: Column
    grid_z: Column
    threads: Column
    resident: Column  # blocks that an SM holds; 0 where none fits
    is_warm: Column

    @classmethod
    def of(cls, rows: Sequence[Sequence[float]] | Column) -> "Demands":
        columns = np.asarray(rows, np.float64).T.copy()
        work, footprint, rest = np.split(columns, np.cumsum([len(Work._fields), len(Footprint._fields)]))
        return cls(Work(*work), Footprint(*footprint), *rest)


def demand_of(
    gpu: Gpu,
    counts: Counts,
    footprint: Footprint,
    grid: tuple[float, float, float],
    threads_per_block: int,
    is_warm: bool = True,
) -> tuple[float, ...]:
    """A row of `Demands`. A warm launch follows one that touched the same data."""
    shared_bytes = round(counts.work.shared_bytes * threads_per_block)
    resident = resident_blocks(gpu, threads_per_block, counts.registers, shared_bytes)
    return (*counts.work, *footprint, *grid, threads_per_block, resident, is_warm)


class _Layout(NamedTuple):
    """How a launch lies on the SMs."""

    blocks: Column
    threads: Column  # of all blocks
    warps: Column  # of one block
    lanes: Column  # of one warp
    busiest: Column  # the blocks of the SM that gets most, and so ends the launch
    waves: Column


class _Traffic(NamedTuple):
    """Bytes, over the whole launch."""

    fetched: Column  # from the L2 into L1s
    dram_read: Column
    dram_written: Column


def estimated_ns(gpu: Gpu, demands: Demands, k: Constants = FITTED) -> Column:
    """NaN where a block does not fit an SM."""
    layout = _layout(gpu, demands)
    traffic = _traffic(gpu, demands, layout, k)
    slots = _issue_slots(demands.work, layout, k)
    l1_clocks = _l1_clocks(gpu, demands.work, layout, k)
    warp_clocks = _blend(k.unit_blend, l1_clocks, _arithmetic_clocks(gpu, demands.work, slots, k))
    own_clocks = (
        l1_clocks
        + slots * k.clocks_per_instruction
        + demands.work.barriers * k.barrier_clocks
        + demands.work.warp_operations * k.warp_operation_clocks
    )
    lifetime = k.turnover_ns + _waiting_ns(gpu, demands.work, layout, traffic, k) + own_clocks / gpu.clock_ghz
    # A lone warp waits and works in turn. Many hide each other's waits, unless barriers keep them in step.
    free_warps = np.where(demands.work.barriers > 0, layout.warps**k.barrier_freedom, layout.warps)
    independent = np.maximum(np.minimum(demands.resident, layout.busiest) * free_warps, 1)
    running = _blend(
        independent**k.overlap,
        _blend(k.memory_blend, lifetime * layout.waves, _memory_ns(gpu, demands.work, layout, traffic, k)),
        warp_clocks * layout.warps * layout.busiest / gpu.clock_ghz,
    )
    starting = 1000 * layout.blocks / (gpu.blocks_per_us * k.dispatch_rate)
    return np.asarray(k.launch_ns + np.maximum(starting + lifetime, running))


def _layout(gpu: Gpu, d: Demands) -> _Layout:
    blocks, warps = np.maximum(d.grid_x * d.grid_y * d.grid_z, 1), np.ceil(d.threads / WARP_SIZE)
    busiest = np.ceil(blocks / gpu.sm_count - _TINY)
    waves = np.ceil(busiest / np.where(d.resident > 0, d.resident, np.nan))
    return _Layout(blocks, blocks * d.threads, warps, d.threads / warps, busiest, waves)


def _traffic(gpu: Gpu, d: Demands, layout: _Layout, k: Constants) -> _Traffic:
    footprint, l2_bytes = d.footprint, k.l2_share * gpu.l2_mib * 2**20
    loaded = layout.threads * d.work.block_load_sectors * SECTOR_BYTES
    # A small table that all blocks read stays in the L1, of which streaming data leaves it about half.
    table = footprint.reread_bytes * (1 - _missing(footprint.reread_bytes, gpu.shared_kib_per_sm * 512))
    fetched = np.maximum(loaded - layout.blocks * table, np.minimum(footprint.read_bytes, loaded))
    cold = np.where(d.is_warm > 0, _missing(footprint.bytes, l2_bytes), 1)
    # Blocks that run together share what they read. A later wave or row reads it again, if the L2 has lost it.
    passes = np.where(d.grid_y > 1, np.minimum(d.grid_y, layout.waves / d.grid_z), layout.waves)
    again = np.maximum(passes - 1, 0) * footprint.reread_bytes * _missing(footprint.reread_bytes, l2_bytes)
    return _Traffic(fetched, np.minimum(fetched, cold * footprint.read_bytes + again), cold * footprint.written_bytes)


def _missing(size: float, capacity: float) -> Any:
    """The share of data that a cache has lost when it is read again."""
    return 1 - 1 / (1 + (size / capacity) ** _CACHE_SHARPNESS)


def _memory_ns(gpu: Gpu, work: Work, layout: _Layout, traffic: _Traffic, k: Constants) -> Column:
    # Stores go through to the L2, each time.
    lone_sectors = np.maximum(2 * work.store_lines - work.store_sectors, 0)
    stored = layout.threads * (work.store_sectors + lone_sectors * k.lone_sector_cost) * SECTOR_BYTES
    # A card with few SMs for its DRAM still has an L2 that outruns it.
    l2_gb_s = np.maximum(k.l2_bytes * gpu.sm_count * gpu.clock_ghz, 1.5 * gpu.bandwidth_gb_s)
    return _blend(
        k.unit_blend,
        (traffic.dram_read + traffic.dram_written) / (gpu.bandwidth_gb_s * k.dram_efficiency),
        (traffic.fetched + stored) / l2_gb_s,
        layout.threads * work.atomics * k.clocks_per_atomic / (gpu.sm_count * gpu.clock_ghz),
        layout.threads * work.queued_atomics * k.clocks_per_queued_atomic / gpu.clock_ghz,
    )


def _issue_slots(work: Work, layout: _Layout, k: Constants) -> Column:
    """The instructions of one warp."""
    kept = np.maximum(work.instructions - k.saved_per_branch * work.branches, work.instructions / 2)
    # Counts are per thread, and blind to a warp that takes both sides of a branch. Its idle lanes give it away.
    accesses = work.global_loads + work.other_accesses + work.atomics
    idle = np.maximum((work.load_requests + work.store_requests) * layout.lanes - accesses, 0)
    repeated = idle * np.minimum(kept / np.maximum(accesses, _TINY), _INSTRUCTIONS_PER_ACCESS)
    return np.asarray(kept + repeated + work.special * (k.instructions_per_special - 1))


def _arithmetic_clocks(gpu: Gpu, work: Work, slots: Column, k: Constants) -> Column:
    """What one warp takes of its SM's busiest pipe."""
    expansion = work.special * (k.instructions_per_special - 1)
    float64 = work.float64 + expansion * work.float64 / np.maximum(work.float64 + work.float32, _TINY)
    return WARP_SIZE * _most(
        slots / _ISSUE_LANES,
        work.special / _SPECIAL_LANES,
        work.float32 / gpu.fp32_lanes_per_sm,
        float64 / gpu.fp64_lanes_per_sm,
    )


def _l1_clocks(gpu: Gpu, work: Work, layout: _Layout, k: Constants) -> Column:
    """What one warp takes of the unit that serves the L1, shared memory and shuffles."""
    request = WARP_SIZE / gpu.access_lanes_per_sm
    further_lines = work.load_lines - work.load_requests
    loads = _most(work.load_requests * request, work.load_sectors / _LOAD_SECTORS, further_lines * k.line_clocks)
    stores = _most(work.store_requests * request, work.store_sectors / _STORE_SECTORS, work.store_lines)
    shared = k.shared_kept * _most(work.shared_accesses * request, work.shared_passes * layout.lanes)
    local = np.maximum(work.other_accesses - work.store_requests * layout.lanes, 0)
    by_lanes = layout.lanes * (loads + stores + work.shared_atomics * k.clocks_per_shared_atomic)
    return np.asarray(by_lanes + shared + (local + work.warp_operations) * request + work.barriers)


def _waiting_ns(gpu: Gpu, work: Work, layout: _Layout, traffic: _Traffic, k: Constants) -> Column:
    """How long a block waits for its loads."""
    # No load moves above a store or a barrier. Of the other rounds ptxas merges most, and more in straight code.
    phases = 1 + work.barriers / 2
    fixed = np.minimum(work.load_rounds, _most(1, work.store_requests * layout.lanes, work.barriers / 2))
    loose = work.load_rounds - fixed
    rounds = fixed + k.rounds_kept * np.clip(work.branches * _ROUNDS_PER_BRANCH, loose / _ROUNDS_PER_BRANCH, loose)
    # A round is as slow as its slowest load, and misses are taken to fall in different rounds.
    loads_per_byte = work.load_requests * layout.lanes / np.maximum(work.load_sectors * layout.threads, _TINY)
    loads_per_byte /= SECTOR_BYTES
    first = np.minimum(rounds, 1)
    beyond_l1 = np.clip(traffic.fetched * loads_per_byte, first, rounds)
    first_from_dram = first * traffic.dram_read / np.maximum(traffic.fetched, _TINY)
    beyond_l2 = np.clip(traffic.dram_read * loads_per_byte, first_from_dram, beyond_l1)
    # A block keeps its place until its last warp is done.
    stragglers = np.minimum(beyond_l2, phases) * k.straggling * np.log2(layout.warps)
    moved = (traffic.fetched + layout.threads * work.store_sectors * SECTOR_BYTES) / layout.blocks
    return np.asarray(
        (beyond_l2 + stragglers) * gpu.dram_latency_ns * k.dram_latency
        + (beyond_l1 - beyond_l2) * gpu.l2_latency_ns
        + ((rounds - beyond_l1) * k.l1_latency_clocks + moved / k.port_bytes) / gpu.clock_ghz
    )


def _most(*values: Any) -> Column:
    return np.asarray(reduce(np.maximum, values))


def _blend(sharpness: float | Column, *times: Any) -> Column:
    """Between the sum of times (at 1) and their maximum (at infinity): limits that are close do not overlap fully."""
    most = _most(_TINY, *times)
    return np.asarray(most * sum((time / most) ** sharpness for time in times) ** (1 / sharpness))
