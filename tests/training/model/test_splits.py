from dataclasses import dataclass
from itertools import islice
from random import Random

import pytest

from predictor.tokens import tokenize
from training.kernels.generator.families import generate
from training.model.augment import respell
from training.model.splits import split


@dataclass
class Kernel:
    number: int
    family: str
    tokens: list


@pytest.fixture(scope="module")
def kernels():
    """Each one is there with three of its augmented copies."""
    random = Random(0)
    written = [(each.family, tokenize(each.text)) for each in islice(generate(3), 400)]
    return [
        Kernel(number, family, respell(tokens, random) if copy else tokens)
        for copy in range(4)
        for number, (family, tokens) in enumerate(written)
    ]


@pytest.mark.parametrize("hold_out", ["kernels", "families"])
def test_no_kernel_or_augmented_copy_is_on_two_sides(kernels, hold_out):
    sides = [{each.number for each in side} for side in split(kernels, hold_out)]
    assert all(sides)
    assert sum(map(len, sides)) == len(set.union(*sides)) > 380
    assert len(sides[0]) > 240


def test_no_family_is_on_two_sides_and_the_seed_picks_them(kernels):
    first, second = ([{each.family for each in side} for side in split(kernels, "families", seed)] for seed in (1, 2))
    assert sum(map(len, first)) == len(set.union(*first))
    assert first[2] != second[2]


def test_a_kernel_keeps_its_side_as_the_corpus_grows(kernels):
    assert split(kernels[:100]).test == [each for each in split(kernels[:400]).test if each.number < 100]
