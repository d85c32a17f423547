"""The control flow graph of a PTX function, and its loops."""

from collections.abc import Iterator
from dataclasses import dataclass

from ir_features.ptx import Function, Instruction, Label
from ir_features.ptx.operands import with_unique_registers

EXIT = -1
Edge = tuple[int, int]


@dataclass
class Graph:
    blocks: list[list[Instruction]]
    successors: list[list[int]]
    """For a block that ends in a guarded jump: where it jumps to, then where it falls through to."""

    @classmethod
    def of(cls, function: Function) -> "Graph":
        blocks: list[list[Instruction]] = [[]]
        labels: dict[tuple[int, str], int] = {}
        for statement in function.body:
            if isinstance(statement, Label):
                if blocks[-1]:
                    blocks.append([])
                labels[statement.scope.number, statement.name] = len(blocks) - 1
            else:
                blocks[-1].append(with_unique_registers(statement))
                if statement.opcode in _JUMPS:
                    blocks.append([])
        following = [*range(1, len(blocks)), EXIT]
        return cls(blocks, [_successors(*pair, labels) for pair in zip(blocks, following, strict=True)])

    def deciding_blocks(self) -> list[set[int]]:
        """For each block, those whose final jump decides whether it runs, or runs again. A trap ends all threads."""
        traps = {number for number, block in enumerate(self.blocks) if block and block[-1].opcode == "trap"}
        live = [[b for b in after if b != EXIT or a not in traps] for a, after in enumerate(self.successors)]
        ends = _post_dominators(live)
        deciders: list[set[int]] = [set() for _ in self.blocks]
        for number, successors in enumerate(live):
            # Threads that part here are apart until they reach a block that every path meets.
            pending, seen = list(successors) if len(successors) > 1 else [], set()
            while pending:
                block = pending.pop()
                if block != EXIT and block not in seen and (block == number or not ends[number] >> block & 1):
                    seen.add(block)
                    deciders[block].add(number)
                    pending += live[block]
        return deciders

    def reaches(self, start: int, goal: int, avoiding: int) -> bool:
        edges = {block: [each for each in after if each != EXIT] for block, after in enumerate(self.successors)}
        return goal in _postorder(edges, start, {avoiding})

    def between(self, start: int, goal: int) -> set[int]:
        """The blocks whose final jump can come after the last run of `start` and before a run of `goal`."""
        edges = {block: [each for each in after if each != EXIT] for block, after in enumerate(self.successors)}
        later = _postorder(edges, start, set()) if start != goal else ()
        return {block for block in later if any(self.reaches(each, goal, start) for each in edges[block])}

    def loops(self) -> Iterator["Loop"]:
        """Outer loops first. An inner loop is a cycle that remains without the edges to the outer one's head."""
        pending: list[tuple[set[int], set[Edge]]] = [(set(range(len(self.blocks))), set())]
        while pending:
            region, removed = pending.pop()
            edges = {a: [b for b in self.successors[a] if b in region and (a, b) not in removed] for a in region}
            for members in _components(edges):
                outside = (a for a in range(len(self.blocks)) if a not in members)
                head = min({b for a in outside for b in self.successors[a] if b in members} or members)
                if len(members) > 1 or head in edges[head]:
                    yield Loop(self, members, head, {a: [b for b in edges[a] if b in members] for a in members})
                    pending.append((members, removed | {(a, head) for a in members}))


@dataclass
class Loop:
    graph: Graph
    members: set[int]
    head: int
    edges: dict[int, list[int]]

    def instructions(self) -> list[tuple[int, Instruction]]:
        return [(block, each) for block in sorted(self.members) for each in self.graph.blocks[block]]

    def exits(self) -> list[int]:
        return [block for block in self.members if len(self.edges[block]) < len(self.graph.successors[block])]

    def can_skip(self, block: int) -> bool:
        """Whether an iteration can complete without the block."""
        seen, pending = {block}, [self.head] if block != self.head else []
        while pending:
            for successor in self.edges[pending.pop()]:
                if successor == self.head:
                    return True
                if successor not in seen:
                    seen.add(successor)
                    pending.append(successor)
        return False


_JUMPS = ("bra", "brx", "ret", "exit", "trap")


def _successors(block: list[Instruction], following: int, labels: dict[tuple[int, str], int]) -> list[int]:
    if not block or block[-1].opcode not in _JUMPS:
        return [following]
    last = block[-1]
    targets = [EXIT]
    if last.opcode in ("bra", "brx"):
        scope = last.scope.of_label(last.operands[-1]) or last.scope
        names = scope.branch_targets.get(last.operands[-1], last.operands[-1:])
        targets = [labels[(scope.of_label(name) or scope).number, name] for name in names]
    return [*targets, following] if last.guard else targets


def _post_dominators(successors: list[list[int]]) -> list[int]:
    """For each block, as bits, those on every path from it to the exit."""
    everything = (1 << len(successors)) - 1
    found = [everything] * len(successors)
    has_changed = True
    while has_changed:
        has_changed = False
        for block in reversed(range(len(successors))):
            common = everything
            for successor in successors[block]:
                common &= 0 if successor == EXIT else found[successor]
            has_changed |= found[block] != common | 1 << block
            found[block] = common | 1 << block
    return found


def _components(edges: dict[int, list[int]]) -> Iterator[set[int]]:
    """Strongly connected components that may hold a cycle, by Kosaraju's method."""
    reverse: dict[int, list[int]] = {node: [] for node in edges}
    for node, successors in edges.items():
        for successor in successors:
            reverse[successor].append(node)
    visited: set[int] = set()
    order = [node for root in sorted(edges) for node in _postorder(edges, root, visited)]
    visited = set()
    for root in reversed(order):
        members = set(_postorder(reverse, root, visited))
        if len(members) > 1 or (members and root in edges[root]):
            yield members


def _postorder(edges: dict[int, list[int]], root: int, visited: set[int]) -> Iterator[int]:
    stack = [] if root in visited else [(root, iter(edges[root]))]
    visited.add(root)
    while stack:
        successor = next((each for each in stack[-1][1] if each not in visited), None)
        if successor is None:
            yield stack.pop()[0]
        else:
            visited.add(successor)
            stack.append((successor, iter(edges[successor])))
