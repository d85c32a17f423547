"""At which launches a twin is timed: those where the hook may run it, and could gain by it."""

import math

from predictor.candidates import factors_of
from predictor.gpus import WARP_SIZE
from training.measure.campaign.bundle import Dim, Kernel, Launch, Twin

# Two whole blocks of the widest twin, and a rest.
_REHEARSED_GRID = (17, 5, 2)


def coarsened(variant: str, grid: Dim, block: Dim) -> tuple[Dim, Dim] | None:
    """None where the hook finds a poor shape, or a factor has nothing to merge."""
    factors = factors_of(variant.removesuffix(",loop"))
    threads = (block[0] // factors.thread_x, block[1] // factors.thread_y, block[2])
    is_even = math.prod(threads) * factors.thread_x * factors.thread_y == math.prod(block)
    if not is_even or math.prod(threads) % WARP_SIZE or grid[0] < factors.block_x or grid[1] < factors.block_y:
        return None
    return (-(-grid[0] // factors.block_x), -(-grid[1] // factors.block_y), grid[2]), threads


def shapes_at(kernel: Kernel, launch: Launch) -> dict[Twin, tuple[Dim, Dim]]:
    """Each twin's grid and block. Whether it has too many registers for them, only the GPU can say."""
    sizes = (*launch.block, *launch.grid)
    if any(size > 1 and kernel.single_axes >> axis & 1 for axis, size in enumerate(sizes)):
        return {}
    shapes = {twin: shape for twin in kernel.twins if (shape := coarsened(twin.variant, launch.grid, launch.block))}
    return {twin: shape for twin, shape in shapes.items() if not (twin.needs_whole_warps and shape[1][0] % WARP_SIZE)}


def rehearsed(launches: tuple[Launch, ...]) -> Launch:
    """The first blocks of the smallest."""
    launch = min(launches, key=lambda each: each.memory)
    x, y, z = map(min, launch.grid, _REHEARSED_GRID)
    return launch._replace(key=f"rehearsal-{launch.key}", grid=(x, y, z), can_repeat=False)
