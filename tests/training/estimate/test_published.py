"""The cost model against times that others measured."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from clangpass.decide.advisor import MARGIN_ESTIMATED
from training import cli
from training.errors import TrainingError
from training.estimate.constants import ASSUMED, FITTED, STARTING
from training.estimate.published.counting import count, load_records
from training.estimate.published.fitting import fit, left_out_speedups
from training.estimate.published.pairs import Pairs
from training.estimate.published.scores import Margin, Score
from training.estimate.published.times import load_times

PAGE = Path(__file__).parents[3] / "docs/training/cost-model.md"


@pytest.fixture(scope="module")
def pairs():
    return Pairs.of(load_times(), load_records())


def test_the_pairs_are_many_and_varied(pairs):
    measured = pairs.speedups(pairs.ns)
    assert len(measured) >= 60
    assert len(set(pairs.sources)) >= 4
    assert len(set(pairs.gpus.sm)) >= 3
    assert min((measured < 0.97).sum(), (abs(measured - 1) < 0.03).sum()) >= 20
    assert set(load_records()) == {time.launch for time in pairs.times}


def test_the_shipped_constants_are_what_the_fit_gives(pairs):
    assert fit(pairs) == pytest.approx(FITTED, rel=0.03)
    assert [getattr(FITTED, name) for name in ASSUMED] == [getattr(STARTING, name) for name in ASSUMED]


def test_the_targets_hold_on_sources_left_out_of_the_fit(pairs):
    estimated, measured = left_out_speedups(pairs), pairs.speedups(pairs.ns)
    assert Score.of(estimated, measured).meets_targets
    assert Margin.of(estimated, measured).speedup == MARGIN_ESTIMATED


def test_a_source_that_is_left_out_cannot_move_the_fit(pairs):
    is_spoilt = np.array([time.source == "leetcuda" for time in pairs.times])
    spoilt = replace(pairs, ns=np.where(is_spoilt, 3 * pairs.ns[::-1], pairs.ns))
    assert fit(spoilt, without="leetcuda") == fit(pairs, without="leetcuda")
    assert fit(spoilt) != fit(pairs)


def test_only_clear_differences_count_for_the_side():
    score = Score.of(np.array([2.2, 1.0, 1.2, 0.9]), np.array([2.0, 1.25, 0.8, 1.0]))
    assert (score.clear, score.right) == (3, 1)
    assert score.median_error == pytest.approx(0.15)


def test_the_margin_rises_until_losses_are_rare():
    estimated, measured = np.array([1.075, 1.125] + [1.5] * 19), np.array([0.9, 0.9] + [1.4] * 19)
    assert Margin.of(estimated, measured) == (1.08, 20, 1)
    assert Margin.of(estimated[2:], measured[2:]) == (1.05, 19, 0)


def test_the_page_has_the_margin_and_the_sources_that_the_command_prints(capsys):
    assert cli.main(["published"]) == 0
    printed, page = capsys.readouterr().out, PAGE.read_text()
    margin = next(line for line in printed.splitlines() if line.startswith("The margin is"))
    assert margin.split(":")[0] in page
    for source in {time.source for time in load_times()}:
        assert f"| {source} |" in printed
        assert f"| {source} |" in page


def test_kept_counts_are_those_of_the_kernels():
    launch, keys = "reduction twelve_wide", ("grid", "block", "load_sectors", "load_lines", "barriers", "reach")
    counted, kept = count([launch], print)[launch], load_records()[launch]
    assert [counted[key] for key in keys] == [kept[key] for key in keys]


def test_a_launch_without_counts_names_the_remedy():
    with pytest.raises(TrainingError, match="--recount"):
        Pairs.of(load_times(), {})
