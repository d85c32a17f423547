"""`corpus add`: finds out which files still need work, and hands those to the workers."""

import functools
import json
import os
import sqlite3
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from clangpass.driver.attempt import run_plain
from clangpass.support.command_line import CommandLine, Unreadable
from clangpass.support.toolkit import find_nvcc
from clangpass.tools.compiles import Compile, compiles_for
from ir_features.emulator.runtime_build import runtime_library
from training.errors import TrainingError
from training.kernels.reading.hashes import file_hash
from training.kernels.reading.jobs import replayable
from training.kernels.reading.losses import INTERRUPTED
from training.kernels.reading.pool import in_parallel
from training.showing import counted, shown
from training.store.kernels import PENDING, PROVEN
from training.store.labels import Labels, default_origin
from training.store.one_file import FileAdder
from training.store.opening import Corpus, connect, open_corpus, transaction
from training.store.storing import IS_JOB, Task, is_stale, relabel

_SECONDS_BETWEEN_LINES = 30
_SIGHTED = "id IN (SELECT kernel_id FROM sightings WHERE file_id = ?)"


@dataclass(frozen=True)
class Request:
    database: Path
    paths: Sequence[Path]
    flags: list[str]
    labels: Labels
    harnesses: bool
    retries: bool
    workers: int
    seconds: int


def add(request: Request) -> None:
    tasks = _tasks(request)
    _check_compiler(request.flags)
    with open_corpus(request.database, create=True) as corpus:
        before = _kernel_count(corpus)
        hash_now = functools.cache(file_hash)
        due = [task for task in tasks if _is_due(corpus, task, request, hash_now)]
    if len(due) < len(tasks):
        print(f"{len(tasks) - len(due):,} of {counted(len(tasks), 'file')} were read before", flush=True)
    _work(due, request, "files read")
    if request.harnesses:
        with connect(request.database) as corpus:
            owing = _owing_harnesses(corpus, tasks)
        _work(owing, request, "files' harnesses completed")
    with connect(request.database) as corpus, transaction(corpus, writes=False):
        _summarise(corpus, tasks, before, request.database)


def _tasks(request: Request) -> list[Task]:
    tasks: dict[object, Task] = {}
    for path in request.paths:
        for job in map(replayable, compiles_for(path, request.flags)):
            task = Task(job, request.labels.origin or default_origin(path, job.source), request.labels)
            tasks.setdefault(task.key, task)
    return list(tasks.values())


def _check_compiler(flags: list[str]) -> None:
    """A mistyped flag or a missing host compiler is one error, and not a loss of every file."""
    job = replayable(Compile(os.devnull, flags))
    try:
        attempt = run_plain(find_nvcc(), CommandLine([*job.flags, "--dryrun", "-E", "-x", "cu", os.devnull]))
    except Unreadable as error:
        raise TrainingError(str(error)) from None
    if attempt.status:
        lines = [each for each in attempt.stderr.decode(errors="replace").splitlines() if not each.startswith("#$")]
        raise TrainingError(f"nvcc cannot run with these flags: {' '.join(' '.join(lines).split())}")


def _is_due(corpus: Corpus, task: Task, request: Request, hash_now: Callable[[str], str | None]) -> bool:
    """Of a file that was read before, it also renews the labels, and the harnesses that are to be tried again."""
    if not (row := _file_row(corpus, task)):
        return True
    relabel(corpus, task)
    again = "harness NOT IN (?, ?)" if request.retries else "harness IN (?, ?)"
    states = (PROVEN, PENDING) if request.retries else (INTERRUPTED, INTERRUPTED)
    if request.harnesses:
        update = f"UPDATE kernels SET harness = ?, message = NULL WHERE {_SIGHTED} AND {again}"
        corpus.execute(update, (PENDING, row["id"], *states))
    if row["loss"] == INTERRUPTED or (row["loss"] and request.retries):
        return True
    sighted = corpus.execute(f"SELECT DISTINCT inputs FROM kernels WHERE {_SIGHTED}", (row["id"],)).fetchall()
    return any(is_stale(each["inputs"], hash_now) for each in (row, *sighted))


def _owing_harnesses(corpus: Corpus, tasks: list[Task]) -> list[Task]:
    """A duplicate's harness is made from the file that its kernel was taken from."""
    query = (
        f"SELECT DISTINCT folder, source, flags, origin FROM files WHERE (folder, source, flags) IN"
        f" (SELECT folder, source, flags FROM kernels WHERE {_SIGHTED} AND harness = ?)"
    )
    owing = {}
    for row in filter(None, (_file_row(corpus, task) for task in tasks)):
        for each in corpus.execute(query, (row["id"], PENDING)).fetchall():
            job = Compile(os.fsdecode(each["source"]), json.loads(each["flags"]), os.fsdecode(each["folder"]))
            owing[tuple(each)] = Task(job, each["origin"], Labels())
    return list(owing.values())


def _work(tasks: list[Task], request: Request, what: str) -> None:
    if tasks and request.harnesses:
        runtime_library()  # it is built once, and a failure to do so is no kernel's
    lanes = max(request.workers // max(len(tasks), 1), 1)
    adder = FileAdder(request.database.absolute(), request.harnesses, request.seconds, lanes)
    is_terminal, start = sys.stderr.isatty(), time.monotonic()
    last_line = start
    for done, (task, lost) in enumerate(in_parallel(adder.add, tasks, request.workers), 1):
        print("\r\x1b[K" * is_terminal, end="", file=sys.stderr)
        if lost:
            subject = "" if lost.summary.startswith(task.job.source) else f"{task.job.source}: "
            print(shown(f"{subject}{lost.summary} [{lost.code}]"), file=sys.stderr)
        now = time.monotonic()
        if done < len(tasks) and (is_terminal or now - last_line >= _SECONDS_BETWEEN_LINES):
            last_line, minutes = now, (now - start) / done * (len(tasks) - done) / 60
            line = f"{done:,} of {len(tasks):,} {what}, about {minutes:.0f} min left"
            print(line, end="" if is_terminal else "\n", file=sys.stderr)
        sys.stderr.flush()


def _summarise(corpus: Corpus, tasks: list[Task], before: int, database: Path) -> None:
    rows = [row for task in tasks if (row := _file_row(corpus, task))]
    query = "SELECT kernel_id, harness FROM sightings LEFT JOIN kernels ON id = kernel_id WHERE file_id = ?"
    seen = [tuple(each) for row in rows for each in corpus.execute(query, (row["id"],))]
    states = [state for kernel, state in set(seen) if kernel]
    waiting = f", {states.count(PENDING):,} still to be tried" * (PENDING in states)
    print(f"{counted(len(rows), 'file')}, of which {sum(bool(row['loss']) for row in rows):,} could not be read")
    print(f"{counted(len(seen), 'kernel')}, {len(states):,} distinct, {states.count(PROVEN):,} with a harness{waiting}")
    total = _kernel_count(corpus)
    print(shown(f"{database} has {counted(total, 'kernel')}, {total - before:,} more than before"))
    if not seen and any(row["loss"] for row in rows):
        raise TrainingError("no kernel was read; after mending the cause outside these files, add --retry")


def _file_row(corpus: Corpus, task: Task) -> sqlite3.Row | None:
    row: sqlite3.Row | None = corpus.execute(f"SELECT * FROM files WHERE {IS_JOB}", task.key).fetchone()
    return row


def _kernel_count(corpus: Corpus) -> int:
    return int(corpus.execute("SELECT count(source) FROM kernels").fetchone()[0])
