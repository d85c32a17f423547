"""Reads one file: which kernels it has, and, for those that the corpus wants, legality, tokens and static counts.

The preprocessor alone shows what a file's kernels are. It is compiled only if one is wanted, or is a template.
"""

import functools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from clangpass.commands.inputs import Compile
from clangpass.decide.decision import Decision
from clangpass.driver.attempt import run_plain
from clangpass.driver.command_line import CommandLine, Unreadable
from clangpass.driver.toolkit import find_nvcc
from clangpass.errors import UsageError
from clangpass.frontend.fingerprint import Fingerprint
from clangpass.frontend.libclang import Unit
from clangpass.frontend.source import Source
from clangpass.harness.side_file import Override, is_called, read_side_file, side_file_of
from clangpass.harness.signatures import ANONYMOUS, split_name
from clangpass.pipeline.images import Image
from clangpass.transform.twin import NAME_MARK
from clangpass.verify.building import Library, build_probed
from ir_features.errors import UnsupportedPtx
from ir_features.lift.classes import typed_operation
from ir_features.lift.program import LinkedFunction, Program
from ir_features.ptx import Instruction
from ir_features.static import kernel_features
from ir_features.symbols import demangle
from predictor.query import REGISTERS
from predictor.tokens import tokenize
from training.database.kernels import file_hash
from training.database.losses import Lost
from training.database.outline import Declaration, Outline
from training.database.renaming import Renamer

MAX_PREPROCESSED_BYTES = 128 * 2**20
_ENTERED_FILE = re.compile(r'^# 1 "[^\n]*" 1\n', re.MULTILINE)
_GLOBAL = "__attribute__((global))"
_LINKERS = re.compile("nvlink|collect2|linker command failed")

Inputs = dict[str, str | None]


@dataclass(frozen=True)
class Sighting:
    name: str
    path: str
    line: int
    hash: str | None
    """None if nvcc made no code for it."""
    digest: str
    """As in a profile."""


@dataclass(frozen=True)
class Compiled:
    entry: str
    instance: str | None
    tokens: list[str]
    refusals: dict[str, str]
    features: dict[str, float]
    counts: dict[str, int]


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
    kernels = _Kernels(Outline(Unit(source, standard)))
    if not any(each.is_template for each in kernels.written):
        reading.sightings = [kernels.sighting([each], each.cursor.mangled_name) for each in kernels.written]
        if not wanted(reading.inputs, {each.hash for each in reading.sightings if each.hash}):
            return reading
    reading.overrides = _overrides(job, reading.inputs)
    try:
        library = reading.library = _build(job, reading, scratch, links=links)
    except UsageError as error:
        code = "does-not-compile" if str(error).startswith("nvcc cannot compile") else "analysis-failed"
        raise Lost(code, str(error), reading.inputs) from None
    build = _Build(library)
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


def _overrides(job: Compile, inputs: Inputs) -> list[Override]:
    side_file = side_file_of(Path(job.source))
    try:
        return read_side_file(side_file) if side_file.exists() else []
    except UsageError as error:
        raise Lost("bad-side-file", str(error), inputs) from None


def _build(job: Compile, reading: Reading, scratch: Path, *, links: bool) -> Library:
    try:
        return build_probed(job, reading.overrides, scratch, links=links)
    except UsageError as error:
        if not links or not _LINKERS.search(str(error)):
            raise
        reading.link_error = str(error)
        return build_probed(job, reading.overrides, scratch, links=False)


class _Kernels:
    def __init__(self, outline: Outline) -> None:
        self._unit, self._renamer = outline.unit, Renamer(outline)
        self.written = [each for each in outline.declarations if each.is_kernel]
        self._digest = functools.cache(lambda kernel: Fingerprint(outline.unit, kernel.cursor).written())
        self._by_name: dict[str, list[Declaration]] = defaultdict(list)
        self._by_symbol = {demangle(each.cursor.mangled_name): each for each in self.written if not each.is_template}
        for each in self.written:
            self._by_name[each.qualified_name].append(each)

    def overload_number(self, kernel: Declaration) -> int:
        return self._by_name[kernel.qualified_name].index(kernel)

    def in_build(self, entries: list[str]) -> Iterator[tuple[Sighting, Declaration, str]]:
        """In the order of the source. Entries of libraries' kernels are left out."""
        found = defaultdict(list)
        for entry in entries:
            if candidates := self._candidates(entry):
                found[candidates[0]].append((self.sighting(candidates, entry), entry))
        for kernel in self.written:
            for sighting, entry in found[kernel] or [(self.sighting([kernel], None), "")]:
                yield sighting, kernel, entry

    def sighting(self, candidates: list[Declaration], entry: str | None) -> Sighting:
        kernel = candidates[0]
        position = self._unit.source.position(kernel.cursor.location.offset)
        place = os.path.abspath(position.file), position.line
        if entry is None:
            return Sighting(kernel.qualified_name, *place, None, "")
        name, parameters = split_name(entry)
        arguments = name.partition("<")[2] if kernel.is_template else ""
        content = self._renamer.content_hash(candidates, arguments + (parameters if len(candidates) > 1 else ""))
        of_arguments = Fingerprint(self._unit, kernel.cursor).of_arguments
        digests = [self._digest(kernel), of_arguments(demangle(entry)) if kernel.is_template else ""]
        return Sighting(name, *place, content, "-".join(filter(None, digests)))

    def _candidates(self, entry: str) -> list[Declaration]:
        """More than one only for templates that overload each other."""
        if exact := self._by_symbol.get(demangle(entry)):
            return [exact]
        name, angle, _ = split_name(entry)[0].partition("<")
        return [each for each in self._by_name.get(name, ()) if each.is_template == bool(angle)]


class _Build:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._image = Image(next(library.path.parent.glob("*.cpp1.ii")))
        self._program = Program([self._image.module])
        self.entries = sorted(each for each in self._program.entries if NAME_MARK not in each)
        self._decisions: dict[str, list[Decision]] = defaultdict(list)
        for decision in library.decisions:
            self._decisions[decision.name.replace(ANONYMOUS, "")].append(decision)

    def describe(self, entry: str, kernel: Declaration, overload: int) -> Compiled:
        namesakes = self._decisions[kernel.qualified_name][overload:]
        refusals = {"thread": "too-large", "block": "too-large"}
        if namesakes:
            refusals = {strategy: refusal.code for strategy, refusal in namesakes[0].refusals.items()}
        tokens = tokenize(namesakes[0].text) if namesakes else []
        return Compiled(entry, self._instance(entry), tokens, refusals, self._features(entry), self._counts(entry))

    def _instance(self, entry: str) -> str | None:
        """A guess may be spelled otherwise than by the demangler, but it is its template's only instance."""
        name = split_name(entry)[0]
        own = [each for each in self._library.instances if is_called(name, each.partition("<")[0])]
        return next((each for each in own if is_called(name, each)), own[0] if own else None)

    def _features(self, entry: str) -> dict[str, float]:
        try:
            features = kernel_features(self._image.module, entry)
        except UnsupportedPtx:
            return {}
        resources = self._image.resources(entry)
        return features | ({REGISTERS: resources[0].registers} if resources else {})

    def _counts(self, entry: str) -> dict[str, int]:
        reached = self._program.reachable(self._program.entry(entry))
        try:
            bodies = [each.function.body for each in reached if isinstance(each, LinkedFunction)]
        except UnsupportedPtx:
            return {}
        return Counter(typed_operation(each) for body in bodies for each in body if isinstance(each, Instruction))
