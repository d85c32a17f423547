"""Sums a kernel's traced launches, one at a time, and says what they show."""

import functools
import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from clangpass.tools.corpus.neighbours import Neighbours
from clangpass.tools.report.accesses import Accesses
from clangpass.tools.report.data import COUNTS, BranchRow, Dynamic, HotRegion, KernelReport, Span, Traffic
from clangpass.tools.verify.findings import launch_text, short_path
from ir_features.emulator.twins import variant_in
from ir_features.traces.accesses import Site
from ir_features.traces.records import Branch, Trace, TraceReader, traffic_of
from ir_features.traces.regions import Region, hot_regions
from predictor.traffic import MEANINGS, TrafficModel

MAX_BRANCHES = 40
_STRAY_SHARE = 0.005
"""A line with less of a region has only an instruction that the compiler moved there."""
_LONGEST_GAP = 3
_AT_AN_EDGE = 0.1
"""The share of warps that a guard at an array's edge may split."""


@dataclass
class Work:
    """The launches of a kernel's twins, or of all that stands for it in a program, to compare with the original's."""

    counts: Counter[str] = field(default_factory=Counter)
    _traces: dict[str, Trace] = field(default_factory=dict)

    def add(self, launch: Mapping[str, Any], reader: TraceReader) -> None:
        self.counts.update(_counts_of(launch))
        self._traces[launch["kernel"]] = reader.read(launch, self._traces.get(launch["kernel"]))

    def sites(self, *, of_twins: bool) -> list[Site]:
        traces = (trace for entry, trace in self._traces.items() if bool(variant_in(entry)) == of_twins)
        return [site for trace in traces for site in trace.sites.values()]


class Tally:
    def __init__(self, reader: TraceReader, model: TrafficModel) -> None:
        self._reader, self._model = reader, model
        self.trace: Trace | None = None
        self.launches = self.threads = 0
        self._counts: Counter[str] = Counter()
        self._longest = (-1, "")
        self._patterns: Counter[str] = Counter()
        self._sectors: Counter[str] = Counter()
        self._examples: dict[str, tuple[int, str, int, float, list[list[int]]]] = {}

    def add(self, launch: Mapping[str, Any]) -> None:
        self.trace = self._reader.read(launch, self.trace)
        self.launches += 1
        self.threads += launch["threads"]
        self._counts.update(_counts_of(launch))
        shape, matrix = launch_text(launch["grid"], launch["block"]), traffic_of(launch)
        self._longest = max(self._longest, (launch["instructions"], shape))
        if found := self._model.classify(matrix):
            pattern, probability = found
            self._patterns[pattern] += 1
            self._sectors[pattern] += int(matrix.sum())
            if matrix.sum() > self._examples.get(pattern, (0,))[0]:
                blocks = math.prod(launch["grid"])
                self._examples[pattern] = (int(matrix.sum()), shape, blocks, round(probability, 3), matrix.tolist())

    def dynamic(
        self, origin: str, kernel: KernelReport, folder: str, neighbours: Neighbours | None, others: Mapping[str, Work]
    ) -> Dynamic:
        """The trace's paths start at `folder`."""
        assert self.trace
        shown = functools.cache(functools.partial(_shown, kernel.file, folder))
        regions = hot_regions(self.trace)
        places = regions[0].places.items() if regions else ()
        shares: dict[int, float] = defaultdict(float)
        for (path, line), share in places:
            shares[line] += share * (line > 0 and shown(path) == kernel.file)
        traffic = [
            Traffic(pattern, self._patterns[pattern], MEANINGS[pattern], *self._examples[pattern][1:])
            for pattern, _ in self._sectors.most_common()
        ]
        accesses = Accesses(self.trace.sites.values(), shown)
        for name, work in others.items():
            accesses.compare(name, work.sites(of_twins=True), work.sites(of_twins=False))
        return Dynamic(
            origin,
            self.launches,
            self._longest[1],
            {"original": dict(self._counts), **{name: dict(work.counts) for name, work in others.items()}},
            {line: round(share, 4) for line, share in sorted(shares.items()) if share},
            accesses.rows(kernel.pointers, is_invented=origin == "inferred"),
            [_region(each, kernel, shown) for each in regions],
            _branches(self.trace, shown),
            traffic,
            neighbours.nearest(regions) if neighbours and regions else [],
            self.trace.is_sampled,
        )


def _counts_of(launch: Mapping[str, Any]) -> dict[str, int]:
    return {name: launch[name] for name in COUNTS}


def is_same_file(first: str, second: str) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


def _shown(own: str, folder: str, path: str) -> str:
    """The kernel's own file has one spelling, whatever links and `..` led the compiler to it."""
    path = os.path.join(folder, path)
    return own if is_same_file(path, own) else short_path(path)


def _region(region: Region, kernel: KernelReport, shown: Callable[[str], str]) -> HotRegion:
    """One span in the kernel, and then others in the functions that it calls."""
    places = {(shown(path), line) for (path, line), share in region.places.items() if line and share >= _STRAY_SHARE}
    own = {line for file, line in places if file == kernel.file and line in kernel.lines}
    others: list[Span] = []
    for file, line in sorted(places - {(kernel.file, line) for line in own}):
        goes_on = others and others[-1].file == file and line - others[-1].last <= _LONGEST_GAP
        others.append(Span(file, others.pop().first if goes_on else line, line))
    spans = [Span(kernel.file, min(own), max(own)), *others] if own else others
    mix = {kind: round(share, 4) for kind, share in region.mix.items()}
    return HotRegion(region.depth, round(region.share, 4), round(region.turns, 1), mix, spans)


def _branches(trace: Trace, shown: Callable[[str], str]) -> list[BranchRow]:
    """Those that split the most warps, in the order of the source."""
    weightiest = sorted(trace.branches.items(), key=lambda pair: (-pair[1].divergent, -pair[1].executions))
    rows = []
    for block, branch in sorted(weightiest[:MAX_BRANCHES]):
        path, line = next((step.place for step in reversed(trace.blocks[block]) if step.place[1]), ("", 0))
        right = {name: round(1 - misses / branch.predicted, 4) for name, misses in branch.misses.items()}
        shares = round(branch.taken / branch.executions, 4), round(branch.divergence, 4)
        rows.append(BranchRow(path and shown(path), line, branch.executions, *shares, right, _kind(branch)))
    return sorted(rows, key=lambda row: (row.file, row.line))


def _kind(branch: Branch) -> str:
    if branch.is_irregular:
        return "irregular"
    if not branch.divergent:
        return "uniform"
    if branch.divergence <= _AT_AN_EDGE:
        return "seldom divergent"
    return "divergent, regular" if branch.is_regular else "divergent"
