"""Compiles files, and prints each kernel's decision, or its twins."""

import json
import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from clangpass.records.decision import Decision
from clangpass.records.outcome import Outcome
from clangpass.settings.environment import Settings
from clangpass.support.errors import UsageError
from clangpass.support.terminal import show_progress
from clangpass.tools.analyze.explanations import explanation_json, explanation_lines
from clangpass.tools.analyze.summary import summary
from clangpass.tools.compiles import Compile, compiles_for, in_parallel, rehearse, unseen


def analyze(paths: list[Path], flags: list[str], *, as_json: bool, explains: bool) -> int:
    jobs = [job for path in paths for job in compiles_for(path, flags)]
    settings = replace(Settings.from_environment(probes=True), explains=explains)
    decisions: list[Decision] = []
    seen: set[object] = set()
    failures = 0
    titled = [(f"{os.path.basename(job.source)}, file {at} of {len(jobs)}", job) for at, job in enumerate(jobs, 1)]
    for outcome in in_parallel(partial(_rehearse, settings), titled):
        show_progress("")
        if isinstance(outcome, UsageError):
            print(f"clangpass: error: {outcome}", file=sys.stderr)
            failures += 1
            continue
        decisions += (found := unseen(outcome.decisions, Decision.remark, seen))
        for decision in (each for each in found if each.warning):
            print(f"clangpass: warning: {decision.subject} {decision.warning}", file=sys.stderr)
        for decision in () if as_json else found:
            print(decision.remark(), *explanation_lines(decision), sep="\n", flush=True)
    if as_json:
        print(json.dumps({"kernels": [_as_json(decision) for decision in decisions]}, indent=2))
    elif len(jobs) > 1 or paths[0].is_dir():
        print(f"\n{summary(decisions, len(jobs), failures)}")
    elif not decisions and not failures:
        print("no kernels found")
    return 1 if failures else 0


def show_twins(file: Path, flags: list[str]) -> int:
    if not file.is_file():
        raise UsageError(f"{file}: no such file")
    outcome = rehearse(Compile(str(file), flags), Settings.from_environment(probes=True))
    remarks = [" ".join(decision.remark().splitlines()) for decision in outcome.decisions] or ["no kernels found"]
    sys.stdout.buffer.write("".join(f"// {remark}\n" for remark in remarks).encode(errors="surrogateescape"))
    sys.stdout.buffer.write("".join(f"\n{listing}" for listing in outcome.listings if listing).encode("latin-1"))
    return 0


def _rehearse(settings: Settings, titled: tuple[str, Compile]) -> Outcome:
    title, job = titled
    show_progress(title)
    return rehearse(job, replace(settings, progress_title=title))


def _as_json(decision: Decision) -> dict[str, object]:
    return {
        "name": decision.name,
        "instantiation": decision.label or None,
        "file": decision.file,
        "line": decision.line,
        "legal": decision.legal,
        "interleaved": [each for each in decision.legal if each in decision.interleaved],
        "refusals": {strategy: refusal.code for strategy, refusal in decision.refusals.items()},
        "variant": decision.preferred and str(decision.preferred),
        "variants": [str(variant) for variant in decision.variants],
        "targets": {f"sm_{sm}": variant and str(variant) for sm, variant in decision.targets.items()},
        "source": decision.source,
        "reason": None if decision.preferred else decision.cause,
        "scores": {variant: round(score, 3) for variant, score in decision.scores.items()},
        "lower_bounds": {variant: round(low, 3) for variant, low in decision.lows.items()},
        "explanation": decision.explanation and explanation_json(decision.explanation),
        "scored_launch": decision.scored_launch or None,
        "labels": decision.labels or None,
    }
