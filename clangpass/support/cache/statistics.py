"""Counts what became of compiles and kernels. A count may be lost, but it never delays or fails a build."""

import fcntl
import json
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from clangpass.support.cache.store import size_limit
from ir_features.cache_root import cache_root

Group = Literal["sources", "fallbacks", "kernels", "left_alone"]
GROUPS: tuple[Group, ...] = ("sources", "fallbacks", "kernels", "left_alone")
FORMAT_VERSION = 1
_MAX_REASONS, _MAX_REASON_LENGTH = 100, 200
_LOCK_TRIES, _LOCK_SECONDS = 50, 0.01


def count(events: Iterable[tuple[Group, str]]) -> None:
    if not size_limit():
        return
    with suppress(OSError), _locked():
        totals = read()
        for group, name in events:
            reason = name[:_MAX_REASON_LENGTH]
            totals[group][reason if reason in totals[group] or len(totals[group]) < _MAX_REASONS else "other"] += 1
        with open(_path("new"), "w") as file:
            json.dump({"version": FORMAT_VERSION, **totals}, file)
        os.replace(_path("new"), _path("json"))


def read() -> dict[Group, Counter[str]]:
    """A damaged file counts as none."""
    try:
        with open(_path("json"), "rb") as file:
            found = json.load(file)
        return {group: Counter({name: int(each) for name, each in found[group].items()}) for group in GROUPS}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        return {group: Counter() for group in GROUPS}


def reset() -> None:
    with suppress(FileNotFoundError):
        os.unlink(_path("json"))


def _path(suffix: str) -> str:
    return os.path.join(cache_root(), f"statistics.{suffix}")


@contextmanager
def _locked() -> Iterator[None]:
    """The kernel drops the lock of a process that is killed."""
    os.makedirs(cache_root(), exist_ok=True)
    with open(_path("lock"), "ab") as file:
        for _ in range(_LOCK_TRIES):
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                time.sleep(_LOCK_SECONDS)
        else:
            raise TimeoutError
        yield
