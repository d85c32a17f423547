"""The control flow graph of a PTX function, and its loops."""

from collections.abc import Iterator
from dataclasses import dataclass

from ir_features.graphs import EXIT, cycles, post_dominators, postorder
from ir_features.ptx import Function, Instruction, Label, Scope
from ir_features.ptx.operands import JUMPS, jump_targets, with_unique_registers

Edge = tuple[int, int]


@dataclass
class Graph:
    blocks: list[list[Instruction]]
    successors: list[list[int]]
    """For a block that ends in a guarded jump: where it jumps to, then where it falls through to."""

    @classmethod
    def of(cls, function: Function) -> "Graph":
        blocks: list[list[Instruction]] = [[]]
        labels: dict[tuple[Scope, str], int] = {}
        for statement in function.body:
            if isinstance(statement, Label):
                if blocks[-1]:
                    blocks.append([])
                labels[statement.scope, statement.name] = len(blocks) - 1
            else:
                blocks[-1].append(with_unique_registers(statement))
                if statement.opcode in JUMPS:
                    blocks.append([])
        following = [*range(1, len(blocks)), EXIT]
        return cls(blocks, [_successors(*pair, labels) for pair in zip(blocks, following, strict=True)])

    def deciding_blocks(self) -> list[set[int]]:
        """For each block, those whose final jump decides whether it runs, or runs again. A trap ends all threads."""
        traps = {number for number, block in enumerate(self.blocks) if block and block[-1].opcode == "trap"}
        live = [[b for b in after if b != EXIT or a not in traps] for a, after in enumerate(self.successors)]
        ends = post_dominators(live)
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
        return goal in postorder(start, self.successors.__getitem__, {avoiding, EXIT})

    def between(self, start: int, goal: int) -> set[int]:
        """The blocks whose final jump can come after the last run of `start` and before a run of `goal`."""
        later = postorder(start, self.successors.__getitem__, {EXIT}) if start != goal else ()
        return {block for block in later if any(self.reaches(each, goal, start) for each in self.successors[block])}

    def loops(self) -> Iterator["Loop"]:
        """Outer loops first. An inner loop is a cycle that remains without the edges to the outer one's head."""
        pending: list[tuple[set[int], set[Edge]]] = [(set(range(len(self.blocks))), set())]
        while pending:
            region, removed = pending.pop()
            edges = {
                a: [b for b in self.successors[a] if b in region and (a, b) not in removed] for a in sorted(region)
            }
            for members in cycles(edges):
                outside = (a for a in range(len(self.blocks)) if a not in members)
                head = min({b for a in outside for b in self.successors[a] if b in members} or members)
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
        return any(self.head in self.edges[each] for each in postorder(self.head, self.edges.__getitem__, {block}))


def _successors(block: list[Instruction], following: int, labels: dict[tuple[Scope, str], int]) -> list[int]:
    if not block or block[-1].opcode not in JUMPS:
        return [following]
    last = block[-1]
    targets = [labels[each] for each in jump_targets(last)] if last.opcode in ("bra", "brx") else [EXIT]
    return [*targets, following] if last.guard else targets
