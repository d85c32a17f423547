"""Spots a shared variable that is used as if each thread had its own.

    __shared__ int i;  i = threadIdx.x;  out[i] = 0;

That is a race, but it works today, because nvcc keeps the value in a register. Interleaved copies would all read the
last one's.
"""

from clangpass.analysis.facts import Facts
from clangpass.analysis.refusals import Refusal
from clangpass.analysis.uniformity.values import Spread
from clangpass.frontend import tree
from clangpass.frontend.tree import Node, Variable


def shared_race(facts: Facts) -> Refusal | None:
    nodes = list(facts.kernel.body.walk_own())
    electing = [node.then for node in nodes if isinstance(node, tree.If) and _may_pick_one_thread(node.condition)]
    for index, store in enumerate(nodes):
        if not (isinstance(store, tree.Assign) and store.value and (variable := _shared_variable(store.target))):
            continue
        is_elected = any(each.start <= store.start < each.end for each in electing)
        if is_elected or facts.uniformity.spread(store.value) < Spread.WARP:
            continue
        for later in (each for each in nodes[index:] if each.start >= store.end):
            if facts.leads_to_barrier(later):
                break
            if _shared_variable(later) == variable:
                return Refusal("shared-race", "", facts.kernel.source.position(store.start))
    return None


def _shared_variable(node: Node) -> Variable | str | None:
    if isinstance(node, tree.Name) and node.variable.is_shared:
        return node.variable
    return node.name if isinstance(node, tree.Global) and node.is_shared else None


def _may_pick_one_thread(condition: Node) -> bool:
    operators = (each.operator for each in condition.walk() if isinstance(each, tree.Unary | tree.Binary))
    return any(operator in ("==", "!") for operator in operators)
