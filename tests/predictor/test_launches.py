"""The launches at which a build lets a twin run."""

import pytest

from clangpass.decide.launches import Conditions, launches
from clangpass.variant import Variant
from predictor.gpus import gpu_for


@pytest.mark.parametrize(
    ("block", "variant", "conditions", "is_admitted"),
    [
        ((16, 16), "thread:1x4", Conditions(), True),
        ((16, 16), "thread:1x4", Conditions(whole_warps=True), False),
        ((16, 16), "thread:4", Conditions(min_row=8), False),
        ((16, 16), "thread:4", Conditions(min_row=4), True),
        ((1024, 1), "block:4", Conditions(registers=40), True),
        ((1024, 1), "block:4", Conditions(registers=40, has_blocks_in_turn=True), False),
        ((1024, 1), "block:4", Conditions(registers=40, has_blocks_in_turn=True, original_registers=36), True),
        ((1024, 1), "block:4", Conditions(registers=72), False),
    ],
)
def test_a_twin_needs_its_rows_and_as_many_logical_threads_at_work(block, variant, conditions, is_admitted):
    largest = [each for each in launches((gpu_for(90),), is_2d=True) if each.blocks.block == block][-1]
    assert largest.admits(Variant.parse(variant), conditions) == is_admitted
