"""The constants of the cost model. `clangpass-train published --refit` writes the fitted ones to constants.json."""

import json
from pathlib import Path
from typing import NamedTuple

FITTED_FILE = Path(__file__).with_name("constants.json")


class Constants(NamedTuple):
    """The defaults are where a fit starts. A blend is the exponent of a norm: 1 adds times, infinity takes the most."""

    launch_ns: float = 2000
    turnover_ns: float = 230  # from a block's end until its successor's first load
    dispatch_rate: float = 1  # these two multiply the figures of predictor/gpus.py
    dram_latency: float = 1
    straggling: float = 0.1  # what each doubling of a block's warps adds to its wait for DRAM
    dram_efficiency: float = 0.94
    l2_share: float = 0.9  # of the L2 that data may fill and still half be there when it is read again
    l2_bytes: float = 24  # for each SM and clock
    port_bytes: float = 64  # what one SM can move to or from the L2 in a clock
    lone_sector_cost: float = 2  # in sectors, for a store to one that is alone in its line
    line_clocks: float = 0.8  # of the L1, for each line of a load after its first
    shared_kept: float = 0.8  # ptxas merges some neighbouring accesses to shared memory
    rounds_kept: float = 0.2  # ptxas regroups loads that look dependent in PTX
    l1_latency_clocks: float = 35  # these three add to a thread's lifetime
    clocks_per_instruction: float = 2
    barrier_clocks: float = 60
    unit_blend: float = 4  # of units that work side by side
    memory_blend: float = 2.5  # of waiting, and the memory's throughput
    overlap: float = 0.5  # n independent warps give waiting and an SM's throughput a blend of n to this power
    barrier_freedom: float = 0.3  # the same n for a block of w warps with barriers is w to this power
    # The published times say nothing about the rest.
    instructions_per_special: float = 8
    saved_per_branch: float = 2.25  # ptxas unrolls loops four times more, which saves most counters, tests and branches
    warp_operation_clocks: float = 25
    clocks_per_atomic: float = 8  # of an SM; slow, since counts do not show how many meet at one address
    clocks_per_shared_atomic: float = 0.5
    clocks_per_queued_atomic: float = 2  # of the whole GPU, which serves one sector's atomics in turn


STARTING = Constants()
ASSUMED = Constants._fields[Constants._fields.index("instructions_per_special") :]
FITTED = Constants(**json.loads(FITTED_FILE.read_text()))
