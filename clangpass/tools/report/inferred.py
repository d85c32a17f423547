"""Traces kernels and their twins at launches that are inferred as for `verify`."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from clangpass.records.mapping import Mapping
from clangpass.records.variant import Variant
from clangpass.support.errors import UsageError
from clangpass.tools.harness.harness import Harness, Launch
from clangpass.tools.harness.infer import infer
from clangpass.tools.harness.layout import Signature
from clangpass.tools.harness.placement import place
from clangpass.tools.harness.probe import Probe, Prober, allow_shared
from clangpass.tools.report.data import KernelReport
from clangpass.tools.report.dynamic import Tally, Work
from clangpass.tools.report.request import Request
from clangpass.tools.verify.findings import one_line
from clangpass.tools.verify.isolation import Ended, isolated
from ir_features.emulator.bench import Bench, open_bench
from ir_features.emulator.device_code import DeviceCode
from ir_features.emulator.gpus import Gpu
from ir_features.errors import CannotEmulate
from ir_features.traces.records import TraceReader
from predictor.traffic import TrafficModel

_LEAST_GRID = (32, 8, 2)
_SPARE_STEPS = 1_000_000
_MOST_STEPS = 8_000_000
_MOST_DOUBLINGS = 4


@dataclass(frozen=True)
class Compiled:
    report: KernelReport
    signature: Signature
    given: Harness
    twins: dict[str, str]
    """Their entries, by variant."""


def trace_all(
    library: Path, gpu: Gpu, code: DeviceCode, compiled: list[Compiled], request: Request, folder: str
) -> list[KernelReport]:
    reports, model = [], TrafficModel.load()
    with open_bench(library, gpu) as bench:
        for each in compiled:
            try:
                if not bench.handle(each.signature.entry):  # this also loads the module, once for all children
                    raise Ended("the host code does not register it")
                reports.append(isolated(partial(_trace, bench, code, each, request, folder, model)))
            except (Ended, UsageError) as error:
                reports.append(not_run(each.report, error))
    return reports


def not_run(report: KernelReport, error: Exception) -> KernelReport:
    return replace(report, notes=[*report.notes, f"The emulator could not run it: {one_line(str(error))}."])


def _trace(
    bench: Bench, code: DeviceCode, kernel: Compiled, request: Request, folder: str, model: TrafficModel
) -> KernelReport:
    report, signature, reader = kernel.report, kernel.signature, TraceReader()
    probe = _telling_probe(bench, code, kernel)
    launch, budget = probe.launch, 4 * probe.survey.steps + _SPARE_STEPS
    arguments, tally = place(bench, signature, launch).arguments, Tally(reader, model)
    allow_shared(bench, signature.entry, launch)
    shape = launch.grid, launch.block, launch.shared_bytes
    tally.add(bench.trace(signature.entry, *shape, arguments, budget, request.tracing))
    twins = {}
    for variant, twin in kernel.twins.items():
        try:
            traced = _trace_twin(bench, twin, Variant.parse(variant), launch, arguments, budget)
        except CannotEmulate as error:
            report.notes.append(f"{variant} was not counted: {one_line(str(error))}.")
        else:
            twins[variant] = Work()
            twins[variant].add(traced, reader)
    report.dynamic = tally.dynamic("inferred", report, folder, request.neighbours, twins)
    return report


def _telling_probe(bench: Bench, code: DeviceCode, kernel: Compiled) -> Probe:
    """Of a size that the block divides, since a ragged one makes every row look misaligned."""
    proven = infer(bench, code.program, kernel.signature, kernel.given, _LEAST_GRID)
    first = proven[0].probes[0]
    working = [
        (each.harness, probe)
        for each in proven
        for probe in each.probes
        if probe.does_work and probe.launch.block == first.launch.block
    ]
    if not working:
        raise Ended(first.survey.message or "no launch was found at which it writes anything")
    if kernel.given.sizes:
        return max((probe for _, probe in working), key=lambda each: each.survey.steps)
    width = max(first.launch.block)
    harness, probe = max(working, key=lambda pair: (pair[1].launch.size % width == 0, pair[1].survey.steps))
    return _with_blocks_for_twins(bench, kernel, harness, probe)


def _with_blocks_for_twins(bench: Bench, kernel: Compiled, harness: Harness, probe: Probe) -> Probe:
    """With fewer blocks than it merges, a twin would run only the code that it has for a grid's edge."""
    variants = list(map(Variant.parse, kernel.twins))
    if all(_fills(each, probe.launch) for each in variants):
        return probe
    prober = Prober(bench, kernel.signature)
    harness = replace(harness, buffers={path: replace(each, count=None) for path, each in harness.buffers.items()})
    for _ in range(_MOST_DOUBLINGS):
        larger = prober.probe_at(harness, 2 * probe.launch.size, probe.launch.block, _MOST_STEPS)
        if not larger.does_work or larger.launch.grid == probe.launch.grid:
            break
        probe = larger
        if all(_fills(each, probe.launch) for each in variants):
            break
    prober.close()
    return probe


def _fills(variant: Variant, launch: Launch) -> bool:
    return all(size >= factor for size, factor in zip(launch.grid, variant.block, strict=False))


def _trace_twin(
    bench: Bench, twin: str, variant: Variant, launch: Launch, arguments: list[bytes], budget: int
) -> dict[str, Any]:
    """Past the hook, which keeps the original at launches as small as these."""
    mapping = Mapping.of(variant, twin)
    own = mapping.launch(launch.grid, launch.block, sm_count=1)
    if not own or launch.block[0] % variant.thread[0] or launch.block[1] % variant.thread[1]:
        raise CannotEmulate("its factor does not divide this launch's block")
    if not _fills(variant, launch):
        raise CannotEmulate("this launch has fewer blocks than it merges")
    (grid, block), shape = own, mapping.shape_argument(launch.grid, launch.block)
    allow_shared(bench, twin, launch)
    return bench.trace(twin, grid, block, launch.shared_bytes, [shape, *arguments], budget)
