"""Reports on the kernels of one source file."""

import os
import tempfile
from functools import partial
from pathlib import Path

from clangpass.records.profile import Entry, Profile
from clangpass.settings.environment import Settings
from clangpass.support import processes
from clangpass.tools.compiles import Compile
from clangpass.tools.harness.harness import Harness
from clangpass.tools.harness.side_file import Override, read_side_file, side_file_of
from clangpass.tools.harness.signatures import ANONYMOUS
from clangpass.tools.report.accesses import pointers_of
from clangpass.tools.report.data import KernelReport
from clangpass.tools.report.inferred import Compiled, not_run, trace_all
from clangpass.tools.report.next_steps import Commands
from clangpass.tools.report.request import Request
from clangpass.tools.report.static import static_report
from clangpass.tools.verify.building import Library, build_with
from clangpass.tools.verify.isolation import Ended, isolated
from clangpass.tools.verify.pairing import Kernels
from ir_features.emulator.bench import device_code, resources_in
from ir_features.emulator.twins import variant_in
from ir_features.symbols import lasting_name


def report_file(job: Compile, request: Request) -> list[KernelReport]:
    beside, commands = side_file_of(Path(job.folder, job.source)), Commands(job, request.sources, request.command)
    overrides = read_side_file(beside) if beside.exists() else []
    with processes.supervising(), tempfile.TemporaryDirectory(prefix="clangpass-") as scratch:
        library = build_with(job, Settings.from_environment(probes=True), overrides, Path(scratch))
        try:
            return isolated(partial(_report_library, commands, library, overrides, request, scratch))
        except Ended as error:
            profile = _profile(job)
            return [not_run(static_report(each.name, "", each, commands, profile), error) for each in library.decisions]


def _report_library(
    commands: Commands, library: Library, overrides: list[Override], request: Request, scratch: str
) -> list[KernelReport]:
    tempfile.tempdir = scratch  # a killed child leaves nothing behind
    code, gpu = device_code(library.path, request.gpu)
    kernels, profile, resources = Kernels(library, code), _profile(commands.job), resources_in(library.path, gpu)
    given = kernels.harnesses_given(overrides)
    reports, compiled = [], []
    for decision, signatures in kernels.by_decision:
        if not signatures:
            reports.append(static_report(decision.name.replace(ANONYMOUS, ""), "", decision, commands, profile))
        for signature in signatures:
            own = decision.instances.get(signature.entry, decision)
            report = static_report(signature.name, lasting_name(signature.entry), own, commands, profile)
            paired = (twin for twin, original in code.originals.items() if original == signature.entry)
            twins = {variant: twin for twin in paired if (variant := variant_in(twin) or "") in report.variants}
            entries = {"original": signature.entry, **twins}.items()
            report.registers = {name: resources[each].registers for name, each in entries if each in resources}
            report.pointers = pointers_of(signature)
            reports.append(report)
            compiled.append(Compiled(report, signature, (given[signature.entry] or [Harness()])[0], twins))
    if request.tracing and not request.command and compiled:
        try:
            traced = isolated(partial(trace_all, library.path, gpu, code, compiled, request, commands.job.folder))
        except Ended as error:
            traced = [not_run(each.report, error) for each in compiled]
        for each, done in zip(compiled, traced, strict=True):
            each.report.dynamic, each.report.notes = done.dynamic, done.notes
    return reports


def _profile(job: Compile) -> list[Entry]:
    path = Settings.from_environment().for_source(os.path.join(job.folder, job.source)).profile_file
    return list(Profile.load(Path(job.folder, path)).entries.values()) if path else []
