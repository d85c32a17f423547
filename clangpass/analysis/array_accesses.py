"""The places at which one function reads and writes memory, and the arrays that they belong to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from clangpass.analysis.effects import Effects
from clangpass.analysis.varying.sources import Sources
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, Type, Variable, unparenthesized

Array = Variable | str
"""A parameter or a local, or the name of a member or a global."""

_DYNAMIC_SHARED = "extern __shared__"
_ADDRESSES = (Kind.POINTER, Kind.ARRAY, Kind.REFERENCE)
_HINTED = re.compile(r"__(ld|st)(g|ca|cg|cs|cv|lu|wb|wt)")
_ASSIGNMENT = re.compile(r"operator([-+*/%&|^]|<<|>>)?=")


@dataclass(frozen=True)
class Access:
    at: Node
    place: Expr
    arrays: frozenset[Array]
    reads: bool
    writes: bool
    is_atomic: bool = False
    is_argument: bool = False
    """`at` is a call, which may do anything with the address that it is handed."""


class ArrayAccesses:
    """Volatile accesses are left out: twins keep their lanes in step."""

    def __init__(self, effects: Effects, body: Node) -> None:
        self._effects = effects
        self.summary = effects.of(body)
        self.nodes = list(body.walk())
        self.sources = Sources(self.nodes)
        self.all = [each for each in self._accesses() if each.arrays]

    def arrays(self, expression: Expr) -> frozenset[Array]:
        """Those from which an address derives."""
        return frozenset(self._arrays(expression, set()))

    def _accesses(self) -> Iterator[Access]:
        for load in filter(_reads_element, self.summary.loads):
            yield self._access(load, load, reads=True, writes=False)
        for store in self.summary.stores:
            yield self._access(store, store.target, reads=False, writes=True)
        effects = set(self.summary.effects)
        for call in self.nodes:
            if isinstance(call, tree.Call):
                yield from self._in_call(call, has_effects=call in effects)

    def _in_call(self, call: tree.Call, *, has_effects: bool) -> Iterator[Access]:
        name = call.callees[0].name if call.callees else ""
        if _ASSIGNMENT.fullmatch(name) and not isinstance(target := call.receiver or call.arguments[0], tree.Name):
            yield self._access(call, target, reads=name != "operator=", writes=True)
        is_intrinsic = any(callee.is_intrinsic for callee in call.callees)
        for index, each in enumerate(call.arguments):
            if self._effects.types.of(each).kind not in _ADDRESSES or _is_taken_as_volatile(call, index):
                continue
            if not is_intrinsic:
                writes = has_effects and not each.type.innermost.is_const
                yield Access(call, _element(each), self.arrays(each), True, writes, is_argument=True)
            elif hinted := _HINTED.fullmatch(name):
                yield self._access(call, _without_address_of(each), reads=hinted[1] == "ld", writes=hinted[1] == "st")
            elif name.startswith("atomic"):
                shared = frozenset(filter(is_local_shared, self.arrays(each)))
                yield Access(call, _element(_without_address_of(each)), shared, True, True, is_atomic=True)

    def _access(self, at: Node, place: Expr, *, reads: bool, writes: bool) -> Access:
        return Access(at, _element(unparenthesized(place)), self.arrays(place), reads, writes)

    def _arrays(self, expression: Expr, seen: set[Variable]) -> set[Array]:
        node = unparenthesized(expression)
        is_address = self._effects.types.of(node).kind in _ADDRESSES
        match node:
            case tree.Name() if node.variable.is_shared:
                return {_DYNAMIC_SHARED if node.variable.is_extern else node.variable}
            case tree.Name() if node.variable not in seen:
                return self._behind(node.variable, seen)
            case tree.Global():
                return {node.name}
            case tree.Member() if node.type.kind is Kind.POINTER:
                return {f".{node.name}"}
            case tree.Member(base=Expr() as base) | tree.Subscript(base=base) | tree.Unary(operand=base):
                return self._arrays(base, seen)
            case tree.Cast(to_reference=True):
                return self._arrays(node.operand, seen)
        parts = [each for each in tree.operands(node) if self._effects.types.of(each).kind in _ADDRESSES]
        return set().union(*(self._arrays(each, seen) for each in parts if is_address))

    def _behind(self, variable: Variable, seen: set[Variable]) -> set[Array]:
        """A pointer that comes out of a call or a conversion is an array of its own."""
        seen.add(variable)
        if not variable.is_parameter and is_array_of_numbers(variable.type):
            return set()
        given = self.sources.given[variable]
        assigned = (each.value for each in given if isinstance(each, tree.Assign) and each in self.summary.assigned)
        origins = [each for each in (variable.value, *assigned) if each]
        found: set[Array] = set().union(*(self._arrays(origin, seen) for origin in origins))
        has_call = any(isinstance(node, tree.Call) for origin in origins for node in origin.walk())
        is_made = variable.type.kind is Kind.POINTER and has_call and not found
        return found | {variable} if variable.is_parameter or is_made else found


def is_array_of_numbers(declared: Type) -> bool:
    element = declared.element if declared.kind is Kind.ARRAY else None
    return bool(element and (element.kind in (Kind.NUMBER, Kind.ENUM) or is_array_of_numbers(element)))


def is_local_shared(array: Array) -> bool:
    return array.is_shared if isinstance(array, Variable) else array == _DYNAMIC_SHARED


def _is_taken_as_volatile(call: tree.Call, index: int) -> bool:
    declared = [each.parameters[index].type for each in call.callees if index < len(each.parameters)]
    return bool(declared) and all(each.innermost.is_volatile for each in declared)


def _reads_element(load: Expr) -> bool:
    """A pointer that is a member or a global names an array, and is no part of it."""
    names_array = isinstance(load, tree.Member | tree.Global) and load.type.kind is Kind.POINTER
    return not names_array and not isinstance(load, tree.Call)


def _without_address_of(pointer: Expr) -> Expr:
    return unparenthesized(pointer.operand) if isinstance(pointer, tree.Unary) and pointer.operator == "&" else pointer


def _element(place: Expr) -> Expr:
    while isinstance(place, tree.Member) and place.base and not place.is_arrow:
        place = unparenthesized(place.base)
    return place
