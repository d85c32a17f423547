"""`clangpass emulate`: runs a built CUDA program on the CPU, and exits as it does."""

import argparse
import json
import signal
import subprocess
import sys
from contextlib import ExitStack
from typing import TextIO

from clangpass.support.errors import UsageError
from ir_features.emulator.gpus import GPUS
from ir_features.emulator.run import ORDERS, Emulation, emulation
from ir_features.errors import CannotEmulate

_COUNTS_FORMAT = 1
_SIGNAL_STATUS = 128  # plus the signal's number, as a shell reports it


def main(argv: list[str]) -> int:
    options = _parser().parse_args(argv)
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    try:
        with ExitStack() as stack:
            wants_counts = options.counts is not None
            prepared = stack.enter_context(emulation(command, order=options.order, gpu=options.gpu, count=wants_counts))
            counts = stack.enter_context(open(options.counts, "w")) if wants_counts else None
            status = _run(prepared)
            if counts:
                _write_counts(prepared, counts)
    except (CannotEmulate, OSError) as error:
        raise UsageError(str(error)) from error
    if status < 0 and -status not in (signal.SIGINT, signal.SIGPIPE):
        print(f"clangpass emulate: {command[0]}: {signal.strsignal(-status)}", file=sys.stderr)
    return status if status >= 0 else _SIGNAL_STATUS - status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clangpass emulate",
        usage="%(prog)s [--order ORDER] [--counts FILE] [--gpu sm_NN] PROGRAM [ARGS]",
        description="Run a CUDA program on the CPU. Build it with CLANGPASS_EMULATE=1, or with -cudart shared.",
        allow_abbrev=False,
    )
    parser.add_argument("--order", choices=ORDERS, default="forward", help="the order of threads (default: forward)")
    parser.add_argument("--counts", metavar="FILE", help="write each launch's counts to FILE, as JSON")
    parser.add_argument("--gpu", metavar="sm_NN", help=f"one of {', '.join(GPUS)} (default: by the program's targets)")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="PROGRAM [ARGS]", help="the program to run")
    return parser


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


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
