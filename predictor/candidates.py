"""The variants that the model scores and the benchmark runs. A model that lacks some never picks those."""

import functools
from typing import NamedTuple

CANDIDATES_VERSION = 3

CANDIDATES: tuple[str, ...] = (
    "thread:2",
    "thread:4",
    "thread:8",
    "thread:16",
    "block:2",
    "block:4",
    "block:8",
    "thread:2,block:2",
    "thread:2,block:4",
    "thread:2,block:8",
    "thread:4,block:2",
    "thread:4,block:4",
    "thread:8,block:2",
    "thread:1x2",
    "thread:1x4",
    "thread:1x8",
    "thread:2x2",
    "thread:2x4",
    "thread:4x2",
    "thread:4x4",
    "block:1x4",
    "block:2x2",
    "thread:1x2,block:2",
    "thread:1x4,block:1x2",
    "remap",
    "thread:4,remap",
    "thread:1x4,remap",
    "thread:4x4,remap",
)


class Factors(NamedTuple):
    thread_x: int = 1
    thread_y: int = 1
    block_x: int = 1
    block_y: int = 1

    @property
    def copies(self) -> int:
        return self.thread_x * self.thread_y * self.block_x * self.block_y

    @property
    def coarsens_y(self) -> bool:
        return self.thread_y * self.block_y > 1


def remaps(candidate: str) -> bool:
    return candidate.endswith("remap")


@functools.cache
def factors_of(candidate: str) -> Factors:
    """The factors of one of CANDIDATES. Variants that users write are parsed, and checked, by the wrapper."""
    factors = {}
    for part in (each for each in candidate.split(",") if ":" in each):
        strategy, _, sizes = part.partition(":")
        x, _, y = sizes.partition("x")
        factors[f"{strategy}_x"] = int(x)
        factors[f"{strategy}_y"] = int(y or 1)
    return Factors(**factors)
