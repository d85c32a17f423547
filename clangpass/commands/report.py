"""`clangpass report`: a page on where each kernel spends its work, and why it was or was not coarsened."""

import argparse
import os
import re
import shlex
import shutil
from pathlib import Path

from clangpass.support.arguments import positive, split_flags
from clangpass.support.errors import UsageError
from clangpass.tools.compiles import compiles_for
from clangpass.tools.corpus.neighbours import Neighbours
from clangpass.tools.report.request import Request
from clangpass.tools.report.writing import write_report
from ir_features.emulator.run import Tracing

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
    if output:
        _check_output(output, [*options.paths, options.corpus, *command, *map(shutil.which, command[:1])])
    tracing = Tracing.OFF if options.static else Tracing.WITH_PREDICTORS if options.branches else Tracing.ON
    neighbours = Neighbours(options.corpus) if options.corpus else None
    request = Request(tracing, options.gpu, neighbours, tuple(job.source for job in jobs), tuple(command))
    return write_report(jobs, request, options.seconds, output, as_json=options.json)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clangpass report",
        usage="%(prog)s [OPTIONS] PATH... [--run COMMAND] [-- FLAGS]",
        description="Writes one HTML page: each kernel's twins or why it has none, its accesses, loops and branches.",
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


def _check_output(output: Path, inputs: list[Path | str | None]) -> None:
    if output.is_dir():
        raise UsageError(f"{output} is a folder; -o names the file to write")
    existing = (each for each in inputs if each and os.path.exists(each))
    if output.exists() and (output.suffix in _SOURCE_SUFFIXES or any(map(output.samefile, existing))):
        raise UsageError(f"-o would overwrite {output}")
