"""Replacing and locking files, for processes that run side by side and may be killed at any time."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".partial"
_SECONDS_BETWEEN_TRIES = 0.01


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name beside `path` to write to. If nothing is raised, that file takes its place in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:50]}.{os.urandom(8).hex()}{PARTIAL}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, seconds: float = float("inf")) -> Iterator[None]:
    """Of a folder, or of a file that is made if need be. Raises TimeoutError. A process that is killed lets go."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_WRONLY | os.O_CREAT, 0o666)
    try:
        deadline = time.monotonic() + seconds
        while _is_taken(descriptor):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{path} is locked")
            time.sleep(_SECONDS_BETWEEN_TRIES)
        yield
    finally:
        os.close(descriptor)


def _is_taken(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)  # some network file systems have no locks
    return False
