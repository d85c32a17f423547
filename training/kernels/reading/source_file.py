"""Reads one file: which kernels it has, and, for those that the corpus wants, legality, tokens and static counts.

The preprocessor alone shows what a file's kernels are. It is compiled only if one is wanted, or is a template.
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from clangpass.driver.attempt import run_plain
from clangpass.frontend.libclang import Unit
from clangpass.frontend.source import Source
from clangpass.support.command_line import CommandLine, Unreadable
from clangpass.support.errors import UsageError
from clangpass.support.toolkit import find_nvcc
from clangpass.tools.compiles import Compile
from clangpass.tools.harness.side_file import Override, read_side_file, side_file_of
from clangpass.tools.verify.building import Library, build_probed
from training.kernels.reading.compiled import Build, Compiled
from training.kernels.reading.hashes import file_hash
from training.kernels.reading.losses import Lost
from training.kernels.reading.outline import Outline
from training.kernels.reading.sightings import FileKernels, Sighting

MAX_PREPROCESSED_BYTES = 128 * 2**20
_ENTERED_FILE = re.compile(r'^# 1 "[^\n]*" 1\n', re.MULTILINE)
_GLOBAL = "__attribute__((global))"
_LINKERS = re.compile("nvlink|collect2|linker command failed")

Inputs = dict[str, str | None]


@dataclass
class Reading:
    inputs: Inputs
    """With the side file, which is None if there is none."""
    sightings: list[Sighting] = field(default_factory=list)
    compiled: dict[str, Compiled] = field(default_factory=dict)
    """By hash, for the first sighting of each that is wanted."""
    overrides: list[Override] = field(default_factory=list)
    library: Library | None = None
    link_error: str | None = None


def first_inputs(job: Compile) -> Inputs:
    """What is known of a file before it is preprocessed."""
    return {path: file_hash(path) for path in (job.source, str(side_file_of(Path(job.source))))}


def read_file(job: Compile, scratch: Path, wanted: Callable[[Inputs, set[str]], set[str]], *, links: bool) -> Reading:
    """Changes the working folder, and libclang may crash: it belongs in a process of its own."""
    reading = Reading(first_inputs(job))
    source, standard = preprocess(job, scratch)
    entered = (each.end() for each in _ENTERED_FILE.finditer(source.text) if not source.in_library(each.end()))
    reading.inputs |= {path: file_hash(path) for path in {os.path.abspath(source.position(at).file) for at in entered}}
    if all(source.in_library(each.start()) for each in re.finditer(re.escape(_GLOBAL), source.text)):
        return reading
    kernels = FileKernels(Outline(Unit(source, standard)))
    if not any(each.is_template for each in kernels.written):
        reading.sightings = [kernels.sighting([each], each.cursor.mangled_name) for each in kernels.written]
        if not wanted(reading.inputs, {each.hash for each in reading.sightings if each.hash}):
            return reading
    reading.overrides = overrides_of(job, reading.inputs)
    try:
        library = reading.library = _build(job, reading, scratch, links=links)
    except UsageError as error:
        raise lost_build(error, reading.inputs) from None
    build = Build(library)
    found = list(kernels.in_build(build.entries))
    reading.sightings = [sighting for sighting, _, _ in found]
    hashes = wanted(reading.inputs, {each.hash for each in reading.sightings if each.hash})
    for sighting, kernel, entry in found:
        if sighting.hash and sighting.hash in hashes and sighting.hash not in reading.compiled:
            reading.compiled[sighting.hash] = build.describe(entry, kernel, kernels.overload_number(kernel))
    return reading


def preprocess(job: Compile, scratch: Path) -> tuple[Source, str]:
    """For the device."""
    path = scratch / "preprocessed.ii"
    try:
        os.chdir(job.folder)
        command = CommandLine([*job.flags, "-E", "-x", "cu", job.source, "-o", str(path)])
    except (OSError, Unreadable) as error:
        raise Lost("does-not-compile", str(error)) from None
    if (attempt := run_plain(find_nvcc(), command)).status:
        cause = attempt.stderr.decode(errors="replace") or f"nvcc ended with status {attempt.status}"
        raise Lost("missing-header" if "No such file or directory" in cause else "does-not-compile", cause)
    if path.stat().st_size > MAX_PREPROCESSED_BYTES:
        raise Lost("too-large", f"preprocessed, it is larger than the limit of {MAX_PREPROCESSED_BYTES // 2**20} MiB")
    return Source.read(path), command.standard


def overrides_of(job: Compile, inputs: Inputs) -> list[Override]:
    side_file = side_file_of(Path(job.source))
    try:
        return read_side_file(side_file) if side_file.exists() else []
    except UsageError as error:
        raise Lost("bad-side-file", str(error), inputs) from None


def lost_build(error: UsageError, inputs: Inputs) -> Lost:
    code = "does-not-compile" if str(error).startswith("nvcc cannot compile") else "analysis-failed"
    return Lost(code, str(error), inputs)


def _build(job: Compile, reading: Reading, scratch: Path, *, links: bool) -> Library:
    try:
        return build_probed(job, reading.overrides, scratch, links=links)
    except UsageError as error:
        if not links or not _LINKERS.search(str(error)):
            raise
        reading.link_error = str(error)
        return build_probed(job, reading.overrides, scratch, links=False)
