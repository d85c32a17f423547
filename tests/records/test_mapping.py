"""A mapping gives every logical thread to exactly one copy, and its spelling in CUDA says the same."""

import itertools
import random
from types import SimpleNamespace

import pytest

from clangpass.records.mapping import Mapping
from clangpass.records.variant import FACTORS, Variant
from clangpass.transform.printing.indices import Indices


def drawn(seed):
    chance = random.Random(seed)
    thread, block = ((chance.choice(FACTORS[:4]), chance.choice(FACTORS[:3])) for _ in range(2))
    runs = tuple(chance.choice([each for each in FACTORS if each <= factor]) for factor in thread)
    sizes = [(chance.randint(1, 40), chance.randint(1, 9), chance.randint(1, 3)) for _ in range(2)]
    return Mapping(Variant(thread, block, chance.choice([None, "strided"])), runs), *sizes


def test_the_modules_example():
    variant = Variant.parse("thread:4")
    found = [Mapping(variant, (run, 1)).axes[0].logical(1, 32) for run in (1, 2, 4)]
    assert found == [[1, 9, 17, 25], [2, 3, 18, 19], [4, 5, 6, 7]]


@pytest.mark.parametrize("seed", range(40))
def test_every_logical_index_is_one_copys(seed):
    mapping, grid, block = drawn(seed)
    twin_grid, twin_block = mapping.merged_launch(grid, block)
    assert (twin_grid[2], twin_block[2]) == (grid[2], block[2])
    for axis, size, physical in zip(mapping.axes, block[:2] + grid[:2], twin_block[:2] + twin_grid[:2], strict=True):
        indices = sorted(index for each in range(physical) for index in axis.logical(each, size))
        assert indices == list(range(len(indices))) and size <= len(indices) < size + axis.factor
    steps = {tuple(axis.step(copy) for axis in mapping.axes) for copy in range(mapping.variant.copies)}
    assert steps == set(itertools.product(*(range(axis.factor) for axis in mapping.axes)))


@pytest.mark.parametrize("seed", range(40))
def test_each_spelling_of_a_copys_index_agrees(seed):
    """By its number, by a loop's counter, and with runs that the launch decides."""
    mapping, grid, block = drawn(seed)
    width, height, _ = mapping.merged_launch(grid, block)[1]
    x, y = seed % width, seed % height
    runs = SimpleNamespace(x=mapping.runs[0], y=mapping.runs[1])

    def value(indices, spelled, copy):
        first = SimpleNamespace(x=x * indices.mapping.runs[0], y=y * indices.mapping.runs[1], z=0)
        copies = SimpleNamespace(thread=first, threads=SimpleNamespace(x=width, y=height))
        text = indices.of("threadIdx", spelled).replace("/", "//").removeprefix("::uint3{").removesuffix("}")
        found = eval(text, {"copies": copies, "copy": copy, "runs": runs})
        return found[:2] if isinstance(found, tuple) else (found.x, found.y)

    fixed, chosen = Indices(mapping, "copies"), Indices(Mapping(mapping.variant, (1, 1)), "copies", "runs")
    across, down = mapping.axes_of("thread")
    for copy in range(mapping.variant.copies):
        expected = across.logical(x, block[0])[across.step(copy)], down.logical(y, block[1])[down.step(copy)]
        assert value(fixed, copy, copy) == value(fixed, "copy", copy) == value(chosen, "copy", copy) == expected
