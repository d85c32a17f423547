"""OpenCL as tokens, synthetic copies of them, and static counts."""

from itertools import permutations
from random import Random

import numpy as np
import pytest

from predictor.tokens import tokenize
from predictor.vocabulary import TOKEN_IDS, VARIABLES
from tests.training.studies.thesis.made_up import kernels
from training.studies.thesis.augmentation import (
    augment,
    fingerprint,
    permute_parameters,
    rename_variables,
    split_definition,
)
from training.studies.thesis.cases import Cases
from training.studies.thesis.counts import static_counts
from training.studies.thesis.opencl import opencl_tokens

pytestmark = pytest.mark.xdist_group("thesis")

PRODUCT = """__kernel void product(__global const float* m, __global float* v, __global float* out, int n) {
    int row = get_global_id(0), zero = 0;
    float sum = 0.0f;
    for (int j = zero; j < n; j++) sum += m[row * n + j] * v[j];
    out[row] = sum;
}"""


def test_opencl_reads_as_the_same_kernel_in_cuda():
    opencl = """kernel void f(global float* restrict a, __constant int* c) {  // barrier(
        __local float tile[64]; int local_id = get_local_id(1);
        tile[local_id] = mad(a[get_global_id(0)], 2.0f, native_exp(1.0f));
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); atomic_add(a, tile[get_group_id(2)]); }"""
    cuda = """__global__ void g(float* __restrict__ x, __constant__ int* y) {
        __shared__ float s[64]; int t = threadIdx.y;
        s[t] = fmaf(x[(blockIdx.x * blockDim.x + threadIdx.x)], 2.0f, __expf(1.0f));
        __syncthreads(); atomicAdd(x, s[blockIdx.z]); }"""
    assert opencl_tokens(opencl) == tuple(tokenize(cuda))


def test_permutation_reaches_every_order_and_keeps_brackets_whole():
    tokens = tuple(tokenize("__global__ void k(Pair<int, Box<char>> p, int (*f)(int, int), float x[4]) { x[0] = 1; }"))
    head, parameters, body = split_definition(tokens)
    assert len(parameters) == 3
    made = [split_definition(permute_parameters(tokens, Random(seed))) for seed in range(60)]
    assert {(first, last) for first, _, last in made} == {(head, body)}
    assert {tuple(listed) for _, listed, _ in made} == set(permutations(parameters))


def test_renaming_is_one_to_one_and_touches_only_variables():
    tokens = opencl_tokens(PRODUCT)
    changes = set(zip(tokens, rename_variables(tokens, Random(1)), strict=True))
    assert len(changes) == len(set(tokens)) == len({new for _, new in changes})
    changed = {token for pair in changes if pair[0] != pair[1] for token in pair}
    assert changed and changed <= set(VARIABLES)


@pytest.mark.parametrize(
    "text",
    [
        PRODUCT,
        "",
        "void k(",
        "void k() { }",
        "= ] } while",
        "void k(int a, int b) {" + "".join(f"int v{i};" for i in range(70)),
    ],
)
def test_copies_keep_the_fingerprint_and_the_counts(text):
    tokens, random = opencl_tokens(text), Random(1)
    for _ in range(10):
        copy = rename_variables(permute_parameters(tokens, random), random)
        assert set(copy) <= set(TOKEN_IDS)
        assert (fingerprint(copy), static_counts(copy)) == (fingerprint(tokens), static_counts(tokens))


def test_other_work_has_another_fingerprint():
    edits = [("", ""), ("v[j]", "m[j]"), ("+=", "-="), ("int n", "long n")]
    assert len({fingerprint(opencl_tokens(PRODUCT.replace(*edit))) for edit in edits}) == len(edits)


def test_augmentation_fills_each_class_with_copies_of_its_own():
    tokens, labels = kernels(5), np.array([[0], [0], [0], [0], [1]])
    cases, filled = augment(Cases(tokens, np.arange(5.0).reshape(5, 1, 1)), labels, 12, Random(1))
    assert np.bincount(filled.ravel()).tolist() == [12, 12]
    assert len(set(cases.tokens)) == 24
    for copy, original, label in zip(cases.tokens, cases.numbers.ravel().astype(int), filled, strict=True):
        assert (fingerprint(copy), label) == (fingerprint(tokens[original]), labels[original])


def test_counts_weigh_loops_and_find_loads_that_threads_share():
    counts = static_counts(opencl_tokens(PRODUCT))
    wanted = {"pointers": 3, "loop depth": 1, "loads run": 16, "uniform loads run": 8, "stores run": 1}
    assert {name: counts[name] for name in wanted} == wanted
