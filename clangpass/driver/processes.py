"""Keeps a build's processes from outliving the wrapper."""

import ctypes
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import NoReturn

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


class Interrupted(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


def _handled() -> list[signal.Signals]:
    return [number for number in _SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]


def _interrupt(number: int, _frame: FrameType | None) -> None:
    for each in _handled():
        signal.signal(each, signal.SIG_IGN)  # a second Ctrl-C must not stop the cleaning up
    raise Interrupted(number)


@contextmanager
def supervising() -> Iterator[None]:
    """Turns signals into an exception, so that files are removed, and then ends this process by the same signal."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    previous = {number: signal.signal(number, _interrupt) for number in _handled()}
    try:
        yield
    except Interrupted as interruption:
        end_by(interruption.number)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def end_by(number: int) -> NoReturn:
    with suppress(OSError):
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    os._exit(128 + number)


def become_helper() -> None:
    """For a forked child: it ends with its parent, and leaves signals to it."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)


def end_with_parent() -> None:
    """For a forked child that has children of its own, and so must get the chance to clean up."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def kill_descendants() -> None:
    """Orphans become our children, so killing children until there are none ends the whole tree."""
    while children := _children():
        for child in children:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _children() -> list[int]:
    children = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(status.parent.name))
    return children


def rewind_input_afterwards(stack: ExitStack) -> None:
    """Where it is a file, so that the next run reads the same."""
    with suppress(OSError):
        stack.callback(os.lseek, 0, os.lseek(0, 0, os.SEEK_CUR), os.SEEK_SET)
