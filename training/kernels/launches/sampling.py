"""Runs chosen blocks of a launch's real grid, with its real arguments."""

import itertools
import math
import random
from collections.abc import Iterable
from dataclasses import dataclass

from clangpass.tools.harness.harness import Dim, Launch
from clangpass.tools.harness.layout import Signature
from clangpass.tools.harness.probe import allow_shared
from ir_features.emulator.bench import Bench, Survey
from ir_features.emulator.rehearsal import Depth, Rehearsal, Usage
from ir_features.traces.records import Trace, TraceReader
from training.kernels.launches.lazy import LazyInputs

# A million threads with more accesses and turns of loops than this are too slow on any GPU.
STEPS_PER_THREAD = 8_000
_STEPS_PER_PAGE = 20  # what filling one costs
_RUNS = {Depth.COUNT: 2, Depth.REPEAT: 2, Depth.RACES: 8}


@dataclass(frozen=True)
class Sample:
    launch: Launch
    blocks: tuple[int, ...]
    survey: Survey
    found: Rehearsal
    buffers: dict[str, Usage]
    """Those that were touched."""

    @property
    def weight(self) -> float:
        """How many of the launch's blocks each one stands for."""
        return math.prod(self.launch.grid) / len(self.blocks)

    @property
    def threads(self) -> int:
        return len(self.blocks) * math.prod(self.launch.block)

    @property
    def steps(self) -> int:
        """What it cost. Starting a thread is a step too."""
        return self.survey.steps + self.threads


class Sampler:
    def __init__(self, bench: Bench, signature: Signature) -> None:
        self._bench, self._entry = bench, signature.entry
        self.inputs = LazyInputs(bench, signature)
        self.spent_steps = 0

    def run(self, launch: Launch, blocks: Iterable[int], depth: Depth, budget: int | None = None) -> Sample:
        """Blocks are numbered with x fastest."""
        chosen = tuple(sorted(set(blocks)))
        threads = len(chosen) * math.prod(launch.block)
        allow_shared(self._bench, self._entry, launch)
        shape, arguments = (launch.grid, launch.block, launch.shared_bytes), self.inputs.arguments(launch)
        limits = (budget or threads * STEPS_PER_THREAD, STEPS_PER_THREAD)
        survey, found = self._bench.rehearse(self._entry, *shape, arguments, *limits, depth, chosen)
        self.spent_steps += _RUNS[depth] * (survey.steps + threads) + _STEPS_PER_PAGE * found.pages_filled
        usages = {each.start: each for each in found.usages}
        buffers = {path: usages[start] for path, start in self.inputs.starts.items() if start in usages}
        return Sample(launch, chosen, survey, found, buffers)

    def trace(self, sample: Sample) -> Trace:
        launch, arguments = sample.launch, self.inputs.arguments(sample.launch)
        shape = launch.grid, launch.block, launch.shared_bytes
        budget = sample.threads * STEPS_PER_THREAD
        return TraceReader().read(self._bench.trace(self._entry, *shape, arguments, budget, blocks=sample.blocks))


def corners(grid: Dim) -> list[int]:
    return _blocks_at(grid, ({0, extent - 1} for extent in grid))


def rim(grid: Dim) -> list[int]:
    """The corners, the middle of each edge and face, and the neighbours of the first and the last block."""
    last = math.prod(grid) - 1
    steps = [step for step, extent in zip((1, grid[0], grid[0] * grid[1]), grid, strict=True) if extent > 1]
    middles = _blocks_at(grid, ({0, extent // 2, extent - 1} for extent in grid))
    return [*middles, *steps, *(last - step for step in steps)]


def scattered(grid: Dim, count: int, seed: int) -> list[int]:
    """One at random from each of `count` equal parts of the grid."""
    blocks, chance = math.prod(grid), random.Random(seed)
    count = min(count, blocks)
    return [chance.randrange(part * blocks // count, (part + 1) * blocks // count) for part in range(count)]


def _blocks_at(grid: Dim, places: Iterable[set[int]]) -> list[int]:
    return [x + grid[0] * (y + grid[1] * z) for x, y, z in itertools.product(*places)]
