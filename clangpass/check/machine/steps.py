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
    if len(op.outs) != 1 or "!" in "".join(op.source.operands):
        raise Unsupported(str(op.source))
    return _call(operation, op.outs, op.ins)


def _call(function: Callable[..., object], outs: list[int], ins: list[int]) -> Step:
    """The common numbers of operands are written out, as this is where the time goes."""
    out = outs[0]
    match ins if len(outs) == 1 else None:
        case [a]:

            def step(r: Registers) -> None:
                r[out] = function(r[a])

        case [a, b]:

            def step(r: Registers) -> None:
                r[out] = function(r[a], r[b])

        case [a, b, c]:

            def step(r: Registers) -> None:
                r[out] = function(r[a], r[b], r[c])

        case _:

            def step(r: Registers) -> None:
                results = function(*(r[each] for each in ins))
                for slot, value in zip(outs, results if isinstance(results, tuple) else (results,), strict=True):
                    r[slot] = value

    return step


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
            trace = r[THREAD].trace
            trace.added.add(op)
            if x != y:
                trace.sums.add((x, y, first, second, name) if x < y else (y, x, second, first, name))
        step(r)

    return noted
