"""Turns a sampled run into estimated times for each kernel: of the original, of what ran, and of the best candidate.

Launches whose sizes and integer arguments agree in their two leading bits are counted once. The best candidate must
clear the margin. It may be one on which the check reached no verdict, but not one of a kernel whose threads race.
"""

import functools
import math
import re
from collections import Counter
from dataclasses import dataclass, field

from benchmarks.counts import COUNTS
from benchmarks.programs.running import Run, Size
from benchmarks.runner.results import Record
from clangpass.decide.advisor import MARGIN_ESTIMATED
from ir_features.emulator.twins import variant_in
from ir_features.symbols import demangle
from predictor.gpus import WARP_SIZE, Gpu
from training.estimate.cost_model import Demands, demand_of, estimated_ns
from training.kernels.work import Counts, Footprint

ORIGINAL = "original"
SLOWED = 1.03
_FORBIDS_TWINS = re.compile(r"\[lanes-may-exchange\]|which is a race")
"""A forced build has twins for these too, but they are no candidates: they could give other results."""


@dataclass
class KernelReport:
    """Times are sums over the launches, in nanoseconds, and all estimated."""

    name: str
    reasons: list[str]
    ran: dict[str, int] = field(default_factory=Counter)
    best: dict[str, int] = field(default_factory=Counter)
    """The number of launches for each variant. The best is the original unless a candidate clears the margin."""
    original_ns: float = 0
    ran_ns: float = 0
    best_ns: float = 0
    taken_ns: float = 0
    """What the default saves in the launches where a candidate clears the margin."""
    slowed: int = 0
    original_counts: dict[str, float] = field(default_factory=lambda: dict.fromkeys(COUNTS, 0.0))
    ran_counts: dict[str, float] = field(default_factory=lambda: dict.fromkeys(COUNTS, 0.0))
    doubts: list[str] = field(default_factory=list)


def name_in_source(entry: str) -> str:
    return re.split(r"[<(](?!anonymous)", demangle(entry).removeprefix("void "))[0]


def kernel_reports(run: Run, candidates: Run | None, gpu: Gpu) -> list[KernelReport]:
    """`candidates` is the same program with more twins. Its launches are matched by their order."""

    @functools.cache
    def times(is_other: bool, kind: int, grid: Size) -> dict[str, float]:
        return _times((candidates if is_other and candidates else run).kinds[kind], grid, gpu)

    reports: dict[str, KernelReport] = {}
    others = iter(candidates.launches if candidates else ())
    for kind, grid in run.launches:
        record, (other_kind, other_grid) = run.kinds[kind], next(others, (0, None))
        name = name_in_source(record["kernel"])
        report = reports.setdefault(record["kernel"], KernelReport(name, run.reasons.get(name, [])))
        own, ran = times(False, kind, grid), variant_in(record["ran"]) or ORIGINAL
        options = dict(own)
        if candidates and other_grid == grid and name_in_source(candidates.kinds[other_kind]["kernel"]) == name:
            if any(map(_FORBIDS_TWINS.search, (*report.reasons, *candidates.reasons.get(name, ())))):
                options = {each: ns for each, ns in own.items() if each in (ORIGINAL, ran)}
            else:
                theirs = times(True, other_kind, grid)
                options = {each: ns * own[ORIGINAL] / theirs[ORIGINAL] for each, ns in theirs.items()} | own
        elif candidates:
            _doubt(report, "the build with the candidates did not make the same launch")
        _add(report, record, grid, ran, options)
    return sorted(reports.values(), key=lambda each: -each.original_ns)


def _add(report: KernelReport, record: Record, grid: Size, ran: str, options: dict[str, float]) -> None:
    original, best = options[ORIGINAL], min(options, key=options.__getitem__)
    best = best if original / options[best] >= MARGIN_ESTIMATED else ORIGINAL
    taken = options.get(ran, original)
    report.ran[ran] += 1
    report.best[best] += 1
    report.original_ns += original
    report.ran_ns += taken
    report.best_ns += options[best]
    report.taken_ns += (original - taken) * (best != ORIGINAL)
    report.slowed += taken > original * SLOWED
    for counts, entry in ((report.original_counts, record["kernel"]), (report.ran_counts, record["ran"])):
        version = next(each for each in record["versions"] if each["kernel"] == entry)
        _doubt(report, version["doubt"].partition("\n")[0])
        for key in COUNTS:
            counts[key] += version[key] * math.prod(grid) / math.prod(record["grid"])


def _doubt(report: KernelReport, doubt: str) -> None:
    if doubt and doubt not in report.doubts:
        report.doubts.append(doubt)


def _times(record: Record, grid: Size, gpu: Gpu) -> dict[str, float]:
    """Of a launch that is like the counted one, but for its grid."""
    original, *twins = record["versions"]
    footprint = Footprint.of(original | {"grid": grid})
    versions = [original, *(each for each in twins if each["kernel"] == record["ran"] or _is_fair(each, original))]
    rows = []
    for each in versions:
        x, y, z = (
            math.ceil(own * size / counted)
            for own, size, counted in zip(each["grid"], grid, record["grid"], strict=True)
        )
        rows.append(demand_of(gpu, Counts.of(each, footprint), footprint, (x, y, z), math.prod(each["block"])))
    times = zip(versions, estimated_ns(gpu, Demands.of(rows)).tolist(), strict=True)
    return {variant_in(each["kernel"]) or ORIGINAL: ns for each, ns in times if not math.isnan(ns) or each is original}


def _is_fair(twin: Record, original: Record) -> bool:
    """Whether the hook could launch it, and its counts show all that it does. They do not show spills."""
    splits_warps = original["typed"]["warp"] and twin["block"] != original["block"] and twin["block"][0] % WARP_SIZE
    return not (twin["doubt"] or original["doubt"] or splits_warps or twin["local_bytes"] > original["local_bytes"])
