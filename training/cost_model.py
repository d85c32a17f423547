"""Estimates how long a launch takes, from counts, a GPU's published figures and the constants of constants.py.

    time = launch + max(dispatch, blend(throughput, latency)) + tail

`throughput` is what the busiest unit needs: DRAM, caches and shared memory, issue, arithmetic or atomics. `latency` is
a thread's lifetime times the number of waves. docs/model.md gives the assumptions. All works on arrays of launches.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from predictor.candidates import Factors
from predictor.gpus import WARP_SIZE, Gpu, resident_blocks
from training.constants import Constants
from training.generator.kernel import Shape
from training.work import Counts, Work

COST_MODEL_VERSION = 2

_SECTOR_BYTES = 32

Column = NDArray[np.float64]


class Demands(NamedTuple):
    """What launches ask of one GPU: a column for each quantity. Counts are per logical thread."""

    threads: Column
    resident: Column  # blocks on an SM; 0 where none fits
    blocks_merged: Column
    copies: Column
    instructions: Column
    branches: Column
    float32: Column
    float64: Column
    special: Column
    accesses: Column
    barriers: Column
    warp_operations: Column
    shared_atomics: Column
    queued_atomics: Column
    load_sectors: Column
    store_sectors: Column
    atomics: Column
    read_bytes: Column
    written_bytes: Column
    footprint_bytes: Column
    original_rounds: Column
    shared_rounds: Column
    missed_rounds: Column  # these two are per physical thread
    cached_rounds: Column

    @classmethod
    def of(cls, rows: Sequence[Sequence[float]]) -> "Demands":
        return cls(*np.array(rows, np.float64).T.copy())


def demand_of(gpu: Gpu, original: Work, counts: Counts, factors: Factors, block: Shape) -> tuple[float, ...]:
    """A row of `Demands`. `counts` are the twin's with `factors`, or the original's own; `block` is the original's."""
    work = counts.work
    threads = block[0] * block[1] // (factors.thread_x * factors.thread_y)
    # Counts are per thread, and so blind to a warp that takes both sides of a branch. Its sectors give it away.
    divergence = max(1.0, work.sectors / original.sectors) if original.sectors else 1.0
    # Caches hold whatever a launch uses again. Coarsening does not change which data a launch needs.
    missed_sectors = min(original.load_sectors, original.distinct_sectors)
    missed_loads = original.global_loads * missed_sectors / original.load_sectors if original.load_sectors else 0.0
    # Where the original's PTX shows more rounds than the twin's, ptxas may well have regrouped them.
    rounds = max(work.load_rounds * factors.copies, original.load_rounds) * divergence
    missed_rounds = min(rounds, missed_loads * factors.copies)
    # Counts are blind to bank conflicts too. Each further row in a warp is taken to meet the others in a bank.
    conflicts = min(block[0], WARP_SIZE) / min(block[0] // factors.thread_x, WARP_SIZE) if block[1] > 1 else 1.0
    accesses = work.global_loads + work.other_accesses + work.shared_accesses * conflicts
    executed = (work.instructions, work.branches, work.float32, work.float64, work.special, accesses)
    return (
        threads,
        resident_blocks(gpu, threads, counts.registers, round(original.shared_bytes * block[0] * block[1])),
        factors.block_x * factors.block_y,
        factors.copies,
        *(each * divergence for each in executed),
        work.barriers,
        work.warp_operations,
        work.shared_atomics,
        work.queued_atomics,
        work.load_sectors,
        work.store_sectors,
        work.atomics,
        missed_sectors * _SECTOR_BYTES,
        min(original.store_sectors, original.distinct_sectors) * _SECTOR_BYTES,
        original.distinct_sectors * _SECTOR_BYTES,
        original.load_rounds,
        original.barriers,  # each phase waits once for shared memory, and copies are not trusted to wait together
        missed_rounds,
        rounds - missed_rounds,
    )


def estimated_ns(gpu: Gpu, demands: Demands, logical_blocks: float | Column, k: Constants) -> Column:
    """The times of launches that stand for `logical_blocks` of the original; NaN where a block does not fit an SM."""
    d = demands
    blocks = np.maximum(1.0, logical_blocks / d.blocks_merged)
    logical_threads = logical_blocks * d.threads * d.copies / d.blocks_merged
    # Blocks do not divide evenly among the SMs, and the busiest one ends the launch.
    busiest = np.maximum(1.0, blocks / gpu.sm_count + 0.5)
    expansion = d.special * (k.instructions_per_special - 1)
    issue_slots = np.maximum(d.instructions - k.saved_per_branch * d.branches, d.instructions / 2) + expansion
    float64 = d.float64 + expansion * d.float64 / np.maximum(d.float64 + d.float32, 1e-9)
    arithmetic_clocks = np.maximum(
        np.maximum(issue_slots / k.issue_lanes, d.special / k.special_lanes),
        np.maximum(d.float32 / gpu.fp32_lanes_per_sm, float64 / gpu.fp64_lanes_per_sm),
    )
    cache_clocks = (
        (d.accesses + d.warp_operations) / k.access_lanes
        + d.load_sectors / k.load_sectors
        + d.store_sectors / k.store_sectors
        + d.shared_atomics * k.clocks_per_shared_atomic
        + d.barriers / k.barrier_lanes
    )
    ns_per_thread_clock = busiest * np.ceil(d.threads / WARP_SIZE) * WARP_SIZE * d.copies / gpu.clock_ghz
    # What fits the L2 is still there from the launch before.
    room = k.l2_share * gpu.l2_mib * 2**20 / np.maximum(logical_threads * d.footprint_bytes, 1.0)
    missing = 1 / (1 + room**k.l2_sharpness)
    dram_gb_s, l2_gb_s = gpu.bandwidth_gb_s * k.dram_efficiency, k.l2_bytes * gpu.sm_count * gpu.clock_ghz
    memory_latency = missing * gpu.dram_latency_ns * k.dram_latency + (1 - missing) * gpu.l2_latency_ns
    throughput = _blend(
        k.throughput_blend,
        logical_threads
        * (d.read_bytes + d.written_bytes)
        * (missing / dram_gb_s + (1 - missing) / max(l2_gb_s, dram_gb_s)),
        logical_threads * d.atomics * k.clocks_per_atomic / (gpu.sm_count * gpu.clock_ghz),
        logical_threads * d.queued_atomics * k.clocks_per_queued_atomic / gpu.clock_ghz,
        arithmetic_clocks * ns_per_thread_clock,
        cache_clocks * ns_per_thread_clock,
    )
    # The original's weight serves its twins too: a twin that runs its copies in turn must not look better for it.
    weight = k.later_round_weight + (1 - k.later_round_weight) / np.maximum(d.original_rounds, 1.0)
    waiting = d.missed_rounds * memory_latency + d.cached_rounds * gpu.l2_latency_ns * k.cached_round_share
    own_clocks = (
        issue_slots * k.clocks_per_instruction
        + d.barriers * k.barrier_clocks
        + d.shared_rounds * k.shared_round_clocks
        + d.warp_operations * k.warp_operation_clocks
    )
    lifetime = k.block_turnover_ns + waiting * weight + own_clocks * d.copies / gpu.clock_ghz
    latency = lifetime * np.maximum(1.0, busiest / np.where(d.resident > 0, d.resident, np.nan))
    dispatch = 1000 * blocks / (gpu.blocks_per_us * k.dispatch_rate)
    running: Column = np.maximum(dispatch, _blend(k.latency_blend, throughput, latency))
    return k.launch_ns + running + np.asarray(lifetime * k.tail)


def _blend(sharpness: float, *times: Any) -> Column:
    """Between the sum of times (at 1) and their maximum (at infinity): limits that are close do not overlap fully."""
    return np.asarray(sum(time**sharpness for time in times) ** (1 / sharpness))
