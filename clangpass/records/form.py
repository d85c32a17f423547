"""What the rewriter tells the check about a twin, and what the check tells the hook."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Form:
    """What the rewriter did for the cooperation that it saw."""

    separates_blocks: bool = False
    """The block's copies run one after the other, and the threads' copies phase by phase."""
    keeps_lanes_together: bool = False
    assumes_whole_warps: bool = False
    awaits_async_copies: bool = False
    """Before a block's next copy starts."""
    splits_warps: bool = False
    """Some of a thread's copies are neighbours in a row."""
    multiples: frozenset[tuple[int, int]] = frozenset()


@dataclass(frozen=True)
class Needs:
    """What the hook must find in a launch."""

    even_split: bool = False
    """The thread factors divide the block."""
    whole_warps: bool = False
    """Each row of the twin's block is whole warps."""
    multiples: frozenset[tuple[int, int]] = frozenset()
    """A parameter's index, and what its argument must be a multiple of for wide accesses. It concerns only speed."""

    def __or__(self, other: "Needs") -> "Needs":
        multiples = self.multiples | other.multiples
        return Needs(self.even_split or other.even_split, self.whole_warps or other.whole_warps, multiples)
