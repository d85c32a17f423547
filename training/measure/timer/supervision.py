"""A timer's process, which answers each line with a line of JSON."""

import json
import os
import select
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any

from training.errors import TrainingError

_SECONDS_TO_DIE = 0.5


class TimerFailed(TrainingError):
    """A fault or a hang. The process is gone, and the next command starts another."""


class TimerHung(TimerFailed):
    pass


class Supervised:
    def __init__(self, command: Sequence[str], errors: IO[str] | None) -> None:
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            errors="surrogateescape",
            process_group=0,
        )

    def exchange(self, line: str, patience: float) -> Any:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):  # its last words say why
            print(line, file=self._process.stdin, flush=True)
        if not select.select([self._process.stdout], [], [], max(patience, 0))[0]:
            raise TimerHung(f"no answer in {patience:.3g} s")
        reply = self._process.stdout.readline()
        if reply.startswith("error: "):
            raise TimerFailed(reply.removeprefix("error: ").strip())
        if not reply.endswith("\n"):
            self.close()
            status = self._process.returncode or 0
            raise TimerFailed(f"the timer ended: {signal.strsignal(-status) if status < 0 else f'status {status}'}")
        return json.loads(reply)

    def close(self) -> None:
        end_group(self._process)
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(BrokenPipeError):
                pipe.close()


def end_group(process: "subprocess.Popen[Any]") -> None:
    """Ends a process that leads a group, with its children. A driver may hold it for long, so the wait is short."""
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_DIE)
