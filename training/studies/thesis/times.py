"""Gathers one form's times, from a campaign's results and from the corpus. GPUs and kinds are never pooled."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clangpass.records.variant import GENERATOR_VERSION, STRATEGIES, Strategy
from training.measure.campaign.results import Results, read_results
from training.store.opening import Corpus
from training.store.times import ORIGINAL, Device, Kind, LaunchShape, Time, TimedLaunch, read_times
from training.studies.thesis.cases import Floats, Tokens
from training.studies.thesis.forms import ALONG_BOTH, ALONG_X, Form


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
    kind: Kind
    gpu: str
    kernels_1d: int
    kernels_2d: int
    along_x: Mapping[Strategy, Speedups]
    along_both: Mapping[Strategy, Speedups]

    @property
    def is_measured(self) -> bool:
        return self.kind == "measured"


def in_results(path: Path) -> Iterator[TimedLaunch]:
    results = read_results(path) if path.exists() else Results()
    for check, kernel in results.kernels.values():
        run = results.runs[check]
        for launch in kernel.launches:
            times = {variant: Time(each.ns, each.noise) for variant, each in launch.times.items()}
            where = LaunchShape(*launch[:4]), Device(run.gpu, run.sm, run.sm_count), run.kind
            yield TimedLaunch(kernel.hash, *where, check, run.generator, times.pop(ORIGINAL), times)


def in_corpus(corpus: Corpus) -> list[TimedLaunch]:
    return [*read_times(corpus, "measured"), *read_times(corpus, "estimated")]


def best_times(timed: Sequence[TimedLaunch], form: Form, tokens: Mapping[str, Tokens]) -> Times | None:
    """Measured ones if there are any, and of those the GPU's that has the most kernels."""
    launches: dict[tuple[Kind, Device], dict[str, list[TimedLaunch]]] = defaultdict(lambda: defaultdict(list))
    variants = set(form.variants)
    for each in timed:
        if each.generator_version == GENERATOR_VERSION and tokens.get(each.kernel) and variants & each.twins.keys():
            launches[each.kind, each.device][each.kernel].append(each)
    if not launches:
        return None
    kind, device = max(launches, key=lambda each: (each[0] == "measured", len(launches[each])))
    kernels = [own for _, own in sorted(launches[kind, device].items())]
    flat, others = ([own for own in kernels if all(map(_is_1d, own)) == is_1d] for is_1d in (True, False))
    along_x, along_both = (
        {
            strategy: _speedups(group, [form.variant(strategy, each) for each in factors[1:]], tokens)
            for strategy in STRATEGIES
        }
        for group, factors in ((flat, ALONG_X), (others, ALONG_BOTH))
    )
    return Times(kind, device.name, len(flat), len(others), along_x, along_both)


def _is_1d(launch: TimedLaunch) -> bool:
    return math.prod((*launch.shape.grid[1:], *launch.shape.block[1:])) == 1


def _speedups(kernels: Sequence[list[TimedLaunch]], variants: Sequence[str], tokens: Mapping[str, Tokens]) -> Speedups:
    """The thesis has one huge launch of the largest blocks. The nearest to that, of those with the most twins."""

    def likeness(each: TimedLaunch) -> tuple[int, int, int]:
        return len(each.twins.keys() & variants), math.prod(each.shape.block), math.prod(each.shape.grid)

    chosen = [max(launches, key=likeness) for launches in kernels]
    values = np.array([[1, *map(each.speedup, variants)] for each in chosen], np.float64)
    return Speedups([tokens[each.kernel] for each in chosen], values.reshape(len(chosen), len(variants) + 1))
