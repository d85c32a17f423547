"""The launches at which a kernel is timed."""

import math
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from predictor.candidates import CANDIDATES, factors_of
from predictor.gpus import WARP_SIZE
from training.kernels.generator.families import enlarged
from training.kernels.generator.frames import BLOCKS_1D, BLOCKS_2D
from training.kernels.generator.kernel import Argument, GeneratedKernel, Shape

_MOST_ELEMENTS = 2**29  # well inside an int
_SPARE_MEMORY = 0.9
_LAUNCHES_AT_ONE_SIZE = 4


class Extent(NamedTuple):
    """How much is timed of each kernel."""

    launches: int
    log2_threads: tuple[float, float]
    memory: int


# From one wave of a large GPU to some 250.
FULL = Extent(launches=8, log2_threads=(18, 26), memory=4 * 2**30)
REHEARSAL = Extent(launches=2, log2_threads=(12, 15), memory=2**28)


class Launch(NamedTuple):
    grid: Shape
    block: Shape
    arguments: tuple[Argument, ...]

    def coarsened(self, candidate: str) -> tuple[Shape, Shape] | None:
        """The twin's grid and block, or None where the hook would never choose it: it wants whole warps."""
        factors = factors_of(candidate)
        (blocks_x, blocks_y), (width, height) = self.grid, self.block
        grid = (-(-blocks_x // factors.block_x), -(-blocks_y // factors.block_y))
        block = (width // factors.thread_x, height // factors.thread_y)
        is_whole = not (width % factors.thread_x or height % factors.thread_y or block[0] * block[1] % WARP_SIZE)
        return (grid, block) if is_whole and (grid, block) != (self.grid, self.block) else None


@dataclass(frozen=True)
class Plan:
    kernel: GeneratedKernel  # as the corpus has it
    compiled: GeneratedKernel  # with the sizes of its launches, if it spells them out
    launches: list[Launch]  # from the smallest up


def candidates_for(is_2d: bool) -> list[str]:
    return [each for each in CANDIDATES if is_2d or not factors_of(each).coarsens_y]


def plan(kernel: GeneratedKernel, extent: Extent) -> Plan:
    random = Random(f"{kernel.seed}/timing")
    scales = _scales(kernel, extent, random)
    if enlarged(kernel, 2).definition != kernel.definition:
        scales = [random.choice(scales[len(scales) // 3 :])] * min(_LAUNCHES_AT_ONE_SIZE, extent.launches)
    blocks = {kernel.block: 1} if kernel.has_fixed_block else BLOCKS_2D if kernel.is_2d else BLOCKS_1D
    launches = []
    for scale in scales:
        large = enlarged(kernel, scale)
        fitting = {block: weight for block, weight in blocks.items() if block[1] <= large.threads[1]}
        (block,) = random.choices(list(fitting), list(fitting.values()))
        launches.append(Launch((large.threads[0] // block[0], large.threads[1] // block[1]), block, large.arguments))
    return Plan(kernel, large, launches)


def _scales(kernel: GeneratedKernel, extent: Extent, random: Random) -> list[int]:
    """One from each equal part of the range of sizes, in logarithms."""
    size = sum(each.bytes for each in kernel.arrays)
    growth = min(_SPARE_MEMORY * extent.memory / size, _MOST_ELEMENTS / max(each.length for each in kernel.arrays))
    least, most = (each - math.log2(kernel.threads[0] * kernel.threads[1]) for each in extent.log2_threads)
    step = (min(most, math.log2(growth)) - least) / extent.launches
    return [max(1, int(math.exp2((least + (part + random.random()) * step) / 2))) for part in range(extent.launches)]
