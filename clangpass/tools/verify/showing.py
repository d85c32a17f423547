"""Verifies sources or a program, prints the reports as they come, and gives the exit status."""

import json
import sys
from functools import partial
from typing import Literal

from clangpass.settings.environment import Settings
from clangpass.support.errors import UsageError
from clangpass.tools.compiles import Compile, in_parallel, unseen
from clangpass.tools.harness.side_file import is_called, side_file_text
from clangpass.tools.verify.program import verify_program
from clangpass.tools.verify.rendering import JSON_FORMAT, as_json, as_text, totals
from clangpass.tools.verify.report import KernelReport, Verdict
from clangpass.tools.verify.source_file import Request, verify_file

Output = Literal["text", "json", "harness"]
_VERIFIED, _DIFFERS, _BAD_INPUT, _UNDECIDED = range(4)


def show_program(command: list[str], request: Request, output: Output) -> int:
    reports, trouble = verify_program(command, request.gpu, sys.stderr if output == "json" else sys.stdout)
    reports = [each for each in reports if request.wants(each.name)]
    _check_names(request, reports)
    _show(reports, output)
    if trouble:
        print(f"clangpass: {trouble}, so launches may be missing", file=sys.stderr)
    return _conclude(reports, [], trouble, output)


def show_sources(jobs: list[Compile], request: Request, output: Output) -> int:
    Settings.from_environment()  # a bad setting is one error, not one for each file
    reports: list[KernelReport] = []
    errors, seen = list[str](), set[object]()
    for outcome in in_parallel(partial(verify_file, request=request), jobs):
        if isinstance(outcome, UsageError):
            print(f"clangpass: error: {outcome}", file=sys.stderr)
            errors.append(str(outcome))
        else:
            reports += (found := unseen(outcome, as_text, seen))
            _show(found, output)
    if not errors:
        _check_names(request, reports)
    return _conclude(reports, errors, None, output)


def _show(reports: list[KernelReport], output: Output) -> None:
    for report in () if output == "json" else reports:
        print(as_text(report), file=sys.stderr if output == "harness" else sys.stdout, flush=True)


def _check_names(request: Request, reports: list[KernelReport]) -> None:
    for name in request.kernels:
        if not any(is_called(report.name, name) for report in reports):
            raise UsageError(f"--kernel: no kernel '{name}' was found")


def _conclude(reports: list[KernelReport], errors: list[str], trouble: str | None, output: Output) -> int:
    if output == "json":
        document = {"format": JSON_FORMAT, "kernels": list(map(as_json, reports)), "errors": errors}
        print(json.dumps(document | {"program_failure": trouble}, indent=2))
    elif output == "harness":
        print(side_file_text([each for report in reports for each in report.harnesses]), end="")
    elif len(reports) > 1:
        print(f"\n{totals(reports)}")
    elif not reports and not errors:
        print("no kernels found")
    verdicts = {report.verdict for report in reports} - {Verdict.NO_TWIN}
    if Verdict.DIFFERS in verdicts:
        return _DIFFERS
    return _BAD_INPUT if errors else _VERIFIED if verdicts == {Verdict.VERIFIED} and not trouble else _UNDECIDED
