"""`clangpass emulate`: runs a built CUDA program on the CPU, and exits as it does."""

import argparse

from clangpass.tools.emulate import emulate
from ir_features.emulator.gpus import GPUS
from ir_features.emulator.run import ORDERS


def main(argv: list[str]) -> int:
    options = _parser().parse_args(argv)
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    return emulate(command, options.order, options.gpu, options.counts)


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
