"""Gathers one form's times, from a campaign's results and from the corpus. GPUs and kinds are never pooled."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from clangpass.records.variant import GENERATOR_VERSION, STRATEGIES, Strategy
from clangpass.tools.harness.harness import Dim
from training.measure.campaign.results import read_results
from training.store.opening import Corpus
from training.store.times import ORIGINAL
from training.studies.thesis.cases import Floats, Tokens
from training.studies.thesis.forms import ALONG_BOTH, ALONG_X, Form

_SAMPLES = """
    SELECT gpu, sm_count, kind, hash, launch_id, run_id, grid_x, grid_y, grid_z, block_x, block_y, block_z,
           variant, nanoseconds
    FROM samples JOIN launches ON launches.id = launch_id JOIN kernels ON kernels.id = kernel_id
    JOIN runs ON runs.id = run_id JOIN gpus ON gpus.id = gpu_id
    WHERE generator_version = ? AND NOT EXISTS (
        SELECT 1 FROM failures
        WHERE (failures.kernel_id, failures.gpu_id, failures.variant) = (kernels.id, gpus.id, samples.variant)
          AND failures.variant != 'original')
    ORDER BY hash, launch_id, gpu_id, run_id, kind
"""


@dataclass(frozen=True)
class Source:
    kind: str
    gpu: str
    sm_count: int

    @property
    def is_measured(self) -> bool:
        return self.kind == "measured"


@dataclass(frozen=True)
class Timed:
    """One launch in one run."""

    source: Source
    kernel: str
    grid: Dim
    block: Dim
    nanoseconds: Mapping[str, float]

    @property
    def is_1d(self) -> bool:
        return math.prod((*self.grid[1:], *self.block[1:])) == 1


@dataclass(frozen=True)
class Speedups:
    tokens: list[Tokens]
    values: Floats
    """[kernels, factors], by ALONG_X or ALONG_BOTH. NaN where a twin has no time."""

    def complete(self) -> "Speedups":
        kept = np.flatnonzero(~np.isnan(self.values).any(1))
        return Speedups([self.tokens[each] for each in kept], self.values[kept])


@dataclass(frozen=True)
class Times:
    source: Source
    kernels_1d: int
    kernels_2d: int
    along_x: Mapping[Strategy, Speedups]
    along_both: Mapping[Strategy, Speedups]


def in_results(path: Path) -> Iterator[Timed]:
    if not path.exists():
        return
    results = read_results(path)
    for check, kernel in results.kernels.values():
        run = results.runs[check]
        for launch in kernel.launches if run.generator == GENERATOR_VERSION else ():
            times = {variant: each.ns for variant, each in launch.times.items()}
            yield Timed(Source(run.kind, run.gpu, run.sm_count), kernel.hash, launch.grid, launch.block, times)


def in_corpus(corpus: Corpus) -> Iterator[Timed]:
    rows = corpus.execute(_SAMPLES, (GENERATOR_VERSION,)).fetchall()
    for key, group in groupby(rows, key=lambda row: row[:-2]):
        gpu, sm_count, kind, kernel, _, _, gx, gy, gz, bx, by, bz = key
        times = {row["variant"]: row["nanoseconds"] for row in group}
        yield Timed(Source(kind, gpu, sm_count), kernel, (gx, gy, gz), (bx, by, bz), times)


def best_times(timed: Sequence[Timed], form: Form, tokens: Mapping[str, Tokens]) -> Times | None:
    """Measured ones if there are any, and of those the GPU's that has the most kernels."""
    launches: dict[Source, dict[str, list[Timed]]] = defaultdict(lambda: defaultdict(list))
    variants = set(form.variants)
    for each in timed:
        if tokens.get(each.kernel) and ORIGINAL in each.nanoseconds and not variants.isdisjoint(each.nanoseconds):
            launches[each.source][each.kernel].append(each)
    if not launches:
        return None
    source = max(launches, key=lambda each: (each.is_measured, len(launches[each])))
    kernels = [launches[source][kernel] for kernel in sorted(launches[source])]
    flat, others = ([own for own in kernels if all(each.is_1d for each in own) == is_1d] for is_1d in (True, False))
    along_x, along_both = (
        {
            strategy: _speedups(group, [form.variant(strategy, each) for each in factors[1:]], tokens)
            for strategy in STRATEGIES
        }
        for group, factors in ((flat, ALONG_X), (others, ALONG_BOTH))
    )
    return Times(source, len(flat), len(others), along_x, along_both)


def _speedups(kernels: Sequence[Sequence[Timed]], variants: Sequence[str], tokens: Mapping[str, Tokens]) -> Speedups:
    """The thesis has one huge launch of the largest blocks. The nearest to that, of those with the most twins."""

    def likeness(launch: Timed) -> tuple[int, int, int]:
        return sum(each in launch.nanoseconds for each in variants), math.prod(launch.block), math.prod(launch.grid)

    chosen = [max(launches, key=likeness) for launches in kernels]
    times = np.array([[each.nanoseconds.get(name, np.nan) for name in (ORIGINAL, *variants)] for each in chosen])
    times = times.reshape(len(chosen), len(variants) + 1)
    return Speedups([tokens[each.kernel] for each in chosen], times[:, :1] / times)
