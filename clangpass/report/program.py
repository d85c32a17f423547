"""Reports on the launches of a built program: once with the originals, and once as it was built."""

import os
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clangpass.errors import UsageError
from clangpass.harness.signatures import split_name
from clangpass.report.data import KernelReport
from clangpass.report.dynamic import Tally, counts_of
from clangpass.report.source_file import Request
from clangpass.report.static import excerpt
from clangpass.variant import NAME_MARK
from clangpass.verify.findings import one_line, short_path
from ir_features.emulator.run import Tracing, emulation
from ir_features.emulator.twins import signatures_of_original, variant_in
from ir_features.errors import CannotEmulate
from ir_features.symbols import lasting_name
from ir_features.traces.records import Trace, TraceReader
from predictor.traffic import TrafficModel


@dataclass
class _AsBuilt:
    counts: Counter[str] = field(default_factory=Counter)
    launches: Counter[str] = field(default_factory=Counter)


def add_run(reports: list[KernelReport], command: list[str], request: Request, seconds: int) -> str | None:
    """Kernels that are not yet among the reports join them. Returns what went wrong with the program, if anything."""
    reader, model = TraceReader(), TrafficModel.load()
    tallies: dict[tuple[str, str], Tally] = defaultdict(lambda: Tally(reader, model))
    trouble = _run(command, request, seconds, lambda each: tallies[each["kernel"], each["trace"]["code"]].add(each))
    as_built = (
        _as_built(command, request, seconds, {lasting_name(entry) for entry, _ in tallies}) if not trouble else {}
    )
    for (entry, _), tally in tallies.items():
        assert tally.trace
        report = _report_of(reports, entry, tally.trace)
        report.dynamic = tally.dynamic("run", report.file, ".", request.neighbours)
        if not report.dynamic.line_shares:
            report.notes.append("The trace has none of its lines. Build the program with -lineinfo, from this source.")
        built = as_built.get(lasting_name(entry))
        if built and built.launches.total() == tally.launches and set(built.launches) != {"the original"}:
            report.dynamic.counts["as built"] = dict(built.counts)
            ran = ", ".join(f"{count} ran {variant}" for variant, count in built.launches.most_common())
            report.notes.append(f"Of the launches of the program as it was built, {ran}.")
        elif report.variants and not trouble:
            report.notes.append("No launch of this run went to a twin. CLANGPASS_LOG=1 says why.")
    for report in (each for each in reports if not each.dynamic):
        report.notes.append(f"It was not traced: {trouble}." if trouble else "The program did not launch it.")
    return trouble


def _as_built(command: list[str], request: Request, seconds: int, names: set[str]) -> dict[str, _AsBuilt]:
    found: dict[str, _AsBuilt] = defaultdict(_AsBuilt)

    def add(launch: Mapping[str, Any]) -> None:
        variant, name = variant_in(launch["kernel"]), lasting_name(launch["kernel"])
        if variant:
            name = next((each for each in map(lasting_name, signatures_of_original(name)) if each in names), name)
        found[name].counts.update(counts_of(launch))
        found[name].launches[variant or "the original"] += 1

    has_twins = NAME_MARK.encode() in Path(shutil.which(command[0]) or command[0]).read_bytes()
    return found if has_twins and not _run(command, request, seconds, add, is_as_built=True) else {}


def _run(
    command: list[str], request: Request, seconds: int, take: Callable[[Any], None], *, is_as_built: bool = False
) -> str | None:
    variables = {**os.environ, "CLANGPASS_DISABLE": "" if is_as_built else "1"}
    tracing = Tracing.ON if is_as_built else request.tracing
    try:
        with emulation(command, gpu=request.gpu, count=True, tracing=tracing, env=variables) as prepared:
            status = prepared.follow(take, seconds, sys.stderr)
            fault = prepared.fault()
    except CannotEmulate as error:
        raise UsageError(str(error)) from None
    if fault:
        return f"{command[0]} had a fault on the emulator: {one_line(fault)}"
    if status is None:
        return f"{command[0]} was stopped after {seconds} s, and --seconds allows more"
    return f"{command[0]} ended with status {status}" if status else None


def _report_of(reports: list[KernelReport], entry: str, trace: Trace) -> KernelReport:
    """Static kernels of several files may have one name."""
    places = [step.place for block in trace.blocks for step in block if step.place[1]]
    file = short_path(places[0][0]) if places else ""
    named = [each for each in reports if each.signature == lasting_name(entry) and not each.dynamic]
    if named:
        return min(named, key=lambda each: each.file != file)
    report = KernelReport(split_name(entry)[0], file, places[0][1] if places else 0, signature=lasting_name(entry))
    if places:
        last = max(line for path, line in places if path == places[0][0])
        report.text_line, report.text = excerpt(places[0][0], report.line, last)
    reports.append(report)
    return report
