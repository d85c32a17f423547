"""The part of a kernel's report that needs no run."""

import os
from collections.abc import Iterator

from clangpass.decide.launches import SHOWN_WAVES
from clangpass.records.decision import Decision, TwinText
from clangpass.records.position import Position
from clangpass.records.profile import Entry
from clangpass.records.refusals import Refusal
from clangpass.records.variant import Variant
from clangpass.tools.report.data import Gain, KernelReport, Obstacle, SourceLine, Timing, TwinSource
from clangpass.tools.report.excerpts import excerpt, lines_of, readable
from clangpass.tools.report.next_steps import Commands
from clangpass.tools.report.remedies import REMEDIES
from clangpass.tools.verify.findings import short_path

_CANDIDATES_SHOWN = 6
_ROUNDED_IN_ADVICE = 0.00051


def static_report(
    name: str, signature: str, decision: Decision, commands: Commands, profile: list[Entry]
) -> KernelReport:
    path = os.path.join(commands.job.folder, decision.file)
    report = KernelReport(name, short_path(path), decision.line, decision.verdict(), decision.source)
    report.signature, report.legal = signature, list(decision.legal)
    report.variants = list(map(str, decision.variants))
    report.reason = None if decision.preferred else _code(decision.cause)
    report.obstacles = list(_obstacles(decision, commands))
    report.text_line, report.text = excerpt(path, decision.line, decision.last_line or decision.line)
    report.notes += [f"It {decision.warning}."] if decision.warning else []
    if decision.by_waves:
        _add_predictions(report, decision)
    own = (each for each in profile if each.subject.kernel.name == decision.name and each.trials)
    current = (each for each in own if each.subject.kernel.written_digest == decision.digest)
    entries = [each for each in current if each.subject.kernel.signature == signature]
    report.timings, report.gain = list(map(_timing, entries)), _gain(decision, entries)
    report.twins = [_twin(*pair) for pair in decision.twin_texts.items()]
    report.twins.sort(key=lambda each: each.variant != (report.gain.variant if report.gain else None))
    return report


def _code(cause: str) -> str:
    return cause.rpartition("[")[2][:-1]


def _obstacles(decision: Decision, commands: Commands) -> Iterator[Obstacle]:
    def obstacle(subject: str, text: str, refusal: Refusal | None) -> Obstacle:
        code = _code(text)
        places = [_source_line(each, commands.job.folder) for each in refusal.places] if refusal else []
        steps = [] if decision.preferred else commands.steps(code, decision)
        is_one_of = bool(refusal and refusal.is_at_one_of and len(places) > 1)
        return Obstacle(subject, code, text.rpartition(" [")[0], REMEDIES[code], places, is_one_of, steps)

    if decision.preferred:
        for refusal in dict.fromkeys(decision.refusals.values()):
            subject = " and ".join(strategy for strategy, each in decision.refusals.items() if each == refusal)
            yield obstacle(subject, str(refusal), refusal)
        return
    if decision.cause not in map(str, decision.obstacles):
        yield obstacle("twin", decision.cause, None)
    for refusal in decision.obstacles:
        yield obstacle(refusal.strategy or "twin", str(refusal), refusal)


def _source_line(position: Position, folder: str) -> SourceLine:
    path = os.path.join(folder, position.file)
    return SourceLine(short_path(path), position.line, "".join(lines_of(path)[position.line - 1 : position.line]))


def _twin(variant: Variant, text: TwinText) -> TwinSource:
    own, called = (readable(each.encode("latin-1")).strip() for each in (text.own, text.called))
    return TwinSource(str(variant), _change(variant, is_interleaved=text.is_interleaved), own, called)


def _change(variant: Variant, *, is_interleaved: bool) -> str:
    def count(factors: tuple[int, int], what: str) -> str:
        x, y = factors
        return f"{x * y} {what} " + (f"({x} along x by {y} along y)" if x > 1 < y else f"along {'xy'[y > 1]}")

    merges = {
        "thread": f"each thread does the work of {count(variant.thread, 'threads')}",
        "block": f"each block does the work of {count(variant.block, 'blocks')}",
    }
    sentences = []
    if merged := ", and ".join(merges[each] for each in variant.strategies):
        order = "a statement at a time for all of them" if is_interleaved else "one after the other"
        sentences.append(f"{merged.capitalize()}, {order}.")
    if variant.remaps:
        sentences.append("The threads are dealt out anew, to warps and blocks of the twin's own.")
    return " ".join(sentences)


def _gain(decision: Decision, entries: list[Entry]) -> Gain | None:
    """The one that the verdict states. A kernel that keeps its original has none."""
    if decision.source == "profile":
        stated = (each for each in entries if each.speedup and f"{each.speedup:.2f}x" in decision.finding)
        for entry in (
            each for each in stated if f"{each.subject.shape} on {each.subject.gpu.name}" in decision.finding
        ):
            shape, gpu = entry.subject.shape, entry.subject.gpu
            return Gain(entry.speedup or 1, gpu.clock, str(decision.profiled), f"{shape} on {gpu.name}")
    elif decision.source == "model" and decision.variants:
        variant = str(decision.scored_variant or decision.variants[0])
        if variant in decision.scores:
            return Gain(decision.scores[variant], "estimated", variant, decision.scored_launch)
    return None


def _add_predictions(report: KernelReport, decision: Decision) -> None:
    """The twins that were built, and the best of the other legal candidates."""
    legal = [name for name in decision.scores if set(Variant.parse(name).needed) <= set(decision.legal)]
    ranked = sorted(legal, key=lambda name: (name not in report.variants, -decision.scores[name]))
    for name in ranked[:_CANDIDATES_SHOWN]:
        # The verdict's own figure is among these, and rounding it twice could change its last digit.
        stated = decision.scores[name]
        row = (stated if abs(each - stated) < _ROUNDED_IN_ADVICE else each for each in decision.by_waves[name])
        report.predictions[name] = dict(zip(SHOWN_WAVES, row, strict=True))
    report.labels, report.scored_launch = decision.model_labels, decision.scored_launch


def _timing(entry: Entry) -> Timing:
    """The twin in use has the figure that the build states, which pools all trials."""
    trial, gpu = entry.trials[-1], entry.subject.gpu
    speedups = {variant: found.speedup for variant, found in trial.twins.items() if found}
    if entry.use in speedups and entry.speedup:
        speedups[entry.use] = entry.speedup
    return Timing(gpu.name, gpu.clock, str(entry.subject.shape), trial.original_us, speedups, entry.use)
