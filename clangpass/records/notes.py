"""Each compile of a build that `tune` started tells it about its kernels, through a folder."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from clangpass.records.decision import Decision


class Note(NamedTuple):
    name: str
    file: str
    line: int
    source: str
    has_twins: bool
    remark: str
    sources: list[str]
    """Of the command that compiled it."""


def leave_notes(folder: str, decisions: Sequence[Decision], sources: Sequence[str]) -> None:
    paths = list(map(os.path.abspath, sources))
    notes = [
        Note(each.name, os.path.abspath(each.file), each.line, each.source, bool(each.variants), each.remark(), paths)
        for each in decisions
    ]
    with suppress(OSError):  # the build may run on another machine
        Path(folder, f"{os.getpid()}-{os.urandom(4).hex()}").write_text(json.dumps(notes))


def read_notes(folder: Path) -> list[Note]:
    """One for each kernel, though several files may have compiled it."""
    merged: dict[tuple[str, int, str], Note] = {}
    for note in (Note(*each) for file in sorted(folder.iterdir()) for each in json.loads(file.read_bytes() or "[]")):
        first = merged.setdefault((note.file, note.line, note.name), note)
        first.sources.extend({*note.sources} - {*first.sources})
    return [merged[key] for key in sorted(merged)]
