import hashlib
import math
import re
from itertools import islice
from random import Random

import pytest

from predictor.tokens import tokenize
from training.kernels.counting import Program
from training.kernels.generator.families import (
    FAMILIES,
    FIRST_KERNELS,
    SHARING_FAMILIES,
    WIDE_FAMILIES,
    WIDE_KERNELS,
    enlarged,
    generate,
)
from training.kernels.generator.program import Launch
from training.model.augment import respell


@pytest.fixture(scope="module")
def kernels():
    return list(islice(generate(5), WIDE_KERNELS + 400))


def some_of_each(kernels, families, per_family):
    names = [family.__name__ for family in families]
    return [each for name in names for each in [kernel for kernel in kernels if kernel.family == name][:per_family]]


def test_kernels_are_distinct_after_renaming_and_come_from_every_family(kernels):
    assert len({tuple(tokenize(kernel.text)) for kernel in kernels}) == len(kernels)
    parts = kernels[:FIRST_KERNELS], kernels[FIRST_KERNELS:WIDE_KERNELS], kernels[WIDE_KERNELS:]
    for part, families in zip(parts, (FAMILIES, WIDE_FAMILIES, SHARING_FAMILIES), strict=True):
        assert {kernel.family for kernel in part} == {family.__name__ for family in families}


def test_the_first_kernels_are_still_those_that_measured_times_refer_to(kernels):
    assert hashlib.sha256(repr(kernels[:FIRST_KERNELS]).encode()).hexdigest().startswith("69347f5d614550c8")


def test_an_enlarged_kernel_differs_in_its_numbers_only(kernels):
    for kernel in kernels[FIRST_KERNELS:]:
        large = enlarged(kernel, 3)
        assert re.sub(r"[0-9]+", "0", large.text) == re.sub(r"[0-9]+", "0", kernel.text)
        assert (large.block, math.prod(large.threads)) == (kernel.block, 9 * math.prod(kernel.threads))
        assert all(big.length <= 9 * small.length for big, small in zip(large.arrays, kernel.arrays, strict=True))


def test_the_seed_decides_the_kernels(kernels):
    assert list(islice(generate(5), 20)) == kernels[:20]
    assert list(islice(generate(6), 20)) != kernels[:20]


def test_respelling_keeps_the_tokens_in_the_tokenizers_form():
    tokens = tokenize("__global__ void k(const float* in, int n) { f(in[n]); }")
    spellings = {" ".join(respell(tokens, Random(seed))) for seed in range(100)}
    assert " ".join(tokens) in spellings
    assert " ".join(tokenize("__global__ void k(int n, float* in) { f(in[n]); }")) in spellings
    assert " ".join(tokenize("template <class T> __global__ void k(const T* in, int n) { f(in[n]); }")) in spellings
    assert all(each.endswith("] ) ; }") for each in spellings)


@pytest.mark.parametrize("per_family", [1, pytest.param(8, marks=pytest.mark.full)])
def test_kernels_stay_in_bounds_and_no_order_of_threads_changes_their_results(kernels, per_family, tmp_path):
    chosen = some_of_each(kernels, FAMILIES, per_family)
    chosen += some_of_each(kernels[FIRST_KERNELS:], WIDE_FAMILIES, per_family)
    program = Program.build(chosen, ["block:2"], tmp_path)
    forward = program.checksums(None)
    assert len(forward) == len(chosen)
    assert program.checksums(None, order="reverse") == forward
    assert program.checksums("block:2") == forward


@pytest.mark.full
def test_wide_kernels_stay_in_bounds_at_the_sizes_and_blocks_of_a_measurement(kernels, tmp_path):
    chosen = [enlarged(each, 3) for each in some_of_each(kernels[FIRST_KERNELS:], WIDE_FAMILIES, 4)]
    program = Program.build(chosen, [], tmp_path)
    launches = [
        Launch(
            position, kernel.threads, kernel.block if kernel.has_fixed_block else (8, 32) if kernel.is_2d else (384, 1)
        )
        for position, kernel in enumerate(chosen)
    ]
    counts = program.count(launches, None)
    assert all(each.work.store_sectors > 0 for each, _ in counts.values())
    assert len(counts) == len(chosen)
