"""Turns each instruction that concerns one thread into a function of that thread's registers."""

from collections.abc import Callable

from clangpass.check.machine.accesses import access_step
from clangpass.check.machine.integers import with_carry
from clangpass.check.machine.numbers import format_of, width_of
from clangpass.check.machine.operations import operation_of
from clangpass.check.machine.program import CARRY, THREAD, Op, Registers, Step
from clangpass.check.machine.stops import Unsupported


def step_of(op: Op, fusing: tuple[str, str] | None) -> Step:
    step = access_step(op) or _computation(op)
    if fusing:
        step = _noting_terms(op, fusing, step)
    if not op.guard:
        return step
    guard, wanted = op.guard, op.wanted

    def guarded(r: Registers) -> None:
        if r[guard] & 1 == wanted:
            step(r)

    return guarded


def _computation(op: Op) -> Step:
    if op.opcode in ("mov", "cvta"):
        return _move(op)
    if "cc" in op.modifiers or op.opcode in ("addc", "subc", "madc"):
        return _call(with_carry(op.opcode, op.modifiers), [*op.outs, CARRY], [*op.ins, CARRY])
    operation = operation_of(op.opcode, op.modifiers)
    if len(op.outs) != 1 or any(each[0] == "!" for each in op.source.operands):
        raise Unsupported(str(op.source))
    return _call(operation, op.outs, op.ins)


def _call(function: Callable[..., object], outs: list[int], ins: list[int]) -> Step:
    """The common numbers of operands are written out, as this is where the time goes."""
    out, a, b, c = outs[0], ins[0], ins[1 % len(ins)], ins[-1]

    def of_one(r: Registers) -> None:
        r[out] = function(r[a])

    def of_two(r: Registers) -> None:
        r[out] = function(r[a], r[b])

    def of_three(r: Registers) -> None:
        r[out] = function(r[a], r[b], r[c])

    def of_any(r: Registers) -> None:
        results = function(*(r[each] for each in ins))
        for slot, value in zip(outs, results if isinstance(results, tuple) else (results,), strict=True):
            r[slot] = value

    return (of_one, of_two, of_three)[len(ins) - 1] if len(outs) == 1 and len(ins) <= 3 else of_any


def _move(op: Op) -> Step:
    out, source, count = op.outs[0], op.ins[0], max(len(op.outs), len(op.ins))
    if count == 1:

        def copy(r: Registers) -> None:
            r[out] = r[source]

        return copy
    width = width_of(op.modifiers[-1]) // count
    mask = (1 << width) - 1
    if len(op.outs) > 1:
        return _call(lambda whole: tuple(whole >> width * k & mask for k in range(count)), op.outs, op.ins)
    return _call(lambda *parts: sum((part & mask) << width * k for k, part in enumerate(parts)), op.outs, op.ins)


def _noting_terms(op: Op, fusing: tuple[str, str], step: Step) -> Step:
    """A sum is known by the values of its terms, which are the same however the last one was rounded."""
    name = op.modifiers[-1]
    floating = format_of(name)
    assert floating
    magnitude, infinity, (first, second) = floating.magnitude, floating.infinity, fusing
    a, b, last, sums_product = op.ins[0], op.ins[1], op.ins[-1], len(op.ins) == 3
    multiply = operation_of("mul", (name,))

    def noted(r: Registers) -> None:
        x, y = (multiply(r[a], r[b]) if sums_product else r[a]) & magnitude, r[last] & magnitude
        if 0 < x < infinity and 0 < y < infinity:
            r[THREAD].added.add(op)
        if 0 < x < y < infinity:
            r[THREAD].sums.add((x, y, first, second, name))
        elif 0 < y < x < infinity:
            r[THREAD].sums.add((y, x, second, first, name))
        step(r)

    return noted
