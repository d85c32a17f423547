"""Estimated speedups of a sample's candidates, at launches that are drawn at random."""

import math
from collections.abc import Mapping
from random import Random

import numpy as np

from predictor.candidates import CANDIDATES, Factors, factors_of
from predictor.gpus import COMMON, GPUS, resident_blocks
from predictor.query import Query
from training.constants import UNCALIBRATED, Constants
from training.cost_model import Demands, demand_of, estimated_ns
from training.derivation import can_launch, derive
from training.generator.kernel import Shape
from training.sample import ORIGINAL, Sample
from training.work import Counts

# Candidates that are slower than this, or cannot be launched, all get this label: it does not matter by how much.
SLOWEST = 0.7
_ROUNDING = 1.001

_FACTORS = {candidate: factors_of(candidate) for candidate in CANDIDATES}
BLOCKS_1D = {(32, 1): 2, (64, 1): 3, (96, 1): 1, (128, 1): 5, (192, 1): 1, (256, 1): 8, (384, 1): 1, (512, 1): 5}
BLOCKS_1D |= {(768, 1): 1, (1024, 1): 6}
BLOCKS_2D = {(8, 4): 1, (8, 8): 3, (16, 4): 1, (16, 8): 3, (16, 16): 8, (32, 2): 1, (32, 4): 3, (32, 8): 8}
BLOCKS_2D |= {(32, 16): 3, (32, 32): 5, (64, 4): 2, (128, 2): 1, (64, 16): 1, (8, 32): 1}
_OTHER_DIMENSION_SHARE = 0.1
_LOG2_WAVES = (-6.0, 11.0)
_LOG2_DECISIVE_WAVES = (0.0, 7.0)


class Estimator:
    """Gives one sample's labels. `built` holds counts that were taken at the queries' block, to use as they are."""

    def __init__(
        self, sample: Sample, built: Mapping[str, Counts] | None = None, constants: Constants = UNCALIBRATED
    ) -> None:
        self._sample, self._constants = sample, constants
        self._built = built or {}
        self._twins: dict[Shape, dict[str, Counts]] = {}
        self._derivations: dict[tuple[str, int], Counts] = {}

    def speedups(self, query: Query) -> list[float]:
        """In the order of CANDIDATES."""
        rows = self.demands(query)
        times = estimated_ns(query.gpu, Demands.of(list(rows.values())), logical_blocks(query), self._constants)
        speedups = dict(zip(rows, np.fmax(times[0] / times, SLOWEST).tolist(), strict=True))
        limits = zip(CANDIDATES, self.limits(query.block), strict=True)
        return [min(speedups.get(candidate, SLOWEST), limit) for candidate, limit in limits]

    def limits(self, block: Shape) -> list[float]:
        """The most that each label may be: no gain where a twin wastes sectors, or the hook finds its rows narrow."""
        wasteful = self.wasteful(block)
        return [
            1.0
            if name in wasteful or (each.thread_x > 1 and block[0] // each.thread_x < self._sample.min_row)
            else math.inf
            for name, each in _FACTORS.items()
        ]

    def wasteful(self, block: Shape) -> set[str]:
        """The twins whose warps touch more sectors than the original's."""
        most = self._sample.at_width(block[0])[ORIGINAL].work.sectors * _ROUNDING
        return {name for name, counts in self.twins(block).items() if counts.work.sectors > most}

    def demands(self, query: Query) -> dict[str, tuple[float, ...]]:
        """Of the original, then of each twin that can be launched."""
        gpu, block = query.gpu, query.block
        original = self._sample.at_width(block[0])[ORIGINAL]
        rows = {
            name: demand_of(gpu, original.work, each, _FACTORS[name], block) for name, each in self.twins(block).items()
        }
        return {ORIGINAL: demand_of(gpu, original.work, original, Factors(), block), **rows}

    def twins(self, block: Shape) -> dict[str, Counts]:
        sample = self._sample
        # The counts of a 1D kernel say nothing about a 2D launch of it, so no gain is claimed there.
        if block[1] > 1 and not sample.is_2d:
            return {}
        if block not in self._twins:
            names = (name for name, factors in _FACTORS.items() if can_launch(sample, factors, block))
            self._twins[block] = {name: self._built.get(name) or self._derived(name, block[0]) for name in names}
        return self._twins[block]

    def _derived(self, candidate: str, width: int) -> Counts:
        key = candidate, self._sample.probed_width(width)
        if key not in self._derivations:
            self._derivations[key] = derive(self._sample.at_width(width), _FACTORS[candidate], self._sample.longest_run)
        return self._derivations[key]


def logical_blocks(query: Query) -> float:
    return max(1.0, query.waves * query.gpu.sm_count * resident_blocks(query.gpu, query.block[0] * query.block[1]))


def draw_query(random: Random, is_2d: bool, as_written: bool = False) -> Query:
    """A launch without features. Unless `as_written`, some have another dimension than the kernel: builds ask that."""
    is_other = not as_written and random.random() < _OTHER_DIMENSION_SHARE
    blocks = BLOCKS_2D if is_2d != is_other else BLOCKS_1D
    (block,) = random.choices(list(blocks), list(blocks.values()))
    waves = math.exp2(random.uniform(*random.choice((_LOG2_WAVES, _LOG2_DECISIVE_WAVES))))
    return Query(random.choice(random.choice((COMMON, GPUS))), block, waves)
