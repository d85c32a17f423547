"""Hands a command to the real compiler."""

import os
import signal
import sys
from typing import NoReturn

from clangpass.support.errors import UsageError
from clangpass.support.switches import is_set
from clangpass.support.toolkit import environment_for


def become(compiler: str, words: list[str]) -> NoReturn:
    """Replaces this process with the compiler."""
    sys.stderr.flush()
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)  # Python ignores them, and the compiler would inherit that
    try:
        os.execvpe(compiler, [compiler, *words], environment_for(compiler))
    except OSError as error:
        raise UsageError(f"cannot run {compiler}: {error.strerror}") from None


def leave_alone(compiler: str, words: list[str], cause: str) -> NoReturn:
    note_left_alone([], cause)
    become(compiler, words)


def note_left_alone(sources: list[str], cause: str) -> None:
    from clangpass.support.cache import statistics  # links should not wait for it

    log(f"{', '.join(sources)}: kernels left alone: {cause}".removeprefix(": "))
    statistics.count([("fallbacks", cause)])


def log(message: str) -> None:
    if is_set("CLANGPASS_LOG"):
        print(f"clangpass: {message}", file=sys.stderr)
