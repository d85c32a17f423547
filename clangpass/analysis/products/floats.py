"""Follows floating-point values through a function: to the products that make them, and to where they enter."""

import re
from collections import defaultdict
from collections.abc import Iterator

from clangpass.analysis.effects import Effects
from clangpass.analysis.varying.sources import Sources, Trace, is_in_memory, variable_in, variables_in
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Function, Kind, Node, Variable, unparenthesized

_FLOATS = ("FLOAT", "DOUBLE", "")
"""A template's numbers have no name."""
_SUMS, _PRODUCTS = ("+", "-", "+=", "-="), ("*", "/", "*=", "/=")
_EXPANDED = re.compile("sqrt|rcp|div")
_NEVER_A_PRODUCT = re.compile(
    r"(__)?(f?(abs|min|max|ma|mod)|floor|ceil|round|rint|trunc|sqrt|sin|cos|ldg|saturate)f?|tex.*|surf.*|atomic.*|__shfl.*"
    r"|__\w+_r[nzud]"
)


class Floats:
    def __init__(self, body: Node, effects: Effects, sources: Sources) -> None:
        self._types, self._source, self._sources = effects.types, effects.source, sources
        self._inputs, self._bounded_by_inputs = Trace(sources, _as_input), Trace(sources, self._bounding_inputs)
        self._loads_members = any(isinstance(each, tree.Member) and is_in_memory(each) for each in body.walk_own())
        self.counted_by: dict[Variable, list[Expr]] = defaultdict(list)
        """The conditions of the loops that test each variable."""
        for node in body.walk_own():
            if isinstance(node, tree.Loop | tree.DoLoop) and node.condition:
                for each in (name for name in node.condition.walk() if isinstance(name, tree.Name)):
                    self.counted_by[each.variable].append(node.condition)

    def products(self, value: Expr, seen: set[Variable] | None = None) -> Iterator[Expr]:
        """What it may be the result of, among multiplications, divisions and calls."""
        node, seen = unparenthesized(value), set() if seen is None else seen
        if not self.is_float(node):
            return
        match node:
            case tree.Binary() | tree.Assign() if node.operator in _PRODUCTS:
                yield node
            case tree.Call() if not all(_NEVER_A_PRODUCT.fullmatch(each.name) for each in node.callees):
                yield node
            case tree.Assign(operator="=", value=Expr() as inner) | tree.Unary(operator="-" | "+", operand=inner):
                yield from self.products(inner, seen)
            case tree.Cast(operand=inner):
                yield from self.products(inner, seen)
            case tree.Conditional():
                yield from (found for side in tree.operands(node)[1:] for found in self.products(side, seen))
            case _ if (variable := variable_in(node)) and variable not in seen:
                seen.add(variable)
                yield from (found for each in self._sources.given[variable] for found in self.products(each, seen))

    def leaves(self, product: Expr, earlier: set[Expr] | None = None) -> Iterator[Expr]:
        """Where its values enter floating-point arithmetic, apart from constants.

        It may leave out those that an earlier call with the same set has found.
        """
        pending: list[tuple[Expr, Expr | None]] = [(product, None)]
        seen = set() if earlier is None or self._loads_members else earlier
        for value, first_name in pending:
            node = unparenthesized(value)
            variable = variable_in(node)
            if self._types.of(node).kind is not Kind.NUMBER or node in seen or node.type.is_volatile:
                continue
            seen.add(node)
            if not self.is_float(node) or is_in_memory(node) or (variable and self._is_from_outside(variable)):
                # Anything between the loads of a struct's members would keep them from becoming one.
                is_member = isinstance(node, tree.Member) and is_in_memory(node)
                yield from [first_name if is_member and first_name else node] if self.is_unknown(node) else []
            else:
                pending += [(each, first_name or (node if variable else None)) for each in self._operands(node)]

    def _operands(self, node: Expr) -> list[Expr]:
        if variable := variable_in(node):
            return self._sources.given[variable]
        match node:
            case tree.Call():
                return self.arguments(node)
            case tree.Assign():
                own = variable_in(node.target) if node.operator != "=" else None
                return [*filter(None, [node.value]), *(self._sources.given[own] if own else ())]
            case tree.Conditional():
                return tree.operands(node)[1:]
            case tree.Binary() | tree.Cast() | tree.Unary(operator="+" | "-"):
                return tree.operands(node)
        return []

    def _is_from_outside(self, variable: Variable) -> bool:
        """A struct may have been loaded whole."""
        return variable.is_parameter or variable.type.kind in (Kind.PLAIN_RECORD, Kind.REFERENCE)

    def is_unknown(self, value: Node) -> bool:
        """Hiding a constant would keep the compiler from folding what it folds in the original."""
        has_bitfield = any(isinstance(each, tree.Member) and each.is_bitfield for each in value.walk())
        return not has_bitfield and bool(self._inputs.of(value) or self._bounded_by_inputs.of(value))

    def _bounding_inputs(self, node: Node) -> Iterator[bool]:
        bounds = self.counted_by.get(node.variable, ()) if isinstance(node, tree.Name) else ()
        return (mark for each in bounds for mark in self._inputs.of(each))

    def behind_names(self, value: Expr) -> Expr:
        """The one value that a variable is ever given."""
        seen = set()
        while isinstance(name := unparenthesized(value), tree.Name) and name.variable not in seen:
            seen.add(name.variable)
            match self._sources.given[name.variable]:
                case [tree.Assign(operator="=", value=Expr() as only)] | [only]:
                    value = only
        return value

    def arguments(self, call: tree.Call) -> list[Expr]:
        """Those that it takes as numbers."""
        signatures = [each.parameters for each in call.callees if len(each.parameters) >= len(call.arguments)]
        return [
            argument
            for place, argument in enumerate(call.arguments)
            if signatures and all(_takes_value(each[place].type) for each in signatures)
        ]

    def divides(self, node: Node) -> bool:
        if isinstance(node, tree.Call):
            return any(
                _EXPANDED.search(each.name) or (not each.is_intrinsic and multiplies(each)) for each in node.callees
            )
        return isinstance(node, tree.Binary | tree.Assign) and node.operator in ("/", "/=") and self.is_float(node)

    def is_sum(self, node: Node) -> bool:
        return isinstance(node, tree.Binary | tree.Assign) and node.operator in _SUMS and self.is_float(node)

    def is_float(self, node: Expr | Variable) -> bool:
        found = self._types.of(node)
        return found.kind is Kind.NUMBER and found.number in _FLOATS

    def spelling(self, node: Node) -> str:
        return self._source.spelling(node.start, node.end)


def _as_input(node: Node) -> list[bool]:
    is_parameter = isinstance(node, tree.Name) and node.variable.is_parameter
    return [True] * (is_parameter or isinstance(node, tree.Builtin) or is_in_memory(node))


def _takes_value(declared: tree.Type) -> bool:
    return declared.kind is not Kind.REFERENCE


def multiplies(helper: Function) -> bool:
    return not helper.is_intrinsic and any(
        isinstance(node, tree.Binary | tree.Assign) and node.operator in _PRODUCTS and node.type.number in _FLOATS
        for node in helper.nodes_in_reach
    )


def multiplied_together(helper: Function) -> Iterator[set[int]]:
    """For each of its products, the places of the parameters that go into it. A callee may square any argument."""
    variables = Trace(Sources(helper.body.walk_own() if helper.body else ()), variables_in)
    for node in helper.body.walk() if helper.body else ():
        if isinstance(node, tree.Call):
            roots: list[Node] = [*node.arguments] if node.type.number in _FLOATS else []
        else:
            is_product = isinstance(node, tree.Binary | tree.Assign) and node.operator in _PRODUCTS
            roots = [node] if is_product and isinstance(node, Expr) and node.type.number in _FLOATS else []
        for root in roots:
            names = variables.of(root)
            yield {place for place, each in enumerate(helper.parameters) if each in names}
