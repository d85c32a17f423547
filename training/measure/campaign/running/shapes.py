"""At which launches a twin is timed: those where the hook may run it, and could gain by it."""

import math

from predictor.candidates import factors_of, remaps
from predictor.gpus import WARP_SIZE
from predictor.tiling import lane_in, tiled
from training.measure.campaign.bundle import Dim, Kernel, Launch, Twin

# Two whole blocks of the widest twin, and a rest.
_REHEARSED_GRID = (17, 5, 2)


def coarsened(variant: str, grid: Dim, block: Dim) -> tuple[Dim, Dim] | None:
    """By merging alone. None where the hook finds a poor shape, or a factor has nothing to merge."""
    factors = factors_of(variant)
    threads = (block[0] // factors.thread_x, block[1] // factors.thread_y, block[2])
    is_even = math.prod(threads) * factors.thread_x * factors.thread_y == math.prod(block)
    has_whole_warps = remaps(variant) or math.prod(threads) % WARP_SIZE == 0
    if not (is_even and has_whole_warps) or grid[0] < factors.block_x or grid[1] < factors.block_y:
        return None
    return (-(-grid[0] // factors.block_x), -(-grid[1] // factors.block_y), grid[2]), threads


def shapes_at(kernel: Kernel, launch: Launch, sm_count: int = 1) -> dict[Twin, tuple[Dim, Dim]]:
    """Each twin's grid and block. Whether it has too many registers for them, only the GPU can say."""
    sizes = (*launch.block, *launch.grid)
    if any(size > 1 and kernel.single_axes >> axis & 1 for axis, size in enumerate(sizes)):
        return {}
    shapes = {}
    for twin in kernel.twins:
        shape = coarsened(twin.variant, launch.grid, launch.block)
        shape = tiled(*shape, lane_in(twin.entry), sm_count) if shape and remaps(twin.variant) else shape
        if shape and not (twin.needs_whole_warps and shape[1][0] % WARP_SIZE):
            shapes[twin] = shape
    return shapes


def rehearsed(launches: tuple[Launch, ...]) -> Launch:
    """The first blocks of the smallest."""
    launch = min(launches, key=lambda each: each.memory)
    x, y, z = map(min, launch.grid, _REHEARSED_GRID)
    return launch._replace(key=f"rehearsal-{launch.key}", grid=(x, y, z), can_repeat=False)
