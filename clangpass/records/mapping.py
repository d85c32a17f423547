"""Which logical threads a twin's physical thread stands for. The rewriter, the check and the hook all go by this.

With a factor of 4 along an axis of 8 physical threads, thread 1 stands for these logical ones:

    runs of 1 (strided): 1, 9, 17, 25        runs of 2: 2, 3, 18, 19        runs of 4 (adjacent): 4, 5, 6, 7

A twin that remaps then deals these merged threads out to blocks of its own: see predictor/tiling.py.
"""

import struct
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

from clangpass.records.variant import STRATEGIES, Strategy, Variant
from predictor.tiling import LANES, Size, lane_in, tiled

INDICES: dict[Strategy, str] = {"thread": "threadIdx", "block": "blockIdx"}


@dataclass(frozen=True)
class Axis:
    strategy: Strategy
    letter: str
    factor: int
    run: int
    """So many copies are adjacent. From one run to the next they are strided."""
    period: int
    """Copies whose numbers are this far apart are one step apart on the axis."""

    @property
    def index(self) -> str:
        return f"{INDICES[self.strategy]}.{self.letter}"

    def step(self, copy: int) -> int:
        return copy // self.period % self.factor

    def distance(self, step: int) -> tuple[int, int]:
        """From the first copy's index: so many times the physical size, plus so much."""
        return step - step % self.run, step % self.run

    def physical_size(self, size: int) -> int:
        """Where the factor does not divide it, the last copies stand for no thread."""
        return -(-size // self.factor)

    def logical(self, physical: int, size: int) -> list[int]:
        distances = map(self.distance, range(self.factor))
        return [physical * self.run + sizes * self.physical_size(size) + rest for sizes, rest in distances]

    def run_from(self, copy: int, length: int) -> list[int] | None:
        """The copies that follow on this axis, if this one starts a run of that length."""
        if length > self.run or self.step(copy) % length:
            return None
        return [copy + step * self.period for step in range(length)]


@dataclass(frozen=True)
class Mapping:
    variant: Variant
    runs: tuple[int, int]
    """Of threads, along x and y."""
    lane: str = LANES[0]
    """The index that counts up from lane to lane."""

    @classmethod
    def of(cls, variant: Variant, entry: str = "") -> "Mapping":
        """For a variant that names no layout, the rewriter may choose longer runs. The launch stays the same.

        A compiled twin's `entry` tells which index its lanes follow.
        """
        return cls(variant, variant.thread if variant.is_adjacent("thread") else (1, 1), lane_in(entry))

    @property
    def lane_run(self) -> int:
        """How far that index is apart in neighbouring lanes."""
        return self.merged[self.lane].run if self.lane in self.merged else 1

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        """The threads' x and y, then the blocks'. z is never coarsened."""
        variant = self.variant
        factors = (*variant.thread, *variant.block)
        runs = (*self.runs, *(variant.block if variant.is_adjacent("block") else (1, 1)))
        return tuple(
            Axis(STRATEGIES[place // 2], "xy"[place % 2], factors[place], runs[place], prod(factors[:place]))
            for place in range(len(factors))
        )

    @cached_property
    def merged(self) -> dict[str, Axis]:
        """The axes along which copies differ, by their index, such as `threadIdx.x`."""
        return {each.index: each for each in self.axes if each.factor > 1}

    def axes_of(self, strategy: Strategy) -> tuple[Axis, ...]:
        return self.axes[:2] if strategy == "thread" else self.axes[2:]

    def only(self, strategy: Strategy) -> "Mapping":
        if strategy == "thread":
            return Mapping(replace(self.variant, block=(1, 1)), self.runs)
        return Mapping(replace(self.variant, thread=(1, 1)), (1, 1))

    def merged_launch(self, grid: Size, block: Size) -> tuple[Size, Size]:
        x, y, across, down = map(Axis.physical_size, self.axes, (*block[:2], *grid[:2]))
        return (across, down, grid[2]), (x, y, block[2])

    def launch(self, grid: Size, block: Size, sm_count: int) -> tuple[Size, Size] | None:
        """The twin's grid and block, if it can have any."""
        merged = self.merged_launch(grid, block)
        return tiled(*merged, self.lane, sm_count) if self.variant.remaps else merged

    def shape_argument(self, grid: Size, block: Size) -> bytes:
        """A twin's first argument: the launch that the program asked for. Only one that remaps is told of z."""
        return b"".join(struct.pack("<IHH", x, y, z * self.variant.remaps) for x, y, z in (grid, block))
