"""Runs a built program on the emulator, as if the user had started it."""

import json
import signal
import subprocess
import sys
from contextlib import ExitStack
from typing import TextIO

from clangpass.support.errors import UsageError
from ir_features.emulator.run import Emulation, emulation
from ir_features.errors import CannotEmulate

_COUNTS_FORMAT = 1
_SIGNAL_STATUS = 128  # plus the signal's number, as a shell reports it


def emulate(command: list[str], order: str, gpu: str | None, counts_file: str | None) -> int:
    try:
        with ExitStack() as stack:
            prepared = stack.enter_context(emulation(command, order=order, gpu=gpu, count=counts_file is not None))
            counts = None if counts_file is None else stack.enter_context(open(counts_file, "w"))
            status = _run(prepared)
            if counts:
                _write_counts(prepared, counts)
    except (CannotEmulate, OSError) as error:
        raise UsageError(str(error)) from error
    if status < 0 and -status not in (signal.SIGINT, signal.SIGPIPE):
        print(f"clangpass emulate: {command[0]}: {signal.strsignal(-status)}", file=sys.stderr)
    return status if status >= 0 else _SIGNAL_STATUS - status


def _run(prepared: Emulation) -> int:
    """The program decides what a signal means. The terminal sends it Ctrl-C directly; others are passed on."""
    with subprocess.Popen(prepared.command, env=prepared.environment, close_fds=False) as process:
        previous = {
            signal.SIGINT: signal.signal(signal.SIGINT, signal.SIG_IGN),
            signal.SIGTERM: signal.signal(signal.SIGTERM, lambda number, _: process.send_signal(number)),
            signal.SIGHUP: signal.signal(signal.SIGHUP, lambda number, _: process.send_signal(number)),
        }
        try:
            return process.wait()
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)


def _write_counts(prepared: Emulation, file: TextIO) -> None:
    """One launch at a time, since there may be millions."""
    file.write(f'{{"format": {_COUNTS_FORMAT}, "gpu": "{prepared.gpu.name}", "launches": [')
    for index, launch in enumerate(prepared.launches()):
        file.write(f"{',' if index else ''}\n{json.dumps(launch)}")
    file.write("\n]}\n")
