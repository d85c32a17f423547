"""Gathers a report from sources and from a program's run, and writes it."""

import json
import sys
from functools import partial
from operator import attrgetter
from pathlib import Path

from clangpass.settings.environment import Settings
from clangpass.support.errors import UsageError
from clangpass.support.files import write_atomically
from clangpass.tools.compiles import Compile, in_parallel, unseen
from clangpass.tools.report.data import Report
from clangpass.tools.report.html import render
from clangpass.tools.report.program import add_run
from clangpass.tools.report.request import Request
from clangpass.tools.report.source_file import report_file
from ir_features.emulator.gpus import named_gpu


def write_report(jobs: list[Compile], request: Request, seconds: int, output: Path | None, *, as_json: bool) -> int:
    """With no output, it goes to standard output."""
    Settings.from_environment()  # a bad setting or GPU is one error, before the long work
    if request.gpu:
        named_gpu(request.gpu)
    report, seen = Report([], []), set[object]()
    for found in in_parallel(partial(report_file, request=request), jobs):
        if isinstance(found, UsageError):
            report.problems.append(str(found))
        else:
            report.kernels += unseen(found, attrgetter("file", "line", "name", "verdict"), seen)
    if request.command:
        report.problems += filter(None, [add_run(report.kernels, request, seconds)])
        report.kernels.sort(key=attrgetter("instructions"), reverse=True)
    for problem in report.problems:
        print(f"clangpass: error: {problem}", file=sys.stderr)
    _write(json.dumps(report.as_json(), indent=1) + "\n" if as_json else render(report), output)
    return 1 if report.problems else 0


def _write(text: str, output: Path | None) -> None:
    content = text.encode(errors="replace")
    try:
        if output is None:
            sys.stdout.buffer.write(content)
        elif output.exists() and not output.is_file():
            output.write_bytes(content)
        else:
            write_atomically(output, content)
            print(f"wrote {output}", file=sys.stderr)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(f"cannot write {output}: {error.strerror}") from None
