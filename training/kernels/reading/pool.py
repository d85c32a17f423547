"""Runs work in forked processes that end with this one."""

import contextlib
import multiprocessing
import os
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import TypeVar

from clangpass.support import processes
from training.errors import TrainingError

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(function: Callable[[T], R], items: Sequence[T], workers: int) -> Iterator[R]:
    """In the order in which they finish."""
    with worker_pool(min(workers, len(items))) as pool:
        for future in as_completed([pool.submit(function, each) for each in items]):
            yield future.result()


@contextlib.contextmanager
def worker_pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    """An exception ends the work in hand. The caller must hold no connection: SQLite's do not survive a fork."""
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(max(workers, 1), context, _start, (os.getpid(),))
    try:
        yield pool
    except BaseException as error:
        for child in context.active_children():
            child.terminate()
        if isinstance(error, BrokenProcessPool):
            raise TrainingError("a worker was killed; the same command resumes, perhaps with fewer --jobs") from None
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start(parent: int) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # the pool would catch what an inherited handler raises, and go on
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # at Ctrl-C, the parent ends it
    processes.end_with_parent()
    if os.getppid() != parent:
        os._exit(1)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A killed child leaves neither files nor processes behind."""
    with tempfile.TemporaryDirectory(prefix="clangpass-") as folder:
        outer, tempfile.tempdir = tempfile.tempdir, folder
        try:
            yield Path(folder)
        finally:
            processes.kill_descendants()
            tempfile.tempdir = outer
