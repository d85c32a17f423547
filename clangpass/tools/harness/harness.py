"""A harness is plain data: formulas over a `size` and a block shape. `Harness.at` makes one launch of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from clangpass.tools.harness.expressions import Formula, evaluate, whole

Dim = tuple[int, int, int]
Pattern = Literal["random", "ramp", "shuffle"]
PATTERNS: tuple[Pattern, ...] = ("random", "ramp", "shuffle")


@dataclass(frozen=True)
class Fill:
    """Element i is uniform in [low, high), or `low + step * i`, or that with neighbours swapped about."""

    fill: Pattern = "random"
    low: Formula = 0
    high: Formula = 1
    step: Formula = 1


@dataclass(frozen=True)
class Buffer:
    """In elements."""

    count: Formula | None = None
    """None stands for as many as the kernel touches."""
    before: Formula = 0
    """Those at negative indices."""
    stride: Formula = 0
    """An array of pointers points into one buffer, this far apart."""


Value = Formula | Fill


@dataclass(frozen=True)
class Launch:
    """It holds numbers where its harness has formulas."""

    size: int
    grid: Dim
    block: Dim
    shared_bytes: int
    values: Mapping[str, Value]
    buffers: Mapping[str, Buffer]

    @property
    def threads(self) -> int:
        return math.prod((*self.grid, *self.block))


@dataclass(frozen=True)
class Harness:
    """What is left out is still to be inferred, as in a side file. Values and buffers go by their slots' paths."""

    sizes: tuple[int, ...] = ()
    blocks: tuple[Dim, ...] = ()
    grid: tuple[Formula, Formula, Formula] | None = None
    shared_bytes: Formula | None = None
    values: Mapping[str, Value] = field(default_factory=dict)
    buffers: Mapping[str, Buffer] = field(default_factory=dict)

    def shapes(self) -> list[tuple[int, Dim]]:
        """Every size in the first block shape, and the first size in the others."""
        return [*((size, self.blocks[0]) for size in self.sizes), *((self.sizes[0], each) for each in self.blocks[1:])]

    def at(self, size: int, block: Dim) -> Launch:
        names = names_at(size, block)
        x, y, z = (whole(each, names, 1) for each in self.grid or (1, 1, 1))
        values = {path: _value_at(value, names) for path, value in self.values.items()}
        buffers = {path: _buffer_at(buffer, names) for path, buffer in self.buffers.items()}
        return Launch(size, (x, y, z), block, whole(self.shared_bytes or 0, names, 0), values, buffers)


def names_at(size: int, block: Dim) -> dict[str, int]:
    return {"size": size, "block_x": block[0], "block_y": block[1], "block_z": block[2], "threads": math.prod(block)}


def _value_at(value: Value, names: Mapping[str, int]) -> Value:
    if isinstance(value, Fill):
        return Fill(value.fill, *(evaluate(each, names) for each in (value.low, value.high, value.step)))
    return evaluate(value, names)


def _buffer_at(buffer: Buffer, names: Mapping[str, int]) -> Buffer:
    count = None if buffer.count is None else whole(buffer.count, names, 0)
    return Buffer(count, whole(buffer.before, names, 0), whole(buffer.stride, names, 0))
