"""Spots a place in memory that several threads use as if each had its own.

    __device__ int t;   t = a[i];  out[i] = t + 1;

That is a race, but it works today, because nvcc keeps the value in a register. Interleaved copies would all read the
last one's. What the tree does not show, as through a pointer, is left to the check.
"""

import re
from collections.abc import Iterator
from enum import Flag, auto

from clangpass.analysis.facts import Facts
from clangpass.analysis.flow import conjuncts
from clangpass.analysis.varying.sources import index_of, is_in_memory
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, unparenthesized
from clangpass.records.mapping import INDICES, Axis, Mapping
from clangpass.records.refusals import Refusal
from clangpass.records.spread import Spread


class _Part(Flag):
    """How much of an index a value tells."""

    NONE = 0
    QUOTIENT = auto()
    REMAINDER = auto()
    ALL = QUOTIENT | REMAINDER


_CLAMP = re.compile(r"u?l*(min|max)|clamp")
_KEPT = {"/": _Part.QUOTIENT, ">>": _Part.QUOTIENT, "%": _Part.REMAINDER, "&": _Part.REMAINDER}


def shared_race(facts: Facts, mapping: Mapping) -> Refusal | None:
    nodes, position = list(facts.kernel.body.walk_own()), facts.kernel.source.position
    # A block's copies run one after the other where there is shared memory.
    merged = [each for each in mapping.merged.values() if each.strategy == "thread" or not facts.shares_with_block]
    if mapping.variant.remaps:
        read = {index_of(node) for node in facts.kernel.function.nodes_in_reach}
        merged = [each for each in mapping.axes if each.factor > 1 or each.index in read]
    for index, store in enumerate(nodes):
        for target, value in _stores(store):
            told = {axis: part for axis in merged if (part := _told(facts, store, target, axis)) is not _Part.ALL}
            is_read_back = told and _is_read_back(facts, store, target, nodes[index:])
            # Lanes that repeat one update in step make it once. In different warps they would make it twice.
            if mapping.variant.remaps and read.intersection(each.index for each in told) and _updates(facts, store):
                return Refusal("tied-to-launch", "several threads update one element", position(store.start))
            if is_read_back and any(_differs(facts, value, axis, part) for axis, part in told.items()):
                return Refusal("shared-race", "", position(store.start))
    return None


def _stores(node: Node) -> Iterator[tuple[Expr, Expr]]:
    """Each place in memory, and what its value is made from. A callee may store through what it is given."""
    if isinstance(node, tree.Assign):
        found = [(node.target, node.value or node)]
    elif isinstance(node, tree.Call) and not any(each.name.startswith("atomic") for each in node.callees):
        pairs = (pair for each in node.callees[:1] for pair in zip(each.parameters, node.arguments, strict=False))
        given = (argument for own, argument in pairs if own.type.element and not own.type.element.is_const)
        places = (each.operand if isinstance(each, tree.Unary) and each.operator == "&" else each for each in given)
        found = [(each, node) for each in places if each.type.kind is not Kind.POINTER]
    else:
        return
    yield from ((unparenthesized(target), value) for target, value in found if is_in_memory(unparenthesized(target)))


def _updates(facts: Facts, store: Node) -> bool:
    """Whether the kernel also loads from the array that it stores to."""
    if not isinstance(store, tree.Assign):
        return True
    array = _path(facts, store.target)[0]
    return any(_path(facts, each)[0] == array for each in facts.effects.of(facts.kernel.body).loads)


def _is_read_back(facts: Facts, store: Node, target: Expr, from_here: list[Node]) -> bool:
    """Any element of its array counts, since one index has many spellings."""
    overwritten = {each.target for each in from_here if isinstance(each, tree.Assign) and each.operator == "="}
    parts = {each.base for each in from_here if isinstance(each, tree.Member | tree.Subscript)}
    path = _path(facts, target)
    for later in (each for each in from_here if each.start >= store.end):
        is_warp_barrier = isinstance(later, tree.Call) and any(each.name == "__syncwarp" for each in later.callees)
        if is_warp_barrier or facts.leads_to_barrier(later):
            return False
        is_read = isinstance(later, Expr) and is_in_memory(later) and later not in overwritten and later not in parts
        if is_read and all(one == other for one, other in zip(path, _path(facts, later), strict=False)):
            return True
    return False


def _path(facts: Facts, place: Node) -> list[str]:
    """`a[i].x` is `a`, an element, and `x`."""
    match place:
        case tree.Parenthesized():
            return _path(facts, place.operand)
        case tree.Subscript(base=whole) | tree.Unary(operator="*", operand=whole):
            return [*_path(facts, whole), ""]
        case tree.Member(base=Expr() as whole):
            return [*_path(facts, whole), *[""] * place.is_arrow, place.name]
    return [facts.kernel.source.spelling(place.start, place.end)]


def _told(facts: Facts, store: Node, target: Expr, axis: Axis) -> _Part:
    """In how much of their index the threads agree that store to one place."""
    told = _part_in(facts, target, axis, is_place=True)
    for pinned in _pinned(facts, store) if told is not _Part.ALL else ():
        told |= _part_in(facts, pinned, axis, through_loads=False)
    return told


def _differs(facts: Facts, value: Expr, axis: Axis, told: _Part) -> bool:
    differing = _part_in(facts, value, axis)
    if axis.strategy == "thread" and facts.cooperates:
        spread = facts.uniformity.spread(value)
        is_alike = spread < Spread.WARP or (spread is Spread.WARP and axis.letter == "x" and _Part.QUOTIENT in told)
        differing = _Part.NONE if is_alike else differing or (_Part.ALL if axis.letter == "x" else _Part.NONE)
    return bool(differing & ~told)


def _part_in(facts: Facts, root: Expr, axis: Axis, *, through_loads: bool = True, is_place: bool = False) -> _Part:
    found, pending = _Part.NONE, [(root, _Part.ALL)]
    seen: set[tuple[Node, _Part]] = set()
    while pending:
        node, kept = pending.pop()
        if (node, kept) in seen or (not through_loads and is_in_memory(node)):
            continue
        seen.add((node, kept))
        is_hidden_read = isinstance(node, tree.Call | tree.GroupQuery) and INDICES[
            axis.strategy
        ] in facts.reads.of_node(node)
        found |= kept if is_hidden_read or index_of(node) == axis.index else _Part.NONE
        if is_place and isinstance(node, tree.Call) and any(_CLAMP.fullmatch(each.name) for each in node.callees):
            kept &= _Part.REMAINDER
        elif isinstance(node, tree.Binary) and kept is _Part.ALL:
            kept = _KEPT.get(node.operator, kept)
        pending += [(each, kept) for each in facts.sources.parts_of(node) if isinstance(each, Expr)]
    return found


def _pinned(facts: Facts, store: Node) -> Iterator[Expr]:
    """The values that the guards above it hold equal to something, as `if (threadIdx.x == 0)` does."""
    for guard in (each for each in facts.kernel.body.walk_own() if isinstance(each, tree.If)):
        if guard.then.start <= store.start < guard.then.end:
            yield from _equal(facts, guard.condition, holds=True)
        elif guard.then.end <= store.start and (store.end <= guard.end or _returns(guard.then)):
            yield from _equal(facts, guard.condition, holds=False)


def _equal(facts: Facts, condition: Expr, *, holds: bool) -> Iterator[Expr]:
    for test, outcome in conjuncts(condition, holds=holds):
        match test:
            case tree.Binary(operator="==" | "!=") if (test.operator == "==") == outcome:
                yield from (test.left, test.right)
            case tree.Name() if test.type.number == "BOOL" and len(given := facts.sources.given[test.variable]) == 1:
                yield from _equal(facts, given[0], holds=outcome)
            case _ if not outcome and test.type.is_wide_integer:
                yield test


def _returns(statement: Node) -> bool:
    last = statement.statements[-1] if isinstance(statement, tree.Block) and statement.statements else statement
    return isinstance(last, tree.Return)
