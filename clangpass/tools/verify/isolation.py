"""Runs a function in a forked process. The emulator cannot be unloaded, and the hook reads its variables once."""

import os
import pickle
import signal
import tempfile
import traceback
from collections.abc import Callable
from typing import TypeVar

from clangpass.support import processes
from clangpass.support.errors import UsageError
from ir_features.errors import CannotEmulate, InvalidBinary, UnsupportedPtx

T = TypeVar("T")


class Ended(Exception):
    """The process ended without a result."""


def isolated(function: Callable[[], T]) -> T:
    """What it prints is held back."""
    with tempfile.TemporaryFile() as results, tempfile.TemporaryFile() as output:
        child = os.fork()
        if child == 0:
            try:
                processes.become_helper()
                for stream in (1, 2):
                    os.dup2(output.fileno(), stream)
                pickle.dump(_outcome(function), results)
                results.flush()
            finally:
                os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        results.seek(0)
        output.seek(0)
        data, text = results.read(), output.read().decode(errors="replace")
    if not data:
        last = text.rpartition("clangpass emulate: ")[2].strip()
        raise Ended(signal.strsignal(-status) if status < 0 else last or f"it exited with status {status}")
    result: T
    result, error = pickle.loads(data)
    if error:
        raise error
    return result


def printed() -> str:
    """What this isolated process has printed so far."""
    return os.pread(2, os.fstat(2).st_size, 0).decode(errors="replace")


def _outcome(function: Callable[[], T]) -> tuple[T | None, Exception | None]:
    try:
        return function(), None
    except (UsageError, Ended) as error:
        return None, error
    except (CannotEmulate, InvalidBinary, UnsupportedPtx) as error:
        return None, Ended(str(error))
    except Exception:
        return None, RuntimeError(traceback.format_exc())
