"""Reads and tidies the output of a build with twins."""

import itertools
import os
import re

from clangpass.records.decision import KernelKey
from clangpass.records.outcome import Outcome

_ERROR = re.compile(r"^(.+)\(([0-9]+)\): (?:catastrophic )?error", re.MULTILINE | re.IGNORECASE)
_CLANG_ERROR = re.compile(r"^(.+):([0-9]+):[0-9]+: (?:fatal )?error", re.MULTILINE)
_PTX_ERROR = re.compile(r"^ptxas .*, line [0-9]+; (error|fatal)", re.MULTILINE)  # names no kernel
_PTXAS_DETAIL = re.compile(rb"ptxas info +: (Used|Compile time)|\s+[0-9]+ bytes stack frame")
_ECHO = re.compile(rb"(?m)^  (.*)\n( +)\^$")


def suspects(stderr: bytes, outcome: Outcome) -> frozenset[KernelKey]:
    """The kernels whose twins may have caused the errors."""
    text = os.fsdecode(stderr)
    if _PTX_ERROR.search(text):
        return frozenset(each.key for each in outcome.edited)
    places = [*_ERROR.findall(text), *_CLANG_ERROR.findall(text)]
    errors = [(os.path.normpath(file), int(line)) for file, line in places]
    mentions = "\n".join(line for line in text.splitlines() if not line.startswith("ptxas info"))
    return frozenset(
        each.key
        for each in outcome.edited
        if any(name in mentions for name in each.names)
        or any(file == each.file and each.first_line <= line <= each.last_line for file, line in errors)
    )


def without_twins(output: bytes, outcome: Outcome) -> bytes:
    """As nvcc would have printed it for the original file."""
    names = [name.encode("latin-1") for each in outcome.edited for name in each.names]
    kept = []
    is_about_twin = False
    for line in output.splitlines(keepends=True):
        if not _PTXAS_DETAIL.match(line):
            is_about_twin = line.startswith((b"ptxas ", b"nvlink ")) and any(name in line for name in names)
        if not is_about_twin:
            kept.append(line)
    return _ECHO.sub(lambda echo: _whole_line(echo, outcome), b"".join(kept))


def _whole_line(echo: re.Match[bytes], outcome: Outcome) -> bytes:
    """A diagnostic quotes its line, which an insertion may have cut."""
    quoted = echo[1].decode("latin-1")
    for line, _ in sorted(outcome.split_lines):
        cuts = sorted([0, len(line), *(column for other, column in outcome.split_lines if other == line)])
        if any(quoted == " " * start + line[start:end] for start, end in itertools.pairwise(cuts)):
            return b"  " + line.encode("latin-1") + b"\n" + echo[2] + b"^"
    return echo[0]
