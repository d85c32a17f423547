"""Makes a build tool compile CUDA sources again, though none has changed.

`make -B` would also run every other rule, such as one that writes a default over the user's input.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

_MOST_FOLDERS = 20_000


def sources_nearby() -> set[str]:
    """The `.cu` files below the working folder, and below its source folder if it is one of CMake's."""
    roots = ["."]
    with suppress(OSError):
        cache = os.fsdecode(Path("CMakeCache.txt").read_bytes())
        roots += re.findall(r"^CMAKE_HOME_DIRECTORY:INTERNAL=([^\r\n]+)", cache, re.MULTILINE)
    found = set()
    for folder, inner, names in (each for root in roots for each in islice(os.walk(root), _MOST_FOLDERS)):
        inner[:] = (each for each in inner if not each.startswith("."))
        found |= {os.path.realpath(os.path.join(folder, each)) for each in names if each.endswith(".cu")}
    return found


@contextmanager
def seeming_new(paths: Iterable[str]) -> Iterator[None]:
    """Afterwards each has its own time again, unless it was written meanwhile."""
    times = {}
    try:
        for path in paths:
            with suppress(OSError):
                before = os.stat(path)
                os.utime(path)
                times[path] = (before.st_atime_ns, before.st_mtime_ns), os.stat(path).st_mtime_ns
        yield
    finally:
        for path, (own, ours) in times.items():
            with suppress(OSError):
                if os.stat(path).st_mtime_ns == ours:
                    os.utime(path, ns=own)
