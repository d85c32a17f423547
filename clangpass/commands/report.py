"""`clangpass report`: a page on where each kernel spends its work, and why it was or was not coarsened."""

import argparse
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from clangpass.settings.environment import Settings
from clangpass.support.arguments import positive, split_flags
from clangpass.support.errors import UsageError
from clangpass.support.files import write_atomically
from clangpass.tools.compiles import Compile, compiles_for, in_parallel
from clangpass.tools.corpus.neighbours import Neighbours
from clangpass.tools.report.data import KernelReport, Report
from clangpass.tools.report.html import render
from clangpass.tools.report.program import add_run
from clangpass.tools.report.source_file import Request, report_file
from ir_features.emulator.gpus import named_gpu
from ir_features.emulator.run import Tracing
from ir_features.errors import CannotEmulate

DEFAULT_PAGE = Path("clangpass-report.html")
_SOURCE_SUFFIXES = (".cu", ".cuh", ".h", ".hpp", ".c", ".cc", ".cpp")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
_SHELL_OPERATOR = re.compile(r"[<>|&;]+")


def main(arguments: list[str]) -> int:
    own, flags = split_flags(arguments)
    parser = _parser()
    options = parser.parse_intermixed_args(own)
    if not options.paths and options.run is None:
        parser.error("name sources, a program with --run, or both")
    jobs = [job for path in options.paths for job in compiles_for(path, flags)]
    command, output = _command(options.run), options.output or (None if options.json else DEFAULT_PAGE)
    output = None if output == Path("-") else output
    _check(options, command, output)
    tracing = Tracing.WITH_PREDICTORS if options.branches else Tracing.ON
    request = Request(tracing, options.gpu, Neighbours(options.corpus) if options.corpus else None)
    report = Report([], [])
    report.kernels += _of_files(
        jobs, replace(request, tracing=Tracing.OFF) if command or options.static else request, report
    )
    if command and (trouble := add_run(report.kernels, command, request, options.seconds)):
        report.problems.append(trouble)
    if command:
        report.kernels.sort(key=lambda each: -each.dynamic.counts["original"]["instructions"] if each.dynamic else 0)
    for problem in report.problems:
        print(f"clangpass: error: {problem}", file=sys.stderr)
    _write(json.dumps(asdict(report), indent=1) + "\n" if options.json else render(report), output)
    return 1 if report.problems else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clangpass report",
        usage="%(prog)s [OPTIONS] PATH... [--run COMMAND] [-- FLAGS]",
        description="Writes one HTML page: each kernel's twins or refusal, hot regions, branches and memory traffic.",
    )
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="a file, folder or compile_commands.json")
    add("-o", "--output", type=Path, metavar="FILE", help=f"default: {DEFAULT_PAGE}; with --json, standard output")
    add("--json", action="store_true", help="write the same data as JSON")
    launches = parser.add_mutually_exclusive_group()
    launches.add_argument(
        "--run", metavar="COMMAND", help="trace this program, as in --run './app 1024'. With twins, it runs twice"
    )
    launches.add_argument("--static", action="store_true", help="run nothing on the emulator")
    add("--branches", action="store_true", help="also run the branch predictors")
    add("--corpus", type=Path, metavar="FILE", help="show each kernel's nearest neighbours there")
    add("--gpu", help="the GPU to emulate, such as sm_80")
    add("--seconds", type=positive, default=600, help="stop the program after this long (default: 600)")
    return parser


def _command(text: str | None) -> list[str]:
    try:
        words = [text] if text and Path(text[:255]).is_file() else shlex.split(text or "")
    except ValueError as error:
        raise UsageError(f"--run: {error}") from None
    if text is not None and not words:
        raise UsageError("--run needs a program")
    if words != [text] and (operator := _SHELL_OPERATOR.search(_QUOTED.sub("", text or ""))):
        raise UsageError(f"--run has no shell to read '{operator[0]}'. Redirect clangpass's own input, or quote it")
    return words


def _check(options: argparse.Namespace, command: list[str], output: Path | None) -> None:
    """Before the long work."""
    Settings.from_environment()
    try:
        if options.gpu:
            named_gpu(options.gpu)
    except CannotEmulate as error:
        raise UsageError(str(error)) from None
    if output and output.is_dir():
        raise UsageError(f"{output} is a folder; -o names the file to write")
    named = (*options.paths, options.corpus, *command, *map(shutil.which, command[:1]))
    inputs = (each for each in named if each and os.path.exists(each))
    if output and output.exists() and (output.suffix in _SOURCE_SUFFIXES or any(map(output.samefile, inputs))):
        raise UsageError(f"-o would overwrite {output}")


def _of_files(jobs: list[Compile], request: Request, report: Report) -> Iterator[KernelReport]:
    seen = set()
    for found in in_parallel(partial(report_file, request=request), jobs):
        if isinstance(found, UsageError):
            report.problems.append(str(found))
            continue
        for kernel in found:
            # A kernel in a header comes up in every file that includes it.
            if (key := (kernel.file, kernel.line, kernel.name, kernel.verdict)) not in seen:
                seen.add(key)
                yield kernel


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
