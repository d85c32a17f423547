"""Walks of directed graphs: of blocks in PTX, in lifted IR and in traces, and of calls."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

Node = TypeVar("Node")
EXIT = -1


def postorder(root: Node, successors: Callable[[Node], Iterable[Node]], visited: set[Node]) -> Iterator[Node]:
    """What the root reaches without passing a node of `visited`, to which it is added."""
    stack = [] if root in visited else [(root, iter(successors(root)))]
    visited.add(root)
    while stack:
        successor = next((each for each in stack[-1][1] if each not in visited), None)
        if successor is None:
            yield stack.pop()[0]
        else:
            visited.add(successor)
            stack.append((successor, iter(successors(successor))))


def reversed_edges(edges: Mapping[Node, Iterable[Node]]) -> dict[Node, list[Node]]:
    predecessors: dict[Node, list[Node]] = {node: [] for node in edges}
    for node, successors in edges.items():
        for successor in successors:
            predecessors[successor].append(node)
    return predecessors


def cycles(edges: Mapping[Node, Sequence[Node]]) -> Iterator[set[Node]]:
    """The largest sets in which each node leads to all and to itself, by Kosaraju's method."""
    predecessors, visited = reversed_edges(edges), set[Node]()
    order = [node for root in edges for node in postorder(root, edges.__getitem__, visited)]
    visited.clear()
    for root in reversed(order):
        members = set(postorder(root, predecessors.__getitem__, visited))
        if len(members) > 1 or (members and root in edges[root]):
            yield members


def post_dominators(successors: Sequence[Sequence[int]]) -> list[int]:
    """For each block, as bits, those on every path from it to `EXIT`. Where there is no such path, all bits are set."""
    found, has_changed = [-1] * len(successors), True
    while has_changed:
        has_changed = False
        for block in reversed(range(len(successors))):
            common = -1
            for successor in successors[block]:
                common &= 0 if successor == EXIT else found[successor]
            has_changed |= found[block] != common | 1 << block
            found[block] = common | 1 << block
    return found
