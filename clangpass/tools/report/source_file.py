"""Reports on the kernels of one source file, with launches that are inferred as for `verify`."""

import os
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from clangpass.records.mapping import Mapping
from clangpass.records.profile import Entry, Profile
from clangpass.records.variant import Variant
from clangpass.settings.environment import Settings
from clangpass.support import processes
from clangpass.support.errors import UsageError
from clangpass.tools.compiles import Compile
from clangpass.tools.corpus.neighbours import Neighbours
from clangpass.tools.harness.harness import Harness, Launch
from clangpass.tools.harness.infer import infer
from clangpass.tools.harness.layout import Signature
from clangpass.tools.harness.placement import place
from clangpass.tools.harness.probe import allow_shared
from clangpass.tools.harness.side_file import Override, read_side_file, side_file_of
from clangpass.tools.harness.signatures import ANONYMOUS
from clangpass.tools.report.data import KernelReport
from clangpass.tools.report.dynamic import Tally, counts_of
from clangpass.tools.report.static import static_report
from clangpass.tools.verify.building import Library, build_with
from clangpass.tools.verify.findings import one_line
from clangpass.tools.verify.isolation import Ended, isolated
from clangpass.tools.verify.pairing import Kernels
from ir_features.emulator.bench import Bench, device_code, open_bench, resources_in
from ir_features.emulator.device_code import DeviceCode
from ir_features.emulator.gpus import Gpu
from ir_features.emulator.run import Tracing
from ir_features.emulator.twins import variant_in
from ir_features.errors import CannotEmulate
from ir_features.symbols import lasting_name
from ir_features.traces.records import TraceReader
from predictor.traffic import TrafficModel

_LEAST_GRID = (32, 8, 2)
_SPARE_STEPS = 1_000_000


@dataclass(frozen=True)
class Request:
    tracing: Tracing
    """OFF leaves out all that needs the emulator."""
    gpu: str | None = None
    neighbours: Neighbours | None = None


@dataclass(frozen=True)
class _Compiled:
    report: KernelReport
    signature: Signature
    given: Harness
    twins: dict[str, str]
    """Their entries, by variant."""


def report_file(job: Compile, request: Request) -> list[KernelReport]:
    beside = side_file_of(Path(job.folder, job.source))
    overrides = read_side_file(beside) if beside.exists() else []
    with processes.supervising(), tempfile.TemporaryDirectory(prefix="clangpass-") as scratch:
        library = build_with(job, Settings.from_environment(probes=True), overrides, Path(scratch))
        try:
            return isolated(partial(_report_library, job, library, overrides, request, scratch))
        except Ended as error:
            profile = _profile(job)
            reports = [static_report(each.name, "", each, job.folder, profile) for each in library.decisions]
            return [replace(each, notes=[*each.notes, _not_run(error)]) for each in reports]


def _report_library(
    job: Compile, library: Library, overrides: list[Override], request: Request, scratch: str
) -> list[KernelReport]:
    tempfile.tempdir = scratch  # a killed child leaves nothing behind
    code, gpu = device_code(library.path, request.gpu)
    kernels, profile, resources = Kernels(library, code), _profile(job), resources_in(library.path, gpu)
    given = kernels.harnesses_given(overrides)
    reports, compiled = [], []
    for decision, signatures in kernels.by_decision:
        if not signatures:
            reports.append(static_report(decision.name.replace(ANONYMOUS, ""), "", decision, job.folder, profile))
        for signature in signatures:
            own = decision.instances.get(signature.entry, decision)
            report = static_report(signature.name, lasting_name(signature.entry), own, job.folder, profile)
            paired = (twin for twin, original in code.originals.items() if original == signature.entry)
            twins = {variant: twin for twin in paired if (variant := variant_in(twin) or "") in report.variants}
            entries = {"original": signature.entry, **twins}.items()
            report.registers = {name: resources[each].registers for name, each in entries if each in resources}
            reports.append(report)
            compiled.append(_Compiled(report, signature, (given[signature.entry] or [Harness()])[0], twins))
    if request.tracing and compiled:
        try:
            traced = isolated(partial(_trace_all, library.path, gpu, code, compiled, request, job.folder))
        except Ended as error:
            traced = [replace(each.report, notes=[*each.report.notes, _not_run(error)]) for each in compiled]
        for each, done in zip(compiled, traced, strict=True):
            each.report.dynamic, each.report.notes = done.dynamic, done.notes
    return reports


def _trace_all(
    library: Path, gpu: Gpu, code: DeviceCode, compiled: list[_Compiled], request: Request, folder: str
) -> list[KernelReport]:
    reports, model = [], TrafficModel.load()
    with open_bench(library, gpu) as bench:
        for each in compiled:
            try:
                if not bench.handle(each.signature.entry):  # this also loads the module, once for all children
                    raise Ended("the host code does not register it")
                reports.append(isolated(partial(_trace, bench, code, each, request, folder, model)))
            except (Ended, UsageError) as error:
                reports.append(replace(each.report, notes=[*each.report.notes, _not_run(error)]))
    return reports


def _trace(
    bench: Bench, code: DeviceCode, kernel: _Compiled, request: Request, folder: str, model: TrafficModel
) -> KernelReport:
    report, signature = kernel.report, kernel.signature
    probes = [
        probe for each in infer(bench, code.program, signature, kernel.given, _LEAST_GRID) for probe in each.probes
    ]
    working = [each for each in probes if each.does_work and each.launch.block == probes[0].launch.block]
    if not working:
        raise Ended(probes[0].survey.message or "no launch was found at which it writes anything")
    probe = max(working, key=lambda each: each.survey.steps)
    launch, budget = probe.launch, 4 * probe.survey.steps + _SPARE_STEPS
    arguments, tally = place(bench, signature, launch).arguments, Tally(TraceReader(), model)
    allow_shared(bench, signature.entry, launch)
    shape = launch.grid, launch.block, launch.shared_bytes
    tally.add(bench.trace(signature.entry, *shape, arguments, budget, request.tracing))
    report.dynamic = tally.dynamic("inferred", report, folder, request.neighbours)
    for variant, twin in kernel.twins.items():
        try:
            report.dynamic.counts[variant] = _count_twin(bench, twin, Variant.parse(variant), launch, arguments, budget)
        except CannotEmulate as error:
            report.notes.append(f"{variant} was not counted: {one_line(str(error))}.")
    return report


def _count_twin(
    bench: Bench, twin: str, variant: Variant, launch: Launch, arguments: list[bytes], budget: int
) -> dict[str, int]:
    """Past the hook, which keeps the original at launches as small as these."""
    mapping = Mapping.of(variant, twin)
    own = mapping.launch(launch.grid, launch.block, sm_count=1)
    if not own or launch.block[0] % variant.thread[0] or launch.block[1] % variant.thread[1]:
        raise CannotEmulate("its factor does not divide this launch's block")
    (grid, block), shape = own, mapping.shape_argument(launch.grid, launch.block)
    allow_shared(bench, twin, launch)
    return counts_of(bench.trace(twin, grid, block, launch.shared_bytes, [shape, *arguments], budget))


def _profile(job: Compile) -> list[Entry]:
    path = Settings.from_environment().for_source(os.path.join(job.folder, job.source)).profile_file
    return list(Profile.load(Path(job.folder, path)).entries.values()) if path else []


def _not_run(error: Exception) -> str:
    return f"The emulator could not run it: {one_line(str(error))}."
