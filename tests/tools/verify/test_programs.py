"""A built program is compared at its own launches."""

from pathlib import Path

import pytest

from tests import support

pytestmark = pytest.mark.xdist_group("verify-programs")
VERDICTS = {
    "missing_barrier": "differs",
    "unset_shared": "uninitialised",
    "unset_counter": "uninitialised",
    "shared_race": "race",
    "warp_synchronous": "verified",
    "wrong_warp_synchronous": "differs",
    "fused": "differs",
    "swapping_sum": "verified",
    "last_wins": "order-dependent",
    "cleared_too_late": "race",
    "endless_twin": "differs",
    "overrun": "faults",
}
PROGRAM = r"""
#include <cstdio>
__device__ int calls;
__global__ void twice(int* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = 2 * x[i] + 1;
  if (i == 0) ++calls, printf("once\n");
}
__global__ void idle(int* x, int n) {
  if (blockIdx.x * blockDim.x + threadIdx.x < n) *x = 0;
}
__global__ void alike(int* x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 3; }
int main(int count, char**) {
  int *x, seen;
  cudaMallocManaged(&x, 1000 * sizeof(int));
  for (int round = 0; round < 3; ++round) twice<<<8, 128>>>(x, 1000);
  if (count > 1) idle<<<8, 128>>>(x, 0);
  if (count > 2) alike<<<4, 128>>>(x);
  cudaMemcpyFromSymbol(&seen, calls, sizeof seen);
  printf("%d %d\n", x[999], seen);
}
"""


@pytest.fixture(scope="module")
def handmade(verify, tmp_path_factory):
    source = Path(__file__).parent / "handmade.cu"
    program = support.build(tmp_path_factory.mktemp("handmade"), [source], "-w", "-lineinfo", disable=1)
    return verify(program, "--", *VERDICTS)[1]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return support.build(tmp_path_factory.mktemp("forced"), PROGRAM, "-w", force="block:4")


@pytest.mark.parametrize("name", VERDICTS)
def test_each_cause_of_a_difference_has_its_verdict(handmade, name):
    assert handmade[name]["verdict"] == VERDICTS[name]


def test_a_buffer_goes_by_its_argument(handmade):
    difference = handmade["wrong_warp_synchronous"]["twins"][0]["difference"]
    assert (difference["buffer"], difference["index"]) == ("argument 1", 0)
    assert (difference["original"]["value"], difference["twin"]["value"]) == ("1.0", "2.0")


def test_each_launch_is_compared_and_takes_effect_once(program):
    done = support.run([support.CLANGPASS, "verify", program])
    assert done.stdout.splitlines() == [
        *["once"] * 3,
        "7 3",
        "kernel 'twice' verified: block:4 in 3 launches [verified]",
    ]


def test_a_programs_equal_inputs_are_owned_up_to(verify, program):
    kernels = verify(program, "--", "idle", "and alike")[1]
    told = {name: kernels[name]["twins"][0]["tells_threads_apart"] for name in ("twice", "alike")}
    assert (kernels["alike"]["verdict"], told) == ("verified", {"twice": True, "alike": False})


def test_a_launch_that_wrote_nothing_is_no_evidence(verify, program):
    status, kernels = verify(program, "--", "idle too")
    assert (status, kernels["twice"]["verdict"], kernels["idle"]["verdict"]) == (3, "verified", "not-exercised")


def test_a_launch_that_the_hook_gave_to_the_original_is_no_evidence(verify, program):
    status, kernels = verify(program, disable=1)
    assert (status, kernels["twice"]["verdict"], kernels["twice"]["twins"]) == (3, "not-exercised", [])
