"""Finds out who runs the wrapper."""

import os
from collections.abc import Iterator

_SCRIPTS_BETWEEN = 2
_OF_RECORDERS = ("INTERCEPT_REPORT_DESTINATION", "INTERCEPT_BUILD_TARGET_DIR")


def is_recorded() -> bool:
    """Whether Bear or intercept-build writes down the compiler's command, for `compile_commands.json`."""
    return any(each in os.environ for each in _OF_RECORDERS)


def ancestors() -> Iterator[str]:
    """The programs of the nearest processes that wait for this one."""
    process = os.getppid()
    try:
        for _ in range(_SCRIPTS_BETWEEN + 1):
            yield os.readlink(f"/proc/{process}/exe")
            with open(f"/proc/{process}/stat", "rb") as file:
                process = int(file.read().rpartition(b")")[2].split()[1])
    except OSError:
        return
