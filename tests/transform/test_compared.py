"""Programs that compare each twin with its original. Every kernel runs under both strategies, or says why not."""

import json
import re

import pytest

from tests.catalog import COMPARED, header
from tests.support import CLANGPASS, FLAGS, WRAPPER, emulate, run

VARIANTS = {"thread": "thread:4", "block": "block:4"}
EMULATED = [name for name in COMPARED if "gpu" not in header(name, "needs")]


def expected_refusals(name):
    calls = re.findall(r"^  COMPARE(?:_IN\(.*\), |\()(\w+).*?(?:// refused: (.*))?$", COMPARED[name].read_text(), re.M)
    return {kernel: dict(each.split("=") for each in refusals.split()) for kernel, refusals in calls}


def twins_run(name, folder, variants):
    command = [WRAPPER, *FLAGS, "-w", *header(name, "flags"), COMPARED[name], "-o", folder / "program"]
    run(command, force=";".join(variants))
    orders = header(name, "order") or ["forward", "reverse"]
    runs = (emulate(folder / "program", order=each, pick=n, log=1) for n in range(len(variants)) for each in orders)
    return {pair for done in runs for pair in re.findall(r"(\w+)(?:<.*>)?<<<.*>>> ran (\S+): forced", done.stderr)}


@pytest.mark.parametrize("name", EMULATED)
def test_twins_match_their_originals(name, tmp_path):
    assert twins_run(name, tmp_path, list(VARIANTS.values())) == {
        (kernel, variant)
        for kernel, refusals in expected_refusals(name).items()
        for strategy, variant in VARIANTS.items()
        if strategy not in refusals
    }


def test_wide_loads_of_odd_structs_see_stores_to_their_fields(tmp_path):
    name, variants = "words_across_structs", ["thread:2,adjacent", "thread:4,adjacent"]
    expected = {(kernel, variant) for kernel in expected_refusals(name) for variant in variants}
    assert twins_run(name, tmp_path, variants) == expected
    original, twin = emulate(tmp_path / "program", pick=1).launches[:2]
    assert twin["global_loads"] < original["global_loads"] * 0.75


def test_adjacent_copies_assume_nothing_of_the_arguments_beside_barriers(tmp_path):
    name, variant = "runs_beside_barriers", "thread:4,adjacent"
    assert twins_run(name, tmp_path, [variant]) == {(kernel, variant) for kernel in expected_refusals(name)}


def test_a_twin_that_merges_no_threads_holds_no_more_than_the_others(tmp_path):
    assert twins_run("held_places", tmp_path, ["remap"]) == {
        (each, "remap") for each in expected_refusals("held_places")
    }


@pytest.mark.full
@pytest.mark.parametrize("name", EMULATED)
def test_both_strategies_together(name, tmp_path):
    ran = twins_run(name, tmp_path, ["thread:2,block:2x2", "thread:4,block:16,strided"])
    assert {kernel for kernel, _ in ran} == {kernel for kernel, codes in expected_refusals(name).items() if not codes}


@pytest.mark.full
@pytest.mark.parametrize("name", COMPARED)
def test_reasons(name):
    command = [CLANGPASS, "analyze", "--json", COMPARED[name], "--", *FLAGS, *header(name, "flags")]
    kernels = json.loads(run(command).stdout)["kernels"]
    assert {each["name"].rpartition("::")[2]: each["refusals"] for each in kernels} == expected_refusals(name)
