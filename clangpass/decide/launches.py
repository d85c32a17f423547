"""The launches that a build asks the model about. The hook takes each real launch to the nearest of them.

runtime_hook/chart.h has the same classes and levels, as the limits between them.
"""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clangpass.analysis.workload.estimate import Workload
from clangpass.records.formula import Formula
from clangpass.records.variant import Variant
from predictor.gpus import WARP_SIZE, Gpu, resident_blocks
from predictor.query import LAUNCH_WIDTH, Effort, Query, shape_columns, with_efforts
from predictor.tiling import MOST_THREADS

USUAL_REGISTERS = 32
_SHARE_KEPT_AT_WORK = 0.5
"""By a twin that merges no threads. It cannot make up for the registers of the sums and turns that it holds."""

# Each level has a weight: roughly, how much of programs' time such launches take.
WAVES = {
    1 / 128: 0.15,
    1 / 32: 0.2,
    0.1: 0.3,
    0.25: 0.5,
    0.5: 0.5,
    0.7: 0.3,
    1: 0.5,
    1.4: 0.5,
    2: 0.7,
    3: 0.5,
    4: 1,
    6: 1,
    8: 1,
    12: 2,
    24: 3,
    48: 3,
    96: 4,
    384: 3,
}
_WAVE_STARTS = (1, 8, 28, 96, 192, 288, 416, 608, 864, 1248, 1760, 2496, 3552, 5024, 8704, 17376, 34752, 98304)
"""Where the hook takes each level to start. A wave is 512."""
FEWEST_WAVES_TO_MERGE = 0.25
"""Below it SMs stand idle, and only a twin that remaps, and merges nothing, can give them work."""
_WEIGHT_OF_FEW_LONG_THREADS = 4
"""Such launches take time only where their threads loop, and then they are common: one thread for each row."""
TURNS: dict[int, float] = {1: 0.3, 4: 1, 16: 1, 64: 2, 512: 3}
FILLS = {0.2: 1, 4: 1.01}
"""Of two levels that are as likely, the one with the hundredth more is shown as typical."""
_GRID_STRIDE_WEIGHTS: tuple[float, ...] = (3, 3.01, 2, 1, 0.3)
SHOWN_WAVES = (1, 3, 6, 12, 24, 48, 96, 384)


@dataclass(frozen=True)
class Conditions:
    """What the model cannot know of a twin, and bears on where it may run."""

    registers: int = USUAL_REGISTERS
    whole_warps: bool = False
    original_registers: int = USUAL_REGISTERS
    has_blocks_in_turn: bool = False
    """Its block's copies run one after the other, so only one of them counts as resident."""
    has_wide_accesses: bool = False


BLOCKS_1D = {(1, 1): 0.01, (16, 1): 0.2, (32, 1): 0.5, (64, 1): 1, (128, 1): 2, (256, 1): 6, (512, 1): 3, (1024, 1): 2}
_LONE_THREAD_WEIGHT = 100
"""For a kernel that never reads `threadIdx`."""
BLOCKS_2D = {(8, 8): 5, (8, 32): 2, (16, 8): 3, (16, 16): 30, (32, 4): 4, (32, 8): 25, (32, 16): 5, (32, 32): 15}


def admits(gpu: Gpu, block: tuple[int, int], variant: Variant, twin: Conditions) -> bool:
    """Whether the hook would let such a twin run, and it would keep as many logical threads at work."""
    (width, height), (across, down) = block, variant.thread
    threads = width // across * (height // down)
    if width % across or height % down or (threads % WARP_SIZE and across * down > 1 and not variant.remaps):
        return False
    if (height == 1 and variant.block[1] > 1) or (twin.whole_warps and width // across % WARP_SIZE):
        return False
    copies = across * down * (1 if twin.has_blocks_in_turn else variant.block[0] * variant.block[1])
    threads = MOST_THREADS if variant.remaps else threads
    at_work = resident_blocks(gpu, threads, twin.registers) * threads * copies
    needed = max(resident_blocks(gpu, width * height, twin.original_registers), 1) * width * height
    return at_work >= needed * (_SHARE_KEPT_AT_WORK if variant.copies == 1 else 1)


class Cell(NamedTuple):
    """Positions along the axes of `Launches`."""

    block: int
    turns: int
    fill: int
    waves: int


@dataclass(frozen=True)
class Launches:
    """Those of one kernel. Turns and bytes have levels only where arguments decide them."""

    workload: Workload
    is_2d: bool

    @functools.cached_property
    def blocks(self) -> dict[tuple[int, int], float]:
        blocks = BLOCKS_1D | BLOCKS_2D if self.is_2d else BLOCKS_1D
        return blocks | {(1, 1): _LONE_THREAD_WEIGHT} if self.workload.ignores_threads else blocks

    @functools.cached_property
    def weights(self) -> NDArray[np.float64]:
        """With the axes of a Cell."""
        by_turns = _GRID_STRIDE_WEIGHTS if self.workload.has_grid_stride else tuple(TURNS.values())
        by_turns = by_turns if self.workload.turns.parameters else (1,)
        of_few = _WEIGHT_OF_FEW_LONG_THREADS if self.workload.turns != Formula.of(1) else 1
        by_waves = [weight * (of_few if waves < FEWEST_WAVES_TO_MERGE else 1) for waves, weight in WAVES.items()]
        axes = self.blocks.values(), by_turns, FILLS.values() if self.workload.bytes.parameters else [1], by_waves
        weights = functools.reduce(np.multiply.outer, (np.array(list(each), np.float64) for each in axes))
        return np.asarray(weights / weights.sum())

    def matrix(self, gpu: Gpu) -> NDArray[np.float32]:
        """The model's inputs, with a row for each Cell in turn."""
        shapes = np.broadcast_to(_shapes(gpu, self.is_2d)[:, None, None], (*self.weights.shape, LAUNCH_WIDTH))
        turns, fills = (each.ravel() for each in self._efforts(gpu))
        return with_efforts(shapes.reshape(len(turns), -1), turns, fills, self.workload.traits)

    def query(self, gpu: Gpu, cell: Cell, features: Mapping[str, float] | None = None) -> Query:
        turns, fill = (float(each[cell]) for each in self._efforts(gpu))
        effort = Effort(turns, fill, self.workload.traits)
        return Query(gpu, list(self.blocks)[cell.block], list(WAVES)[cell.waves], features, effort)

    def description(self, gpu: Gpu, cell: Cell) -> str:
        width, height = list(self.blocks)[cell.block]
        turns = f", with loops of length {list(TURNS)[cell.turns]}," if self.workload.turns.parameters else ""
        blocks = math.ceil(list(WAVES)[cell.waves] * self._wave(gpu, cell))
        threads = f"{width}x{height} threads" if height > 1 else f"{width} thread{'s' * (width > 1)}"
        return f"{blocks:,} blocks of {threads}{turns} on {gpu.name}"

    def extent(self, gpu: Gpu, cell: Cell, picks: Sequence[Variant | None]) -> str:
        """In words: the launches that differ from that one in size alone, and run a twin as it does."""
        runs_twin = np.reshape([each is not None for each in picks], self.weights.shape)[cell.block, cell.turns]
        without = np.flatnonzero(~runs_twin[cell.fill])
        first, end = without[without < cell.waves].max(initial=-1) + 1, without[without > cell.waves]
        wave = self._wave(gpu, cell)
        least, *most = (math.ceil(_WAVE_STARTS[each] * wave / 512) for each in (first, *end[:1]))
        sizes = f"{least:,} to {most[0] - 1:,} such blocks" if most else f"{least:,} such blocks or more"
        depends = not runs_twin[:, first : end[0] if most else None].all()
        data = f", if the data {('fits in', 'is over')[cell.fill]} half of the L2 cache" if depends else ""
        return f"twins run at {sizes}{data}"

    def _wave(self, gpu: Gpu, cell: Cell) -> int:
        return gpu.sm_count * resident_blocks(gpu, math.prod(list(self.blocks)[cell.block]))

    def _efforts(self, gpu: Gpu) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        turns, size = self.workload.turns, self.workload.bytes
        by_turns = np.reshape(list(TURNS), (-1, 1, 1)) if turns.parameters else _at_each(turns, gpu, self.is_2d)
        by_fill = (
            np.reshape(list(FILLS), (-1, 1))
            if size.parameters
            else _at_each(size, gpu, self.is_2d) / (gpu.l2_mib * 2**20)
        )
        return np.broadcast_to(by_turns, self.weights.shape), np.broadcast_to(by_fill, self.weights.shape)


def likeliest(weights: NDArray[np.float64]) -> Cell:
    return Cell(*map(int, np.unravel_index(weights.argmax(), weights.shape)))


def _blocks_and_waves(is_2d: bool) -> list[tuple[tuple[int, int], float]]:
    return list(itertools.product(BLOCKS_1D | BLOCKS_2D if is_2d else BLOCKS_1D, WAVES))


@functools.cache
def _shapes(gpu: Gpu, is_2d: bool) -> NDArray[np.float32]:
    """[blocks, waves, columns]."""
    pairs = _blocks_and_waves(is_2d)
    columns = shape_columns([(gpu, block) for block, _ in pairs], [waves for _, waves in pairs])
    return columns.reshape(-1, len(WAVES), columns.shape[-1])


@functools.lru_cache(maxsize=1024)
def _at_each(formula: Formula, gpu: Gpu, is_2d: bool) -> NDArray[np.float64]:
    """With the axes of a Cell. A 2D launch is taken to have as many threads across as down."""
    values = []
    for (width, height), waves in _blocks_and_waves(is_2d):
        blocks = waves * gpu.sm_count * resident_blocks(gpu, width * height)
        rows = math.sqrt(blocks * width / height) if height > 1 else 1
        values.append(formula.at((blocks / rows, rows, 1.0, width, height, 1)))
    return np.reshape(values, (-1, 1, 1, len(WAVES)))
