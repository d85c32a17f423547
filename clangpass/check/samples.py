"""The small launches on which a twin is tried.

Sizes past the last thread reach its fast path, a block and grid that the factors do not divide its fallback, and sizes
just before the last thread its ragged edge. Longer and then random sizes reach the remainders of loops.

Pointers are also misaligned, and made to overlap unless they are `__restrict__` or members of structs. With several
threads an overlap mostly makes the original race, which excuses any difference. A twin that merges no threads is
therefore also run as one thread, which tries the tests of ranges that all twins share.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice, product
from math import prod
from typing import get_args

from clangpass.check.inputs import Data, Inputs, Sample, Sizes
from clangpass.check.kernel import Compiled
from clangpass.check.machine.accesses import element_bytes, lanes_of
from clangpass.check.machine.launch import Size
from clangpass.check.machine.meetings import WARP_SIZE
from clangpass.check.machine.memory import Trace
from clangpass.check.machine.places import ARRAY_BITS, parameter_address, parameter_at
from clangpass.check.verdict import Terms
from clangpass.records.variant import Variant

_Plan = tuple[Sizes, Data, bool, int]
_PLANNED: tuple[_Plan, ...] = (
    ("beyond", "rising", False, 1),
    ("edge", "any", True, 1),
    ("edge", "small", False, 1),
    ("even edge", "any", False, 2),
    ("edge", "rising", False, 2),
    ("edge", "rising", True, 6),
    ("beyond", "any", False, 5),
)
"""Sizes, data, whether the launch is ragged, and turns. Random ones follow."""
OPENING = 3
"""So many are always run: the fast path, the fallback, and an edge within the fast path."""
_MOST_THREADS = 1024
_FAR_COLUMNS = ((0, 512, 4095), (0, 64, 299))
"""The second is for kernels whose sizes overflow in the first."""
_LONG_LAUNCH_STEPS = 4_000
_MOST_OVERLAPS = 8


def _drawn(draws: random.Random) -> _Plan:
    return "any", draws.choice(get_args(Data)), draws.random() < 0.3, draws.choice((1, 1, 1, 2, 5))


class Sampler:
    def __init__(self, original: Compiled, terms: Terms) -> None:
        self._terms, self._specials = terms, original.specials
        self._doubled_axes = 2
        """The twin gets two threads or blocks along so many axes. It falls where launches take long."""

    @property
    def merges_none(self) -> bool:
        """Such a twin takes its fast path even in a launch of one thread."""
        return self._terms.variant.copies == 1

    def samples(self) -> Iterator[Sample]:
        for seed in count():
            draws = random.Random(seed) if seed >= len(_PLANNED) else None
            sizes, data, is_ragged, turns = _drawn(draws) if draws else _PLANNED[seed]
            grid, block = self._shape(self._terms.variant, seed, draws, is_ragged=is_ragged)
            yield Sample(grid, block, sizes, data, seed, turns if self._doubled_axes == 2 else min(turns, 2))

    def one_block(self) -> Sample:
        """With sizes and indices that give no two threads the same element by chance."""
        x, y, z = (size if f"%tid.{axis}" in self._specials else 1 for axis, size in zip("xyz", (4, 3, 2), strict=True))
        return Sample((1, 1, 1), (x, y, z), "beyond", "rising", 0)

    def adapt_to(self, steps: int) -> None:
        """After a launch in which the original took so many."""
        change = (steps < _LONG_LAUNCH_STEPS // 4) - (steps > _LONG_LAUNCH_STEPS) - (steps > 5 * _LONG_LAUNCH_STEPS)
        self._doubled_axes = min(max(self._doubled_axes + change, 0), 2)

    def _shape(self, variant: Variant, seed: int, draws: random.Random | None, *, is_ragged: bool) -> tuple[Size, Size]:
        terms, axes = self._terms, [f"%{index}.{axis}" for index in ("tid", "ctaid") for axis in "xyz"]
        factors = dict(zip(axes, (*variant.thread, 1, *variant.block, 1), strict=True))
        read = [axis for axis in axes if axis in self._specials]
        counts = dict.fromkeys(axes, 1)
        turn, is_flat = seed % max(len(read), 1), len(read) < 3
        # In a plane, a stencil's inner threads need a second row and a second column.
        chosen = (read[turn:] + read[:turn])[:: 1 if len(read) < 4 else 3]
        counts |= dict.fromkeys(chosen[: min(self._doubled_axes, 1 if is_flat and seed >= OPENING else 2)], 2)
        if read and draws and self._doubled_axes:
            counts[draws.choice(read)] = draws.choice((1, 3, 4, 8))
        if terms.whole_warps:
            counts["%tid.x"] = WARP_SIZE * (2 if seed % 4 == 3 and variant.thread == (1, 1) else 1)
        sizes = {axis: counts[axis] * factors[axis] for axis in axes}
        for axis in (each for each in axes if factors[each] > 1):
            may_be_ragged = axis.startswith("%ctaid") or not (terms.even_split or terms.whole_warps)
            if is_ragged and may_be_ragged:
                sizes[axis] = sizes[axis] - 1 if axis in read else 1
        x, y, z, *grid = sizes.values()
        return (grid[0], grid[1], grid[2]), (min(x, _MOST_THREADS), y, z)

    def far_out(self, sample: Sample) -> Iterator[Sample]:
        """A few blocks of a large grid, whose indices wrap or clamp to the same values, and pass large thresholds."""
        for columns in _FAR_COLUMNS if "%ctaid.x" in self._specials else ():
            grid = (columns[-1] + 1) * self._terms.variant.block[0], *sample.grid[1:]
            yield replace(sample, grid=grid, columns=columns, sizes="beyond", turns=1)

    def _index(self, place: int) -> int:
        """Of a pointer, among the terms' alias classes and elements."""
        members = [parameter_address(each.parameter) + each.offset for each in self._terms.members]
        return (members.index(place) if place in members else -1) if members else parameter_at(place)

    def with_pointers_moved(self, sample: Sample, trace: Trace, inputs: Inputs) -> Iterator[Sample]:
        """Misaligned by an element; all of a type alike; and so that a thread loads what it has just stored."""
        widths: dict[int, int] = defaultdict(int)
        for op, address in trace.addresses.items():
            widths[address >> ARRAY_BITS] = max(widths[address >> ARRAY_BITS], element_bytes(op) * lanes_of(op))
        pointers = {place: value for place, value in inputs.pointers.items() if widths[value >> ARRAY_BITS] and value}
        if not pointers:
            return
        elements = defaultdict(lambda: (1, 1), enumerate(self._terms.elements))
        for place, value in pointers.items():
            widths[value >> ARRAY_BITS] = max(widths[value >> ARRAY_BITS], elements[self._index(place)][1])
        moved = {place: value + widths[value >> ARRAY_BITS] for place, value in pointers.items()}
        yield replace(sample, pointers=tuple(moved.items()))
        classes = dict(enumerate(self._terms.alias_classes))
        read_only = {address >> ARRAY_BITS for op, address in trace.addresses.items() if "nc" in op.modifiers}
        free = (place for place, value in pointers.items() if value >> ARRAY_BITS not in read_only)
        kinds = {place: kind for place in free if (kind := classes.get(self._index(place)))}
        firsts = {kind: pointers[place] for place, kind in kinds.items()}
        if len(firsts) < len(kinds):
            yield replace(sample, pointers=tuple((place, firsts[kind]) for place, kind in kinds.items()))
        by_array = {pointers[place] >> ARRAY_BITS: place for place in kinds}
        # A lone thread races with none, so every overlap shows something there.
        is_lone = prod((*sample.grid, *sample.block)) == 1
        shifts: dict[tuple[int, int], int] = {}
        for store, load in _stores_and_loads(trace) if is_lone else filter(None, [trace.store_and_load]):
            written, read = by_array.get(store >> ARRAY_BITS), by_array.get(load >> ARRAY_BITS)
            if written and read and written != read and kinds[written] == kinds[read]:
                shifted = pointers[read] + store - load
                apart, size = shifted - pointers[written], elements[self._index(read)][0]
                if apart and apart % size == 0 and shifted % widths[load >> ARRAY_BITS] == 0:
                    shifts.setdefault((written, read), shifted)
        for (_, read), shifted in islice(shifts.items(), _MOST_OVERLAPS):
            yield replace(sample, pointers=((read, shifted),))


def _stores_and_loads(trace: Trace) -> Iterator[tuple[int, int]]:
    """The first store and each one's last, with each load's last address, the latest first."""
    stores = [*(trace.store_and_load or ())[:1], *(place for op, place in trace.addresses.items() if op.opcode == "st")]
    return product(stores, sorted((place for op, place in trace.addresses.items() if op.opcode == "ld"), reverse=True))
