"""Proves that an index counts up by one from a multiple of N, over N adjacent copies.

    threadIdx.x + blockIdx.x * blockDim.x + y * width        if N divides blockDim.x and width

Every partial sum is such a run too. None can wrap around within it, so this holds in any mix of 32 and 64 bits.
A pointer is a multiple if it is aligned for N elements.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from clangpass.analysis.addresses.scope import Scope
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, Type, unparenthesized

_MAX_STEPS = 400
_MAX_SHIFT = 32

Premises = list[Expr | None]
"""The kernel's inputs that must be multiples of N. None stands for the block's size along the axis."""


class Frame(NamedTuple):
    """How a twin runs one scope, at the place where a proof is wanted."""

    is_shared: Callable[[Node], bool]
    fused_loops: list[tree.Loop | None]
    """Those around it, in which all copies have taken as many turns."""
    divided: set[Expr]
    """The divisions of a run along x, of the longest length, by a multiple of that."""


_UNSEEN = Frame(lambda node: False, [], set())


@dataclass
class Runs:
    axis: str
    length: int
    frames: Mapping[Scope, Frame]
    element: Type | None = None
    """What every pointer must point to."""
    _steps: int = 0

    def of_index(self, node: Expr, scope: Scope) -> Premises | None:
        return self._prove(node, scope, is_run=True)

    def of_multiple(self, node: Expr, scope: Scope) -> Premises | None:
        return self._prove(node, scope, is_run=False)

    def of_element(self, base: Expr, index: Expr | None, scope: Scope) -> Premises | None:
        return self._sum(base, index, scope, is_run=True) if index else self.of_index(base, scope)

    def _prove(self, node: Expr, scope: Scope, *, is_run: bool) -> Premises | None:
        self._steps += 1
        if not is_run and isinstance(node, tree.Literal | tree.Global) and node.integer is not None:
            return None if node.integer % self.length else []
        if self._steps > _MAX_STEPS or not self._keeps_low_bits(scope.effects.types.of(node)):
            return None
        if found := scope.resolve(node):
            return self._prove(*found, is_run=is_run)
        if scope.is_input(node):
            return None if is_run else [node]
        match node:
            case tree.Binary(operator="%") if is_run and self.axis == "x" and node in self._frame(scope).divided:
                return []
            case tree.Name() if found := scope.untouched_value(node):
                return self._prove(*found, is_run=is_run)
            case tree.Name() if step := scope.step_of(node, self._frame(scope).fused_loops):
                return self._moved(node, step, scope, is_run=is_run)
            case tree.Member(base=tree.Builtin(name=name)) if node.name == self.axis:
                if name == ("threadIdx" if is_run else "blockDim"):
                    return [] if is_run else [None]
            case tree.Cast(to_reference=False) if self._is_integer(node, scope) and self._is_integer(
                node.operand, scope
            ):
                return self._prove(node.operand, scope, is_run=is_run)
            case tree.Unary(operator="&") if isinstance(place := unparenthesized(node.operand), tree.Subscript):
                return self._sum(place.base, place.index, scope, is_run=is_run)
            case tree.Binary(operator="+"):
                return self._sum(node.left, node.right, scope, is_run=is_run)
            case tree.Binary(operator="-") if self._is_integer(node.right, scope):
                return self._both(node.left, node.right, scope, is_run=is_run)
            case tree.Binary(operator="*") if not is_run:
                pairs = ((node.left, node.right), (node.right, node.left))
                proofs = (self._prove(one, scope, is_run=False) for one, other in pairs if self._is_even(other, scope))
                return min((each for each in proofs if each is not None), key=_doubt, default=None)
            case tree.Binary(operator="<<", right=tree.Literal(integer=int(bits))) if not is_run:
                is_multiple = 0 <= bits < _MAX_SHIFT and (1 << bits) % self.length == 0
                return [] if is_multiple and self._is_even(node.left, scope) else None
        return None

    def _moved(self, use: tree.Name, step: Expr, scope: Scope, *, is_run: bool) -> Premises | None:
        """A loop adds its step any number of times, so that must be a multiple."""
        first, is_input = scope.first_value(use.variable), use.variable.is_parameter and not scope.call
        may_repeat = any(loop and loop.start <= step.start < loop.end for loop in self._frame(scope).fused_loops)
        for step_is_run in (False, True) if is_run and not may_repeat else (False,):
            start_is_run = is_run and not step_is_run
            start: Premises | None = [use] if is_input and not start_is_run else None
            start = self._prove(*first, is_run=start_is_run) if first else start
            if start is not None and (added := self._prove(step, scope, is_run=step_is_run)) is not None:
                return [*start, *added]
        return None

    def _sum(self, left: Expr, right: Expr, scope: Scope, *, is_run: bool) -> Premises | None:
        proof = self._both(left, right, scope, is_run=is_run)
        return self._both(right, left, scope, is_run=True) if proof is None and is_run else proof

    def _both(self, first: Expr, multiple: Expr, scope: Scope, *, is_run: bool) -> Premises | None:
        one = self._prove(first, scope, is_run=is_run)
        other = self._prove(multiple, scope, is_run=False) if one is not None else None
        return None if one is None or other is None else [*one, *other]

    def _is_even(self, node: Expr, scope: Scope) -> bool:
        """Whether it is the same in all copies of a run."""
        self._steps += 1
        summary = scope.effects.of(node)
        if self._steps > _MAX_STEPS or not summary.is_pure or summary.loads:
            return False
        if self._frame(scope).is_shared(node) or scope.is_input(node):
            return True
        if found := scope.resolve(node):
            return self._is_even(*found)
        match node:
            case tree.Member(base=tree.Builtin(name=name)):
                return (name, node.name) != ("threadIdx", self.axis)
            case tree.Literal() | tree.Global():
                return True
            case tree.Binary(operator="/") if self.axis == "x" and node in self._frame(scope).divided:
                return True
            case tree.Unary() | tree.Binary() | tree.Cast() | tree.Conditional():
                return all(self._is_even(each, scope) for each in tree.operands(node))
        return False

    def _frame(self, scope: Scope) -> Frame:
        return self.frames.get(scope, _UNSEEN)

    def _is_integer(self, node: Expr, scope: Scope) -> bool:
        return scope.effects.types.of(node).is_wide_integer

    def _keeps_low_bits(self, own: Type) -> bool:
        if own.kind is Kind.POINTER and own.element and self.element:
            return (own.element.kind, own.element.record) == (self.element.kind, self.element.record)
        return own.is_wide_integer


def _doubt(premises: Premises) -> int:
    return sum(1 if each is None else 2 for each in premises)
