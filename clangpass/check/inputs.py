"""A launch's arguments and data. Each value is made up when the original first reads it, and then stays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Literal, TypeVar

from clangpass.check.machine.launch import Size
from clangpass.check.machine.numbers import Format
from clangpass.check.machine.places import ARRAY_BITS, Places, array_address, initial_bytes
from clangpass.check.machine.program import Op
from clangpass.check.uses import AXES, Use, Uses

Sizes = Literal["beyond", "edge", "even edge", "any"]
"""Where the integer arguments lie: past the last thread, or before it."""
Data = Literal["rising", "small", "any"]
Oddity = Literal["subnormal", "nan"]
_T = TypeVar("_T")
_EVEN = 4
_LARGEST_EXTENT = 1 << 24
_LONGEST_STRIDE = 32


@dataclass(frozen=True)
class Sample:
    grid: Size
    block: Size
    sizes: Sizes
    data: Data
    seed: int
    turns: int = 1
    """How many times the threads fit into such an argument, for loops that stride by the grid."""
    columns: tuple[int, ...] = ()
    """Of a large grid, the x of the twin's blocks that run."""
    pointers: tuple[tuple[int, int], ...] = ()
    """The places of those that are not as `cudaMalloc` gives them, and their values."""
    oddity: Oddity | None = None
    """What every floating-point input is. Such a value shows even a product by 1."""


class Inputs:
    def __init__(self, sample: Sample, uses: Uses, places: Places) -> None:
        self._sample, self._uses, self._places = sample, uses, places
        self._extents = dict(zip(AXES, (*sample.block, *sample.grid), strict=True))
        self._kind_of_floats = sample.seed, sample.data, sample.oddity
        self._moved = dict(sample.pointers)
        self._initialisers: dict[int, bytes | None] = {}
        self.cells: dict[int, int] = {}
        self.arguments: dict[int, int] = {}
        """By the byte."""
        self.pointers: dict[int, int] = {}
        """Among the arguments, by their places."""

    def argument(self, address: int, size: int, load: Op, lane: int) -> int:
        use = self._uses.of(load, lane)
        if use.is_pointer:
            self.pointers[address] = self._moved.get(address) or self._pointer(address, use)
            return self.pointers[address]
        if use.floating:
            return _floats(address, size, use.floating, use.compared, *self._kind_of_floats)
        if size == 1 and not any(use.compared):  # most likely a bool
            return hash((address, self._sample.seed)) >> 8 & 1
        return self._size(hash((address, self._sample.seed)) >> 8, use) * use.scale

    def datum(self, address: int, size: int, load: Op | None, lane: int) -> int:
        if self._places.initialised and (given := self._initialiser(address, size)) is not None:
            return given
        use, data = self._uses.of(load, lane), self._sample.data
        if use.is_pointer:
            return self._pointer(address, use)
        if use.floating:
            return _floats(address, size, use.floating, use.compared, *self._kind_of_floats)
        draw = hash((address, self._sample.seed)) >> 8
        if use.compared and data != "rising" and draw & 1:
            return _pick(use.compared, draw >> 8) + _pick((0, 0, 0, 1, -1), draw >> 24)
        if data == "small":
            return draw >> 1 & 3
        if data == "rising" and use.steers:
            # As a permutation's entries differ, and as the offsets of rows grow.
            return 2 * (address // size % 2**16) + (draw & 1)
        return (draw >> 1) % 40 - 4 if use.steers else draw

    def _pointer(self, address: int, use: Use) -> int:
        is_null = 0 in use.compared and self._sample.sizes == "any" and hash((address, self._sample.seed)) >> 8 & 1
        return 0 if is_null else array_address(address)

    def _size(self, draw: int, use: Use) -> int:
        sizes = self._sample.sizes
        if sizes == "any":
            if use.compared and draw % 4:
                return _pick(use.compared, draw >> 8) + _pick((0, 0, 1, -1), draw >> 16)
            if (draw >> 2) % 4 == 0:
                return _pick((0, 0, 1, 1, 2, 3, 9, 18, 35), draw >> 8)
            sizes = _pick(("beyond", "beyond", "edge", "even edge"), draw >> 24)
        draw >>= 32
        if use.limits:
            extent = self._extent(use) * self._sample.turns
            if sizes == "beyond":
                return _round_up(extent) + _EVEN * _pick((1, 2), draw >> 4)
            short = 1 + (draw % extent if self._sample.sizes == "any" and draw >> 16 & 1 else 0)
            return max(extent - short, 1) if sizes == "edge" else _round_up(extent - short - _EVEN + 1)
        if use.is_stride:
            rows = max(self._extents[f"%tid.{axis}"] * self._extents[f"%ctaid.{axis}"] for axis in "xy")
            return _round_up(min(rows, _LONGEST_STRIDE)) + (draw % 3 if sizes == "edge" else 0)
        return 1 + draw % 7 if sizes == "edge" else _EVEN

    def _extent(self, use: Use) -> int:
        """An index such as `blockIdx.x * 256 + threadIdx.x` goes past the count of threads."""
        count = prod(self._extents[axis] for axis in use.limits)
        specials: dict[str, int] = {}
        for axis, size in self._extents.items():
            specials |= {axis: size - 1, axis.replace("%", "%n"): size}
        past_last = use.last_index(specials) + 1
        return past_last if count < past_last < _LARGEST_EXTENT and self._sample.seed % 4 != 3 else count

    def _initialiser(self, address: int, size: int) -> int | None:
        """The compiler may have counted on it."""
        array = address >> ARRAY_BITS
        if array not in self._places.initialised:
            return None
        if array not in self._initialisers:
            self._initialisers[array] = initial_bytes(self._places.initialised[array])
        given, offset = self._initialisers[array], address % (1 << ARRAY_BITS) - (1 << ARRAY_BITS - 1)
        return int.from_bytes(given[offset : offset + size], "little") if given and 0 <= offset < len(given) else None


@lru_cache(maxsize=1 << 14)
def _floats(
    address: int, size: int, floating: Format, compared: tuple[int, ...], seed: int, data: Data, oddity: Oddity | None
) -> int:
    value, lanes = 0, max(8 * size // floating.bits, 1)
    for lane in range(lanes):
        draw = hash((address, lane, seed)) >> 4
        number = 0.25 + 1.75 * (draw % 1_000_000_007) / 1_000_000_007
        if data != "rising":
            scale = _pick((1, 1, 1, -1, -1, 0.125, 8, 0), draw >> 32)
            if compared and draw >> 40 & 1:
                number, scale = floating.decode(_pick(compared, draw >> 44)), _pick((1, number), draw >> 52)
            number *= scale
        pattern = floating.encode(number)
        if oddity:
            fraction = 1 + draw % ((1 << floating.fraction_bits) - 2)
            pattern = fraction | floating.infinity * (oddity == "nan")
        value |= pattern << lane * floating.bits
    return value


def _round_up(size: int) -> int:
    return max(-(-size // _EVEN), 1) * _EVEN


def _pick(choices: Sequence[_T], draw: int) -> _T:
    return choices[draw % len(choices)]
