"""Recognises the step of a tree reduction, whose guard keeps the elements that it loads from those that it stores.

if (t < s) p[t] += p[t + s];            if (t % (2 * s) == 0) p[t] += p[t + s];
"""

from clangpass.analysis.array_accesses import ArrayAccesses
from clangpass.analysis.flow import conjuncts
from clangpass.analysis.varying.sources import Trace
from clangpass.frontend import tree
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Expr, Node, unparenthesized

_MAY_DIFFER_BY_THREAD = (tree.Call, tree.Subscript, tree.GroupQuery, tree.OtherExpr)


class ReductionSteps:
    def __init__(self, source: Source, accesses: ArrayAccesses) -> None:
        self._source, self._accesses = source, accesses
        self._differing = Trace(accesses.sources, _may_differ)

    def are_apart(self, guard: tree.If, stored: Expr, loaded: Expr) -> bool:
        """Whether no thread loads what another stores, where both places are in one run of the guard's branch."""
        if not (isinstance(stored, tree.Subscript) and isinstance(loaded, tree.Subscript)):
            return False
        position, sum_ = self._spelled(stored.index), unparenthesized(loaded.index)
        if self._spelled(stored.base) != self._spelled(loaded.base) or self._changes_in(guard, loaded):
            return False
        tests = [test for test, holds in conjuncts(guard.condition) if holds]
        return any(
            self._spelled(first) == position
            and not self._differing.of(distance)
            and any(self._bounds(test, position, self._spelled(distance)) for test in tests)
            for first, distance in _both_ways(sum_, "+")
        )

    def _bounds(self, test: Expr, position: str, distance: str) -> bool:
        if isinstance(test, tree.Binary) and test.operator in ("<", ">"):
            sides = [self._spelled(test.left), self._spelled(test.right)]
            return sides == ([position, distance] if test.operator == "<" else [distance, position])
        return any(
            isinstance(remainder, tree.Binary)
            and (remainder.operator, self._spelled(remainder.left), self._spelled(zero)) == ("%", position, "0")
            and self._spelled(remainder.right) in (f"2*{distance}", f"{distance}*2", f"{distance}<<1")
            for remainder, zero in _both_ways(test, "==")
        )

    def _changes_in(self, guard: tree.If, place: Expr) -> bool:
        used = {node.variable for node in place.walk() if isinstance(node, tree.Name)}
        assigned = self._accesses.summary.assigned.items()
        return any(guard.start <= node.start < guard.then.end and variable in used for node, variable in assigned)

    def _spelled(self, expression: Expr) -> str:
        """A variable that only names `threadIdx.x` is spelled as that."""
        node = unparenthesized(expression)
        if isinstance(node, tree.Name) and node.variable not in self._accesses.summary.assigned.values():
            value = node.variable.value
            if isinstance(value, tree.Member) and isinstance(value.base, tree.Builtin):
                node = value
        return self._source.spelling(node.start, node.end)


def _may_differ(node: Node) -> list[bool]:
    return [True] * (
        isinstance(node, _MAY_DIFFER_BY_THREAD) or (isinstance(node, tree.Builtin) and node.name == "threadIdx")
    )


def _both_ways(node: Expr, operator: str) -> list[tuple[Expr, Expr]]:
    if not (isinstance(node, tree.Binary) and node.operator == operator):
        return []
    left, right = unparenthesized(node.left), unparenthesized(node.right)
    return [(left, right), (right, left)]
