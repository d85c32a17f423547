"""The branch predictors on the synthetic traces of programs/predictors.cpp."""

import json
from functools import cache

import pytest

from tests.support import ROOT, run

pytestmark = pytest.mark.xdist_group("branch predictors")

SOURCES = ROOT / "ir_features" / "emulator" / "runtime" / "branches"
DRIVER = ROOT / "tests" / "ir_features" / "emulator" / "programs" / "predictors.cpp"

PERCEPTRONS = ["perceptron-8k", "perceptron-32k", "perceptron-unbounded"]
NETWORKS = ["network-8k", "network-32k", "network-unbounded"]
TAGES = ["tage-sc-l-32k", "tage-sc-l-unbounded"]
ALL = [*PERCEPTRONS, *NETWORKS, *TAGES]
HISTORIES = dict(zip(ALL, [31, 63, 127, 15, 31, 63, 640, 2000], strict=True))


def network_bits(inputs, hidden):
    return (hidden * inputs + hidden + 1) * 8


def tage_sc_l_bits(*, bimodal, tables, index, tag, history, corrector, local, loops, loop_tag, trip):
    entries = bimodal * 2 + tables * 2**index * (tag + 3 + 2)
    histories = history + 16 + tables * (index + tag + (tag - 2))
    registers = 4 + index + 16
    corrector_bits = 12 * corrector * 6 + local * 16 + 40 + 8 + 6
    loop_bits = loops * (loop_tag + 2 * trip + 4 + 4 + 1) + 7
    return entries + histories + registers + corrector_bits + loop_bits


FIXED_BITS = {
    "perceptron-8k": 255 * 32 * 8 + 31,
    "perceptron-32k": 511 * 64 * 8 + 63,
    "network-8k": 118 * network_bits(16, 4) + 15,
    "network-32k": 164 * network_bits(32, 6) + 31,
    "tage-sc-l-32k": tage_sc_l_bits(
        bimodal=8192, tables=12, index=10, tag=11, history=640,
        corrector=512, local=256, loops=128, loop_tag=10, trip=14,
    ),
    "tage-sc-l-unbounded": tage_sc_l_bits(
        bimodal=131072, tables=16, index=15, tag=16, history=2000,
        corrector=32768, local=16384, loops=8192, loop_tag=16, trip=24,
    ),
}  # fmt: skip
BITS_PER_BRANCH = {"perceptron-unbounded": 64 + 128 * 12, "network-unbounded": 64 + network_bits(64, 8)}


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    """Built as one translation unit, like the runtime."""
    executable = tmp_path_factory.mktemp("predictors") / "predictors"
    includes = [word for source in sorted(SOURCES.glob("*.cpp")) for word in ("-include", source)]
    run(["g++", "-std=c++17", "-O2", "-I", SOURCES, *includes, DRIVER, "-o", executable])
    return executable


@pytest.fixture(scope="session")
def results(driver):
    return cache(lambda *arguments: json.loads(run([driver, *arguments]).stdout))


@pytest.fixture(scope="session")
def accuracy(results):
    def of(names, *trace):
        return [results(*trace)[name]["accuracy"] for name in names]

    return of


def test_the_eight_come_in_order(results):
    assert list(results("random", 8))[:8] == ALL


def test_a_run_repeats_exactly(driver, results):
    assert json.loads(run([driver, "random", 8]).stdout) == results("random", 8)


def test_random_outcomes_stay_near_half(accuracy):
    assert accuracy(ALL, "random", 8) == pytest.approx([0.5] * 8, abs=0.01)


@pytest.mark.parametrize("percent_taken", [10, 90])
def test_a_biased_branch_is_predicted_by_its_bias(accuracy, percent_taken):
    assert accuracy(ALL, "biased", percent_taken) == pytest.approx([0.9] * 8, abs=0.01)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("inputs", [2, 6])
def test_xor_defeats_only_the_perceptrons(accuracy, inputs, seed):
    assert max(accuracy(PERCEPTRONS, "xor", inputs, seed)) < 0.55
    assert min(accuracy(NETWORKS + TAGES, "xor", inputs, seed)) > 0.98


def test_noise_does_not_stop_later_learning(accuracy):
    assert min(accuracy(NETWORKS + TAGES, "xor_after_noise", 4)) > 0.98


def test_a_long_run_is_soon_unlearned(accuracy):
    assert min(accuracy(ALL, "reversal", 50000)) > 0.97


@pytest.mark.parametrize("distance", [1, 5, 12])
def test_constant_branches_do_not_hide_a_correlated_one(accuracy, distance):
    assert min(accuracy(ALL, "echo", distance)) > 0.99


@pytest.mark.parametrize("name", ALL)
def test_the_history_is_exactly_as_long_as_counted(accuracy, name):
    assert accuracy([name], "echo", HISTORIES[name])[0] > 0.95
    assert accuracy([name], "echo", HISTORIES[name] + 1)[0] < 0.7


def test_the_corrector_learns_from_a_branchs_own_history(accuracy):
    assert max(accuracy(["tage-32k", "tage-unbounded"], "periodic", 40)) < 0.6
    assert min(accuracy(["tage-sc-32k", "tage-sc-unbounded", *TAGES], "periodic", 40)) > 0.99


@pytest.mark.parametrize("trace", ["loop_exits", "inverted_loop_exits"])
def test_only_the_loop_predictor_learns_a_trip_count_beyond_the_history(accuracy, trace):
    assert accuracy(TAGES, trace, 5000) == [1, 1]
    assert max(accuracy(["tage-sc-32k", "tage-sc-unbounded", *PERCEPTRONS, *NETWORKS], trace, 5000)) == 0


def test_the_loop_predictor_does_not_exit_early(accuracy):
    assert accuracy(TAGES, "loop_bodies", 5000) == [1, 1]


def test_a_trip_count_must_fit_its_counter(accuracy):
    assert accuracy(TAGES, "loop_exits", 2**14) == [1, 1]
    assert accuracy(TAGES, "loop_exits", 2**14 + 1) == [0, 1]


def test_weights_and_counters_saturate_at_their_widths(driver):
    rows = [[int(word) for word in line.split()] for line in run([driver, "ranges"]).stdout.splitlines()]
    assert [row[0] for row in rows] == [2, 3, 6, 8, 12]
    for bits, *extremes in rows:
        centred = 2 ** min(bits, 8) - 1
        assert extremes == [-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, -centred, centred]


@pytest.mark.parametrize("family", [PERCEPTRONS, NETWORKS, TAGES], ids=["perceptron", "network", "tage-sc-l"])
def test_more_branches_than_entries_hurt_the_small_ones(accuracy, family):
    assert min(accuracy(family, "crowd", 50)) > 0.99
    *bounded, unbounded = accuracy(family, "crowd", 40000)
    assert bounded == sorted(bounded)
    assert bounded[-1] < 0.92
    assert unbounded > 0.99


@pytest.mark.parametrize("trace", [("random", 8), ("crowd", 50), ("crowd", 40000)], ids=str)
def test_storage_follows_the_geometry_and_the_number_of_branches(results, trace):
    growing = {name: trace[1] * bits + HISTORIES[name] for name, bits in BITS_PER_BRANCH.items()}
    assert {name: results(*trace)[name]["bits"] for name in ALL} == FIXED_BITS | growing


@pytest.mark.parametrize("name", [name for name in ALL if name.endswith("k")])
def test_a_budget_is_kept_and_nearly_used(results, name):
    budget = int(name.rpartition("-")[2].removesuffix("k")) * 1024 * 8
    assert 0.99 * budget < results("random", 8)[name]["bits"] <= budget


def test_the_docs_give_the_bits():
    lines = (ROOT / "docs/studies/predictors.md").read_text().splitlines()
    for name, bits in (FIXED_BITS | BITS_PER_BRANCH).items():
        assert f"{bits:,}" in next(line for line in lines if line.startswith(f"| `{name}`"))
