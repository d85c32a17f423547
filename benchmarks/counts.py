"""Runs a built folder on the emulator, and finds what each variant executed. Counts are not speedups."""

import json
import tempfile
from itertools import groupby
from pathlib import Path

from benchmarks.runner.manifest import PROGRAM
from benchmarks.runner.results import Record
from clangpass.support.errors import UsageError
from ir_features.emulator import run_program

COUNTS = ("instructions", "global_loads", "global_stores", "shared_loads", "sectors", "load_rounds")

_TIMER_NAMESPACE = "clangpass_timer"
_TIMING_KEYS = ("median_us", "spread", "ratio", "launches_per_sample", "samples_us")


def count(folder: Path, architecture: str) -> Record:
    """The runner's report of its checks, with counts in place of times."""
    with tempfile.TemporaryDirectory() as scratch:
        checks = Path(scratch, "checks.json")
        command = [str(folder / PROGRAM), "--small", "--check-only", "--json", str(checks)]
        run = run_program(command, gpu=architecture, count=True, capture_output=True)
        if run.fault or not checks.exists():
            raise UsageError(f"the benchmark failed on the emulator: {run.fault or ''}\n{run.stderr.strip()}")
        report: Record = json.loads(checks.read_bytes())
    # The timer compares arrays after each variant, so its own launches part one variant's from the next's.
    groups = groupby(run.launches, key=lambda launch: _TIMER_NAMESPACE in launch["kernel"])
    work = [list(launches) for is_timers, launches in groups if not is_timers]
    if len(work) != sum(len(kernel["variants"]) for kernel in report["kernels"]):
        raise UsageError(f"counts need each variant to launch a kernel, and to finish\n{run.stderr.strip()}")
    remaining = iter(work)
    for kernel in report["kernels"]:
        _add_counts(kernel, [next(remaining) for _ in kernel["variants"]])
    return report | {"kind": "counts"}


def _add_counts(kernel: Record, work: list[list[Record]]) -> None:
    threads = kernel["logical_threads"] = sum(launch["threads"] for launch in work[0]) if work else 0
    for variant, launches in zip(kernel["variants"], work, strict=True):
        for key in _TIMING_KEYS:
            del variant[key]
        counts = {key: sum(launch[key] for launch in launches) / threads for key in COUNTS}
        counts["registers"] = max(launch["registers"] for launch in launches)
        variant["counts"] = counts if variant["valid"] else None
