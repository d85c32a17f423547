"""Reports as text, and as JSON."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from clangpass.tools.verify.report import Access, Finding, KernelReport, Side, TwinReport, Verdict

JSON_FORMAT = 1
_HEADLINES = {
    Verdict.DIFFERS: "DIFFERS from its twin, which is a fault of clangpass",
    Verdict.RACE: "has a race of its own, so its twins cannot be judged",
    Verdict.UNINITIALISED: "uses shared memory or a local that it never set, so its twins cannot be judged",
    Verdict.FAULTS: "faults by itself, so its twins cannot be judged",
    Verdict.ORDER_DEPENDENT: "gives results that depend on the order of its threads, so its twins cannot be judged",
    Verdict.PARTLY_VERIFIED: "partly verified",
    Verdict.VERIFIED: "verified",
    Verdict.NOT_EXERCISED: "not exercised",
    Verdict.DROPPED: "lost its twins to the build's check",
    Verdict.NO_TWIN: "has no twin",
}
_CHECKS = {
    "passed": "the build's check passed {}",
    "unchecked": "{} ran unchecked, which takes force: {}",
    "dropped": "the build's check dropped {}: {}",
}
_ALIKE = "though all threads wrote the same values, so a twin that mixed them up would pass"
_VERBS = {"load": "loads", "store": "stores", "atomic": "updates"}


def as_text(report: KernelReport) -> str:
    place = f"{report.file}:{report.line}: " if report.file else ""
    passed = [twin for twin in report.twins if twin.finding.verdict is Verdict.VERIFIED]
    is_passed = report.verdict in (Verdict.VERIFIED, Verdict.PARTLY_VERIFIED)
    detail = _agreement(passed) if is_passed else "" if report.verdict is Verdict.DIFFERS else report.reason or ""
    lines = [f"{place}kernel '{report.name}' {_HEADLINES[report.verdict]}{detail and ': '}{detail} [{report.verdict}]"]
    others = [twin for twin in report.twins if twin not in passed and not twin.is_dropped]
    told = set()
    for twin in () if report.reason else sorted(others, key=lambda twin: twin.finding.verdict.rank):
        lines += _twin_lines(twin, is_repeat=twin.finding.verdict in told)
        told.add(twin.finding.verdict)
    if passed and not is_passed:
        lines.append(f"agreed: {_agreement(passed)}")
    lines += _check_lines(report.twins)
    if any(twin.is_default and twin.finding.difference for twin in others):
        lines.append('your build has such a twin; `static_assert(true, "clangpass: off");` in the kernel leaves it out')
    lines += [f"note: {note}" for note in report.notes]
    return "\n    ".join(lines)


def _agreement(twins: list[TwinReport]) -> str:
    counts = [f"{twin.variant} in {twin.launches} launch{'' if twin.launches == 1 else 'es'}" for twin in twins]
    text = "; ".join(counts) + (", but for the order of atomics" if any(twin.is_reordered for twin in twins) else "")
    return text if all(twin.tells_threads_apart for twin in twins) else f"{text}, {_ALIKE}"


def _check_lines(twins: list[TwinReport]) -> Iterator[str]:
    for check in dict.fromkeys(twin.check for twin in twins):
        if check:
            variants = " and ".join(twin.variant for twin in twins if twin.check == check)
            yield _CHECKS[check.outcome].format(variants, check.message)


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
    del finding["is_reordered"], finding["threads_alike"]
    own = {"variant": twin.variant, "default": twin.is_default, "launches": twin.launches}
    evidence = {"reordered": twin.is_reordered, "tells_threads_apart": twin.tells_threads_apart}
    return own | {"check": twin.check and asdict(twin.check)} | evidence | finding
