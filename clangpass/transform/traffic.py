"""Estimates what a layout asks of memory, for each warp, in order to choose between layouts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from clangpass.analysis.addresses.affine import Affine
from clangpass.analysis.addresses.polynomial import Polynomial
from clangpass.analysis.addresses.scope import Scope
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, unparenthesized
from clangpass.transform.layout import Layout, access_bytes

_LANES = 32
_SECTOR_BYTES = 32
_TRIPS = 16
_TABLE_SECTORS = 8
_LANE, _ROW = "threadIdx.x", "threadIdx.y"


@dataclass(frozen=True, order=True)
class Traffic:
    sectors: float = 0
    accesses: float = 0

    def __add__(self, other: "Traffic") -> "Traffic":
        return Traffic(self.sectors + other.sectors, self.accesses + other.accesses)

    def __mul__(self, times: float) -> "Traffic":
        return Traffic(self.sectors * times, self.accesses * times)


class Tally:
    """Every access counts as scalar, once for each address, unless the writer reports that it did better."""

    def __init__(self, scope: Scope, affine: Affine, layout: Layout) -> None:
        self._scope, self._affine, self._layout = scope, affine, layout
        self._loops = [node for node in scope.body.walk() if isinstance(node, tree.Loop | tree.DoLoop)]
        self._served: set[tuple[Node, int, bool]] = set()
        self._extra: dict[object, Traffic] = {}

    def serve(self, place: Expr, copy: int, *, is_store: bool) -> None:
        self._served.add((place, copy, is_store))

    def add_run(self, place: Expr, address: Polynomial, size: int, *, is_store: bool, length: int) -> None:
        cost = self._access(address, size, length=length) * self._trips(place)
        self._extra[place, address, is_store] = cost

    def add_helper(self, call: tree.Call, traffic: Traffic) -> None:
        self._extra[call] = traffic * self._trips(call)

    def total(self) -> Traffic:
        total = sum(self._extra.values(), Traffic())
        for place, is_store in self._accesses():
            address, size = self._address(place)
            copies = (
                copy for copy in range(self._layout.variant.copies) if (place, copy, is_store) not in self._served
            )
            count = len({self._layout.in_copy(address, copy) for copy in copies})
            total += self._access(address, size, length=1) * count * self._trips(place)
        return total + Traffic(math.inf if self._layout.runs[0] > 1 and self._has_hidden_accesses() else 0)

    def _accesses(self) -> Iterator[tuple[Expr, bool]]:
        summary, types = self._scope.effects.of(self._scope.body), self._scope.effects.types
        yield from ((each, False) for each in summary.loads if not self._is_helper(each))
        yield from ((unparenthesized(each.target), True) for each in summary.stores)
        for call in (each for each in summary.effects if isinstance(each, tree.Call) and not self._is_helper(each)):
            yield from ((call, True) for each in call.arguments if types.of(each).kind is Kind.POINTER)

    def _is_helper(self, node: Node) -> bool:
        return isinstance(node, tree.Call) and not self._scope.effects.types.calls_intrinsic(node)

    def _has_hidden_accesses(self) -> bool:
        """Whether code that the writer did not see into may touch memory by the lane."""
        summary = self._scope.effects.of(self._scope.body)
        known = {*summary.stores, *summary.assigned, *self._extra}
        unknown = (each for each in summary.effects if not isinstance(each, tree.Call) or self._is_helper(each))
        for node in (*unknown, *filter(self._is_helper, summary.loads)):
            parts = (each for each in node.walk() if isinstance(each, Expr))
            if node not in known and any(_LANE in self._affine.of(each, self._scope).axes for each in parts):
                return True
        return False

    def _address(self, place: Expr) -> tuple[Polynomial, int]:
        types = self._scope.effects.types
        while isinstance(place, tree.Member) and place.base and not place.is_arrow:
            place = unparenthesized(place.base)
        is_indirect = isinstance(place, tree.Call | tree.Member)
        pointer = next((each for each in tree.operands(place) if is_indirect and types.of(each).element), None)
        if pointer is None:
            return self._affine.address(place, self._scope), types.of(place).bytes or self._layout.generic_bytes
        return self._affine.of(pointer, self._scope), types.of(pointer).innermost.bytes or self._layout.generic_bytes

    def _access(self, address: Polynomial, size: int, *, length: int) -> Traffic:
        """What is not understood is taken to move with the lane, which is the worst case for adjacent copies."""
        step, sectors = 0, 1
        for monomial, coefficient in address.terms:
            moving = [atom for atom in monomial if _LANE in atom.axes]
            if any(atom.is_byte for atom in moving):
                sectors = max(sectors, _TABLE_SECTORS)
            elif len(monomial) == len(moving) == 1:
                step += abs(coefficient)
            elif any(atom.name == _LANE for atom in moving):
                sectors = _LANES
        sectors = min(max(sectors, step * size * self._layout.runs[0] * _LANES // _SECTOR_BYTES), _LANES)
        # A warp of short rows has several values of y, which share sectors only while they are neighbours.
        by_row = ({atom.name for atom in monomial} for monomial, _ in address.terms)
        parts_rows = (
            self._layout.runs[1] > 1 and length == 1 and any(each in ({_ROW}, {_ROW, "blockDim.x"}) for each in by_row)
        )
        return Traffic(sectors * (2 if parts_rows else 1), 1) * (size * length // access_bytes(size * length))

    def _trips(self, node: Node) -> float:
        return float(_TRIPS ** sum(loop.start < node.start < loop.end for loop in self._loops))
