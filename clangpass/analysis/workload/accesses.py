"""A kernel's accesses to memory, through its helpers, each with the loops around it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from clangpass.analysis.addresses.polynomial import Polynomial
from clangpass.analysis.addresses.scope import Scope
from clangpass.analysis.workload.trips import AnyLoop, trips_of
from clangpass.analysis.workload.values import Values
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, unparenthesized
from clangpass.records.formula import Formula

_LEADING_ON = (Kind.POINTER, Kind.REFERENCE)
_MAX_DEPTH = 3
_MAX_CALLS = 64
_MAX_ACCESSES = 400


@dataclass(frozen=True, eq=False)
class Turning:
    loop: AnyLoop
    trips: Formula | None


Nest = tuple[Turning, ...]
"""Outermost first."""


@dataclass(frozen=True)
class Access:
    address: Polynomial
    """In elements."""
    bytes: int | None
    """None for a template's type."""
    is_store: bool
    nest: Nest


@dataclass
class Survey:
    values: Values
    hidden: Sequence[range] = ()
    """Offsets at which accesses are passed over."""
    nests: list[Nest] = field(default_factory=list)
    """One for each loop."""
    accesses: list[Access] = field(default_factory=list)
    """To global memory."""
    shared: list[Access] = field(default_factory=list)
    _calls: int = 0
    _seen: set[tuple[Access, str]] = field(default_factory=set)

    def add(self, scope: Scope, outer: Nest = ()) -> None:
        nodes, summary = list(scope.body.walk()), scope.effects.of(scope.body)
        loops = [Turning(each, trips_of(each, scope, self.values)) for each in nodes if isinstance(each, AnyLoop)]

        def nest_of(node: Node) -> Nest:
            return (*outer, *(each for each in loops if each.loop.start <= node.start < each.loop.end))

        self.nests += [nest_of(each.loop) for each in loops]
        for place, is_store in _places(scope, summary.loads, summary.stores, nodes):
            if any(place.start in each for each in self.hidden):
                continue
            if len(self._seen) < _MAX_ACCESSES and (space := self._space_of(place, scope)) is not None:
                address, element = self.values.element(place, scope)
                access = Access(address, element.bytes, is_store, nest_of(place))
                key = access, place.name if isinstance(place, tree.Member) else ""
                space += [] if key in self._seen else [access]  # the compiler loads a value once
                self._seen.add(key)
        for call in (each for each in nodes if isinstance(each, tree.Call) and len(each.callees) == 1):
            (callee,) = call.callees
            is_own = callee.body and not (callee.is_lambda or scope.effects.source.in_library(callee.offset))
            is_whole = len(callee.parameters) == len(call.arguments)
            if is_own and is_whole and scope.depth < _MAX_DEPTH and self._calls < _MAX_CALLS:
                self._calls += 1
                self.add(Scope(scope.effects, callee, (call, scope)), nest_of(call))

    def _space_of(self, place: Expr, scope: Scope) -> list[Access] | None:
        """None for a thread's own arrays, and for variables such as constants."""
        for _ in range(_MAX_CALLS):
            match place := unparenthesized(place):
                case tree.Name(variable=tree.Variable(is_shared=True)) | tree.Global(is_shared=True):
                    return self.shared
                case tree.Name() if place.variable.type.kind in _LEADING_ON and (
                    first := scope.first_value(place.variable)
                ):
                    place, scope = first
                case tree.Name():
                    return self.accesses if place.variable.is_parameter or place.type.kind is Kind.POINTER else None
                case tree.Global():
                    return self.accesses if place.type.element else None
                case _ if parts := tree.operands(place):
                    place = next((each for each in parts if each.type.element), parts[0])
                case _:
                    break
        return self.accesses


def _places(
    scope: Scope, loads: list[Expr], stores: list[tree.Assign], nodes: list[Node]
) -> Iterator[tuple[Expr, bool]]:
    yield from ((each, False) for each in loads if not scope.effects.is_helper(each))
    yield from ((unparenthesized(each.target), True) for each in stores)
    for call in (each for each in nodes if isinstance(each, tree.Call) and each.callees):
        name = call.callees[0].name
        if name.startswith("atomic"):
            yield call, True
        elif name == "operator=" and isinstance(
            target := call.receiver or next(iter(call.arguments), None), tree.Subscript
        ):
            yield target, True
