"""The part of a kernel's report that needs no run."""

import functools
import os
import re
from collections.abc import Iterator

from clangpass.decide.launches import SHOWN_WAVES
from clangpass.records.decision import Decision
from clangpass.records.profile import Entry
from clangpass.records.refusals import Refusal
from clangpass.records.variant import Variant
from clangpass.tools.report.data import KernelReport, Obstacle, Timing
from clangpass.tools.report.remedies import REMEDIES
from clangpass.tools.verify.findings import short_path

MAX_LINES = 1500
_CANDIDATES_SHOWN = 6
_MAX_SOURCE_BYTES = 64 * 2**20


def static_report(name: str, signature: str, decision: Decision, folder: str, profile: list[Entry]) -> KernelReport:
    """`folder` is the one in which the file was compiled."""
    path = os.path.join(folder, decision.file)
    report = KernelReport(name, short_path(path), decision.line, decision.verdict(), decision.source)
    report.signature, report.legal = signature, list(decision.legal)
    report.variants = list(map(str, decision.variants))
    report.reason = None if decision.preferred else _code(decision.cause)
    report.obstacles = list(_obstacles(decision, folder))
    report.text_line, report.text = excerpt(path, decision.line, decision.last_line or decision.line)
    report.twin_text = _readable(decision.twin_text.encode("latin-1")).strip()
    report.notes += [f"It {decision.warning}."] if decision.warning else []
    if decision.scores:
        _add_predictions(report, decision)
    own = (each for each in profile if each.subject.kernel.name == decision.name and each.trials)
    current = (each for each in own if each.subject.kernel.written_digest == decision.digest)
    report.timings = [_timing(each) for each in current if each.subject.kernel.signature == signature]
    return report


def excerpt(path: str, first: int, last: int) -> tuple[int, str]:
    """From the start of the declaration whose name is on the line `first`."""
    lines = _lines(path)
    while 1 < first <= len(lines) and re.match(r"\s*(template\b|__global__|static\b)[^;}]*$", lines[first - 2]):
        first -= 1
    return first, "\n".join(lines[first - 1 : min(last, first + MAX_LINES)])


@functools.lru_cache(maxsize=4)
def _lines(path: str) -> list[str]:
    try:
        with open(path if os.path.isfile(path) else os.devnull, "rb") as file:
            return [_readable(line) for line in file.read(_MAX_SOURCE_BYTES).splitlines()]
    except OSError:
        return []


def _readable(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("latin-1")


def _code(cause: str) -> str:
    return cause.rpartition("[")[2][:-1]


def _obstacles(decision: Decision, folder: str) -> Iterator[Obstacle]:
    def obstacle(subject: str, text: str, refusal: Refusal | None) -> Obstacle:
        position = refusal.position if refusal else None
        file, line = (position.file, position.line) if position else (decision.file, decision.line)
        place = short_path(os.path.join(folder, file))
        return Obstacle(subject, _code(text), text.rpartition(" [")[0], REMEDIES[_code(text)], place, line)

    for refusal in dict.fromkeys(decision.refusals.values()):
        subject = " and ".join(strategy for strategy, each in decision.refusals.items() if each == refusal)
        yield obstacle(subject, str(refusal), refusal)
    if not decision.preferred and decision.obstacle not in decision.refusals.values():
        yield obstacle("twin", decision.cause, decision.obstacle)


def _add_predictions(report: KernelReport, decision: Decision) -> None:
    """The twins that were built, and the best of the other legal candidates."""
    legal = [name for name in decision.scores if set(Variant.parse(name).needed) <= set(decision.legal)]
    ranked = sorted(legal, key=lambda name: (name not in report.variants, -decision.scores[name]))
    shown = ranked[:_CANDIDATES_SHOWN]
    report.predictions = {name: dict(zip(SHOWN_WAVES, decision.by_waves[name], strict=True)) for name in shown}
    report.predicted = round(decision.scores[str(decision.scored_variant or shown[0])], 3) if shown else None
    report.labels, report.scored_launch = decision.model_labels, decision.scored_launch


def _timing(entry: Entry) -> Timing:
    trial, gpu = entry.trials[-1], entry.subject.gpu
    speedups = {variant: round(found.speedup, 3) for variant, found in trial.twins.items() if found}
    return Timing(gpu.name, gpu.clock, str(entry.subject.shape), trial.original_us, speedups, entry.use)
