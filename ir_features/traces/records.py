"""Reads the traces in the emulator's counts, and sums those of a kernel's launches.

emulator/runtime/device/tracer.cpp writes them.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ir_features.lift.classes import CLASSES
from ir_features.traces.accesses import Site, add_sites, read_origins
from ir_features.traces.origins import Origin

Place = tuple[str, int]
"""A file and line. Without -lineinfo, and for code that the compiler made up, the line is 0."""
_MISSES_WHILE_LEARNING = 32


class Step(NamedTuple):
    """One instruction."""

    place: Place
    kind: str


@dataclass
class Branch:
    executions: int = 0
    taken: int = 0
    warp_executions: int = 0
    divergent: int = 0
    """Those in which a warp's lanes went both ways."""
    predicted: int = 0
    """The executions that the predictors saw."""
    predicted_taken: int = 0
    misses: Counter[str] = field(default_factory=Counter)

    @property
    def divergence(self) -> float:
        return self.divergent / max(self.warp_executions, 1)

    @property
    def miss_rate(self) -> float:
        """Of the best predictor."""
        return min(self.misses.values(), default=0) / max(self.predicted, 1)

    @property
    def is_regular(self) -> bool:
        """A predictor halves the misses of always guessing the commoner way, on a fair part of the trace."""
        seen = _rarer(self.predicted_taken, self.predicted)
        return self.miss_rate <= seen / 2 and seen >= _rarer(self.taken, self.executions) / 2

    @property
    def is_irregular(self) -> bool:
        """None does, and not for want of time to learn."""
        seen = _rarer(self.predicted_taken, self.predicted)
        return self.miss_rate > seen / 2 > 0 and self.miss_rate * self.predicted > _MISSES_WHILE_LEARNING


def _rarer(taken: int, executions: int) -> float:
    return min(taken, executions - taken) / max(executions, 1)


@dataclass
class Trace:
    """Of one kernel. Its size depends on the kernel's code alone."""

    blocks: Sequence[Sequence[Step]]
    runs: list[int]
    edges: Counter[tuple[int, int]] = field(default_factory=Counter)
    """How often the second block directly followed the first."""
    near: Counter[tuple[int, int]] = field(default_factory=Counter)
    """How often it came within five blocks after it."""
    branches: dict[int, Branch] = field(default_factory=dict)
    """By the block that ends in it."""
    ends: Sequence[str] = ()
    """Each block's last opcode."""
    is_sampled: bool = False
    """A loop was so long that its sectors, traffic and divergence are estimates."""
    origins: Mapping[str, Origin] = field(default_factory=dict)
    sites: dict[str, Site] = field(default_factory=dict)
    """The instructions that reached global memory."""

    @property
    def places(self) -> list[Place]:
        """Those that are known, with the kernel's own first."""
        return [step.place for block in self.blocks for step in block if step.place[1]]

    def instructions(self, blocks: Sequence[int] | None = None) -> Counter[Step]:
        """How often each ran."""
        found: Counter[Step] = Counter()
        for block in range(len(self.blocks)) if blocks is None else blocks:
            for step in self.blocks[block] if self.runs[block] else ():
                found[step] += self.runs[block]
        return found

    def add(self, record: Mapping[str, Any]) -> None:
        self.runs = [old + new for old, new in zip(self.runs, record["runs"], strict=True)]
        self.is_sampled |= bool(record["sampled"])
        add_sites(self.sites, record["accesses"], self.origins)
        for first, second, adjacent, near in record["neighbours"]:
            self.near[first, second] += near
            if adjacent:
                self.edges[first, second] += adjacent
        for block, executions, taken, warp_executions, divergent, seen, seen_taken, misses in record["branches"]:
            branch = self.branches.setdefault(block, Branch())
            branch.executions += executions
            branch.taken += taken
            branch.warp_executions += warp_executions
            branch.divergent += divergent
            branch.predicted += seen
            branch.predicted_taken += seen_taken
            branch.misses.update(dict(zip(record["predictors"], misses, strict=False)))


class TraceReader:
    """A process describes a kernel's blocks only with its first launch, so one reader must see all of its records."""

    def __init__(self) -> None:
        self._code: dict[str, tuple[list[list[Step]], list[str], dict[str, Origin]]] = {}

    def read(self, launch: Mapping[str, Any], into: Trace | None = None) -> Trace:
        trace = into or self.blank(launch)
        trace.add(launch["trace"])
        return trace

    def blank(self, launch: Mapping[str, Any]) -> Trace:
        """The launch's code, with nothing counted."""
        record = launch["trace"]
        if table := record["blocks"]:
            blocks = [
                [Step((table["files"][file], line), CLASSES[kind]) for file, line, kind in block]
                for block in table["blocks"]
            ]
            self._code[record["code"]] = blocks, table["ends"], read_origins(record["origins"])
        blocks, ends, origins = self._code[record["code"]]
        return Trace(blocks, [0] * len(blocks), ends=ends, origins=origins)


def traffic_of(launch: Mapping[str, Any]) -> NDArray[np.int64]:
    """Sectors: a row for each memory partition, and a column for each SM."""
    return np.array(launch["trace"]["traffic"], np.int64).reshape(launch["trace"]["partitions"], -1)
