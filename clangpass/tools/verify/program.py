"""Verifies a built program: each launch that the hook gives to a twin is compared with the original.

The program runs in lockstep, and goes on from each original's result.
"""

import subprocess
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import IO

from clangpass.support.errors import UsageError
from clangpass.tools.harness.signatures import split_name
from clangpass.tools.verify.findings import Record, finding_of, launch_text, untyped_buffer
from clangpass.tools.verify.report import KernelReport, TwinReport
from ir_features.emulator.run import emulation
from ir_features.emulator.twins import variant_in
from ir_features.errors import CannotEmulate

_DECLINED = (
    "the hook ran the original at every launch; CLANGPASS_LOG=1 says why, and a build with CLANGPASS_FORCE "
    "runs twins at small launches too"
)


def verify_program(command: list[str], gpu: str | None, output: IO[str]) -> tuple[list[KernelReport], str | None]:
    """The reports, and what went wrong with the program itself. It goes on from each original's result."""
    try:
        with emulation(command, order="lockstep", gpu=gpu, compare=True) as prepared:
            status = subprocess.run(prepared.command, env=prepared.environment, stdout=output, check=False).returncode
            ending = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
            trouble = ending if status else "had a fault" if prepared.fault() else None
            return _reports(prepared.comparisons()), trouble and f"{command[0]} {trouble}"
    except (CannotEmulate, OSError) as error:
        raise UsageError(str(error)) from error


def _reports(records: Iterable[Record]) -> list[KernelReport]:
    reports: dict[str, KernelReport] = {}
    twins: dict[str, TwinReport] = {}
    launches: Counter[str] = Counter()
    declined: Counter[str] = Counter()
    for record in records:
        entry = record["kernel"]
        report = reports.setdefault(entry, KernelReport(split_name(entry)[0], has_twins=False))
        report.has_twins |= "twin" in record or record["has_twins"] or bool(variant_in(entry))
        launches[entry] += 1
        if "twin" not in record:
            declined[entry] += 1
            continue
        if record["twin"] not in twins:
            twins[record["twin"]] = TwinReport(variant_in(record["twin"]) or "", is_default=True)
            report.twins.append(twins[record["twin"]])
        launch = f"launch {launches[entry]}, {launch_text(record['grid'], record['block'])}"
        twins[record["twin"]].add(finding_of(record, launch, partial(untyped_buffer, record)))
    for entry, count in declined.items():
        report = reports[entry]
        if report.twins:
            report.notes.append(f"the hook ran the original at {count} of its {launches[entry]} launches")
        elif variant_in(entry):
            report.reason = "it is a twin, and it takes a build with -lineinfo to tell of which specialisation"
        else:
            report.reason = _DECLINED if report.has_twins else "the build gave it none"
    return list(reports.values())
