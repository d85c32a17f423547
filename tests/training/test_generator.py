from itertools import islice
from random import Random

import pytest

from predictor.tokens import tokenize
from training.augment import respell
from training.counting import Program
from training.generator.families import FAMILIES, generate


@pytest.fixture(scope="module")
def kernels():
    return list(islice(generate(5), 2000))


def test_kernels_are_distinct_after_renaming_and_come_from_every_family(kernels):
    assert len({tuple(tokenize(kernel.text)) for kernel in kernels}) == len(kernels)
    assert {kernel.family for kernel in kernels} == {family.__name__ for family in FAMILIES}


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
    names = [family.__name__ for family in FAMILIES]
    chosen = [each for name in names for each in [kernel for kernel in kernels if kernel.family == name][:per_family]]
    program = Program.build(chosen, ["block:2"], tmp_path, flags=["-fmad=false"])
    forward = program.checksums(None)
    assert len(forward) == len(chosen)
    assert program.checksums(None, order="reverse") == forward
    assert program.checksums("block:2") == forward
