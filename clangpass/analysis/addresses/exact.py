"""An access's address as a polynomial, and the inequalities that hold wherever it is made.

Unlike `Affine`, it assumes nothing of what it does not understand: that becomes an unknown of its own. It only takes
it that the kernel's integers do not overflow.
"""

from collections.abc import Iterator
from operator import add, mul, sub

from clangpass.analysis import flow
from clangpass.analysis.addresses.polynomial import Atom, Polynomial
from clangpass.analysis.addresses.scope import Scope
from clangpass.analysis.counted_loops import counted
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, unparenthesized

OWN = frozenset(["thread"])
"""The axes of an unknown that may differ between two threads, or two turns."""
_OPERATIONS = {"+": add, "-": sub, "*": mul}
_OPPOSITES = {"<": ">=", ">": "<=", "<=": ">", ">=": "<", "!=": "==", "==": "!="}
_ONE = Polynomial.of(1)
_MAX_ATOMS = 32
_MAX_SHIFT = 30
_LARGEST_CONSTANT = 2**30
"""A larger one may be meant to wrap around."""


def index(name: str) -> Polynomial:
    """Such as `threadIdx.x` or `blockDim.x`."""
    return Polynomial.of(Atom(name, OWN if "Idx" in name else frozenset()))


class Exact:
    """For the kernel's own body."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._types = scope, scope.effects.types
        self._parents = {child: node for node in scope.body.walk() for child in node.children}
        self._known: dict[tuple[Expr, Scope], Polynomial] = {}

    def address(self, place: Expr) -> Polynomial | None:
        """In elements. None where control could reach it in ways that `conditions` does not follow."""
        if any(isinstance(each, tree.OtherStmt | tree.NestedScope) for each, _ in self._around(place)):
            return None
        match place:
            case tree.Subscript() if not isinstance(unparenthesized(place.base), tree.Subscript):
                return self._of(place.base, self._scope) + self._of(place.index, self._scope)
            case tree.Unary(operator="*", operand=pointer) | tree.Member(base=Expr() as pointer, is_arrow=True):
                return self._of(pointer, self._scope)
            case tree.Binary() if place.type.element:  # as in `__ldcs(a + i)`
                return self._of(place, self._scope)
        return None

    def conditions(self, node: Node) -> Iterator[Polynomial]:
        """Each is at least zero."""
        for outer, inner in self._around(node):
            match outer:
                case tree.If() if inner in (outer.then, outer.otherwise):
                    yield from self._implied(outer.condition, holds=inner is outer.then)
                case tree.Loop(condition=Expr() as condition) if inner is outer.body:
                    yield from (*self._implied(condition, holds=True), *self._past_first(outer))
                case tree.Block() if isinstance(inner, tree.Stmt):
                    for guard in outer.statements[: outer.statements.index(inner)]:
                        if isinstance(guard, tree.If) and _leaves(guard.then):
                            yield from self._implied(guard.condition, holds=False)

    def _around(self, node: Node) -> Iterator[tuple[Node, Node]]:
        while node in self._parents:
            yield self._parents[node], node
            node = self._parents[node]

    def _past_first(self, loop: tree.Loop) -> Iterator[Polynomial]:
        found = counted(loop, self._scope)
        if found and found.first and isinstance(found.step, int):
            distance = self._of(found.counter, self._scope) - self._of(found.first, self._scope)
            yield distance * Polynomial.of(1 if found.is_rising else -1)

    def _implied(self, condition: Expr, *, holds: bool) -> Iterator[Polynomial]:
        for test, outcome in flow.conjuncts(condition, holds=holds):
            if not (isinstance(test, tree.Binary) and test.operator in _OPPOSITES):
                continue
            sides = [self._of(each, self._scope) for each in (test.left, test.right)]
            is_unsigned = any(each.type.number.startswith("U") for each in (test.left, test.right))
            # Programs count on `i - 1 < n` to fail for an unsigned zero.
            may_wrap = is_unsigned and any(map(_may_be_negative, sides))
            if may_wrap or not (test.left.type.is_wide_integer and test.right.type.is_wide_integer):
                continue
            operator, gap = test.operator if outcome else _OPPOSITES[test.operator], sides[1] - sides[0]
            opposite = Polynomial() - gap
            by_operator = {
                "<": [gap - _ONE],
                "<=": [gap],
                ">": [opposite - _ONE],
                ">=": [opposite],
                "==": [gap, opposite],
            }
            yield from by_operator.get(operator, ())

    def _of(self, node: Expr, scope: Scope) -> Polynomial:
        if (node, scope) not in self._known:
            unknown = Atom(f"?{node.start}:{node.end}:{len(self._known)}", OWN, is_address=bool(node.type.element))
            self._known[node, scope] = Polynomial.of(unknown)
            value = self._understand(node, scope)
            if value is not None and len(value.atoms) <= _MAX_ATOMS:
                self._known[node, scope] = value
        return self._known[node, scope]

    def _understand(self, node: Expr, scope: Scope) -> Polynomial | None:
        declared = self._types.of(node)
        if not (declared.is_wide_integer or declared.kind in (Kind.POINTER, Kind.ARRAY)):
            return None
        if found := scope.resolve(node):
            given = self._types.of(found[0])
            is_alike = (given.element and (given.element.number, given.element.record)) == (
                declared.element and (declared.element.number, declared.element.record)
            )
            return self._of(*found) if is_alike else None
        if scope.is_input(node):
            return Polynomial.of(
                Atom(scope.effects.source.spelling(node.start, node.end), input=node, is_address=bool(declared.element))
            )
        match node:
            case tree.Literal(integer=int(value)) | tree.Global(integer=int(value)):
                return Polynomial.of(value) if abs(value) < _LARGEST_CONSTANT else None
            case tree.Name(variable=tree.Variable(is_shared=True)) | tree.Global() if declared.kind is Kind.ARRAY:
                name = f"{node.variable.name}@{node.variable.name_offset}" if isinstance(node, tree.Name) else node.name
                return Polynomial.of(Atom(name, is_address=True))
            case tree.Literal() if not node.children:  # a template's argument
                return Polynomial.of(Atom(scope.effects.source.spelling(node.start, node.end)))
            case tree.Member(base=tree.Builtin(name=name)):
                return index(f"{name}.{node.name}")
            case tree.Name() if scope is self._scope and (loop := self._loop_counted_by(node)):
                return Polynomial.of(Atom(f"{node.variable.name}@{loop.start}", OWN))
            case tree.Cast() if declared.is_wide_integer and node.operand.type.is_wide_integer:
                return self._of(node.operand, scope)
            case tree.Unary(operator="&") if isinstance(place := unparenthesized(node.operand), tree.Subscript):
                return self._of(place.base, scope) + self._of(place.index, scope)
            case tree.Binary() if not (node.left.type.element and node.right.type.element):
                return _operate(node, self._of(node.left, scope), self._of(node.right, scope))
        return None

    def _loop_counted_by(self, use: tree.Name) -> tree.Loop | None:
        for outer, inner in self._around(use):
            if isinstance(outer, tree.Loop) and inner in (outer.body, outer.condition):
                found = counted(outer, self._scope)
                if found and found.counter.variable is use.variable:
                    return outer
        return None


def _operate(node: tree.Binary, left: Polynomial, right: Polynomial) -> Polynomial | None:
    if node.operator in _OPERATIONS:
        return Polynomial(_OPERATIONS[node.operator](left, right).terms)
    if node.operator == "<<" and not right.atoms and 0 <= right.constant < _MAX_SHIFT:
        return left * Polynomial.of(1 << right.constant)
    is_constant = not (left.axes or right.axes)
    return (
        Polynomial.of(Atom(f"({left.terms} {node.operator} {right.terms} {node.type.number})")) if is_constant else None
    )


def _may_be_negative(value: Polynomial) -> bool:
    is_signed = (not each.input.type.number.startswith("U") if each.input else each[0] in "?(" for each in value.atoms)
    return any(is_signed) or any(factor < 0 for _, factor in value.terms)


def _leaves(statement: tree.Stmt) -> bool:
    last = flow.inside(statement)[-1:]
    return any(
        isinstance(each, tree.Return) or (isinstance(each, tree.Jump) and each.keyword != "label") for each in last
    )
