"""The launches that a build asks the model about, and what the hook will ask of a twin at each."""

import functools
from dataclasses import dataclass

from clangpass.variant import Variant
from predictor.gpus import WARP_SIZE, Gpu, resident_blocks

# These two mirror runtime_hook/tables.h.
MIN_TWIN_WAVES = 3
SECTOR_BYTES = 32

USUAL_REGISTERS = 32
USUAL_ROW = SECTOR_BYTES // 4
"""What a twin is taken to need until it has been compiled."""

WAVES = (3, 6, 12, 24, 48, 96, 192, 768)
"""Each stands for the launches from there to the next. A twin with factor F needs about 3F."""


@dataclass(frozen=True)
class Conditions:
    """What is known of a twin that bears on where it may run."""

    registers: int = USUAL_REGISTERS
    min_row: int = USUAL_ROW
    whole_warps: bool = False
    original_registers: int = USUAL_REGISTERS
    has_blocks_in_turn: bool = False
    """Its block's copies run one after the other, so only one of them counts as resident."""
    has_wide_accesses: bool = False


@dataclass(frozen=True)
class BlockClass:
    """`block` stands for the blocks within both limits that no earlier class takes."""

    block: tuple[int, int]
    max_width: int
    max_threads: int
    weight: float
    """How common such launches are, roughly."""

    @property
    def is_flat(self) -> bool:
        return self.block[1] == 1


BLOCK_CLASSES = (
    BlockClass((64, 1), 1024, 64, 1),
    BlockClass((128, 1), 1024, 128, 2),
    BlockClass((256, 1), 1024, 256, 6),
    BlockClass((512, 1), 1024, 512, 2),
    BlockClass((1024, 1), 1024, 1024, 2),
    BlockClass((8, 8), 16, 128, 5),
    BlockClass((16, 16), 16, 1024, 30),
    BlockClass((32, 8), 1024, 256, 20),
    BlockClass((32, 16), 1024, 512, 5),
    BlockClass((32, 32), 1024, 1024, 15),
)


@dataclass(frozen=True)
class Launch:
    gpu: Gpu
    blocks: BlockClass
    waves: int

    @property
    def description(self) -> str:
        width, height = self.blocks.block
        return f"{self.waves} waves of {width}{'' if height == 1 else f'x{height}'} threads on {self.gpu.name}"

    def admits(self, variant: Variant, twin: Conditions) -> bool:
        """Whether the hook would let such a twin run, and it would keep as many logical threads at work."""
        (width, height), (across, down) = self.blocks.block, variant.thread
        threads = width // across * (height // down)
        if width % across or height % down or threads % WARP_SIZE or (across > 1 and width // across < twin.min_row):
            return False
        if (self.blocks.is_flat and variant.block[1] > 1) or (twin.whole_warps and width // across % WARP_SIZE):
            return False
        merged, resident = variant.block[0] * variant.block[1], resident_blocks(self.gpu, threads, twin.registers)
        at_work = resident * (1 if twin.has_blocks_in_turn else merged)
        if at_work < max(resident_blocks(self.gpu, width * height, twin.original_registers), 1):
            return False
        return resident * MIN_TWIN_WAVES <= self.waves * resident_blocks(self.gpu, width * height) / merged


@functools.cache
def launches(gpus: tuple[Gpu, ...], *, is_2d: bool) -> tuple[Launch, ...]:
    classes = [each for each in BLOCK_CLASSES if is_2d or each.is_flat]
    return tuple(Launch(gpu, blocks, waves) for gpu in gpus for blocks in classes for waves in WAVES)


def typical_launch(gpu: Gpu, *, is_2d: bool) -> Launch:
    """The launch whose scores people are shown."""
    return Launch(gpu, max((each for each in BLOCK_CLASSES if is_2d or each.is_flat), key=lambda c: c.weight), 96)
