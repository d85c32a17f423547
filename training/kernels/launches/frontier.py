"""Where a grid is larger than its problem, the last block idles and says nothing of how far the buffers are used."""

import math
from collections.abc import Iterator

from ir_features.emulator.rehearsal import Depth
from training.kernels.launches.sampling import Sample, Sampler

_LEAST_SHARE_OF_USUAL_WORK = 1 / 4


def frontier(sampler: Sampler, scattered: Sample, ends: list[Sample]) -> list[Sample]:
    """Bisects for the outermost blocks that work, towards each end that idles. Each sample is of one block."""
    search = _Search(sampler, scattered, ends)
    for end in (each.blocks[0] for each in ends):
        if not search.works(end):
            search.approach(end)
    return [each for block, each in search.runs.items() if all(block not in end.blocks for end in ends)]


class _Search:
    def __init__(self, sampler: Sampler, scattered: Sample, ends: list[Sample]) -> None:
        self._sampler, self._scattered = sampler, scattered
        self.runs = {each.blocks[0]: each for each in ends}

    def works(self, block: int) -> bool:
        scattered = self._scattered
        if block not in self.runs:
            self.runs[block] = self._sampler.run(scattered.launch, [block], Depth.COUNT)
        usual = scattered.found.busy_threads / len(scattered.blocks)
        return self.runs[block].found.busy_threads >= _LEAST_SHARE_OF_USUAL_WORK * usual

    def approach(self, end: int) -> None:
        nearest = sorted(self._scattered.blocks, key=lambda each: abs(each - end))
        if (block := next(filter(self.works, nearest), None)) is not None:
            for step, extent in self._lines():
                block = self._last_working(block, step, end // step % extent - block // step % extent)

    def _lines(self) -> Iterator[tuple[int, int]]:
        """The step and the length of each: through all blocks in turn, as a flattened index goes, then each axis."""
        grid = self._scattered.launch.grid
        yield 1, math.prod(grid)
        yield from ((math.prod(grid[:axis]), grid[axis]) for axis in (2, 1, 0))

    def _last_working(self, start: int, step: int, distance: int) -> int:
        step, working, idle = step if distance > 0 else -step, 0, abs(distance) + 1
        # Most often only the very last ones idle.
        guesses = iter((abs(distance), abs(distance) - 1))
        while idle - working > 1:
            middle = next(guesses, (working + idle) // 2)
            working, idle = (middle, idle) if self.works(start + middle * step) else (working, middle)
        return start + working * step
