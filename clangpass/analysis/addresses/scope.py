"""Looks through variables that never change, into small helpers, and from a helper back to its arguments."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from clangpass.analysis.effects import Effects
from clangpass.analysis.template_types import is_settled
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Function, Kind, Node, Variable, unparenthesized

_MAX_DEPTH = 4


@dataclass(eq=False)
class Scope:
    """A kernel, or a helper at one of its calls."""

    effects: Effects
    function: Function
    call: "tuple[tree.Call, Scope] | None" = None

    @cached_property
    def body(self) -> Node:
        assert self.function.body is not None
        return self.function.body

    @property
    def depth(self) -> int:
        return self.call[1].depth + 1 if self.call else 0

    @cached_property
    def assignments(self) -> dict[Variable, list[tree.Assign]]:
        found = defaultdict(list)
        for node, variable in self.effects.of(self.body).assigned.items():
            assert isinstance(node, tree.Assign)
            found[variable].append(node)
        return found

    @cached_property
    def _late_values(self) -> dict[Variable, Expr]:
        """Of `int i; i = ...;` in one block."""
        found = {}
        for block in (node for node in self.body.walk_own() if isinstance(node, tree.Block)):
            roots = _roots(block)
            declarations = (each for each in block.statements if isinstance(each, tree.Declaration))
            for variable in (variable for each in declarations for variable in each.variables if not variable.value):
                match self.assignments.get(variable):
                    case [tree.Assign(operator="=", target=tree.Name(), value=Expr() as value) as only] if (
                        only in roots
                    ):
                        found[variable] = value
        return found

    @cached_property
    def escaped(self) -> set[Variable]:
        """Those that may change in other ways than by their assignments."""
        types = {each: self.effects.types.of(each) for each in self.effects.of(self.body).escaped}
        return {each for each, declared in types.items() if not (declared.is_const and declared.is_scalar)}

    def is_in_sight(self, variable: Variable) -> bool:
        """Whether nothing but its assignments changes it."""
        declared = self.effects.types.of(variable)
        is_own = not (variable.is_static or variable.is_shared or declared.is_volatile)
        return is_own and variable not in self.escaped and (declared.is_scalar or declared.kind is Kind.PLAIN_RECORD)

    def is_fixed(self, variable: Variable) -> bool:
        return self.is_in_sight(variable) and (variable not in self.assignments or variable in self._late_values)

    def is_input(self, node: Expr) -> bool:
        """Whether it is a parameter of the kernel, or a member of one, and keeps its value."""
        while isinstance(node, tree.Member) and node.base and not (node.is_arrow or node.is_bitfield):
            node = node.base
        is_parameter = isinstance(node, tree.Name) and node.variable in self.function.parameters
        return is_parameter and isinstance(node, tree.Name) and not self.call and self.is_fixed(node.variable)

    def first_value(self, variable: Variable) -> "tuple[Expr, Scope] | None":
        if not variable.is_parameter:
            value = variable.value or self._late_values.get(variable)
            return (value, self) if value else None
        if self.call and variable in self.function.parameters:
            return self.call[0].arguments[self.function.parameters.index(variable)], self.call[1]
        return None

    def untouched_value(self, use: tree.Name) -> "tuple[Expr, Scope] | None":
        """The first value of a variable that changes only after this use, as in `x = i % w;  i /= w;`."""
        variable, changes = use.variable, self.assignments.get(use.variable, [])
        if not (variable.value and not variable.is_parameter and self.is_in_sight(variable)):
            return None
        repeats = any(
            _holds(each, use) and not each.body.start < variable.name_offset < each.end for each in self.loops
        )
        statement = min(
            (each for each in self._statements if _holds(each, use)), key=lambda each: each.end - each.start
        )
        is_first = all(
            each.start >= statement.end or each is getattr(statement, "expression", None) for each in changes
        )
        return (variable.value, self) if is_first and not repeats else None

    @cached_property
    def _statements(self) -> list[Node]:
        return [node for node in self.body.walk() if isinstance(node, tree.Stmt)]

    def step_of(self, use: tree.Name, fused_loops: Collection[Node | None]) -> Expr | None:
        """The only thing ever added to a variable, if it has been added equally often in all copies, at this use."""
        match self.assignments.get(use.variable) if self.is_in_sight(use.variable) else None:
            case [tree.Assign(operator="+=", target=tree.Name(), value=step) as only]:
                pass
            case [
                tree.Assign(operator="=", value=tree.Binary(operator="+", left=tree.Name() as old, right=step)) as only
            ]:
                if old.variable is not use.variable or not isinstance(only.target, tree.Name):
                    return None
            case _:
                return None
        declared = use.variable.name_offset
        loops = [each for each in self.loops if _holds(each, only) and not each.body.start < declared < each.end]
        if not loops:
            blocks = (each for each in self.body.walk_own() if isinstance(each, tree.Block) and _holds(each, use))
            return step if only.end <= use.start and any(only in _roots(each) for each in blocks) else None
        loop = loops[0]
        is_turn = isinstance(loop, tree.Loop) and (only is loop.step or only in _roots(loop.body))
        return step if len(loops) == 1 and is_turn and loop in fused_loops else None

    @cached_property
    def loops(self) -> list[tree.Loop | tree.DoLoop]:
        return [node for node in self.body.walk() if isinstance(node, tree.Loop | tree.DoLoop)]

    def resolve(self, node: Expr) -> "tuple[Expr, Scope] | None":
        """An expression that has the same value, but for a conversion to this one's type."""
        match node:
            case tree.Parenthesized():
                return unparenthesized(node), self
            case tree.Name() if self.is_fixed(node.variable):
                return self.first_value(node.variable)
            case tree.Call(callees=[callee], receiver=None) if is_settled(node) and self.depth < _MAX_DEPTH:
                is_whole = len(callee.parameters) == len(node.arguments) and not callee.is_lambda
                if is_whole and self.effects.pure_body(callee) and (result := _only_result(callee)):
                    return result, Scope(self.effects, callee, (node, self))
        return None


def _holds(outer: Node, inner: Node) -> bool:
    return outer.start <= inner.start < outer.end


def _roots(block: Node) -> set[Expr]:
    statements = block.statements if isinstance(block, tree.Block) else []
    return {each.expression for each in statements if isinstance(each, tree.ExprStmt)}


def _only_result(function: Function) -> Expr | None:
    match function.body:
        case tree.Block(statements=[*before, tree.Return(value=value)]):
            return value if all(isinstance(each, tree.Declaration) for each in before) else None
    return None
