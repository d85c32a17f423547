"""Whether a kernel's threads may leave their blocks and lanes, and which index the lanes should then follow."""

from typing import NamedTuple

from clangpass.analysis.facts import Facts
from clangpass.analysis.workload.accesses import Survey, stride_of, usual_turns, warp_sectors
from clangpass.frontend import tree
from clangpass.frontend.tree import Node
from clangpass.records.refusals import Refusal
from predictor.tiling import LANES

_WORTH_TURNING = 0.7
"""The share of sectors that may remain."""


class Lane(NamedTuple):
    follows: str
    sectors_left: float
    """Of those that the kernel's own warps touch."""


def may_move_lanes(facts: Facts) -> bool:
    """Inline assembly may read the lane."""
    has_assembly = any(map(_is_assembly, facts.kernel.function.nodes_in_reach))
    return not (facts.needs_lanes_together or has_assembly or facts.lane_exchange)


def tie_to_launch(facts: Facts) -> Refusal | None:
    """What the tree hides is found in PTX."""
    if facts.shares_with_block:
        return Refusal("tied-to-launch", "a barrier or shared memory")
    if facts.needs_lanes_together:
        return Refusal("tied-to-launch", "a warp operation or a volatile access")
    for node in facts.kernel.function.nodes_in_reach:
        is_fence = isinstance(node, tree.Call) and any("fence" in each.name for each in node.callees if not each.body)
        if is_fence or _is_assembly(node):
            position = facts.kernel.source.position(node.start)
            return Refusal("tied-to-launch", "a fence" if is_fence else "inline assembly", position)
    return facts.lane_exchange


def best_lane(survey: Survey) -> Lane:
    """In `a[row * n + col]`, it is the index behind `col`."""

    def sectors(index: str) -> float:
        return sum(usual_turns(each.nest) * warp_sectors(each, survey.values, index)[1] for each in survey.accesses)

    contiguous = (
        index for index in LANES[1:] if any(stride_of(each.address, index).constant for each in survey.accesses)
    )
    best, own = min(contiguous, key=sectors, default=LANES[0]), sectors(LANES[0])
    return Lane(best, sectors(best) / own) if sectors(best) < own * _WORTH_TURNING else Lane(LANES[0], 1)


def _is_assembly(node: Node) -> bool:
    return isinstance(node, tree.OtherStmt) and node.keyword == "asm"
