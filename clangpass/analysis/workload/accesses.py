"""A kernel's accesses to memory, through its helpers, each with the loops around it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from clangpass.analysis.addresses.places import is_argument, is_shared, origin_of
from clangpass.analysis.addresses.polynomial import Atom, Polynomial
from clangpass.analysis.addresses.scope import Scope
from clangpass.analysis.varying.index_reads import IndexReads
from clangpass.analysis.workload.trips import AnyLoop, trips_of
from clangpass.analysis.workload.values import Values
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, unparenthesized
from clangpass.records.formula import Formula

USUAL_TRIPS, UNKNOWN_TRIPS = 64, 8
USUAL_BYTES = 4
_LANES = _SECTOR_BYTES = 32
_SCATTERED_SECTORS = 8
_MOST_TRIPS, _DEEPEST = 2**20, 16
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
    is_atomic: bool = False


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

    @classmethod
    def of(cls, kernel: tree.Kernel, reads: IndexReads, scope: Scope, hidden: Sequence[range] = ()) -> "Survey":
        survey = cls(Values(kernel, reads), hidden)
        survey.add(scope)
        return survey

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
                access = Access(
                    address, element.bytes, is_store, nest_of(place), is_store and isinstance(place, tree.Call)
                )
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
        match origin := origin_of(place, scope):
            case _ if is_shared(origin):
                return self.shared
            case tree.Name():
                return self.accesses if is_argument(origin) or origin.type.kind is Kind.POINTER else None
            case tree.Global():
                return self.accesses if origin.type.element else None
        return self.accesses


def usual_turns(nest: Nest) -> float:
    trips = (each.trips for each in nest)
    usual = (UNKNOWN_TRIPS if not each else USUAL_TRIPS if each.operands else each.at(()) for each in trips)
    return math.prod(min(max(each, 1), _MOST_TRIPS) for each in usual) if len(nest) < _DEEPEST else _MOST_TRIPS


def stride_of(address: Polynomial, name: str) -> Polynomial:
    """What one more of an index adds, where it stands by itself."""
    own = ((monomial, coefficient) for monomial, coefficient in address.terms if Atom(name) in monomial)
    return sum((Polynomial(((tuple(a for a in one if a != name), c),)) for one, c in own), Polynomial())


def warp_sectors(access: Access, values: Values, lane: str) -> tuple[str, float]:
    """How the address moves in a warp whose lanes follow that index, and the sectors that it then touches."""
    size, stride = access.bytes or USUAL_BYTES, stride_of(access.address, lane)
    if closed := [each for each in access.address.atoms if lane in each.axes and each != lane]:
        is_loaded = any(values.sources(Polynomial.of(each)).is_loaded for each in closed)
        return ("indirect", _SCATTERED_SECTORS) if is_loaded else ("split", size)
    if stride.atoms or abs(stride.constant) * size >= _SECTOR_BYTES:
        return "far", _LANES
    return ("uniform", "unit", "near")[min(abs(stride.constant), 2)], max(abs(stride.constant) * size, 1)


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
