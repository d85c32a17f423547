"""Reports on the launches of a built program: once with the originals, and once as it was built."""

import os
from collections import Counter, defaultdict
from pathlib import Path

from clangpass.records.variant import NAME_MARK
from clangpass.tools.harness.signatures import split_name
from clangpass.tools.report.as_built import ORIGINAL, AsBuilt, Code, Launches
from clangpass.tools.report.data import KernelReport
from clangpass.tools.report.dynamic import Tally, is_same_file
from clangpass.tools.report.excerpts import excerpt
from clangpass.tools.report.request import Request
from clangpass.tools.report.running import Program
from clangpass.tools.verify.findings import short_path
from ir_features.emulator.run import Tracing
from ir_features.traces.records import Place, TraceReader
from predictor.traffic import TrafficModel

_NEEDS_LINES = "Build the program with -lineinfo, from this source."


def add_run(reports: list[KernelReport], request: Request, seconds: int) -> str | None:
    """Kernels that are not yet among the reports join them. Returns what went wrong with the program, if anything."""
    program, reader, model = Program(list(request.command), request.gpu, seconds), TraceReader(), TrafficModel.load()
    tallies: dict[Code, Tally] = defaultdict(lambda: Tally(reader, model))
    trouble = program.run(lambda each: tallies[Code.of(each)].add(each), request.tracing, has_twins=False)
    binaries = program.binaries()
    built_at = max((each.stat().st_mtime for each in binaries), default=float("inf"))
    has_twins = any(each.variants for each in reports) or any(map(_holds_twins, binaries))

    traced, in_doubt = _assign_traces(reports, tallies, request)
    for report in traced.values():
        _note_doubts_about_lines(report, built_at)
    for report in (each for each in reports if not each.dynamic):
        report.notes.append(_why_untraced(trouble, is_in_doubt=report.signature in in_doubt))
    if trouble or not has_twins:
        return trouble

    second = AsBuilt(tallies)
    if trouble := program.run(second.add, Tracing.ON, has_twins=True):
        return f"in the second run, with twins, {trouble}"
    for code, report in traced.items():
        _add_as_built(report, tallies[code], second.launches[code], request)
    return None


def _holds_twins(binary: Path) -> bool:
    return NAME_MARK.encode() in binary.read_bytes()


def _assign_traces(
    reports: list[KernelReport], tallies: dict[Code, Tally], request: Request
) -> tuple[dict[Code, KernelReport], set[str]]:
    """Each trace's report, and the names whose traces could belong to several."""
    named, rivals = list(reports), Counter(code.name for code in tallies)
    traced, in_doubt = {}, set()
    for code, tally in tallies.items():
        assert tally.trace
        places = tally.trace.places
        candidates = [each for each in named if each.signature == code.name and not each.dynamic]
        if not (report := _matching(candidates, places, is_alone=rivals[code.name] == 1)):
            reports.append(report := _without_source(code.name, places))
            if candidates and not places:
                report.verdict = "several kernels have this name, and the trace has no lines to tell which it is"
                in_doubt.add(code.name)
        report.dynamic = tally.dynamic("run", report, ".", request.neighbours, {})
        traced[code] = report
    return traced, in_doubt


def _note_doubts_about_lines(report: KernelReport, built_at: float) -> None:
    assert report.dynamic
    if not report.dynamic.line_shares:
        report.notes.append(f"The trace has none of its lines. {_NEEDS_LINES}")
    elif os.path.exists(report.file) and os.path.getmtime(report.file) > built_at:
        report.notes.append("Its file is newer than the program, so the trace may not fit the text. Build again.")


def _why_untraced(trouble: str | None, *, is_in_doubt: bool) -> str:
    if is_in_doubt:
        return f"Another kernel has its name, so the traces have rows of their own. {_NEEDS_LINES}"
    return f"It was not traced: {trouble}." if trouble else "The program did not launch it."


def _matching(candidates: list[KernelReport], places: list[Place], *, is_alone: bool) -> KernelReport | None:
    """By its file. A name is enough where nothing else has it, unless the trace names another file that is there."""
    file = places[0][0] if places else ""
    if found := [each for each in candidates if file and is_same_file(each.file, file)]:
        return found[0]
    is_elsewhere = os.path.exists(file) and not any(
        os.path.basename(each.file) == os.path.basename(file) for each in candidates
    )
    return candidates[0] if len(candidates) == 1 and is_alone and not is_elsewhere else None


def _without_source(name: str, places: list[Place]) -> KernelReport:
    report = KernelReport(split_name(name)[0], signature=name)
    if places:
        path, report.line = places[0]
        last = max(line for each, line in places if each == path)
        report.file, (report.text_line, report.text) = short_path(path), excerpt(path, report.line, last)
    return report


def _add_as_built(report: KernelReport, first: Tally, second: Launches, request: Request) -> None:
    if not second.are_those_of(first):
        report.notes.append(
            "It has no counts as built: the second run's launches differ from the first's, or cannot be told from "
            "another kernel's. Each run must do the same work, so give it its input from a file."
        )
    elif set(second.by_variant) != {ORIGINAL}:
        report.dynamic = first.dynamic("run", report, ".", request.neighbours, {"as built": second.work})
        ran = ", ".join(f"{count} ran {variant}" for variant, count in second.by_variant.most_common())
        report.notes.append(f"Of the launches of the program as it was built, {ran}.")
    elif report.variants:
        variant = report.gain.variant if report.gain else report.variants[0]
        report.notes.append(
            "No launch of this run went to a twin. If clangpass built it, CLANGPASS_LOG=1 says why. "
            f"To count the twin at these launches too, build with CLANGPASS_FORCE={variant}."
        )
