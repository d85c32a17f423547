"""Turns the paths that a tool is given into compiles, and runs those."""

import contextlib
import json
import multiprocessing
import os
import shlex
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from clangpass.driver.build import build
from clangpass.records.outcome import Outcome
from clangpass.settings.environment import Settings
from clangpass.support import processes
from clangpass.support.command_line import CommandLine, Unreadable, split_arguments
from clangpass.support.errors import UsageError
from clangpass.support.files import read_text
from clangpass.support.nvcc_options import Role
from clangpass.support.toolkit import find_nvcc, for_toolkit

MAX_DATABASE_BYTES = 256 * 2**20
_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
_SEPARABLE = ("-dc", "--device-c")
_OTHER_SUFFIXES = (".cpp", ".cc", ".cxx", ".c")


@dataclass(frozen=True)
class Compile:
    source: str
    flags: list[str]
    folder: str = "."

    def command(self, flags: list[str], source: str | None = None) -> CommandLine:
        """nvcc's, for the job's source or one that stands in for it."""
        if not os.path.isdir(self.folder):
            raise UsageError(f"{self.source}: its build folder {self.folder} does not exist")
        own = os.path.join(".", self.source) if self.source.startswith("-") else self.source
        nvcc, words = find_nvcc(), [*flags, "-x", "cu", source or own]
        try:
            with contextlib.chdir(self.folder):
                command = CommandLine(for_toolkit(nvcc, CommandLine(words)))
                if command.obstacle:
                    raise UsageError(f"{self.source}: its kernels are left alone: {command.obstacle}")
        except Unreadable as error:
            raise UsageError(f"{self.source}: {error}") from None
        return command

    def build(self, command: CommandLine, settings: Settings) -> Outcome:
        """Whatever goes wrong is an error. The decisions' paths start at our own working folder."""
        nvcc = find_nvcc()
        with contextlib.chdir(self.folder):
            result = build(nvcc, command, settings, falls_back=False)
        if result.failure:
            raise UsageError(f"{self.source}: {result.failure.error}")
        if result.attempt.status:
            errors = result.attempt.stderr.decode(errors="replace").rstrip()
            raise UsageError(f"nvcc cannot compile {self.source}:\n{errors}")
        for decision in result.attempt.outcome.decisions:
            for each in (decision, *decision.instances.values()):
                each.file = os.path.normpath(os.path.join(self.folder, each.file))
        return result.attempt.outcome


def compiles_for(path: Path, flags: list[str]) -> list[Compile]:
    if path.is_dir():
        suffixes = (".cu", *(_OTHER_SUFFIXES if _says_cuda(flags) else ()))
        files = sorted(
            each for each in path.rglob("*") if each.suffix in (*suffixes, *_OTHER_SUFFIXES) and each.is_file()
        )
        found = [Compile(str(each), flags) for each in files if each.suffix in suffixes]
        if files and not found:
            raise UsageError(f"{path} has no .cu files; if its {files[0].suffix} files are CUDA, add `-- -x cu`")
    elif not path.is_file():
        raise UsageError(f"{path}: no such file or folder")
    elif path.suffix.lower() == ".json":
        found = list(_from_database(path, flags))
    else:
        found = [Compile(str(path), flags)]
    if not found:
        raise UsageError(f"{path} has no CUDA sources")
    return found


def _says_cuda(flags: list[str]) -> bool:
    return any(each.role is Role.LANGUAGE and each.value == "cu" for each in split_arguments(flags))


def rehearse(job: Compile, settings: Settings) -> Outcome:
    """A real compile, since only PTX can show that a twin is sound."""
    with processes.supervising(), tempfile.TemporaryDirectory(prefix="clangpass-") as scratch:
        return job.build(job.command([*settings_only(job.flags), "-c", "-o", f"{scratch}/unused.o"]), settings)


def in_parallel(work: Callable[[_Job], _Result], jobs: list[_Job]) -> Iterator[_Result | UsageError]:
    """In order, on all cores."""
    if len(jobs) <= 1:
        yield from (_attempted(work, job) for job in jobs)
        return
    workers = min(len(jobs), len(os.sched_getaffinity(0)))
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), processes.end_with_parent)
    try:
        yield from pool.map(partial(_attempted, work), jobs)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _attempted(work: Callable[[_Job], _Result], job: _Job) -> _Result | UsageError:
    try:
        return work(job)
    except UsageError as error:
        return error


def unseen(found: list[_Result], key: Callable[[_Result], object], seen: set[object]) -> list[_Result]:
    """A kernel in a header comes up in every file that includes it. `seen` has the keys of earlier files'."""
    new = [each for each in found if key(each) not in seen]
    seen.update(map(key, new))
    return new


def settings_only(flags: list[str]) -> Iterator[str]:
    """Without inputs, outputs, and the choice of what to make."""
    for argument in split_arguments(flags):
        if argument.words[0] in _SEPARABLE:
            yield "-rdc=true"
        elif argument.option and argument.role not in (Role.OUTPUT, Role.PHASE, Role.OTHER_JOB, Role.LANGUAGE):
            yield from argument.words


def _from_database(path: Path, flags: list[str]) -> Iterator[Compile]:
    try:
        entries = json.loads(read_text(path, MAX_DATABASE_BYTES))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"cannot read {path} as JSON: {error}") from None
    if not isinstance(entries, list):
        raise UsageError(f"{path} is not a compilation database: it holds no list")
    for number, entry in enumerate(entries, 1):
        try:
            words = [str(word) for word in entry.get("arguments") or shlex.split(entry["command"] or "")]
            source, folder = os.fspath(entry["file"]), os.fspath(entry["directory"])
        except (AttributeError, KeyError, TypeError, ValueError):
            raise UsageError(f"{path}: entry {number} needs a directory, a file, and a command or arguments") from None
        compiler = next((index for index, word in enumerate(words[:3]) if "nvcc" in os.path.basename(word)), None)
        if compiler is not None:
            own = words[compiler + 1 :]
            if source.endswith(".cu") or _says_cuda([*own, *flags]):
                yield Compile(source, [*own, *flags], os.path.join(path.parent, folder))
