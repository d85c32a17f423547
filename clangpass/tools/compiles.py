"""Turns the paths of `analyze` and `rewrite` into compiles, and runs those with their outputs thrown away."""

import contextlib
import json
import multiprocessing
import os
import shlex
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from clangpass.driver.build import build
from clangpass.records.outcome import Outcome
from clangpass.settings.environment import Settings
from clangpass.support import processes
from clangpass.support.command_line import CommandLine, Unreadable, split_arguments
from clangpass.support.errors import UsageError
from clangpass.support.nvcc_options import Role
from clangpass.support.toolkit import find_nvcc

MAX_DATABASE_BYTES = 256 * 2**20
_Result = TypeVar("_Result")
_SEPARABLE = ("-dc", "--device-c")


@dataclass(frozen=True)
class Compile:
    source: str
    flags: list[str]
    folder: str = "."


def compiles_for(path: Path, flags: list[str]) -> list[Compile]:
    if path.is_dir():
        found = [Compile(str(each), flags) for each in sorted(path.rglob("*.cu")) if each.is_file()]
    elif not path.is_file():
        raise UsageError(f"{path}: no such file or folder")
    elif path.suffix.lower() == ".json":
        found = list(_from_database(path, flags))
    else:
        found = [Compile(str(path), flags)]
    if not found:
        raise UsageError(f"{path} has no CUDA sources")
    return found


def rehearse(job: Compile, *, explains: bool = False) -> Outcome:
    """A real compile, since only PTX can show that a twin is sound."""
    settings = replace(Settings.from_environment(probes=True), explains=explains)
    nvcc = find_nvcc()
    if not os.path.isdir(job.folder):
        raise UsageError(f"{job.source}: its build folder {job.folder} does not exist")
    source = os.path.join(".", job.source) if job.source.startswith("-") else job.source
    with (
        processes.supervising(),
        tempfile.TemporaryDirectory(prefix="clangpass-") as scratch,
        contextlib.chdir(job.folder),
    ):
        try:
            command = CommandLine([*settings_only(job.flags), "-x", "cu", "-c", source, "-o", f"{scratch}/unused.o"])
        except Unreadable as error:
            raise UsageError(f"{job.source}: {error}") from None
        if command.obstacle:
            raise UsageError(f"{job.source}: its kernels are left alone: {command.obstacle}")
        result = build(nvcc, command, settings, falls_back=False)
    if result.failure:
        raise UsageError(f"{job.source}: {result.failure.error}")
    if result.attempt.status:
        raise UsageError(
            f"nvcc cannot compile {job.source}:\n{result.attempt.stderr.decode(errors='replace').rstrip()}"
        )
    outcome = result.attempt.outcome
    for decision in outcome.decisions:
        decision.file = os.path.normpath(os.path.join(job.folder, decision.file))
    return outcome


def rehearse_all(jobs: list[Compile], *, explains: bool = False) -> Iterator[Outcome | UsageError]:
    return in_parallel(partial(rehearse, explains=explains), jobs)


def in_parallel(work: Callable[[Compile], _Result], jobs: list[Compile]) -> Iterator[_Result | UsageError]:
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


def _attempted(work: Callable[[Compile], _Result], job: Compile) -> _Result | UsageError:
    try:
        return work(job)
    except UsageError as error:
        return error


def settings_only(flags: list[str]) -> Iterator[str]:
    """Without inputs, outputs, and the choice of what to make."""
    for argument in split_arguments(flags):
        if argument.words[0] in _SEPARABLE:
            yield "-rdc=true"
        elif argument.option and argument.role not in (Role.OUTPUT, Role.PHASE, Role.OTHER_JOB, Role.LANGUAGE):
            yield from argument.words


def _from_database(path: Path, flags: list[str]) -> Iterator[Compile]:
    if path.stat().st_size > MAX_DATABASE_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_DATABASE_BYTES // 2**20} MiB")
    try:
        entries = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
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
            if source.endswith(".cu") or any(
                each.role is Role.LANGUAGE and each.value == "cu" for each in split_arguments(own)
            ):
                yield Compile(source, [*own, *flags], os.path.join(path.parent, folder))
