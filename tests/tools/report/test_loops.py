"""Long loops, calls and thin evidence do not make a report say what is not so."""

import json
from pathlib import Path

import pytest

from tests.support import CLANGPASS, FLAGS, run

pytestmark = pytest.mark.xdist_group("report loops")
SOURCE = Path(__file__).with_name("loops.cu")


def line(text):
    return SOURCE.read_text().partition(text)[0].count("\n") + 1


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    program = tmp_path_factory.mktemp("loops") / "loops"
    run(["nvcc", *FLAGS, "-lineinfo", SOURCE, "-o", program])
    done = run([CLANGPASS, "report", "--json", "--branches", "-o", "-", "--run", program], cwd=program.parent)
    return {each["name"]: each["dynamic"] for each in json.loads(done.stdout)["kernels"]}


def test_the_late_turns_of_a_long_loop_count(traced):
    busy, scatters, splits = (traced[name] for name in ("one_busy_block", "scatters_late", "splits_late"))
    (traffic,) = busy["traffic"]
    assert traffic["pattern"] == "column"
    assert sum(row[0] for row in traffic["matrix"]) == pytest.approx(4 * 200000, rel=0.02)
    assert scatters["counts"]["original"]["sectors"] == pytest.approx(4 * 1024 + (4 + 32) * 9216 / 2, rel=0.15)
    assert max(each["divergence"] for each in splits["branches"]) == pytest.approx(0.9, abs=0.01)
    assert splits["counts"]["original"]["atomics"] == 16 * 9216
    assert [each["sampled"] for each in (busy, scatters, splits, traced["calls_twice"])] == [True, True, True, False]


def test_an_inlined_helper_is_a_span_of_its_own(traced):
    _, loop = traced["calls_inlined"]["regions"]
    assert [each["first"] for each in loop["spans"]] == [line("// the loop"), line("float inlined")]
    assert loop["spans"][1]["last"] == line("float inlined")


def test_a_function_that_is_called_twice_makes_no_loop(traced):
    _, loop = traced["calls_twice"]["regions"]
    assert (loop["turns"], loop["spans"][0]["first"]) == (50, line("// its only loop"))


@pytest.mark.parametrize("name", ["random_later", "random_briefly"])
def test_a_branch_is_not_regular_for_want_of_evidence(name, traced):
    assert [each["kind"] for each in traced[name]["branches"]] == ["divergent"]
