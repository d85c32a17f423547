"""The constants of the cost model."""

from typing import NamedTuple


class Constants(NamedTuple):
    """The defaults come from published figures and from assumptions. With them, caches start cold."""

    launch_ns: float = 2500
    dram_efficiency: float = 0.92
    block_turnover_ns: float = 545  # from a block's last store until its successor's first load
    latency_blend: float = 2.5
    throughput_blend: float = 4
    dram_latency: float = 1  # these two multiply the figures of predictor/gpus.py
    dispatch_rate: float = 1
    l2_share: float = 0  # of the L2 that a launch's data may fill and still half be there at the next launch
    l2_sharpness: float = 4
    tail: float = 0.5  # of a thread's lifetime
    # Per SM and clock.
    issue_lanes: float = 128
    special_lanes: float = 16
    access_lanes: float = 32
    load_sectors: float = 4
    store_sectors: float = 1
    l2_bytes: float = 24
    clocks_per_atomic: float = 8  # slow, since counts do not show how many meet at one address
    clocks_per_shared_atomic: float = 0.5
    barrier_lanes: float = 32
    # Others.
    clocks_per_queued_atomic: float = 2  # of the whole GPU, which serves one sector's atomics in turn
    barrier_clocks: float = 30  # these three add to a thread's lifetime
    shared_round_clocks: float = 30
    warp_operation_clocks: float = 25
    instructions_per_special: float = 8
    clocks_per_instruction: float = 2  # of one thread on its own
    cached_round_share: float = 0.25  # of the L2 latency, since most hits are in L1
    saved_per_branch: float = 2.25  # ptxas unrolls loops four times more, which saves most counters, tests and branches
    later_round_weight: float = 0.5  # ptxas regroups loads that look dependent in PTX


UNCALIBRATED = Constants()
