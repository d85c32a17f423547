"""Spells what `Sweeps` found as calls of runtime_hook/ranges.cuh, which one copy can make before the loop."""

from collections.abc import Mapping

from clangpass.analysis.counted_loops import Counted
from clangpass.analysis.sweeps import Sweep, Sweeps
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Type, Variable
from clangpass.transform.plan.terms import Local, Support, Syntax, Term, Written

_TYPE_NAMES = {"INT": "int", "LONG": "long", "LONGLONG": "long long"}


class Ranges:
    def __init__(self, sweeps: Sweeps) -> None:
        self._sweeps = sweeps
        self.counter_span = Local("span", sweeps.loop.counter)

    def written(self, node: Expr, copy: int, given: Mapping[Variable, Term] | None = None) -> Written:
        """With their values for the variables that the loop declares."""
        replaced = []
        for use in (each for each in node.walk() if isinstance(each, tree.Name)):
            if given and use.variable in given:
                replaced.append((use, given[use.variable]))
            elif value := self._sweeps.inner_value(use.variable):
                replaced.append((use, _converted(self.written(value, copy, given), use.variable.type)))
        return Written(node, copy, tuple(replaced))

    def in_turn(self, place: Expr, copy: int, turn: int) -> Written:
        """Counted from the turn that the counter is at."""
        loop = self._sweeps.loop
        assert isinstance(loop.step, int)
        distance = turn * loop.step * (1 if loop.is_rising else -1)
        moved = Syntax(f"({{}} {'-' if distance < 0 else '+'} {abs(distance)})", (Written(loop.counter),))
        return self.written(place, copy, {loop.counter.variable: moved} if turn else None)

    def has_turn(self, loop: Counted, copy: int) -> Term:
        bound = Syntax("({})", (self.written(loop.bound, copy),))
        return Syntax(f"({{}} {loop.operator} {{}})", (self._first(loop, copy), bound))

    def span(self, loop: Counted, copy: int = 0) -> Term:
        step = Syntax(str(loop.step)) if isinstance(loop.step, int) else self._value(loop.step, copy)
        function = f"{'rising' if loop.is_rising else 'falling'}<{loop.gap}>"
        return Support(function, (self._first(loop, copy), self._value(loop.bound, copy), step))

    def addresses(self, sweep: Sweep, copy: int) -> Term:
        match sweep.operation:
            case "element":
                return Support("element", (self.addresses(sweep.parts[0], copy), self._values(sweep.parts[1], copy)))
            case "row":
                return Support("start_of", (self.addresses(sweep.parts[0], copy),))
        assert sweep.node
        pattern = "__builtin_addressof({})" if sweep.operation == "place" else "({})"
        return Support("start_of", (Syntax(pattern, (self.written(sweep.node, copy),)),))

    def _values(self, sweep: Sweep, copy: int) -> Term:
        parts = tuple(self._values(each, copy) for each in sweep.parts)
        match sweep:
            case Sweep(loop=Counted() as loop):
                return self.counter_span if loop is self._sweeps.loop else self.span(loop, copy)
            case Sweep(operation="as", node=Expr() as node):
                return Support(f"as<{_name_of(node.type)}>", parts)
            case Sweep(node=Expr() as node):
                return Support(sweep.operation, (*parts, self._value(node, copy)))
            case Sweep(operation="times"):
                return Support("times", (*parts, Syntax(str(1 << sweep.shift))))
        return Support(sweep.operation, parts)

    def _first(self, loop: Counted, copy: int) -> Term:
        if loop is self._sweeps.loop:
            return Written(loop.counter)
        assert loop.first
        return _converted(self.written(loop.first, copy), loop.counter.type)

    def _value(self, node: Expr, copy: int) -> Term:
        return Syntax("+({})", (self.written(node, copy),))


def _name_of(integer: Type) -> str:
    return "unsigned " * integer.number.startswith("U") + _TYPE_NAMES[integer.number.removeprefix("U")]


def _converted(value: Term, declared: Type) -> Term:
    return Syntax(f"(({_name_of(declared)})({{}}))" if declared.is_wide_integer else "({})", (value,))
