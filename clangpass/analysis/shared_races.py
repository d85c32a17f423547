"""Spots a place in memory that several threads use as if each had its own.

    __device__ int t;   t = a[i];  out[i] = t + 1;

That is a race, but it works today, because nvcc keeps the value in a register. Interleaved copies would all read the
last one's. What the tree does not show, as through a pointer or in a helper, is left to the check.
"""

from collections.abc import Iterator
from enum import Flag, auto

from clangpass.analysis.facts import Facts
from clangpass.analysis.refusals import Refusal
from clangpass.analysis.sources import Axis, axis_of, is_in_memory
from clangpass.analysis.uniformity.values import Spread
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Node, unparenthesized
from clangpass.variant import Variant


class _Part(Flag):
    """How much of an index a value tells."""

    NONE = 0
    QUOTIENT = auto()
    REMAINDER = auto()
    ALL = QUOTIENT | REMAINDER


_KEPT = {"/": _Part.QUOTIENT, ">>": _Part.QUOTIENT, "%": _Part.REMAINDER, "&": _Part.REMAINDER}


def shared_race(facts: Facts, variant: Variant) -> Refusal | None:
    factors = {"threadIdx": variant.thread, "blockIdx": variant.block}
    axes = [(name, axis) for name, pair in factors.items() for axis, each in zip("xy", pair, strict=True) if each > 1]
    nodes = list(facts.kernel.body.walk_own())
    for index, store in enumerate(nodes):
        if not (isinstance(store, tree.Assign) and store.value and is_in_memory(unparenthesized(store.target))):
            continue
        # A block's copies run one after the other where there is shared memory.
        merged = [each for each in axes if each[0] == "threadIdx" or not facts.shares_with_block]
        if _is_read_back(facts, store, nodes[index:]) and any(_collides(facts, store, axis) for axis in merged):
            return Refusal("shared-race", "", facts.kernel.source.position(store.start))
    return None


def _is_read_back(facts: Facts, store: tree.Assign, from_here: list[Node]) -> bool:
    def spelling(node: Node) -> str:
        return facts.kernel.source.spelling(node.start, node.end)

    target = unparenthesized(store.target)
    wholes = {spelling(target)}
    while isinstance(target, tree.Member) and target.base and not target.is_arrow:
        wholes.add(spelling(target := target.base))
    overwritten = {each.target for each in from_here if isinstance(each, tree.Assign) and each.operator == "="}
    passed = {each.base for each in from_here if isinstance(each, tree.Member)}
    for later in (each for each in from_here if each.start >= store.end):
        is_warp_barrier = isinstance(later, tree.Call) and any(each.name == "__syncwarp" for each in later.callees)
        if is_warp_barrier or facts.leads_to_barrier(later):
            return False
        if is_in_memory(later) and later not in overwritten:
            wanted = {spelling(unparenthesized(store.target))} if later in passed else wholes
            if spelling(later) in wanted:
                return True
    return False


def _collides(facts: Facts, store: tree.Assign, axis: Axis) -> bool:
    """Whether threads that differ along this axis may store different values to one place."""
    assert store.value
    told = _part_in(facts, store.target, axis)
    for value in _pinned(facts, store):
        told |= _part_in(facts, value, axis, through_loads=False)
    differing = _part_in(facts, store.value, axis)
    if axis[0] == "threadIdx" and (facts.shares_with_block or facts.needs_lanes_together):
        spread = facts.uniformity.spread(store.value)
        is_alike = spread < Spread.WARP or (spread is Spread.WARP and axis[1] == "x" and _Part.QUOTIENT in told)
        differing = _Part.NONE if is_alike else differing or (_Part.ALL if axis[1] == "x" else _Part.NONE)
    return bool(differing & ~told)


def _part_in(facts: Facts, root: Expr, axis: Axis, *, through_loads: bool = True) -> _Part:
    found, pending = _Part.NONE, [(root, _Part.ALL)]
    seen: set[tuple[Node, _Part]] = set()
    while pending:
        node, kept = pending.pop()
        if (node, kept) in seen or (not through_loads and is_in_memory(node)):
            continue
        seen.add((node, kept))
        is_hidden_read = isinstance(node, tree.Call | tree.GroupQuery) and axis[0] in facts.reads.of_node(node)
        found |= kept if is_hidden_read or axis_of(node) == axis else _Part.NONE
        if isinstance(node, tree.Binary) and kept is _Part.ALL:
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
    match node := unparenthesized(condition):
        case tree.Unary(operator="!"):
            yield from _equal(facts, node.operand, holds=not holds)
        case tree.Binary(operator="&&" | "||") if (node.operator == "&&") == holds:
            yield from (found for each in (node.left, node.right) for found in _equal(facts, each, holds=holds))
        case tree.Binary(operator="==" | "!=") if (node.operator == "==") == holds:
            yield from (node.left, node.right)
        case tree.Name() if node.type.number == "BOOL" and len(given := facts.sources.given[node.variable]) == 1:
            yield from _equal(facts, given[0], holds=holds)
        case _ if not holds and node.type.is_wide_integer:
            yield node


def _returns(statement: Node) -> bool:
    last = statement.statements[-1] if isinstance(statement, tree.Block) and statement.statements else statement
    return isinstance(last, tree.Return)
