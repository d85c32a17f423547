"""A fault planted in a twin is found, and is told from a race in the user's kernel."""

import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.xdist_group("verify-differences")
LINES = (Path(__file__).parent / "wrong.cu").read_text().splitlines()


@pytest.fixture(scope="module")
def outcome(verify):
    return verify("wrong.cu", "--variant", "block:2", "--", "-arch=sm_90", command=(sys.executable, "planting.py"))


@pytest.fixture(scope="module")
def twins(outcome):
    return {name: kernel["twins"][0] for name, kernel in outcome[1].items()}


def test_a_difference_sets_the_status(outcome):
    assert outcome[0] == 1


def test_the_first_difference_has_its_buffer_index_values_and_line(twins):
    difference = twins["planted"]["difference"]
    assert twins["planted"]["verdict"] == "differs"
    assert (difference["buffer"], difference["index"], difference["element"]) == ("pairs", 200, "pairs[200].values[1]")
    assert (difference["original"]["value"], difference["twin"]["value"]) == ("7001.0", "7002.0")
    for side in ("original", "twin"):
        store = difference[side]["stored_by"]
        assert store["file"] == "wrong.cu"
        assert "7001" in LINES[store["line"] - 1]


def test_a_load_one_past_the_end_is_ours(twins):
    assert twins["planted_overrun"]["verdict"] == "differs"
    assert "out-of-bounds global load" in twins["planted_overrun"]["message"]


@pytest.mark.parametrize(
    ("name", "buffer"),
    [
        ("planted_in_sum", "sum"),
        ("planted_beside_race", "out"),
        ("planted_beside_tickets", "out"),
        ("planted_in_text", "printf"),
    ],
)
def test_atomics_and_unrelated_races_excuse_nothing(twins, name, buffer):
    assert (twins[name]["verdict"], twins[name]["difference"]["buffer"]) == ("differs", buffer)


@pytest.mark.parametrize(
    ("name", "element"), [("blocks_race", "total[0]"), ("reads_back", "scratch[0]"), ("shifts_in_place", "x[1]")]
)
def test_a_race_is_the_users(twins, name, element):
    race = twins[name]["race"]
    assert (twins[name]["verdict"], race["element"]) == ("race", element)
    assert {race["first"]["kind"], race["second"]["kind"]} == {"load", "store"}


def test_a_load_that_nvcc_drops_from_the_original_is_not_ours(twins):
    assert twins["lazy_load"]["verdict"] == "verified"


def test_a_buffer_that_is_too_small_for_another_order_is_not_the_users_fault(twins):
    assert twins["first_block_reads"]["verdict"] in ("verified", "order-dependent")
