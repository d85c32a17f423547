"""Sums stay in registers, rows and members move in wide accesses, and runs divide once. These are counts, not times."""

import re
import subprocess
from collections import defaultdict

import pytest

from benchmarks.programs.estimates import name_in_source
from ir_features.emulator.twins import variant_in
from tests.check.machine_code import NVDISASM
from tests.support import CASES, WRAPPER, build, emulate, run

VARIANTS = ["thread:4", "remap"]
APART, INSIDE_THE_ROW, ON_THE_OTHER_SUM, ON_THE_BOUND, MISALIGNED = range(5)
pytestmark = pytest.mark.xdist_group("forms")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("forms"), [CASES / "speed" / "forms.cu"], "-w", force=";".join(VARIANTS))


@pytest.fixture(scope="module", params=VARIANTS)
def ratios(request, program):
    """By kernel, for each launch: the twin's loads and stores over the original's. The program checks the results."""
    found, twins = defaultdict(list), emulate(program, pick=VARIANTS.index(request.param)).launches
    for original, twin in zip(emulate(program, disable=1).launches, twins, strict=True):
        name = name_in_source(original["kernel"])
        if variant_in(twin["kernel"]) == request.param:
            found[name].append(tuple(twin[key] / original[key] for key in ("global_loads", "global_stores")))
        else:
            assert (name, request.param) == ("members_before_a_barrier", "remap")
    return found


@pytest.mark.parametrize("name", ["one_sum", "two_sums", "sum_of_a_nest", "sum_under_a_guard", "pointers_in_a_struct"])
def test_a_sum_is_stored_once_unless_the_loop_may_load_it(ratios, name):
    stores = [each for _, each in ratios[name]]
    assert max(stores[APART], stores[MISALIGNED]) < 0.2
    assert stores[INSIDE_THE_ROW] == 1


def test_a_sum_that_lands_on_another_or_on_the_loops_bound_is_not_kept(ratios):
    assert ratios["two_sums"][ON_THE_OTHER_SUM][1] == ratios["bound_in_memory"][ON_THE_BOUND][1] == 1


@pytest.mark.parametrize("ratios", ["remap"], indirect=True)
def test_a_twin_that_merges_no_threads_keeps_a_sum_whose_length_is_the_threads_own(ratios):
    assert ratios["bound_in_memory"][APART][1] < 0.2 < ratios["bound_in_memory"][INSIDE_THE_ROW][1]


def test_an_index_from_data_keeps_every_store(ratios):
    assert {stores for _, stores in ratios["index_from_data"]} == {1}


def test_a_row_moves_in_wide_accesses_where_it_is_aligned_and_apart(ratios):
    assert ratios["one_sum"][APART][0] <= 0.3 < 0.9 < ratios["one_sum"][MISALIGNED][0]
    loads, stores = ratios["row_mapped"][APART]
    assert (loads < 0.2, stores, ratios["row_mapped"][INSIDE_THE_ROW][1]) == (True, 0.25, 1)


def test_members_move_together_unless_the_structs_overlap_or_are_misaligned(ratios):
    apart, same, misaligned = ratios["members"]
    assert (apart, same, misaligned) == ((0.25, 0.25), (1, 1), (1, 1))


@pytest.mark.parametrize("ratios", ["thread:4"], indirect=True)
def test_wide_accesses_reach_into_structs_and_past_divisions_and_barriers(ratios):
    assert ratios["array_in_a_struct"] == [(0.25, 0.25)]
    assert ratios["members_before_a_barrier"] == [(0.25, 1)]
    assert ratios["index_taken_apart"][0] == (0.25, 0.25)


WINDOW = """
__global__ void filter(const float* in, const float* weights, float* out, int w) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int dy = 0; dy < 3; ++dy)
    for (int dx = 0; dx < 3; ++dx) sum += weights[3 * dy + dx] * in[(y + dy) * w + x + dx];
  out[y * w + x] = sum;
}
#include "check.h"
int main() {
  Array<float> in(66 * 18), weights(9), out(66 * 16);
  filter<<<dim3(2, 2), dim3(32, 8)>>>(in.dev, weights.dev, out.dev, 66);
  for (int i = 0; i < 66 * 16; ++i)
    for (int tap = 0; tap < 9 && i % 66 < 64; ++tap)
      out[i] = (tap ? out[i] : 0) + weights[tap] * in[i + tap / 3 * 66 + tap % 3];
  VERIFY(out);
  return finish();
}
"""


def test_copies_share_loads_across_the_turns_of_constant_loops(tmp_path):
    program = build(tmp_path, WINDOW, force="thread:1x4")
    (original,), (twin,) = (emulate(program, disable=each).launches for each in (1, 0))
    assert variant_in(twin["kernel"]) == "thread:1x4"
    assert twin["global_loads"] / original["global_loads"] == (6 * 3 + 9) / (4 * 18)


@pytest.mark.parametrize(
    "indices",
    [
        "int x = i % w, y = (i / w) % h, z = i / w / h;",
        "int x = i % w; int y = (i / w) % h; int z = i / w / h;",
        "int z = i / (w * h); int rest = i % (w * h); int y = rest / w; int x = rest % w;",
        "int id = i; int x = id % w; id /= w; int y = id % h; id /= h; int z = id;",
    ],
)
def test_four_copies_take_an_index_apart_in_the_machine_instructions_of_one(indices, tmp_path):
    (tmp_path / "k.cu").write_text(
        "__global__ void k(const float* in, float* out, int w, int h) { int i = blockIdx.x * blockDim.x + threadIdx.x;"
        f" {indices} out[i] = in[(z * h + h - 1 - y) * w + x]; }}"
    )
    run([WRAPPER, "-arch=sm_90", "--keep", "-c", "k.cu"], cwd=tmp_path, force="thread:4,adjacent")
    text = subprocess.run(
        [NVDISASM, "-c", next(tmp_path.glob("*.cubin"))], check=True, capture_output=True, text=True
    ).stdout
    high_products = {
        "_clangpass_" in each.partition("\n")[0]: len(re.findall(r"IMAD\.HI", each))
        for each in text.split(".text.")[1:]
        if "IMAD.HI" in each
    }
    # A division takes two. The twin has the original's once for all copies, and once more in its fallback.
    assert 0 < high_products[True] <= 2 * high_products[False]
