"""Each compile of a build that `tune` started tells it about its kernels, through a folder."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from clangpass.decide.decision import Decision

FOLDER_VARIABLE = "CLANGPASS_TUNE_NOTES"


class Note(NamedTuple):
    name: str
    file: str
    line: int
    source: str
    has_twins: bool
    remark: str


def leave_notes(decisions: Sequence[Decision]) -> None:
    if folder := os.environ.get(FOLDER_VARIABLE):
        notes = [
            Note(each.name, os.path.abspath(each.file), each.line, each.source, bool(each.variants), each.remark())
            for each in decisions
        ]
        with suppress(OSError):  # the build may run on another machine
            Path(folder, f"{os.getpid()}-{os.urandom(4).hex()}").write_text(json.dumps(notes))


def read_notes(folder: Path) -> list[Note]:
    """One for each kernel, though several files may have compiled it."""
    notes = sorted(Note(*each) for file in folder.iterdir() for each in json.loads(file.read_bytes() or "[]"))
    return sorted({each[:3]: each for each in notes}.values(), key=lambda each: (each.file, each.line))
