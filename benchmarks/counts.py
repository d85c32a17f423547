"""Runs a built folder on the emulator, and reports what each variant executed. Counts are not speedups."""

import json
import tempfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmarks.build import PROGRAM
from clangpass.errors import UsageError
from ir_features.emulator import run_program

COUNTS = {
    "instructions": "instructions",
    "global_loads": "global loads",
    "sectors": "sectors",
    "load_rounds": "load rounds",
}
_HARNESS_NAMESPACE = "bench_harness"
_TIMING_KEYS = ("median_us", "spread", "ratio", "samples_us")

Record = dict[str, Any]


def count(folder: Path, architecture: str) -> Record:
    """The harness's report of its checks, with counts in place of times."""
    with tempfile.TemporaryDirectory() as scratch:
        checks = Path(scratch, "checks.json")
        command = [str(folder / PROGRAM), "--small", "--check-only", "--json", str(checks)]
        run = run_program(command, gpu=architecture, count=True, capture_output=True)
        if run.fault or run.returncode not in (0, 1) or not checks.exists():
            raise UsageError(f"the benchmark failed on the emulator: {run.fault or run.stderr.strip()}")
        report: Record = json.loads(checks.read_bytes())
    subjects = [launch for launch in run.launches if _HARNESS_NAMESPACE not in launch["kernel"]]
    if len(subjects) != sum(len(kernel["variants"]) for kernel in report["kernels"]):
        raise UsageError("counts need each benchmark to launch its kernel exactly once")
    launches = iter(subjects)
    for kernel in report["kernels"]:
        del kernel["launches_per_sample"]
        _add_counts(kernel, [next(launches) for _ in kernel["variants"]])
    return report | {"kind": "counts"}


def _add_counts(kernel: Record, launches: list[Record]) -> None:
    kernel["logical_threads"] = launches[0]["threads"]
    for variant, launch in zip(kernel["variants"], launches, strict=True):
        for key in _TIMING_KEYS:
            del variant[key]
        counts = {key: launch[key] / kernel["logical_threads"] for key in COUNTS} | {"registers": launch["registers"]}
        variant["counts"] = counts if variant["valid"] else None


def has_wrong_output(report: Record) -> bool:
    return any(variant["output"] == "DIFFERS" for kernel in report["kernels"] for variant in kernel["variants"])


def table(report: Record) -> Iterator[str]:
    yield f"Emulator counts per logical thread, for {report['gpu']['architecture']}, at small sizes."
    yield "Nothing was timed, and a lower count does not show that a variant is faster."
    for kernel in report["kernels"]:
        yield f"\n{kernel['name']}: {kernel['logical_threads']} logical threads"
        yield _row("variant", [*COUNTS.values(), "registers"], "output")
        yield from map(_variant_row, kernel["variants"])
        for reason, group in groupby(kernel["refused"], key=kernel["refused"].get):
            yield f"  refused, as {reason}: {' '.join(group)}"
        yield f"  the default build picks {kernel['model_choice']}"


def _variant_row(variant: Record) -> str:
    counts = variant["counts"]
    cells = (
        [*(f"{counts[key]:.3f}" for key in COUNTS), str(counts["registers"])] if counts else ["-"] * (len(COUNTS) + 1)
    )
    note = "" if variant["name"] in ("original", variant["ran"]) else f", ran {variant['ran']}"
    return _row(variant["name"], cells, variant["output"] + note)


def _row(name: str, cells: list[str], output: str) -> str:
    return f"  {name:<22}{''.join(f'{cell:>14}' for cell in cells)}  {output}"
