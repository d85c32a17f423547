"""Estimates what a plan asks of memory, for each warp, in order to choose between layouts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from clangpass.analysis.addresses.polynomial import Polynomial
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, unparenthesized
from clangpass.transform.layout import Layout, access_bytes
from clangpass.transform.plan.steps import Call, Plan, Run, all_steps, runs_in
from clangpass.transform.plan.terms import Access

_LANES = 32
_SECTOR_BYTES = 32
_TRIPS = 16
_TABLE_SECTORS = 8
_ROW = "threadIdx.y"


@dataclass(frozen=True, order=True)
class Traffic:
    sectors: float = 0
    accesses: float = 0

    def __add__(self, other: "Traffic") -> "Traffic":
        return Traffic(self.sectors + other.sectors, self.accesses + other.accesses)

    def __mul__(self, times: float) -> "Traffic":
        return Traffic(self.sectors * times, self.accesses * times)


def traffic_of(plan: Plan) -> Traffic:
    """Every access counts as scalar, once for each address, unless the plan does better."""
    facts, layout, total = plan.facts, plan.layout, Traffic()

    def trips(node: Node) -> float:
        return float(_TRIPS ** sum(loop.start < node.start < loop.end for loop in facts.scope.loops))

    served = {(each, False) for each in plan.served}
    wide: dict[tuple[Expr, bool], list[Run]] = {}
    for run, is_store in runs_in(plan.steps):
        served |= {(each, is_store) for each in run.accesses}
        wide.setdefault((run.accesses[0].node, is_store), []).append(run)
    for place, is_store in _accesses(plan):
        address, element = facts.affine.scalar(place, facts.scope)
        addresses, size = layout.in_copies(address), layout.bytes_of(element)
        lengths = {addresses[run.accesses[0].copy]: len(run.accesses) for run in wide.get((place, is_store), ())}
        scalar = {each for copy, each in enumerate(addresses) if (Access(place, copy), is_store) not in served}
        runs = sum((_access(layout, start, size, length) for start, length in lengths.items()), Traffic())
        total += (runs + _access(layout, address, size, 1) * len(scalar)) * (trips(place) * plan.held.get(place, 1))
    calls = {each.helper.call: each.plan for each in all_steps(plan.steps) if isinstance(each, Call)}
    total = sum((traffic_of(helper) * trips(call) for call, helper in calls.items()), total)
    return total + Traffic(math.inf if layout.mapping.lane_run > 1 and _has_hidden_accesses(plan, {*calls}) else 0)


def _accesses(plan: Plan) -> Iterator[tuple[Expr, bool]]:
    effects = plan.facts.effects
    summary = effects.of(plan.facts.kernel.body)
    yield from ((each, False) for each in summary.loads if not effects.is_helper(each))
    yield from ((unparenthesized(each.target), True) for each in summary.stores)
    for call in (each for each in summary.effects if isinstance(each, tree.Call) and not effects.is_helper(each)):
        yield from ((call, True) for each in call.arguments if effects.types.of(each).kind is Kind.POINTER)


def _has_hidden_accesses(plan: Plan, joined: set[Node]) -> bool:
    """Whether code that the plan does not see into may touch memory by the lane."""
    facts, effects = plan.facts, plan.facts.effects
    summary = effects.of(facts.kernel.body)
    known = {*summary.stores, *summary.assigned, *joined}
    unknown = (each for each in summary.effects if not isinstance(each, tree.Call) or effects.is_helper(each))
    for node in (*unknown, *filter(effects.is_helper, summary.loads)):
        parts = (each for each in node.walk() if isinstance(each, Expr))
        if node not in known and any(
            plan.layout.mapping.lane in facts.affine.of(each, facts.scope).axes for each in parts
        ):
            return True
    return False


def _access(layout: Layout, address: Polynomial, size: int, length: int) -> Traffic:
    """What is not understood is taken to move with the lane, which is the worst case for adjacent copies."""
    step, sectors, lane = 0, 1, layout.mapping.lane
    for monomial, coefficient in address.terms:
        moving = [atom for atom in monomial if lane in atom.axes and atom.part != "quotient"]
        if any(atom.is_byte for atom in moving):
            sectors = max(sectors, _TABLE_SECTORS)
        elif len(monomial) == len(moving) == 1:
            step += abs(coefficient)
        elif any(atom == lane for atom in moving):
            sectors = _LANES
    sectors = min(max(sectors, step * size * layout.mapping.lane_run * _LANES // _SECTOR_BYTES), _LANES)
    # A warp of short rows has several values of y, which share sectors only while they are neighbours.
    by_row = (set(monomial) for monomial, _ in address.terms)
    are_rows_adjacent = layout.runs[1] > 1 and not layout.mapping.variant.remaps
    parts_rows = are_rows_adjacent and length == 1 and any(each in ({_ROW}, {_ROW, "blockDim.x"}) for each in by_row)
    return Traffic(sectors * (2 if parts_rows else 1), 1) * (size * length // access_bytes(size * length))
