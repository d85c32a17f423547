"""Verifies the kernels of one source file."""

import os
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from clangpass.records.decision import Decision
from clangpass.records.variant import Variant
from clangpass.support import processes
from clangpass.support.errors import UsageError
from clangpass.tools.compiles import Compile
from clangpass.tools.harness.harness import Harness
from clangpass.tools.harness.layout import Signature
from clangpass.tools.harness.side_file import Override, is_called, read_side_file, side_file_of
from clangpass.tools.harness.signatures import ANONYMOUS
from clangpass.tools.verify.building import Library, build_library
from clangpass.tools.verify.checked import twin_report
from clangpass.tools.verify.findings import one_line, short_path
from clangpass.tools.verify.isolation import Ended, isolated
from clangpass.tools.verify.kernel import KernelVerifier
from clangpass.tools.verify.pairing import Kernels
from clangpass.tools.verify.report import KernelReport
from ir_features.emulator.bench import Bench, device_code, open_bench
from ir_features.emulator.device_code import DeviceCode
from ir_features.emulator.runtime_build import runtime_library
from ir_features.emulator.twins import variant_in
from ir_features.errors import CannotEmulate


@dataclass(frozen=True)
class Request:
    variants: tuple[Variant, ...] = ()
    kernels: tuple[str, ...] = ()
    side_file: Path | None = None
    gpu: str | None = None

    def wants(self, kernel: str) -> bool:
        return not self.kernels or any(is_called(kernel, each) for each in self.kernels)


def verify_file(job: Compile, request: Request) -> list[KernelReport]:
    beside = side_file_of(Path(job.folder, job.source))
    side_file = request.side_file or (beside if beside.exists() else None)
    overrides = read_side_file(side_file) if side_file else []
    os.environ.pop("CLANGPASS_STRICT", None)  # a twin that fails the check is a finding here, and no error
    with processes.supervising(), tempfile.TemporaryDirectory(prefix="clangpass-") as scratch:
        try:
            runtime_library()
            library = build_library(job, request.variants, overrides, Path(scratch))
            return isolated(partial(_verify_library, library, request, overrides, Path(scratch)))
        except (CannotEmulate, Ended) as error:
            raise UsageError(f"{job.source}: cannot run it on the emulator: {error}") from None


def _verify_library(library: Library, request: Request, overrides: list[Override], scratch: Path) -> list[KernelReport]:
    tempfile.tempdir = str(scratch)  # a killed child leaves nothing behind
    for name in ("CLANGPASS_DISABLE", "CLANGPASS_PICK"):
        os.environ.pop(name, None)
    code, gpu = device_code(library.path, request.gpu)
    kernels = _Kernels(library, code)
    given = kernels.harnesses_given(overrides)
    reports = []
    with open_bench(library.path, gpu, count=False) as bench:
        for decision, signatures in kernels.by_decision:
            if not signatures and request.wants(name := decision.name.replace(ANONYMOUS, "")):
                reports.append(_without_twins(name, decision, library))
            for signature in (each for each in signatures if request.wants(each.name)):
                report = kernels.verify(bench, decision, signature, given[signature.entry] or [Harness()])
                absent = [str(each) for each in request.variants if str(each) not in (t.variant for t in report.twins)]
                report.notes += (
                    [f"it has no twin {', '.join(absent)}: {_cause(decision)}"] if absent and report.twins else []
                )
                reports.append(report)
    return reports


def _without_twins(name: str, decision: Decision, library: Library) -> KernelReport:
    """The reason is that of the user's own build."""
    own = _own_decision(library, decision)
    is_left_alone = own is not None and own.is_instantiated and not own.variants
    reason = own.reason if own and is_left_alone else _cause(decision)
    report = KernelReport(name, short_path(decision.file), decision.line, has_twins=False, reason=reason)
    if (
        not decision.variants
        and not decision.dropped
        and decision.obstacle
        and f"[{decision.obstacle.code}]" not in reason
    ):
        report.notes.append(f"a forced twin is refused too: {decision.obstacle}")
    return report


def _own_decision(library: Library, forced: Decision) -> Decision | None:
    return next((each for each in library.own_decisions if _place(each) == _place(forced)), None)


def _cause(decision: Decision) -> str:
    return "others were built, but not this one" if decision.variants and not decision.obstacle else decision.reason


class _Kernels(Kernels):
    def __init__(self, library: Library, code: DeviceCode) -> None:
        super().__init__(library, code)
        self._library, self._code = library, code

    def verify(self, bench: Bench, decision: Decision, signature: Signature, given: list[Harness]) -> KernelReport:
        library, report = self._library, _without_twins(signature.name, decision, self._library)
        if not bench.handle(signature.entry):  # this also loads the module, once for all children
            report.reason = "the host code does not register it"
            return report
        own = _own_decision(library, decision)
        twins = [twin for twin, original in self._code.originals.items() if original == signature.entry]
        built = [Variant.parse(variant_in(twin) or "") for twin in twins if bench.handle(twin)]
        # The hook numbers a kernel's twins in the order in which they were forced. One that was not is pinned.
        built.sort(key=lambda variant: library.forced.index(variant) if variant in library.forced else 0)
        tried = dict.fromkeys([*built, *decision.dropped])
        wanted = {*library.everywhere, *((*own.variants, *own.dropped) if own else ())}
        # The rest are there for other kernels' sake, but a wrong twin is never passed over.
        wanted |= {each for each in tried if len(tried) == 1 or decision.dropped.get(each) in decision.faults}
        report.twins = [twin_report(each, decision, own, is_built=each in built) for each in tried if each in wanted]
        if report.twins:
            if own and own.is_instantiated and not own.variants:
                report.notes.append(f"your build leaves it alone: {own.reason}")
            report.has_twins, report.reason = True, None
        verifier = KernelVerifier(bench, self._code.program, signature, list(map(str, built)), library.unoptimised)
        try:
            return isolated(partial(verifier.verify, given, report))
        except Ended as error:
            report.give_up(f"the emulator could not run it: {one_line(str(error))}")
            return report


def _place(decision: Decision) -> tuple[str, int, str]:
    return os.path.abspath(decision.file), decision.line, decision.title
