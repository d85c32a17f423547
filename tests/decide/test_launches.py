"""The launches and the GPUs that a build decides for."""

import pytest

from clangpass.decide.launches import Conditions, admits
from clangpass.records.targets import Targets
from clangpass.records.variant import Variant
from clangpass.support.command_line import CommandLine
from predictor.gpus import gpu_for

NEWEST = [100, 103, 110, 120, 121]


@pytest.mark.parametrize(
    ("block", "variant", "conditions", "is_admitted"),
    [
        ((16, 16), "thread:1x4", Conditions(), True),
        ((16, 16), "thread:1x4", Conditions(whole_warps=True), False),
        ((64, 1), "thread:4", Conditions(), False),
        ((16, 1), "block:4", Conditions(), True),
        ((1024, 1), "block:4", Conditions(registers=40), True),
        ((1024, 1), "block:4", Conditions(registers=40, has_blocks_in_turn=True), False),
        ((1024, 1), "block:4", Conditions(registers=40, has_blocks_in_turn=True, original_registers=36), True),
        ((1024, 1), "block:4", Conditions(registers=72), False),
    ],
)
def test_a_twin_needs_whole_warps_and_as_many_logical_threads_at_work(block, variant, conditions, is_admitted):
    assert admits(gpu_for(90), block, Variant.parse(variant), conditions) == is_admitted


@pytest.mark.parametrize(
    ("flags", "compiled", "cards"),
    [
        ("", [75], [75, 80, 86, 87, 89, 90, *NEWEST]),
        ("-arch=sm_80", [80], [80, 86, 87, 89, 90, *NEWEST]),
        ("-arch=compute_80 -code=sm_86", [80], [86, 87, 89]),
        ("-gencode=arch=compute_80,code=sm_80", [80], [80, 86, 87, 89]),
        ("--generate-code=arch=compute_75,code=[compute_75,sm_75]", [75], [75, 80, 86, 87, 89, 90, *NEWEST]),
        ("-arch=compute_90", [90], [90, *NEWEST]),
        ("-arch=all-major", [75, 80, 90, 100, 110, 120], [75, 80, 86, 87, 89, 90, *NEWEST]),
        ("-arch=native", [86], [86, 87, 89]),
        ("-gencode=arch=compute_100f,code=[sm_100f,compute_100f]", [100], [100, 103]),
        ("-gencode=arch=compute_100a,code=[sm_100a,compute_100a]", [100], [100]),
        ("-arch=sm_100f", [100], NEWEST),
        ("-gencode=arch=compute_130,code=sm_130", [130], [120]),
    ],
)
def test_every_card_that_can_run_a_build_is_decided_for(flags, compiled, cards):
    assert sorted(each.sm for each in Targets.of(CommandLine(flags.split()).embedded(compiled)).gpus) == cards
