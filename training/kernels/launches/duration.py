"""How long a launch might take on an H100: what its busiest unit needs. It is only good enough to choose sizes by."""

import math

from ir_features.lift.classes import CLASSES
from predictor.gpus import GPUS, WARP_SIZE
from training.kernels.launches.sampling import Sample

H100 = next(each for each in GPUS if each.name == "H100 SXM")
SECTOR_BYTES = 32
_LAUNCH_NS = 2500
_INSTRUCTIONS_PER_SPECIAL = 8
_SECTORS_PER_CLOCK = 4
_CLOCKS_PER_ATOMIC = 2


def estimated_ns(sample: Sample, touched_bytes: float) -> int:
    """`sample` has counts."""
    counts, launch = sample.found.counts, sample.launch
    typed = dict(zip(CLASSES, counts["typed"], strict=True))
    threads = math.prod(launch.block)
    lanes_per_thread = -(-threads // WARP_SIZE) * WARP_SIZE / threads
    accesses = sum(counts[f"{space}_{kind}"] for space in ("global", "shared", "local") for kind in ("loads", "stores"))
    sm_clocks = max(
        lanes_per_thread
        * (counts["instructions"] + _INSTRUCTIONS_PER_SPECIAL * typed["special"])
        / H100.fp32_lanes_per_sm,
        lanes_per_thread * typed["float64"] / H100.fp64_lanes_per_sm,
        lanes_per_thread * accesses / WARP_SIZE
        + counts["sectors"] / _SECTORS_PER_CLOCK
        + _CLOCKS_PER_ATOMIC * counts["atomics"],
    )
    # The whole GPU serves one sector's atomics in turn.
    queued = (each.atomics / -(-(each.high - each.low) // SECTOR_BYTES) for each in sample.found.usages)
    clocks = sample.weight * max(sm_clocks / H100.sm_count, _CLOCKS_PER_ATOMIC * max(queued, default=0))
    # Beyond the L2, what several blocks use may be fetched for each.
    moved = SECTOR_BYTES * sample.weight * counts["distinct_sectors"] if touched_bytes > H100.l2_mib * 2**20 else 0
    dispatch_ns = 1000 * math.prod(launch.grid) / H100.blocks_per_us
    return _LAUNCH_NS + round(
        max(clocks / H100.clock_ghz, max(moved, touched_bytes) / H100.bandwidth_gb_s, dispatch_ns)
    )
