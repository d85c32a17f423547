"""Runs the user's program once."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import IO

from clangpass.support import processes
from clangpass.support.errors import UsageError
from ir_features.emulator.run import emulation

_SECONDS_BETWEEN_REPORTS = 2.0
_SECONDS_TO_END = 3.0
_OUTPUT_SHOWN = 4000


@dataclass(frozen=True)
class Workload:
    command: list[str]
    variables: dict[str, str]
    is_emulated: bool
    timeout: float | None

    def run(self, *, is_shown: bool, on_progress: Callable[[float], None]) -> str | None:
        """How it failed, if it did. Output that is not shown is held back until then."""
        with ExitStack() as stack:
            held = stack.enter_context(tempfile.TemporaryFile())
            stack.callback(processes.kill_descendants)
            processes.rewind_input_afterwards(stack)
            process = self._start(stack, None if is_shown else held)
            stack.callback(_end, process)
            failure = self._wait(process, on_progress)
            if failure:
                held.seek(max(held.seek(0, os.SEEK_END) - _OUTPUT_SHOWN, 0))
                print(held.read().decode(errors="replace"), end="", file=sys.stderr)
            return failure

    def _start(self, stack: ExitStack, output: IO[bytes] | None) -> subprocess.Popen[bytes]:
        command, environment = self.command, {**os.environ, **self.variables}
        try:
            if self.is_emulated:
                emulated = stack.enter_context(emulation(command, env=environment))
                command, environment = emulated.command, emulated.environment
            stdout, prepare = output or sys.stderr, processes.end_with_parent
            return subprocess.Popen(command, env=environment, stdout=stdout, stderr=output, preexec_fn=prepare)
        except OSError as error:
            raise UsageError(f"cannot run {command[0]}: {error.strerror}") from None

    def _wait(self, process: subprocess.Popen[bytes], on_progress: Callable[[float], None]) -> str | None:
        started = time.monotonic()
        while process.returncode is None:
            elapsed = time.monotonic() - started
            if self.timeout and elapsed >= self.timeout:
                return f"was stopped after {self.timeout:g} s"
            on_progress(elapsed)
            with suppress(subprocess.TimeoutExpired):
                process.wait(min(_SECONDS_BETWEEN_REPORTS, self.timeout - elapsed if self.timeout else float("inf")))
        if process.returncode < 0:
            return f"ended with: {signal.strsignal(-process.returncode)}"
        return f"exited with status {process.returncode}" if process.returncode else None


def _end(process: subprocess.Popen[bytes]) -> None:
    """A launcher needs the chance to end its ranks on other machines."""
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_TO_END)
