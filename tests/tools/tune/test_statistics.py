from random import Random

import pytest

from clangpass.records.profile import Comparison, Trial
from clangpass.tools.tune.comparing import trial_of
from clangpass.tools.tune.verdict import judge
from tests.tools.tune.simulation import one_run, tune, workloads

SEEDS = [pytest.param(range(3), id="few"), pytest.param(range(60), id="many", marks=pytest.mark.full)]


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", workloads(0))
def test_a_gain_of_five_percent_is_found_and_not_overstated(kind, seeds):
    verdicts = [tune(seed, workloads(seed)[kind], lambda _: 1.05)[0] for seed in seeds]
    found = [each.winner for each in verdicts if each.use == "block:2"]
    assert len(seeds) - len(found) <= len(seeds) // 50
    assert max(each.speedup for each in found) < 1.09
    assert sum(each.low > 1.05 for each in found) <= len(seeds) // 50


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", workloads(0))
def test_noise_is_not_taken_for_a_gain(kind, seeds):
    uses = [tune(seed, workloads(seed)[kind], lambda _: 1)[0].use for seed in seeds]
    assert len(uses) - uses.count("original") <= len(seeds) // 50


@pytest.mark.parametrize("seed", range(3))
def test_a_gain_on_many_short_launches_does_not_hide_a_loss_on_the_few_long_ones(seed):
    work = [100 if each % 50 == 17 else 1 for each in range(200)]
    assert tune(seed, work, lambda size: 1.2 if size == 1 else 0.8, most_runs=15)[0].use == "original"


@pytest.mark.parametrize(("slow", "factor"), [(30, 3), (15, 4), (5, 12)])
def test_a_loss_in_one_phase_of_the_run_is_not_trimmed_away(slow, factor):
    work = [1] * (300 - slow) + [1.001] * slow
    assert tune(0, work, lambda size: 1.1 if size == 1 else 1 / factor, most_runs=10)[0].use == "original"


@pytest.mark.parametrize("seed", range(3))
def test_a_coarse_clock_gives_no_false_precision(seed):
    series, random = one_run(seed, 0, [1] * 300, lambda _: 1), Random(seed)
    exact = {"block:2": 9.2}
    series.samples = [
        each._replace(nanoseconds=1024 * int(exact.get(each.variant, 10.02) + random.random()))
        for each in series.samples
    ]
    assert 1.03 < judge([trial_of("t", [series])]).winner.low < 10.02 / 9.2


def test_a_program_with_one_launch_is_tuned_by_its_runs():
    assert tune(0, [1], lambda _: 1.5)[0].use == "block:2"


def test_a_certain_gain_of_one_percent_is_not_worth_a_twin():
    verdict = judge([Trial("t", "2026-01-01", 1, 5000, 64, 100, {"block:2": Comparison(1.01, 0.001, 500)})])
    assert verdict.twins["block:2"].low > 1
    assert verdict.use == "original"


def test_the_first_round_is_a_warm_up():
    assert trial_of("t", [one_run(0, 1, [1000] * 5 + [1] * 10, lambda _: 1)]).original_us < 200
