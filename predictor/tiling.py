"""The grid and block of a twin that remaps. runtime_hook/remapping.h has the same rule.

Such a twin lays all its threads out in a box, with the axis that its lanes follow first, and cuts that into blocks:

    <<<(128, 512), (32, 8)>>>, lanes along y        a box of 4096 x 4096        <<<(128, 512), (32, 8)>>>, turned
    <<<1048576, 1>>>                                a box of 1048576            <<<4096, 256>>>
    <<<8, 1024>>>, on 132 SMs                       a box of 8192               <<<256, 32>>>
"""

import math
import re

from predictor.gpus import WARP_SIZE

Size = tuple[int, int, int]

LANES = tuple(f"{name}.{axis}" for name in ("threadIdx", "blockIdx") for axis in "xyz")
"""The indices that a twin's lanes can follow."""
MOST_THREADS = 256
_BLOCKS_PER_SM = 2
_MOST_EXTENT, _MOST_ROWS, _MOST_DEPTH = 2**31 - 1, 65535, 64
_IN_NAME = re.compile(r"_clangpass_\w*?remap_([tb][xyz])")


def lane_suffix(lane: str) -> str:
    """What follows the variant in the twin's name, for whoever launches it without the hook's tables."""
    return "" if lane == LANES[0] else f"_{lane[0]}{lane[-1]}"


def lane_in(entry: str) -> str:
    found = _IN_NAME.search(entry)
    return next(each for each in LANES if not found or lane_suffix(each) == f"_{found[1]}")


def box_of(grid: Size, block: Size, lane: str) -> list[int]:
    first = "xyz".index(lane[-1])
    return [grid[axis] * block[axis] for axis in (first, *(each for each in range(3) if each != first))]


def tiled(grid: Size, block: Size, lane: str, sm_count: int) -> tuple[Size, Size] | None:
    """From the launch that merging alone would give. None where the box is too large for a grid."""
    box, threads = box_of(grid, block, lane), MOST_THREADS
    while threads > WARP_SIZE and math.prod(box) < threads * _BLOCKS_PER_SM * sm_count:
        threads //= 2
    # Rows of a block often share what they load.
    has_rows = not lane.endswith("x") or block[1] * block[2] > 1
    width = _fitted(box[0], WARP_SIZE if has_rows else threads)
    height = _fitted(box[1], threads // width)
    depth = _fitted(box[2], min(threads // width // height, _MOST_DEPTH))
    width = _fitted(box[0], threads // height // depth)
    across, down, deep = (-(-size // each) for size, each in zip(box, (width, height, depth), strict=True))
    if max(box) > _MOST_EXTENT or max(down, deep) > _MOST_ROWS:
        return None
    return (across, down, deep), (width, height, depth)


def _fitted(size: int, most: int) -> int:
    """The least power of two that covers it."""
    return min(1 << (size - 1).bit_length(), most)
