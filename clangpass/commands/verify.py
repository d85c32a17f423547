"""`clangpass verify`: compares twins with their originals on the emulator."""

import argparse
import json
import multiprocessing
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from clangpass.records.variant import Variant
from clangpass.settings.environment import MAX_FORCED, Settings
from clangpass.support import processes
from clangpass.support.arguments import split_flags
from clangpass.support.errors import UsageError
from clangpass.tools.compiles import Compile, compiles_for
from clangpass.tools.harness.side_file import SUFFIX, is_called, side_file_text
from clangpass.tools.verify.program import verify_program
from clangpass.tools.verify.rendering import JSON_FORMAT, as_json, as_text, totals
from clangpass.tools.verify.report import KernelReport, Verdict
from clangpass.tools.verify.source_file import Request, verify_file
from ir_features.elf import MAGIC
from ir_features.emulator.gpus import GPUS

_VERIFIED, _DIFFERS, _BAD_INPUT, _UNDECIDED = range(4)


def main(arguments: list[str]) -> int:
    own, rest = split_flags(arguments)
    options = _parser().parse_intermixed_args(own)
    errors: list[str] = []
    trouble = None
    if any(map(_is_program, options.paths)):
        reports, trouble = _program(options, rest)
    else:
        reports = _sources(options, rest, errors)
    if options.json:
        document = {"format": JSON_FORMAT, "kernels": list(map(as_json, reports)), "errors": errors}
        print(json.dumps(document | {"program_failure": trouble}, indent=2))
    elif options.print_harness:
        print(side_file_text([each for report in reports for each in report.harnesses]), end="")
    elif len(reports) > 1:
        print(f"\n{totals(reports)}")
    elif not reports and not errors:
        print("no kernels found")
    verdicts = {report.verdict for report in reports} - {Verdict.NO_TWIN}
    if Verdict.DIFFERS in verdicts:
        return _DIFFERS
    return _BAD_INPUT if errors else _VERIFIED if verdicts == {Verdict.VERIFIED} and not trouble else _UNDECIDED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clangpass verify",
        usage="%(prog)s [OPTIONS] PATH... [-- FLAGS]\n       %(prog)s [OPTIONS] PROGRAM [-- ARGS]",
        description="Compares twins with their originals on the emulator, bit for bit, in every order of threads. "
        "A source's kernels run on inferred inputs; a program built with CLANGPASS_EMULATE=1 runs on its own.",
        epilog="Exit status: 0 if every twin is verified, 1 if a twin differs, 2 for bad input, "
        "3 if a twin could not be judged, the build dropped it, or there was none.",
        allow_abbrev=False,
    )
    paths = "a source, folder or compile_commands.json; or one built program"
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=paths)
    variants = "verify this variant, instead of those of a default build, thread:4 and block:4; may be repeated"
    parser.add_argument("--variant", action="append", default=[], help=variants)
    parser.add_argument("--kernel", action="append", default=[], metavar="NAME", help="only this one; may be repeated")
    parser.add_argument("--harness", type=Path, metavar="FILE", help=f"the side file (default: the source's {SUFFIX})")
    parser.add_argument("--gpu", choices=GPUS, metavar="sm_NN", help="the emulated GPU (default: by the targets)")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print the findings as JSON")
    output.add_argument("--print-harness", action="store_true", help="print the harnesses, as a side file")
    return parser


def _is_program(path: Path) -> bool:
    try:
        with path.open("rb") if path.is_file() else open(os.devnull, "rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def _program(options: argparse.Namespace, arguments: list[str]) -> tuple[list[KernelReport], str | None]:
    if len(options.paths) > 1:
        raise UsageError("a program is verified by itself; put its arguments after --")
    if options.variant or options.harness or options.print_harness:
        raise UsageError("--variant and harnesses are for sources; a program has its own twins and launches")
    command = [os.path.join(".", options.paths[0]), *arguments]
    reports, trouble = verify_program(command, options.gpu, sys.stderr if options.json else sys.stdout)
    reports = [each for each in reports if not options.kernel or any(is_called(each.name, k) for k in options.kernel)]
    _check_names(options.kernel, reports)
    for report in () if options.json else reports:
        print(as_text(report))
    if trouble:
        print(f"clangpass: {trouble}, so launches may be missing", file=sys.stderr)
    return reports, trouble


def _sources(options: argparse.Namespace, flags: list[str], errors: list[str]) -> list[KernelReport]:
    variants = tuple(dict.fromkeys(Variant.parse(each) for text in options.variant for each in text.split(";")))
    if len(variants) > MAX_FORCED:
        raise UsageError(f"{len(variants)} variants are named; the limit is {MAX_FORCED}")
    Settings.from_environment()  # a bad setting is one error, not one for each file
    jobs = [job for path in options.paths for job in compiles_for(path, flags)]
    if len(jobs) > 1 and (options.harness or options.print_harness):
        raise UsageError(f"a side file is for one source, and {len(jobs)} are named")
    reports: list[KernelReport] = []
    seen: set[str] = set()
    for outcome in _verify_all(jobs, Request(variants, tuple(options.kernel), options.harness, options.gpu)):
        if isinstance(outcome, UsageError):
            print(f"clangpass: error: {outcome}", file=sys.stderr)
            errors.append(str(outcome))
            continue
        # A kernel in a header comes up in every file that includes it.
        texts = [(as_text(report), report) for report in outcome]
        for text, report in (pair for pair in texts if pair[0] not in seen):
            reports.append(report)
            if not options.json:
                print(text, file=sys.stderr if options.print_harness else sys.stdout, flush=True)
        seen.update(text for text, _ in texts)
    if not errors:
        _check_names(options.kernel, reports)
    return reports


def _check_names(names: list[str], reports: list[KernelReport]) -> None:
    for name in names:
        if not any(is_called(report.name, name) for report in reports):
            raise UsageError(f"--kernel: no kernel '{name}' was found")


def _verify_all(jobs: list[Compile], request: Request) -> Iterator[list[KernelReport] | UsageError]:
    """In order, on all cores."""
    workers = min(len(jobs), len(os.sched_getaffinity(0)))
    if len(jobs) == 1:
        yield _try_verifying(request, jobs[0])
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), processes.end_with_parent)
    try:
        yield from pool.map(partial(_try_verifying, request), jobs)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _try_verifying(request: Request, job: Compile) -> list[KernelReport] | UsageError:
    try:
        return verify_file(job, request)
    except UsageError as error:
        return error
