import pytest

from clangpass.tuning.comparing import trial_of
from clangpass.tuning.verdict import judge
from tests.tuning.simulation import one_run, tune, workloads

SEEDS = [pytest.param(range(3), id="few"), pytest.param(range(3, 100), id="many", marks=pytest.mark.full)]


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", workloads(0))
def test_a_gain_of_five_percent_is_found_and_not_overstated(kind, seeds):
    verdicts = [tune(seed, workloads(seed)[kind], lambda _: 1.05)[0] for seed in seeds]
    assert {each.use for each in verdicts} == {"block:2"}
    assert max(each.winner.speedup for each in verdicts) < 1.09
    assert sum(each.winner.low > 1.05 for each in verdicts) <= len(seeds) // 50


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", workloads(0))
def test_noise_is_not_taken_for_a_gain(kind, seeds):
    uses = [tune(seed, workloads(seed)[kind], lambda _: 1)[0].use for seed in seeds]
    assert len(uses) - uses.count("original") <= len(seeds) // 50


@pytest.mark.parametrize("seed", range(3))
def test_a_gain_on_many_short_launches_does_not_hide_a_loss_on_the_few_long_ones(seed):
    work = [100 if each % 50 == 17 else 1 for each in range(200)]
    assert tune(seed, work, lambda size: 1.2 if size == 1 else 0.8, most_runs=15)[0].use == "original"


def test_a_program_with_one_launch_is_tuned_by_its_runs():
    assert tune(0, [1], lambda _: 1.5)[0].use == "block:2"


def test_a_certain_gain_of_one_percent_is_not_worth_a_twin():
    verdict = judge([trial_of("t", [one_run(0, run, [1] * 300, lambda _: 1.01) for run in range(20)])])
    assert verdict.twins["block:2"].low > 1
    assert verdict.use == "original"


def test_the_first_round_is_a_warm_up():
    assert trial_of("t", [one_run(0, 1, [1000] * 5 + [1] * 10, lambda _: 1)]).original_us < 200
