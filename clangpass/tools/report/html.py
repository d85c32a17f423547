"""The page. Jinja escapes all text; only what markup.py returns is markup."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from clangpass.tools.report import markup
from clangpass.tools.report.data import KernelReport, Report
from clangpass.tools.report.links import address_of, names_of

_FOLDER = Path(__file__).with_name("page")
_NOTABLE_CHANGE = 0.1


def render(report: Report) -> str:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    written = markup.heat_map, markup.highlighted, markup.packed, markup.percent, address_of, os.path.basename
    figures = markup.microseconds, markup.speedup, markup.with_speedups
    environment.filters.update({each.__name__: each for each in (*written, *figures)}, number="{:,}".format)
    total = sum(each.instructions for each in report.kernels)
    from_run = any(each.dynamic and each.dynamic.origin == "run" for each in report.kernels)
    kernels = [
        vars(each) | _derived(each) | {"names": names, "share": each.instructions / total if from_run else None}
        for each, names in zip(report.kernels, names_of(report.kernels), strict=True)
    ]
    template = environment.get_template("report.html")
    return template.render(kernels=kernels, problems=report.problems, from_run=from_run, colours=markup.colours())


def _derived(kernel: KernelReport) -> dict[str, Any]:
    dynamic, wasted = kernel.dynamic, Counter[str]()
    shares, accesses = (dynamic.line_shares, dynamic.accesses) if dynamic else ({}, [])
    for access in accesses:
        if access.cause:
            wasted[access.cause] += access.touched - access.needed
    needed = sum(each.needed for each in accesses)
    return {
        "share_elsewhere": 1 - sum(shares.get(line, 0) for line in kernel.lines),
        "waste": sum(each.touched for each in accesses) / needed if needed else None,
        "causes": [cause for cause, _ in wasted.most_common()],
        "changes": {name: _changes(dynamic.counts, name) for name in dynamic.counts} if dynamic else {},
        "faults": {(place.file, place.line) for each in kernel.obstacles for place in each.places},
    }


def _changes(counts: dict[str, dict[str, int]], name: str) -> dict[str, float]:
    changes = {key: counts[name][key] / before - 1 for key, before in counts["original"].items() if before}
    return {key: change for key, change in changes.items() if abs(change) >= _NOTABLE_CHANGE}
