"""Estimated speedups of a sample's candidates, at launches that are drawn at random.

A label is at most 1 where the twin's warps touch over a tenth more sectors than the original's, since such warps
diverge, which counts hardly show. The labels assume:

- A launch follows one that touched the same data, and a 2D launch has as many threads across as down.
- Indices read from memory are clustered in runs of 64.
- A kernel that depends on its block does the same work per thread in any other block.
- A kernel gains from merging and remapping together only if it loops, or its lanes are a row apart.
- A 2D block gains nothing from a thread factor above 4 in x, which no probe shows.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from predictor.candidates import CANDIDATES, Factors, factors_of, remaps
from predictor.gpus import COMMON, GPUS, WARP_SIZE, Gpu, resident_blocks
from predictor.query import TRAITS, Effort, Query
from predictor.tiling import LANES, tiled
from training.estimate.constants import FITTED, Constants
from training.estimate.cost_model import Column, Demands, estimated_ns
from training.estimate.derivation import can_launch, derive
from training.kernels.generator.frames import BLOCK_2D, BLOCKS_1D, BLOCKS_2D
from training.kernels.generator.kernel import Shape
from training.kernels.sample import ORIGINAL, Counted, Sample
from training.kernels.work import Counts, Footprint, Growth, Reach, Work

# Candidates that are slower than this, or cannot be launched, all get this label: it does not matter by how much.
SLOWEST = 0.7
# A twin that touches so many times the sectors has warps that diverge, which counts hardly show. It gets no gain.
_MORE_SECTORS = 1.1

_FACTORS = {ORIGINAL: Factors(), **{candidate: factors_of(candidate) for candidate in CANDIDATES}}
_OTHER_DIMENSION_SHARE = 0.08
_LOG2_WAVES = {(-6.0, 11.0): 3, (-2.5, 7.0): 6, (-8.0, -2.5): 2}
"""Any number; where merging starts to gain; where SMs stand idle."""
_LONE_THREAD: Shape = (1, 1)
_LONE_THREAD_SHARES = {False: 0.03, True: 0.75}
"""Of a kernel's launches, by whether it is written for blocks of one thread."""
_REMAPS = np.array(list(map(remaps, CANDIDATES)))
_LONG_LOOP, _MOST_TURNS, _GROWTH_OF_SHORT_LOOP = 16, 1024, 64
_FIELD = {name: place for place, name in enumerate(Work._fields)}

_resident = functools.cache(resident_blocks)


class _Versions(NamedTuple):
    """The original and the twins that can be launched in one block: a row for each."""

    names: list[str]
    factors: NDArray[np.int64]
    registers: list[int]
    work: Column  # for each logical thread, at the turns that were counted
    growth: Column  # of that, with each turn
    limits: list[float]  # the most that each of CANDIDATES may gain


class Estimator:
    """Gives one sample's labels. `built` holds counts that were taken at the queries' block, to use as they are."""

    def __init__(
        self, sample: Sample, built: Mapping[str, Counts] | None = None, constants: Constants = FITTED
    ) -> None:
        self._sample, self._constants = sample, constants
        self._built = built or {}
        self._versions: dict[Shape, _Versions] = {}
        self._derivations: dict[tuple[str, int, float], Counts] = {}
        self._traits = dict(zip(TRAITS, sample.traits, strict=True))
        self._reach = np.array(sample.counted.reach)
        self._reach_growth = self._growth(self._reach, np.array((sample.shorter or sample.counted).reach))

    def speedups(self, queries: Sequence[Query]) -> NDArray[np.float32]:
        """[queries, candidates]."""
        table = np.full((len(queries), len(CANDIDATES)), SLOWEST, np.float32)
        if self._traits["may_remap"] and not any(map(remaps, self._sample.at_width(0))):
            table[:, _REMAPS] = np.nan  # they were not counted
        for gpu in {each.gpu for each in queries}:
            own = {row: self.demands(each) for row, each in enumerate(queries) if each.gpu == gpu}
            demands = Demands.of(np.concatenate([rows for _, rows in own.values()]))
            times = np.split(
                estimated_ns(gpu, demands, self._constants), np.cumsum([len(each) for each, _ in own.values()])
            )
            for (row, (names, _)), ns in zip(own.items(), times, strict=False):
                table[row, [CANDIDATES.index(each) for each in names[1:]]] = np.fmax(ns[0] / ns[1:], SLOWEST)
        return np.minimum(table, np.array([self._versions_in(each.block).limits for each in queries], np.float32))

    def query(self, gpu: Gpu, block: Shape, waves: float, turns: float | None = None) -> Query:
        """With the effort that this kernel has there. Without `turns`, its loops are as long as they were counted."""
        turns = turns or self._sample.counted.turns
        size = self._footprint(_grid(Query(gpu, block, waves)), block, turns).bytes
        return Query(gpu, block, waves, effort=Effort(turns, size / (gpu.l2_mib * 2**20), self._sample.traits))

    def draw(self, random: Random, as_written: bool = False) -> Query:
        """Unless `as_written`, the L2 is also fuller or emptier than it would be: builds ask that."""
        shape, counted = draw_query(random, self._sample.is_2d, as_written), self._sample.counted.turns
        lone_share = (
            _LONE_THREAD_SHARES[True]
            if self._sample.has_lone_threads
            else _LONE_THREAD_SHARES[False] * (not as_written)
        )
        shape = replace(shape, block=_LONE_THREAD) if random.random() < lone_share else shape
        most = _MOST_TURNS if counted >= _LONG_LOOP else counted * _GROWTH_OF_SHORT_LOOP
        turns = math.exp(random.uniform(0, math.log(most))) if self._sample.shorter else counted
        query = self.query(shape.gpu, shape.block, shape.waves, turns)
        if as_written or random.random() < 0.6:
            return query
        return Query(
            shape.gpu, shape.block, shape.waves, effort=Effort(turns, 2 ** random.uniform(-3, 3), self._sample.traits)
        )

    def demands(self, query: Query) -> tuple[list[str], Column]:
        """Names and rows of `Demands`: of the original, then of each twin that can be launched."""
        effort = query.effort or self.query(query.gpu, query.block, query.waves).effort
        assert effort
        versions, grid = self._versions_in(query.block), _grid(query)
        footprint = self._footprint(grid, query.block, effort.turns)._replace(
            bytes=effort.fill * query.gpu.l2_mib * 2**20
        )
        footprint = footprint._replace(reread_bytes=min(footprint.reread_bytes, footprint.bytes))
        factors, count = versions.factors, len(versions.names)
        grids, blocks = self._launches(versions, grid, query)
        threads = blocks.prod(axis=1)
        work = versions.work + versions.growth * (effort.turns - self._sample.counted.turns)
        work[:, _FIELD["block_load_sectors"]] = self._block_sectors(
            work, query.block, blocks * factors[:, :2] * factors[:, 2:], effort.turns
        )
        for access in ("load", "store"):  # part of a warp makes as many requests as a whole one
            requests = work[:, _FIELD[f"{access}_requests"]]
            requests *= 1 if self._sample.has_lone_threads else np.maximum(WARP_SIZE / threads, 1)
            for each in (_FIELD[f"{access}_lines"], _FIELD[f"{access}_sectors"]):
                work[:, each] = np.maximum(work[:, each], requests)
        shared = round(versions.work[0, _FIELD["shared_bytes"]] * math.prod(query.block))
        resident = [
            _resident(query.gpu, *each, shared) for each in zip(threads.tolist(), versions.registers, strict=True)
        ]
        columns = (
            work * factors.prod(axis=1, keepdims=True),
            np.broadcast_to(footprint, (count, len(footprint))),
            grids,
            np.transpose([np.ones(count), threads, resident, np.ones(count)]),
        )
        return versions.names, np.hstack(columns)

    def twins(self, block: Shape) -> dict[str, Counts]:
        versions = self._versions_in(block)
        rows = zip(versions.names[1:], versions.work[1:].tolist(), versions.registers[1:], strict=True)
        return {name: Counts(Work(*work), registers) for name, work, registers in rows}

    def _versions_in(self, block: Shape) -> _Versions:
        if block not in self._versions:
            sample = self._sample
            # The counts of a 1D kernel say nothing about a 2D launch of it, so no gain is claimed there.
            is_as_written = block == _LONE_THREAD if sample.has_lone_threads else sample.is_2d or block[1] == 1
            counted = [each.counts[sample.probed_width(block[0])] for each in (sample.counted, sample.shorter) if each]
            fitting = (name for name in CANDIDATES if is_as_written and can_launch(sample, _FACTORS[name], block))
            names = [ORIGINAL, *(name for name in fitting if not remaps(name) or all(name in each for each in counted))]
            counts = [self._built.get(name) or self._derived(sample.counted, name, block[0]) for name in names]
            shorter = [self._derived(sample.shorter or sample.counted, name, block[0]).work for name in names]
            work = np.array([each.work for each in counts])
            growth = self._growth(work, np.array(shorter))
            growth[:, _FIELD["shared_bytes"]] = 0
            factors = np.array([_FACTORS[name] for name in names])
            most = counts[0].work.sectors * _MORE_SECTORS
            wasteful = {name for name, each in zip(names, counts, strict=True) if each.work.sectors > most}
            limits = [1 if name in wasteful else math.inf for name in CANDIDATES]
            self._versions[block] = _Versions(names, factors, [each.registers for each in counts], work, growth, limits)
        return self._versions[block]

    def _derived(self, counted: Counted, name: str, width: int) -> Counts:
        key = name, self._sample.probed_width(width), counted.turns
        if key not in self._derivations:
            probed = counted.counts[key[1]]
            self._derivations[key] = probed.get(name) or derive(probed, _FACTORS[name], self._sample.longest_run)
        return self._derivations[key]

    def _growth(self, full: Column, shorter: Column) -> Column:
        """Nothing shrinks with the turns, and nothing grows faster than they do."""
        turns, fewer = self._sample.counted.turns, self._sample.shorter
        return np.clip((full - shorter) / (turns - fewer.turns), 0, full / turns) if fewer else np.zeros_like(full)

    def _launches(
        self, versions: _Versions, grid: tuple[float, float], query: Query
    ) -> tuple[Column, NDArray[np.int64]]:
        """Each version's grid and block, along the x and y of the original's."""
        factors = versions.factors
        grids, blocks = np.maximum(np.array(grid) / factors[:, 2:], 1), np.array(query.block) // factors[:, :2]
        is_turned = self._sample.is_2d and query.block[1] > 1 and self._traits["sectors_left_turned"] < 1
        whole_grid = (round(grid[0]), round(grid[1]), 1)
        for row in (row for row, name in enumerate(versions.names) if remaps(name)):
            width, height = blocks[row].tolist()
            if own := tiled(whole_grid, (width, height, 1), LANES[is_turned], query.gpu.sm_count):
                blocks[row] = own[1][1::-1] if is_turned else own[1][:2]
                grids[row] = np.maximum(np.array(grid) * (width, height) / blocks[row], 1)
        return grids, blocks

    def _reach_at(self, turns: float) -> Reach:
        sizes = self._reach + self._reach_growth * (turns - self._sample.counted.turns)
        return Reach(*(Growth(*each) for each in sizes.tolist()))

    def _footprint(self, grid: tuple[float, float], block: Shape, turns: float) -> Footprint:
        return self._reach_at(turns).over((grid[0] * block[0], grid[1] * block[1], 1))

    def _block_sectors(self, work: Column, block: Shape, tiles: NDArray[np.int64], turns: float) -> Column:
        """A larger block shares more of what it reads than the one that was counted. `tiles` are in logical threads."""
        sample, counted = self._sample, work[:, _FIELD["block_load_sectors"]]
        has_fixed_block = sample.is_2d and len(sample.counted.counts) == 1
        if has_fixed_block or sample.at_width(block[0])[ORIGINAL].work.shares_with_block:
            return counted
        read = self._reach_at(turns).read

        def per_thread(width: NDArray[np.int64] | int, height: NDArray[np.int64] | int) -> Column:
            return np.asarray(
                read.by_all / (width * height) + read.by_column / height + read.by_row / width + read.by_none
            )

        probed = per_thread(sample.probed_width(block[0]), BLOCK_2D[1] if sample.is_2d else 1)
        merged = per_thread(tiles[:, 0], tiles[:, 1])
        return np.asarray(np.minimum(counted[0] * merged / max(float(probed), 1e-9), work[:, _FIELD["load_sectors"]]))


def _grid(query: Query) -> tuple[float, float]:
    """A 2D launch has as many threads across as down."""
    width, height = query.block
    blocks = max(1.0, query.waves * query.gpu.sm_count * resident_blocks(query.gpu, width * height))
    rows = min(max(math.sqrt(blocks * width / height), 1), blocks) if height > 1 else 1
    return blocks / rows, rows


def draw_query(random: Random, is_2d: bool, as_written: bool = False) -> Query:
    """A launch without features. Unless `as_written`, some have another dimension than the kernel: builds ask that."""
    is_other = not as_written and random.random() < _OTHER_DIMENSION_SHARE
    blocks = BLOCKS_2D if is_2d != is_other else BLOCKS_1D
    (block,) = random.choices(list(blocks), list(blocks.values()))
    waves = math.exp2(random.uniform(*random.choices(list(_LOG2_WAVES), list(_LOG2_WAVES.values()))[0]))
    return Query(random.choice(random.choice((COMMON, GPUS))), block, waves)
