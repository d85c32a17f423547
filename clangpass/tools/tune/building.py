"""Runs the user's build command: with twins to time, or following the profile."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from clangpass.records.notes import Note, read_notes
from clangpass.settings.environment import NOTES_VARIABLE
from clangpass.support.errors import UsageError
from clangpass.support.switches import is_set
from clangpass.tools.tune.staleness import seeming_new, sources_nearby

_NOT_REBUILT = (
    "the build compiled no kernel through clangpass. Its command must use the wrapper, as in "
    "`make NVCC=clangpass-nvcc`, and a clean build is needed if its .cu files are read-only or not below "
    "this folder"
)


def build_only(command: str, extent: str, times: Path) -> int:
    notes = build_for_tuning(command, extent, times, {})
    print(*(each.remark for each in notes), sep="\n")
    print(
        f"{sum(map(is_tuned, notes))} of {len(notes)} kernels have twins to time. Run the program on a GPU, as often "
        f"as you like, and then:\n    clangpass tune import {shlex.quote(str(times))}"
    )
    return 0


def build_for_tuning(command: str, extent: str, times: Path, variables: dict[str, str]) -> list[Note]:
    for name in ("CLANGPASS_DISABLE", "CLANGPASS_FORCE"):
        if is_set(name):
            raise UsageError(f"{name} is set, and leaves nothing to tune; unset it")
    with seeming_new(sources_nearby()):
        notes = _build(command, {**variables, "CLANGPASS_TUNE": extent, "CLANGPASS_TUNE_DIR": str(times.absolute())})
    if not notes:
        raise UsageError(_NOT_REBUILT)
    if not any(is_tuned(each) for each in notes):
        raise UsageError("\n".join(["no kernel can be tuned:", *(each.remark for each in notes)]))
    return notes


def build_with_profile(command: str, profile: Path, tuned: list[Note], variables: dict[str, str]) -> bool:
    """Whether it compiled anything."""
    named = str(profile.absolute()) if profile.exists() else "off"
    with seeming_new({source for note in tuned for source in note.sources}):
        return bool(_build(command, {**variables, "CLANGPASS_TUNE": "", "CLANGPASS_PROFILE": named}))


def is_tuned(note: Note) -> bool:
    return note.source == "tuning" and note.has_twins


def _build(command: str, variables: dict[str, str]) -> list[Note]:
    with tempfile.TemporaryDirectory(prefix="clangpass-") as folder:
        environment = {**os.environ, **variables, NOTES_VARIABLE: folder}
        if status := subprocess.run(command, shell=True, env=environment, stdout=sys.stderr, check=False).returncode:
            raise UsageError(f"the build failed with status {status}: {command}")
        return read_notes(Path(folder))
