"""The options of a run, and the command line of a bundle that is run by itself."""

import argparse
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from clangpass.support.arguments import positive
from training.errors import TrainingError, run_command
from training.measure.campaign.running.session import Request, conclude, run_bundle
from training.showing import say

SUMMARY = "compare and time a bundle's twins on this machine's GPU; resumes"

_CLANGPASS = (sys.executable, "-m", "clangpass")


def add_run_options(parser: argparse.ArgumentParser, seconds: int = 600) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="RESULTS", help="the file of results, such as h100.jsonl")
    add("--seconds", type=positive, default=seconds, help="end within this time (default: %(default)s)")
    add("--rehearse", action="store_true", help="run a few blocks of each kernel on the emulator, to try it out")
    add("--skip", type=Path, action="append", default=[], metavar="RESULTS", help="leave out what this file holds")
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="take every Nth kernel, from the Ith on")
    add("--jobs", type=positive, help="how many nvcc run at once (default: the cores, less one)")


def request_from(options: argparse.Namespace, command: Sequence[str], clangpass: Sequence[str] = _CLANGPASS) -> Request:
    emulator = [*clangpass, "emulate"] if options.rehearse else []
    return Request(options.out, options.seconds, command, emulator, options.shard, options.skip, options.jobs)


def main(bundle: Path) -> int:
    parser = argparse.ArgumentParser(prog=f"python3 {bundle.name}", description=SUMMARY)
    add_run_options(parser)
    options = parser.parse_args()

    def run() -> None:
        clangpass = shutil.which("clangpass") or ""
        if options.rehearse and not clangpass:
            raise TrainingError("--rehearse needs the emulator, and so `clangpass` on PATH")
        conclude(run_bundle(bundle, request_from(options, ["python3", *sys.argv], [clangpass]), say), say)

    return run_command(bundle.name, run)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch("([0-9]{1,6})/([0-9]{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"expected a shard and their number, such as 1/4, not {text!r}")
    return int(match[1]), int(match[2])
