"""Verifies one kernel's twins: at each launch of its harnesses, through the hook."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from clangpass.records.variant import Variant
from clangpass.tools.harness.calling import arrived_intact, host_arguments
from clangpass.tools.harness.harness import Fill, Harness, Launch
from clangpass.tools.harness.infer import STEPS_PER_GIVEN_LAUNCH, infer, store_lines
from clangpass.tools.harness.layout import Layout, Signature
from clangpass.tools.harness.placement import place
from clangpass.tools.harness.probe import Probe, Prober
from clangpass.tools.harness.search import STEPS_PER_LAUNCH
from clangpass.tools.harness.side_file import as_table
from clangpass.tools.verify.findings import (
    Record,
    finding_of,
    launch_text,
    one_line,
    plain_bytes,
    race_of,
    short_path,
    untyped_buffer,
)
from clangpass.tools.verify.isolation import Ended, isolated, printed
from clangpass.tools.verify.report import Finding, KernelReport, Race, Verdict
from ir_features.emulator.bench import Bench
from ir_features.emulator.twins import variant_in
from ir_features.lift.program import Program

_MISSED_LINES_SHOWN = 4


@dataclass(frozen=True)
class KernelVerifier:
    bench: Bench
    program: Program
    signature: Signature
    variants: list[str]
    """In the hook's order."""
    unoptimised: Callable[[], Path]

    def verify(self, given: list[Harness], report: KernelReport) -> KernelReport:
        # Only a block with all its copies takes a twin's interleaved path, so there should be two such, and a rest.
        twins = [twin for twin in report.twins if not twin.is_dropped]
        factors = [Variant.parse(twin.variant).block for twin in twins] or [(1, 1)]
        least_grid = (2 * max(x for x, _ in factors) + 1, max(y for _, y in factors) + 1, 2)
        proven = [each for own in given for each in infer(self.bench, self.program, self.signature, own, least_grid)]
        report.harnesses = [as_table(self.signature.name, each.harness) for each in proven if each.probes[0].does_work]
        probes = [probe for each in proven for probe in each.probes]
        working = [probe for probe in probes if probe.does_work]
        if not working:
            report.give_up(f"no harness was found; the closest was {_failure(probes[0])}")
            return report
        for twin in twins:
            for finding in isolated(partial(self._compare_all, working, twin.variant)):
                twin.add(finding)
        if twins:
            report.notes += _notes(probes, store_lines(self.program, self.signature.entry), report)
            report.notes += _input_notes(self.signature, working)
        return report

    def _compare_all(self, probes: list[Probe], variant: str) -> list[Finding]:
        """In a process of its own, since the hook reads CLANGPASS_PICK once."""
        os.environ.update(CLANGPASS_PICK=str(self.variants.index(variant)), CLANGPASS_LOG="1")
        findings: list[Finding] = []
        for probe in probes:
            self.bench.set_budget(4 * probe.survey.steps + STEPS_PER_LAUNCH)
            finding = self._compare(probe.launch, variant)
            if finding.verdict is Verdict.FAULTS:
                finding = self._compare(_with_slack(probe), variant)
            if finding.verdict is Verdict.DIFFERS:
                finding = self._check_source(probe, variant, finding)
            findings.append(finding)
            if finding.verdict is Verdict.DIFFERS:
                break
        return findings

    def _compare(self, launch: Launch, variant: str) -> Finding:
        signature = self.signature
        placed = place(self.bench, signature, launch)
        arguments = host_arguments(signature, placed.arguments)
        record = self.bench.compare(signature.entry, launch.grid, launch.block, launch.shared_bytes, arguments)
        if "twin" not in record:
            why = printed().rpartition("ran the original: ")[2].partition("\n")[0] or "it gave no reason"
            return Finding(Verdict.NOT_EXERCISED, _describe(launch), message=f"the hook ran the original: {why}")
        if variant_in(record["twin"]) != variant:
            raise Ended(f"the hook ran {variant_in(record['twin'])} instead of {variant}")
        received = bytes.fromhex(record["parameters"])
        if not arrived_intact(signature, placed.arguments, received, record["parameter_offsets"]):
            raise Ended("its arguments cannot be passed to it from outside C++; verify a program that launches it")

        def namer(spot: Record, access: Record | None) -> tuple[int, Layout]:
            return placed.regions.get(spot["start"]) or untyped_buffer(record, spot, access)

        return finding_of(record, _describe(launch), namer)

    def _check_source(self, probe: Probe, variant: str, finding: Finding) -> Finding:
        """nvcc drops loads from the original that a twin may keep, so only its source can show that it is sound."""
        try:
            literal, race = isolated(partial(self._probe_as_written, probe.asked))
        except Ended:
            return finding
        if literal.survey.fault > 0:
            return Finding(Verdict.FAULTS, finding.launch, message=f"built with -G: {one_line(literal.survey.message)}")
        if race or literal.survey.reads_unset:
            return replace(finding, verdict=Verdict.RACE if race else Verdict.UNINITIALISED, race=race)
        is_wider = not literal.survey.fault and literal.launch != probe.launch
        return self._compare(literal.launch, variant) if is_wider and finding.message else finding

    def _probe_as_written(self, launch: Launch) -> tuple[Probe, Race | None]:
        self.bench.load(self.unoptimised())
        prober = Prober(self.bench, self.signature)
        probe = prober.probe(launch, STEPS_PER_GIVEN_LAUNCH)
        race = probe.survey.race if probe.survey.race_spreads else None
        return probe, race_of(
            race, lambda spot, _: prober.buffer_at(spot["start"]) or plain_bytes(spot)
        ) if race else None


def _with_slack(probe: Probe) -> Launch:
    """Counts were measured in one order of threads. In another, the original may reach further."""
    measured = {path: each for path, each in probe.launch.buffers.items() if probe.asked.buffers[path].count is None}
    wider = {
        path: replace(each, count=2 * int(each.count or 0) + probe.launch.threads) for path, each in measured.items()
    }
    return replace(probe.launch, buffers={**probe.launch.buffers, **wider})


def _failure(probe: Probe) -> str:
    cause = one_line(probe.survey.message) if probe.survey.fault else "it wrote nothing new"
    return f"{_describe(probe.launch)}: {cause}"


def _describe(launch: Launch) -> str:
    return f"{launch_text(launch.grid, launch.block)} at size {launch.size}"


def _notes(probes: list[Probe], lines: set[tuple[str, int]], report: KernelReport) -> Iterator[str]:
    yield from (f"not compared: {_failure(probe)}" for probe in probes if not probe.does_work)
    if missed := sorted(lines.difference(*(probe.store_lines for probe in probes))):
        places = [f"{short_path(file)}:{line}" for file, line in missed[:_MISSED_LINES_SHOWN]]
        more = f" and {len(missed) - len(places)} more lines" if len(missed) > len(places) else ""
        yield f"no launch reached the stores at {', '.join(places)}{more}"
    if report.verdict is Verdict.VERIFIED and any(probe.survey.race for probe in probes):
        yield "its threads race on this harness, though every order gave the same result"
    if any(each.before for probe in probes for each in probe.launch.buffers.values()):
        yield "it uses negative indices, so the harness left room before a buffer"


def _input_notes(signature: Signature, probes: list[Probe]) -> Iterator[str]:
    arrays = [path for path, slot in signature.slots.items() if not slot.is_scalar and path in probes[0].launch.values]
    if flat := [path for path in arrays if not any(isinstance(each.launch.values[path], Fill) for each in probes)]:
        yield f"all elements of {' and of '.join(flat)} were equal, so a twin that read the wrong one would pass"
