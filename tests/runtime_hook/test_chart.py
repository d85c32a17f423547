"""The hook takes a real launch to the nearest of those that the model was asked about, by its arguments too."""

import math
from dataclasses import replace
from fractions import Fraction
from random import Random

import pytest

from clangpass.decide.launches import BLOCKS_1D, BLOCKS_2D, FILLS, TURNS, WAVES
from clangpass.records.arguments import Argument
from clangpass.records.chart import Chart, Picks
from clangpass.records.form import Needs
from clangpass.records.formula import Formula
from clangpass.records.variant import Variant
from clangpass.stubs.tables import Dispatch, tables
from predictor.gpus import COMMON, REPRESENTATIVES, gpu_for, nearest_relative, resident_blocks
from runtime_hook import launch_code
from tests.runtime_hook.mocked import PRELUDE, build_runtime
from tests.support import run

MAIN = r"""
#include <cstdio>
#include <cstring>
int main() {
  using namespace clangpass_hook;
  Launch launch = {};
  int depth, sm;
  long long size;
  void* given[] = {&depth, &size};
  while (scanf("%u %u %u %d %lld %d", &launch.grid.x, &launch.block.x, &launch.block.y, &depth, &size, &sm) == 6) {
    launch.grid.y = launch.grid.z = launch.block.z = 1;
    const Device device = {132, 0, (unsigned char)sm, 64, 32, 50};
    const Target& target = target_for(kernel_0.chart, device);
    const int waves = wave_level(launch, device);
    const int cell = waves < 0 ? -1 : cell_of(kernel_0.chart, target, class_of(launch), waves, launch, given, device);
    printf("%d %u\n", cell, target.sm);
  }
}
"""
BLOCKS = [*BLOCKS_1D, *BLOCKS_2D]
SHAPE = (len(BLOCKS), len(TURNS), len(FILLS), len(WAVES))
H100, L2_BYTES, TOO_SMALL = gpu_for(90), 50 * 2**20, -1
GRID, DEPTH, SIZE = map(Formula.operand, (0, 6, 7))
pytestmark = pytest.mark.xdist_group("chart")


@pytest.fixture(scope="module")
def look_up(tmp_path_factory):
    """In a chart whose turns are `depth / 2 - 1`, and whose bytes are `4 * size * size / grid`."""
    folder, twin = tmp_path_factory.mktemp("chart"), Variant.parse("block:2")
    in_l2 = [twin if cell // len(WAVES) % 2 == 0 else None for cell in range(math.prod(SHAPE))]
    turns = DEPTH * Formula((((), Fraction(1, 2)),)) + Formula.of(-1)
    chart = Chart({}, turns, Formula.of(4) * SIZE * SIZE * GRID.inverse(), len(BLOCKS), len(WAVES))
    chart = replace(chart, by_architecture={each.sm: Picks(in_l2, in_l2) for each in REPRESENTATIVES})
    dispatch = Dispatch("k", {twin: ""}, {twin: Needs()}, chart, False, {twin: 0}, 0, "", 2)
    dispatch = replace(dispatch, arguments=[Argument(0, 0, 4), Argument(1, 0, 8)])
    (folder / "a.cpp").write_text(PRELUDE + launch_code(is_tuning=False) + tables(0, dispatch) + MAIN)
    sanitiser = "-Xcompiler=-fsanitize=undefined,-fno-sanitize-recover=all"
    run(["nvcc", "-cudart=none", "--no-device-link", sanitiser, "a.cpp", build_runtime(folder)], cwd=folder)

    def look_up(launches):
        (folder / "launches").write_text("".join(" ".join(map(str, each)) + "\n" for each in launches))
        lines = run(["sh", "-c", "./a.out < launches"], cwd=folder).stdout.splitlines()
        assert len(lines) == len(launches)
        return [tuple(map(int, line.split())) for line in lines]

    return look_up


def cell(block, turns, fill, waves):
    return ((block * SHAPE[1] + turns) * SHAPE[2] + fill) * SHAPE[3] + waves


def test_each_launch_that_was_asked_about_finds_its_own_answer(look_up):
    random, launches, cells = Random(1), [], []
    for _ in range(2000):
        at = [random.randrange(each) for each in SHAPE]
        block, turns, fill, waves = (
            list(each)[index] for each, index in zip((BLOCKS, TURNS, FILLS, WAVES), at, strict=True)
        )
        grid = round(waves * random.uniform(0.9, 1.1) * H100.sm_count * resident_blocks(H100, math.prod(block)))
        launches.append((grid, *block, 2 * turns + 2, round(math.sqrt(fill * L2_BYTES * grid / 4)), 90))
        cells.append(cell(*at))
    assert [each for each, _ in look_up(launches)] == cells


def test_arguments_of_any_value_stay_in_the_chart(look_up):
    most = 2**31 - 1
    launches = [(most, 256, 1, most, 2**63 - 1, 90), (most, 256, 1, -most, -(2**63), 90), (1, 256, 1, 0, 0, 90)]
    flat, last = BLOCKS.index((256, 1)), len(WAVES) - 1
    # A product that is too large is cut before its division.
    assert [each for each, _ in look_up(launches)] == [cell(flat, 4, 1, last), cell(flat, 0, 0, last), TOO_SMALL]


def test_a_card_that_the_table_lacks_goes_by_its_nearest_relative(look_up):
    cards = [60, 70, 88, 101, 107, 122, 130, *(each.sm for each in REPRESENTATIVES)]
    found = [sm for _, sm in look_up([(1000, 256, 1, 1, 1, each) for each in cards])]
    assert found == [nearest_relative(each).sm for each in cards]
    assert found[:7] == [COMMON[0].sm, COMMON[0].sm, 86, 100, 100, 120, 120]
