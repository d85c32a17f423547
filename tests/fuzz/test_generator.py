"""The generator, its rules and the shrinker, with no compiler."""

import re

import pytest

from tests.fuzz import forms, library
from tests.fuzz.arrays import kernels as arrays
from tests.fuzz.arrays.views import layout_of
from tests.fuzz.cases import cases_of
from tests.fuzz.program import program
from tests.fuzz.rules import Race, problem
from tests.fuzz.shrink import shrink
from tests.fuzz.tree import BARRIER, Access, Kind, Level, Node, value

SYNC = Node("__syncthreads();", needs=Level.BLOCK, events=(BARRIER,))
SHUFFLE = Node("__syncwarp();", needs=Level.WARP)
FILL, WRITE, READ = (Node("", events=((each, "s"),)) for each in (Access.FILL, Access.WRITE_OWN, Access.READ_ANY))


def block(*statements):
    return Node("", Kind.BLOCK, children=list(statements))


def when(level, *statements):
    return Node("if ($c) $b", Kind.BRANCH, children=[value("c", level), block(*statements)])


def loop(*statements):
    return Node("for (;;) $b", Kind.LOOP, targets=("break", "continue"), children=[block(*statements)])


def jump(level, target):
    return when(level, Node(f"{target};", Kind.JUMP, targets=(target,)))


@pytest.mark.parametrize(
    "statements",
    [
        [loop(WRITE, SYNC, READ, SYNC)],
        [loop(SYNC, jump(Level.THREAD, "continue"))],
        [loop(SYNC, jump(Level.BLOCK, "break"))],
        [FILL, jump(Level.THREAD, "return"), SYNC, READ],
        [jump(Level.WARP, "return"), when(Level.WARP, SHUFFLE)],
    ],
)
def test_rules_allow(statements):
    assert problem(block(*statements)) is None


@pytest.mark.parametrize(
    "statements",
    [
        [WRITE, READ],
        [loop(WRITE, SYNC, READ)],
        [WRITE, when(Level.BLOCK, SYNC), READ],
        [loop(WRITE, jump(Level.BLOCK, "break"), SYNC), READ],
    ],
)
def test_rules_see_races(statements):
    assert isinstance(problem(block(*statements)), Race)


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ([when(Level.WARP, SYNC)], "not all of the group"),
        ([loop(SYNC, jump(Level.THREAD, "break"))], "not all of the group"),
        ([jump(Level.THREAD, "return"), SHUFFLE], "lanes have left"),
        ([jump(Level.THREAD, "return"), FILL], "unwritten"),
        ([jump(Level.BLOCK, "break")], "nowhere to go"),
        ([Node("limit = $u;", children=[value("threadIdx.x", Level.THREAD)])], "diverges"),
        ([when(Level.BLOCK, Node("int v1;", declares=("v1",))), Node("v1++;")], "v1 is not declared"),
    ],
)
def test_rules_reject(statements, message):
    assert message in str(problem(block(*statements)))


def test_a_seed_gives_one_program():
    assert program(cases_of(7)) == program(cases_of(7)) != program(cases_of(8))


def test_kernels_obey_the_rules_and_use_every_feature_and_helper():
    cases = [case for seed in range(900) for case in cases_of(seed, 1)]
    assert [case.seed for case in cases if problem(case.body)] == []
    tables = (forms.VALUES, forms.COLLECTIVES, forms.BARRIERS, forms.STATEMENTS, forms.LOCALS, forms.SHARED)
    features = {feature for table in (*tables, forms.COMPOUNDS) for feature in table} - {forms.ALWAYS}
    features.update(arrays.GUARDS, arrays.ARGUMENTS, *arrays.STATEMENTS, ["formulas"])
    assert features <= {feature for case in cases for feature in case.features}
    text = program(cases)
    assert [name for name, definition in library.DEFINITIONS.items() if definition not in text] == []


@pytest.mark.parametrize("only", ["", "arrays"])
def test_many_kernels_add_a_product_of_parameters(only):
    product = re.compile(r"(gain|bias)\)? \* (\w+\()?(gain|bias)\)? [+-]|[+-] (gain|bias) \* (gain|bias)")
    bodies = [cases_of(seed, 1, only=only)[0].body for seed in range(0, 500, 5)]
    assert sum(any(product.search(node.text) for node in body.walk()) for body in bodies) >= 5


def test_array_arguments_are_aligned_at_first_and_then_not():
    for seed in range(100):
        [case] = cases_of(seed, 1, only="arrays")
        views = case.signature.views
        aligned, _, shifted, _ = (layout_of(case.signature, each.sizing, (64, 4)).addresses for each in case.launches)
        assert all(offset % view.element.alignment == 0 for view, (_, offset) in zip(views, shifted, strict=True))
        assert aligned[0] == (0, 0)
        assert aligned != shifted or any(view.partner is not None for view in views)
        shares_a_buffer = len({buffer for buffer, _ in shifted}) < len(views)
        assert shares_a_buffer or not {"in-place", "aliased-outputs", "overlapping", "side-by-side"} & {*case.features}


def test_shrinking_keeps_the_rules_and_ends_at_what_matters():
    def reads_a_neighbour(case):
        return any(access is Access.READ_ANY for node in case.body.walk() for access, _ in node.events)

    def fail(candidates):
        assert not any(problem(case.body) for case in candidates)
        return map(reads_a_neighbour, candidates)

    cases = (case for seed in range(100) for case in cases_of(seed, 1))
    large = next(
        case for case in cases if reads_a_neighbour(case) and {"shared", "warp"} & {*case.features} == {"shared"}
    )
    *_, small = shrink(large, fail)
    assert reads_a_neighbour(small)
    assert small.body.size <= 12 < large.body.size
    assert len(small.launches) == 1
    assert small.launches[0].threads <= 32
    assert any(BARRIER in node.events for node in small.body.walk())
