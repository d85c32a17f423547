"""Finds the products that a thread's copies would have in common, and that a sum might fuse.

    out[i] = s * t + a[i] * b[i];

The original fuses `s * t`. In a twin that product would have four uses, so the compiler would fuse the other one, and
round differently. The remedy is to hide from it that the copies' `s` and `t` are equal: those are the *inputs* here.
What this misses costs a twin, since the check compares each rounding.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from clangpass.analysis.effects import Effects
from clangpass.analysis.index_reads import IndexReads
from clangpass.analysis.legality import nodes_of, reachable
from clangpass.analysis.sources import Sources, axis_of, is_in_memory, variable_in
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Function, Kernel, Kind, Node, Variable, unparenthesized

_FLOATS = ("FLOAT", "DOUBLE", "")
"""A template's numbers have no name."""
_SUMS, _PRODUCTS = ("+", "-", "+=", "-="), ("*", "/", "*=", "/=")
_NEVER_A_PRODUCT = re.compile(
    r"(__)?(f?(abs|min|max|ma|mod)|floor|ceil|round|rint|trunc|sqrt|sin|cos|ldg|saturate)f?|tex.*|surf.*|atomic.*|__shfl.*"
    r"|__\w+_r[nzud]"
)


@dataclass
class Inputs:
    parameters: list[Expr] = field(default_factory=list)
    """Reads of a built-in, of a parameter that never changes or of a member of one, in the order of the parameters."""
    others: list[Expr] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.parameters or self.others)


class CommonProducts:
    def __init__(
        self, kernel: Kernel, effects: Effects, reads: IndexReads, sources: Sources, *, is_helper: bool
    ) -> None:
        body = kernel.body
        self._function, self._body, self._reads, self._is_helper = kernel.function, body, reads, is_helper
        self._types, self._source, summary = effects.types, effects.source, effects.of(body)
        self._changed = {*summary.assigned.values(), *summary.escaped}
        self._sources = sources
        self._counted_by: dict[Variable, list[Expr]] = defaultdict(list)
        self._spellings: dict[str, set[str]] = defaultdict(set)
        for node in body.walk_own():
            if isinstance(node, tree.Loop | tree.DoLoop) and node.condition:
                for each in (name for name in node.condition.walk() if isinstance(name, tree.Name)):
                    self._counted_by[each.variable].append(node.condition)
            elif isinstance(node, tree.Subscript) and is_in_memory(node):
                self._spellings[self._spelling(node.base)].add(self._spelling(node.index))

    def inputs(self) -> Inputs:
        sums = [(node, terms) for node in self._body.walk_own() if (terms := self._terms(node))]
        leaves: dict[Expr, None] = {}
        for node, terms in sums:
            varying = self._axes(node, is_sure=False)
            if common := [each for each in terms if not varying <= self._axes(each, is_sure=True)]:
                leaves |= dict.fromkeys(leaf for each in terms for leaf in self._leaves(each) if self._is_given(leaf))
                for integers in (list(self._leaves(each)) for each in common):
                    leaves |= {} if any(map(self._is_given, integers)) else dict.fromkeys(integers)
        # Of two products the compiler fuses the one whose inputs came first, so the parameters keep their order.
        everywhere = (leaf for _, terms in sums for each in terms for leaf in self._leaves(each)) if leaves else ()
        leaves |= dict.fromkeys(each for each in everywhere if self._is_float(each) and self._parameter(each))
        order = {each: place for place, each in enumerate(self._function.parameters)}
        parameters = {each: order[found] for each in leaves if (found := self._parameter(each))}
        parameters |= {
            each: -1 for each in leaves if isinstance(each, tree.Member) and isinstance(each.base, tree.Builtin)
        }
        return Inputs(
            sorted(parameters, key=parameters.__getitem__), [each for each in leaves if each not in parameters]
        )

    def _terms(self, node: Node) -> list[Expr]:
        """What may be a product that it adds. A helper may multiply and add any argument."""
        if isinstance(node, tree.Binary | tree.Assign) and node.operator in _SUMS and self._is_float(node):
            return [product for each in tree.operands(node) for product in self._products(each, set())]
        if isinstance(node, tree.Call) and any(map(_multiplies, node.callees)):
            return [each for each in self._arguments(node) if self._is_float(each)]
        return []

    def _products(self, value: Expr, seen: set[Variable]) -> Iterator[Expr]:
        node = unparenthesized(value)
        if not self._is_float(node):
            return
        match node:
            case tree.Binary() | tree.Assign() if node.operator in _PRODUCTS:
                yield node
            case tree.Call() if not all(_NEVER_A_PRODUCT.fullmatch(each.name) for each in node.callees):
                yield node
            case tree.Assign(operator="=", value=Expr() as inner) | tree.Unary(operator="-" | "+", operand=inner):
                yield from self._products(inner, seen)
            case tree.Cast(operand=inner):
                yield from self._products(inner, seen)
            case tree.Conditional():
                yield from (found for side in tree.operands(node)[1:] for found in self._products(side, seen))
            case _ if (variable := variable_in(node)) and variable not in seen:
                seen.add(variable)
                yield from (found for each in self._sources.given[variable] for found in self._products(each, seen))

    def _leaves(self, product: Expr) -> Iterator[Expr]:
        """Where its values enter floating-point arithmetic, apart from constants."""
        pending, seen = [product], set()
        for node in map(unparenthesized, pending):
            variable = variable_in(node)
            if self._types.of(node).kind is not Kind.NUMBER or node in seen or node.type.is_volatile:
                continue
            seen.add(node)
            if not self._is_float(node) or is_in_memory(node) or (variable and self._is_from_outside(variable)):
                yield from [node] if self._is_unknown(node) else []
            elif variable:
                pending += self._sources.given[variable]
            elif isinstance(node, tree.Call):
                pending += self._arguments(node)
            elif isinstance(node, tree.Assign):
                own = variable_in(node.target) if node.operator != "=" else None
                pending += [*filter(None, [node.value]), *(self._sources.given[own] if own else ())]
            elif isinstance(node, tree.Conditional):
                pending += tree.operands(node)[1:]
            elif isinstance(node, tree.Binary | tree.Cast) or (isinstance(node, tree.Unary) and node.operator in "+-"):
                pending += tree.operands(node)

    def _is_from_outside(self, variable: Variable) -> bool:
        """A struct may have been loaded whole."""
        return variable.is_parameter or variable.type.kind in (Kind.PLAIN_RECORD, Kind.REFERENCE)

    def _axes(self, root: Node, *, is_sure: bool) -> set[object]:
        """By which its value differs between threads. Sure are those by which the compiler can find no two alike."""
        loads = sum(map(is_in_memory, self._sources.of(root, lambda node: not is_in_memory(node))))

        def enters(node: Node) -> bool:
            if not (is_sure and isinstance(node, tree.Subscript) and is_in_memory(node)):
                return True
            is_in_window = loads == 1 and any(
                isinstance(each, tree.Name) and each.variable in self._counted_by and each.variable in self._changed
                for each in node.index.walk()
                if not self._axes(each, is_sure=False)
            )
            return len(self._spellings[self._spelling(node.base)]) == 1 and not is_in_window

        axes: set[object] = set()
        for node in self._sources.of(root, enters):
            if axis := axis_of(node):
                axes.add(axis)
            elif isinstance(node, tree.Call | tree.GroupQuery):
                axes |= {(name, "x") for name in self._reads.of_node(node) if name.endswith("Idx")}
            elif self._is_helper and isinstance(node, tree.Name) and node.variable.is_parameter:
                axes |= {node.variable} if node.type.is_wide_integer else set()
        return axes

    def _is_unknown(self, value: Node) -> bool:
        """Hiding a constant would keep the compiler from folding what it folds in the original."""
        names = [each for each in self._sources.of(value) if isinstance(each, tree.Name)]
        roots = [value, *(bound for each in names for bound in self._counted_by.get(each.variable, ()))]
        return not any(isinstance(each, tree.Member) and each.is_bitfield for each in value.walk()) and any(
            isinstance(node, tree.Builtin)
            or is_in_memory(node)
            or (isinstance(node, tree.Name) and node.variable.is_parameter)
            for root in roots
            for node in self._sources.of(root)
        )

    def _is_given(self, leaf: Expr) -> bool:
        return self._is_float(leaf) or is_in_memory(leaf)

    def _parameter(self, leaf: Expr) -> Variable | None:
        while isinstance(leaf, tree.Member) and leaf.base and not leaf.is_arrow:
            leaf = leaf.base
        variable = leaf.variable if isinstance(leaf, tree.Name) else None
        is_fixed = variable in self._function.parameters and variable not in self._changed
        return variable if variable and is_fixed and variable.type.kind is not Kind.REFERENCE else None

    def _arguments(self, call: tree.Call) -> list[Expr]:
        """Those that it takes as numbers."""
        signatures = [each.parameters for each in call.callees if len(each.parameters) >= len(call.arguments)]
        return [
            argument
            for place, argument in enumerate(call.arguments)
            if signatures and all(_takes_value(each[place].type) for each in signatures)
        ]

    def _is_float(self, node: Expr) -> bool:
        found = self._types.of(node)
        return found.kind is Kind.NUMBER and found.number in _FLOATS

    def _spelling(self, node: Node) -> str:
        return self._source.spelling(node.start, node.end)


def _takes_value(declared: tree.Type) -> bool:
    return declared.kind is not Kind.REFERENCE


def _multiplies(helper: Function) -> bool:
    return not helper.is_intrinsic and any(
        isinstance(node, tree.Binary | tree.Assign) and node.operator in _PRODUCTS and node.type.number in _FLOATS
        for each in reachable(helper)
        for node in nodes_of(each)
    )
