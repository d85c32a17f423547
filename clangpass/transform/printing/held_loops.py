"""Writes out the versions of a loop that holds places in registers. passes/holding.py shows them."""

from dataclasses import replace

from clangpass.frontend.tree import Node
from clangpass.transform.plan.steps import Alone, Block, Guard, Held, HeldLoop, Let, Repeat, SharedLoop, StandIn, Step
from clangpass.transform.plan.terms import Syntax, Term, Written

_ROLLED, _UNROLLED = Syntax("#pragma unroll 1"), Syntax("#pragma unroll")


def versions_of(held: HeldLoop, own_pragma: Node | None) -> Step:
    loop, pragma = held.loop, Written(own_pragma) if own_pragma else None
    assert loop.condition and loop.step
    step = Written(loop.step)

    def remaining(steps: list[Step], pragma: Term | None) -> Step:
        assert loop.condition
        return Repeat(steps, Syntax("for (; {}; {})", (Written(loop.condition), step)), pragma, at=loop)

    steps: list[Step] = [Alone([loop.init], 0)] if loop.init else []
    fast = [remaining(held.steps, pragma)]
    if held.by_turns:
        steps.append(Let(held.turns_left, Syntax("0"), "unsigned"))
        each_turn = Syntax(f"for (unsigned {{0}} = 0; {{0}} < {held.turns}; ++{{0}}, {{1}})", (held.turn, step))
        together = _holding(held.by_turns, [Repeat(held.steps, each_turn, _UNROLLED)])
        header = Syntax(f"for (; {{0}} >= {held.turns}; {{0}} -= {held.turns})", (held.turns_left,))
        fast.insert(0, Repeat(together, header, at=loop))
    if not held.throughout:
        return Block([*steps, *held.tests, *fast])
    slow = remaining(_as_written(held.steps), _ROLLED if held.is_rolled else pragma)
    versions = Guard(_holding(held.throughout, fast), "if", (held.may_hold,)), Guard([slow], "else")
    return Block([*steps, Let(held.may_hold, Syntax("false"), "bool"), *held.tests, *versions])


def _holding(held: Held, steps: list[Step]) -> list[Step]:
    return [*held.loads, Block([StandIn(held.stand_ins), *steps]), *held.stores]


def _as_written(steps: list[Step]) -> list[Step]:
    """The tests of an inner loop leave out what the outer one holds."""
    plain = (SharedLoop(each.steps, each.loop) if isinstance(each, HeldLoop) else each for each in steps)
    return [replace(each, steps=_as_written(each.steps)) if isinstance(each, Block) else each for each in plain]
