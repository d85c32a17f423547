"""Reports as text, and as JSON."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from clangpass.verify.report import Access, Finding, KernelReport, Side, TwinReport, Verdict

JSON_FORMAT = 1
_HEADLINES = {
    Verdict.DIFFERS: "DIFFERS from its twin, which is a fault of clangpass",
    Verdict.RACE: "has a race of its own, so its twins cannot be judged",
    Verdict.UNINITIALISED: "uses shared memory or a local that it never set, so its twins cannot be judged",
    Verdict.FAULTS: "faults by itself, so its twins cannot be judged",
    Verdict.ORDER_DEPENDENT: "gives results that depend on the order of its threads, so its twins cannot be judged",
    Verdict.CONTRACTION: "differs only in which multiply-adds nvcc fused; build with -fmad=false to compare bits",
    Verdict.PARTLY_VERIFIED: "partly verified",
    Verdict.VERIFIED: "verified",
    Verdict.NOT_EXERCISED: "not exercised",
    Verdict.NO_TWIN: "has no twin",
}
_VERBS = {"load": "loads", "store": "stores", "atomic": "updates"}


def as_text(report: KernelReport) -> str:
    place = f"{report.file}:{report.line}: " if report.file else ""
    passed = [twin for twin in report.twins if twin.finding.verdict is Verdict.VERIFIED]
    is_passed = report.verdict in (Verdict.VERIFIED, Verdict.PARTLY_VERIFIED)
    detail = report.reason or (_agreement(passed) if is_passed else "")
    lines = [f"{place}kernel '{report.name}' {_HEADLINES[report.verdict]}{detail and ': '}{detail} [{report.verdict}]"]
    others = sorted((twin for twin in report.twins if twin not in passed), key=lambda twin: twin.finding.verdict.rank)
    told = set()
    for twin in () if report.reason else others:
        lines += _twin_lines(twin, is_repeat=twin.finding.verdict in told)
        told.add(twin.finding.verdict)
    if passed and not is_passed:
        lines.append(f"agreed: {_agreement(passed)}")
    if (
        any(twin.is_default and twin.finding.difference for twin in others)
        and report.verdict is not Verdict.CONTRACTION
    ):
        lines.append('your build has such a twin; `static_assert(true, "clangpass: off");` in the kernel leaves it out')
    lines += [f"note: {note}" for note in report.notes if report.twins]
    return "\n    ".join(lines)


def _agreement(twins: list[TwinReport]) -> str:
    counts = [f"{twin.variant} in {twin.launches} launch{'' if twin.launches == 1 else 'es'}" for twin in twins]
    return "; ".join(counts) + (", but for the order of atomics" if any(twin.is_reordered for twin in twins) else "")


def _twin_lines(twin: TwinReport, *, is_repeat: bool) -> Iterator[str]:
    finding = twin.finding
    heading = f"{twin.variant}, {finding.launch}" + (f", {finding.order} order" if finding.order else "")
    details = list(_details(finding))
    if is_repeat and finding.verdict is not Verdict.NOT_EXERCISED:
        yield f"{heading}: likewise"
    elif len(details) == 1:
        yield f"{heading}: {details[0]}"
    else:
        yield from (f"{heading}:", *(f"    {line}" for line in details))


def _details(finding: Finding) -> Iterator[str]:
    if finding.message:
        yield finding.message
    if race := finding.race:
        first, second = (f"{_thread(each)} {_VERBS[each.kind]} it{_line(each)}" for each in (race.first, race.second))
        yield f"race on {race.element}: {first}, and {second}, with no barrier between"
    if difference := finding.difference:
        yield f"first difference: {difference.element}"
        yield f"original: {_side(difference.original)}"
        yield f"twin:     {_side(difference.twin)}"
    elif not finding.message:
        yield "the twin agreed in each order that was run"


def _side(side: Side) -> str:
    if side.bits is None:
        return side.value
    store = side.stored_by
    return f"{side.value} ({side.bits}), " + (f"stored{_line(store)} by {_thread(store)}" if store else "never stored")


def _line(access: Access) -> str:
    return f" at {access.file}:{access.line}" if access.file else ""


def _thread(access: Access) -> str:
    return "thread ({},{},{}) of block ({},{},{})".format(*access.thread, *access.block)


def totals(reports: list[KernelReport]) -> str:
    counts = Counter(report.verdict for report in reports)
    return "\n".join([f"Kernels: {len(reports)}", *(f"{counts[each]:7}  {each}" for each in Verdict if counts[each])])


def as_json(report: KernelReport) -> dict[str, object]:
    return {
        "name": report.name,
        "file": report.file,
        "line": report.line,
        "verdict": report.verdict,
        "reason": report.reason,
        "twins": [_twin_json(twin) for twin in report.twins],
        "notes": report.notes,
        "harnesses": report.harnesses,
    }


def _twin_json(twin: TwinReport) -> dict[str, object]:
    finding = asdict(twin.finding) | {"launch": twin.finding.launch or None}
    del finding["is_reordered"]
    own = {"variant": twin.variant, "default": twin.is_default, "launches": twin.launches}
    return own | {"reordered": twin.is_reordered} | finding
