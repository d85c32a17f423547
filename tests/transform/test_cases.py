"""Every hazard and speed case gives the right result, and runs the kernel that it should."""

import re

import pytest

from clangpass.records.variant import Variant
from tests.catalog import HAZARDS, MORE_VARIANTS, header, sources
from tests.support import FLAGS, build, emulate, run, variants_run

REFUSED = {"spin_lock_per_block": "may-wait", "wait_for_later_warp": "may-wait"}


def run_both_orders(program, **variables):
    forward, reverse = (variants_run(emulate(program, order=order, **variables)) for order in ("forward", "reverse"))
    assert forward == reverse != []
    return set(forward) - {None}


def coarsens(name, variant):
    return name not in REFUSED and set(variant.strategies) <= set(header(name, "coarsens"))


@pytest.mark.parametrize("name", HAZARDS)
@pytest.mark.parametrize("forced", ["thread:4", "block:4"])
def test_forced(name, forced, tmp_path):
    program = build(tmp_path, sources(name), *header(name, "flags"), force=forced)
    variant = Variant.parse(forced)
    twins = run_both_orders(program)
    assert twins <= {variant.identifier}
    if coarsens(name, variant):
        assert twins
    if name in REFUSED:
        assert not twins
        assert f"[{REFUSED[name]}]" in emulate(program, log=1).stderr


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.full] * bool(place % 4)) for place, name in enumerate(HAZARDS)]
)
def test_default_keeps_these_small_launches(name, tmp_path):
    assert run_both_orders(build(tmp_path, sources(name), *header(name, "flags"))) == set()


@pytest.mark.full
@pytest.mark.parametrize("name", HAZARDS)
def test_plain(name, tmp_path):
    run(["nvcc", *FLAGS, *header(name, "flags"), *sources(name), "-o", tmp_path / "plain"])
    assert run_both_orders(tmp_path / "plain") == set()


@pytest.mark.full
@pytest.mark.parametrize("name", [name for name in HAZARDS if name not in REFUSED])
def test_more_variants(name, tmp_path):
    variants = [Variant.parse(text) for text in MORE_VARIANTS]
    program = build(tmp_path, sources(name), *header(name, "flags"), force=";".join(MORE_VARIANTS))
    twins = set().union(*(run_both_orders(program, pick=index) for index in range(len(variants))))
    assert twins <= {variant.identifier for variant in variants}
    expected = [each for each in variants if len(each.strategies) == 1 and coarsens(name, each)]
    for missing in (each for each in expected if each.identifier not in twins):
        alone = build(tmp_path, sources(name), *header(name, "flags"), force=str(missing))
        log = emulate(alone, log=1).stderr
        blocks = {int(width) for width in re.findall(r"\), \((\d+), 1, 1\)>>>", log)}
        if missing.thread[1] > 1:
            assert blocks and "its threads cooperate, and the factor does not divide" in log
        elif missing.layout == "adjacent":
            assert "adjacent copies would split its warps" in log
        else:
            assert "it needs its warps intact" in log and max(blocks) // missing.thread[0] < 32
