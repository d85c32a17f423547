"""Keeps a build's processes from outliving the wrapper."""

import ctypes
import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import Popen
from types import FrameType
from typing import BinaryIO, NoReturn

Output = BinaryIO | int

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl
_forkers: list[int] = []
os.register_at_fork(before=lambda: _forkers.append(os.getpid()), after_in_parent=_forkers.pop)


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
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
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


def signal_when_orphaned(number: int = signal.SIGKILL) -> None:
    """For a forked child, which may go on to run another program."""
    _prctl(_PR_SET_PDEATHSIG, number, 0, 0, 0)
    if _forkers and os.getppid() != _forkers[-1]:  # the parent has ended already
        os.kill(os.getpid(), number)


def become_helper() -> None:
    """For a forked child: it ends with its parent, and leaves signals to it."""
    signal_when_orphaned()
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)


def end_with_parent() -> None:
    """For a forked child that has children of its own, and so must get the chance to clean up."""
    signal_when_orphaned(signal.SIGTERM)
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def start_tied(words: Sequence[str], environment: Mapping[str, str], stdout: Output, stderr: Output) -> Popen[bytes]:
    """A compiler, which is killed if this process is. make's jobserver stays open to it."""
    return Popen(words, stdout=stdout, stderr=stderr, env=environment, close_fds=False, preexec_fn=signal_when_orphaned)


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
