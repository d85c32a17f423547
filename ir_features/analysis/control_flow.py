"""A function's reachable blocks, its loops, and where its branches join again."""

from ir_features.analysis.reader import BasicBlock
from ir_features.graphs import EXIT, post_dominators, postorder, reversed_edges


class ControlFlow:
    def __init__(self, entry: BasicBlock) -> None:
        self.blocks = list(postorder(entry, lambda block: block.successors, set()))[::-1]
        self.operations = [operation for block in self.blocks for operation in block.operations]
        self._position = {block: index for index, block in enumerate(self.blocks)}
        self.loops = self._find_loops()
        self.loop_depth = dict.fromkeys(self.blocks, 0)
        for loop in self.loops:
            for block in loop:
                self.loop_depth[block] += 1
        self.joins = self._immediate_postdominators()

    def _find_loops(self) -> list[set[BasicBlock]]:
        position, predecessors = self._position, reversed_edges({block: block.successors for block in self.blocks})
        loops = []
        for header in self.blocks:
            pending = [block for block in predecessors[header] if position[block] >= position[header]]
            if pending:
                loops.append({header})
            while pending:
                block = pending.pop()
                if block not in loops[-1] and position[block] > position[header]:
                    loops[-1].add(block)
                    pending += predecessors[block]
        return loops

    def _immediate_postdominators(self) -> dict[BasicBlock, BasicBlock]:
        """Blocks whose paths meet only at the exit, or never reach it, have no entry."""
        ends = post_dominators([[self._position[each] for each in block.successors] or [EXIT] for block in self.blocks])
        owners = dict(zip(ends, self.blocks, strict=True))
        later = {block: ends[index] & ~(1 << index) for block, index in self._position.items()}
        return {block: owners[bits] for block, bits in later.items() if bits > 0}

    def blocks_under(self, branches: set[BasicBlock]) -> set[BasicBlock]:
        """The blocks that lie between any of these branches and its join."""
        inside: set[BasicBlock] = set()
        for branch in self.blocks:
            if branch in branches and branch not in inside:  # a nested region lies within the outer one
                pending = list(branch.successors)
                while pending:
                    block = pending.pop()
                    if block is not self.joins.get(branch) and block not in inside:
                        inside.add(block)
                        pending += block.successors
        return inside
