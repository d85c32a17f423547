"""Finds, before a loop runs, how each of its accesses will move. Unlike `Affine`, it is exact.

    for (k = 0; k < depth; ++k) c[i] += a[i * depth + k] * x[col[k]];

`c[i]` stands still. `a[...]` sweeps a range, one element a turn. Of `x[...]` nothing is known.
"""

from dataclasses import dataclass
from typing import Literal

from clangpass.analysis import flow
from clangpass.analysis.addresses.places import is_argument, is_shared, origin_of
from clangpass.analysis.counted_loops import Counted, counted, is_integer
from clangpass.analysis.facts import Facts
from clangpass.analysis.moving import (
    always_evaluated,
    bound_to_references,
    changed_by,
    declares_types,
    is_harmless,
    mentions_escaped,
)
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, Stmt, Variable, unparenthesized

_ADDRESSES = (Kind.POINTER, Kind.ARRAY)
_MAX_NODES = 2000
_MAX_STEPS = 20_000
_MAX_SHIFT = 31


@dataclass(frozen=True)
class Sweep:
    """An integer or an address, as sums and products of the counters and of what stays the same."""

    operation: Literal["point", "place", "counter", "plus", "minus", "negated", "times", "as", "element", "row"]
    parts: "tuple[Sweep, ...]" = ()
    node: Expr | None = None
    """What stays the same: a point's value, a place or a factor. For `as`, it has the new type."""
    loop: Counted | None = None
    shift: int = 0
    """For `times` with no factor."""

    @property
    def stands(self) -> bool:
        return self.operation in ("point", "place")

    @property
    def slope(self) -> int | None:
        """In elements, for each step of one in its counter. None unless the code spells it as a constant."""
        slopes = [each.slope for each in self.parts]
        if None in slopes or self.operation == "row":
            return None
        one, other = (*(each or 0 for each in slopes), 0, 0)[:2]
        if self.operation == "times":
            factor = getattr(self.node, "integer", None) if self.node else 1 << self.shift
            return None if factor is None else one * factor
        return {"counter": 1, "minus": one - other, "negated": -one}.get(self.operation, one + other)


class Sweeps:
    """For a loop that has no effect but on variables and by plain stores."""

    def __init__(self, facts: Facts, loop: Counted) -> None:
        self._facts, self._scope, self._types, self.loop = facts, facts.scope, facts.effects.types, loop
        summaries = [facts.effects.of(each) for each in _repeated(loop.loop)]
        self.stores = [unparenthesized(each.target) for summary in summaries for each in summary.stores]
        self.loads = [each for summary in summaries for each in summary.loads]
        self._first_store_end = min((each.end for summary in summaries for each in summary.stores), default=None)
        self._changing = changed_by(facts, [loop.loop.body]) | {loop.counter.variable}
        self._loaded, self._steps = set(self.loads), 0
        self.inner = {each: counted(each, self._scope) for each in loop.loop.body.walk() if isinstance(each, tree.Loop)}
        hinted = (each.target for summary in summaries for each in summary.stores if each.hint)
        self._bound = bound_to_references(loop.loop).union(hinted)
        self._discardable = [each for each in loop.loop.body.walk() if isinstance(each, tree.If) and each.is_constexpr]
        """What stands there may not even compile for this instantiation."""
        self._certain: set[Node] = set()
        self.must_run: list[Counted] = []
        """Inner loops, the outer ones first. What is certain in them is so only if these have a turn."""
        self.read_early: dict[Expr, None] = {}
        """The pointers and bounds in memory that the sweeps are made from. They hold only while these do not change."""
        assert loop.loop.condition
        self._certain.update(always_evaluated(loop.loop.condition))
        self._note_certain(flow.inside(loop.loop.body))

    @classmethod
    def of(cls, facts: Facts, loop: tree.Loop) -> "Sweeps | None":
        found = counted(loop, facts.scope)
        nodes = list(loop.body.walk())
        if not found or len(nodes) > _MAX_NODES or flow.returns(loop) or declares_types([loop]):
            return None
        for summary in map(facts.effects.of, _repeated(loop)):
            if len(summary.effects) != len(summary.stores) + len(summary.assigned):
                return None
        if mentions_escaped(facts, loop):
            return None
        sweeps = cls(facts, found)
        return sweeps if sweeps._has_steady_ends(found) else None

    def is_certain(self, node: Node) -> bool:
        """Whether every turn evaluates it."""
        return node in self._certain

    def is_inner(self, variable: Variable) -> bool:
        body = self.loop.loop.body
        return body.start <= variable.name_offset < body.end

    def of_place(self, place: Expr) -> Sweep | None:
        """It covers the whole element where the place is a member of one that moves."""
        if any(each.start <= place.start < each.end for each in self._discardable) or place in self._bound:
            return None
        origin = origin_of(place, self._scope)
        # Once its address is compared, an array of the thread's own could no longer be kept in registers.
        if not (is_argument(origin) or is_shared(origin) or isinstance(origin, tree.Global)):
            return None
        if isinstance(place, tree.Call):
            is_read_only = [each.name for each in place.callees[:1]] == ["__ldg"]
            return (
                self._pointer(place.arguments[0]) if is_read_only and not self._facts.effects.is_helper(place) else None
            )
        return self._place(place)

    def _place(self, place: Expr) -> Sweep | None:
        place = unparenthesized(place)
        is_bitfield = isinstance(place, tree.Member) and place.is_bitfield
        if not is_bitfield and self._has_steady_address(place):
            return Sweep("place", node=place)
        match place:
            case tree.Member(base=Expr() as base) if self._types.of(place).kind is not Kind.ARRAY:
                return self._pointer(base) if place.is_arrow else self._place(base)
            case tree.Subscript():
                return self._element(place.base, place.index)
            case tree.Unary(operator="*"):
                return self._pointer(place.operand)
        return None

    def _element(self, base: Expr, index: Expr) -> Sweep | None:
        pointer, position = self._pointer(base), self._integer(index)
        return Sweep("element", (pointer, position)) if pointer and position else None

    def _pointer(self, node: Expr) -> Sweep | None:
        node = unparenthesized(node)
        if self._types.of(node).kind not in _ADDRESSES:
            return None
        if self._is_steady(node):
            return Sweep("point", node=node)
        match node:
            case tree.Name() if value := self.inner_value(node.variable):
                return self._pointer(value)
            case tree.Subscript() if self._types.of(node).kind is Kind.ARRAY:
                return Sweep("row", (rows,)) if (rows := self._element(node.base, node.index)) else None
            case tree.Unary(operator="&") if isinstance(place := unparenthesized(node.operand), tree.Subscript):
                return self._element(place.base, place.index)
            case tree.Binary(operator="+"):
                return self._element(node.left, node.right) or self._element(node.right, node.left)
        return None

    def _integer(self, node: Expr) -> Sweep | None:
        node = unparenthesized(node)
        if not is_integer(node.type):
            return None
        if self._is_steady(node):
            return Sweep("point", node=node)
        match node:
            case tree.Name() if loop := self._counting(node):
                return Sweep("counter", loop=loop)
            case tree.Name() if value := self.inner_value(node.variable):
                return self._converted(value, node)
            case tree.Cast(to_reference=False):
                return self._converted(node.operand, node)
            case tree.Unary(operator="-") if operand := self._integer(node.operand):
                return Sweep("negated", (operand,))
            case tree.Binary(operator="<<", right=tree.Literal(integer=int(bits))) if 0 <= bits < _MAX_SHIFT:
                return Sweep("times", (left,), shift=bits) if (left := self._integer(node.left)) else None
            case tree.Binary(operator="+" | "-" | "*"):
                left, right = self._integer(node.left), self._integer(node.right)
                if left and right and node.operator != "*":
                    return Sweep("plus" if node.operator == "+" else "minus", (left, right))
                if left and right and (left.stands or right.stands):
                    return Sweep("times", (left,), right.node) if right.stands else Sweep("times", (right,), left.node)
        return None

    def _converted(self, value: Expr, to: Expr) -> Sweep | None:
        sweep = self._integer(value) if to.type.is_wide_integer else None
        return sweep and Sweep("as", (sweep,), to)

    def _counting(self, use: tree.Name) -> Counted | None:
        if use.variable is self.loop.counter.variable:
            return self.loop
        for loop in filter(None, self.inner.values()):
            if loop.counter.variable is use.variable and loop.loop.body.start <= use.start < loop.loop.end:
                return loop if self._has_steady_ends(loop) else None
        return None

    def inner_value(self, variable: Variable) -> Expr | None:
        """What can be written for a variable that the loop declares."""
        declared, value = variable.type, variable.value
        if not (value and self.is_inner(variable) and self._scope.is_fixed(variable)):
            return None
        if declared.kind is Kind.POINTER and declared.element and (given := value.type.element):
            is_alike = (declared.element.number, declared.element.record) == (given.number, given.record)
            return value if is_alike and declared.element.kind is given.kind is not Kind.ARRAY else None
        return value if declared.is_wide_integer and is_integer(value.type) else None

    def _has_steady_ends(self, loop: Counted) -> bool:
        parts = [loop.bound, loop.step, *([] if loop is self.loop else [loop.first])]
        return all(isinstance(each, int) or (each and self._is_steady(each)) for each in parts)

    def _is_steady(self, node: Expr) -> bool:
        """Whether it has one value in all turns, and can be worked out before the first."""
        node, kind = unparenthesized(node), self._types.of(node).kind
        self._steps += 1
        if self._steps > _MAX_STEPS or not self._facts.effects.of(node).is_pure:
            return False
        if node in self._loaded:
            return self._can_be_read_early(node)
        if kind is Kind.ARRAY or (isinstance(node, tree.Unary) and node.operator == "&"):
            return self._has_steady_address(
                node.operand if isinstance(node, tree.Unary) and node.operator == "&" else node
            )
        match node:
            case tree.Literal():
                return not any(isinstance(each, tree.Name) and self.is_inner(each.variable) for each in node.walk())
            case tree.Name() if self.is_inner(node.variable):
                return bool(value := self.inner_value(node.variable)) and self._is_steady(value or node)
            case tree.Name():
                is_set = node.variable not in self._facts.maybe_unset or self.is_certain(node)
                return is_set and node.variable not in self._changing and self._scope.is_in_sight(node.variable)
            case tree.Builtin() | tree.Global():
                return True
        # Worked out by itself, a floating-point sum might be fused otherwise.
        is_exact = kind is not Kind.NUMBER or is_integer(node.type)
        is_safe = is_harmless(node) or (self.is_certain(node) and isinstance(node, tree.Binary | tree.Call))
        return is_exact and is_safe and all(map(self._is_steady, tree.operands(node)))

    def _has_steady_address(self, place: Expr) -> bool:
        match place := unparenthesized(place):
            case tree.Name():
                is_memory = place.variable.type.kind is Kind.REFERENCE or place.variable.is_shared
                return is_memory and not self.is_inner(place.variable)
            case tree.Global():
                return True
            case tree.Member(base=Expr() as base, is_arrow=False):
                return self._has_steady_address(base)
            case tree.Member(base=Expr()) | tree.Subscript() | tree.Unary(operator="*"):
                return all(map(self._is_steady, tree.operands(place)))
        return False

    def _can_be_read_early(self, load: Expr) -> bool:
        """A pointer that a store may have replaced by then could lead nowhere."""
        is_chained = any(each in self._loaded for each in load.walk() if each is not load) or any(
            isinstance(each, tree.Name) and self.is_inner(each.variable) for each in load.walk()
        )
        is_in_time = not is_chained or self._first_store_end is None or load.end <= self._first_store_end
        is_scalar = self._types.of(load).is_scalar and not isinstance(load, tree.Call)
        if not (is_in_time and is_scalar and self.is_certain(load) and (sweep := self.of_place(load)) and sweep.stands):
            return False
        self.read_early[load] = None
        return True

    def _note_certain(self, statements: list[Stmt]) -> None:
        for statement in statements:
            match statement:
                case tree.Block():
                    self._note_certain(statement.statements)
                case tree.Declaration() | tree.ExprStmt():
                    self._certain.update(always_evaluated(statement))
                case tree.If(is_constexpr=False) if statement.children[0] is statement.condition:
                    self._certain.update(always_evaluated(statement.condition))
                case tree.Loop(init=Stmt() as init, condition=Expr() as condition) if loop := self.inner[statement]:
                    self._certain.update(always_evaluated(init), always_evaluated(condition))
                    if self._has_steady_ends(loop):
                        self.must_run.append(loop)
                        self._note_certain(flow.inside(statement.body))
            if flow.loop_jumps(statement):
                return


def _repeated(loop: tree.Loop) -> list[Node]:
    return [each for each in (loop.condition, loop.body, loop.step) if each]
