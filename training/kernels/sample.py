"""One kernel to learn from: its text and its counts. Labels are computed from these whenever they are needed."""

import hashlib
from dataclasses import dataclass

from predictor.tokens import tokenize
from training.kernels.work import Counts, Reach

ORIGINAL = "original"
# The twins that are really built. A thread's copies are neighbours and a block's are not, so each axis needs both.
PROBES_1D = ("block:2", "block:4", "thread:4")
PROBES_2D = (*PROBES_1D, "block:1x4", "thread:1x4", "thread:2", "thread:2x2")
# Each candidate that remaps is counted itself. One that merges too is offered only to kernels that loop or are turned.
REMAPPED = ("remap",)
REMAPPED_1D = (*REMAPPED, "thread:4,remap")
REMAPPED_2D = (*REMAPPED_1D, "thread:1x4,remap", "thread:4x4,remap")

Probed = dict[str, Counts]
"""Of ORIGINAL, of each probe, and of the twins that remap, as far as the kernel has any."""


@dataclass(frozen=True)
class Counted:
    """At one length of a kernel's loops."""

    turns: float  # as the hook works them out
    counts: dict[int, Probed]  # by the width of the original's block
    reach: Reach  # by threads


@dataclass(frozen=True)
class Sample:
    name: str
    family: str
    source: str
    is_2d: bool
    features: dict[str, float]
    traits: tuple[float, ...]
    counted: Counted
    shorter: Counted | None  # with the arguments halved that decide its turns, where any do
    longest_run: int  # neighbouring threads whose elements fill the widest vector

    @property
    def tokens(self) -> list[str]:
        return tokenize(self.source)

    @property
    def hash(self) -> str:
        return kernel_hash(self.name, self.source)

    @property
    def has_lone_threads(self) -> bool:
        """Whether it is written for blocks of one thread."""
        return self.counted.counts.keys() == {1}

    def probed_width(self, width: int) -> int:
        """That of the widest block that is no wider, or else of the narrowest."""
        return max((each for each in self.counted.counts if each <= width), default=min(self.counted.counts))

    def at_width(self, width: int) -> Probed:
        return self.counted.counts[self.probed_width(width)]


def kernel_hash(name: str, source: str) -> str:
    """By this the corpus joins a sample to its times."""
    return f"{name}-{hashlib.sha256(source.encode()).hexdigest()[:12]}"
