"""Compiles files, and prints each kernel's decision."""

import json
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from clangpass.records.decision import Decision, KernelKey
from clangpass.records.outcome import Outcome
from clangpass.records.refusals import Refusal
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
    folders: dict[KernelKey, str] = {}
    waiting: list[Decision] = []
    for job, outcome in zip(jobs, in_parallel(partial(_rehearse, settings), titled), strict=True):
        show_progress("")
        if isinstance(outcome, UsageError):
            print(f"clangpass: error: {outcome}", file=sys.stderr)
            failures += 1
            continue
        folders = {each.key: job.folder for each in outcome.decisions} | folders
        found = unseen(outcome.decisions, Decision.remark, seen)
        waiting += [each for each in found if not each.is_instantiated]
        decisions += _shown([each for each in found if each.is_instantiated], as_json=as_json)
    # A header's template is worth a line only if no file instantiates it.
    respelt, keys = {each.name for each in decisions if each.label}, {each.key for each in decisions}
    unused = [each for each in waiting if each.name not in respelt and each.key not in keys]
    decisions += _shown(unused, as_json=as_json)
    if as_json:
        print(json.dumps({"kernels": [_as_json(each, folders[each.key]) for each in decisions]}, indent=2))
    elif len(jobs) > 1 or paths[0].is_dir():
        print(f"\n{summary(decisions, len(jobs), failures)}")
    elif not decisions and not failures:
        print("no kernels found")
    return 1 if failures else 0


def _shown(decisions: list[Decision], *, as_json: bool) -> list[Decision]:
    for decision in (each for each in decisions if each.warning):
        print(f"clangpass: warning: {decision.subject} {decision.warning}", file=sys.stderr)
    for decision in () if as_json else decisions:
        print(decision.remark(), *_unforeseen(decision), *explanation_lines(decision), sep="\n", flush=True)
    return decisions


def _unforeseen(decision: Decision) -> Iterator[str]:
    """What only a compiled twin shows, which the build had no cause to make."""
    told = {each.code for each in decision.obstacles}
    for strategy, refusal in () if decision.variants else decision.refusals.items():
        if refusal.code not in told:
            yield f"  pinning a {strategy} variant would not help: {refusal}"


def _rehearse(settings: Settings, titled: tuple[str, Compile]) -> Outcome:
    title, job = titled
    show_progress(title)
    return rehearse(job, replace(settings, progress_title=title))


def _obstacle_json(refusal: Refusal, folder: str) -> dict[str, object]:
    places = [{"file": os.path.normpath(os.path.join(folder, each.file)), "line": each.line} for each in refusal.places]
    return {"code": refusal.code, "strategy": refusal.strategy, "places": places, "text": str(refusal)}


def _as_json(decision: Decision, folder: str) -> dict[str, object]:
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
        "reason": None if decision.preferred else decision.reason,
        "obstacles": [] if decision.preferred else [_obstacle_json(each, folder) for each in decision.obstacles],
        "scores": {variant: round(score, 3) for variant, score in decision.scores.items()},
        "lower_bounds": {variant: round(low, 3) for variant, low in decision.lows.items()},
        "explanation": decision.explanation and explanation_json(decision.explanation),
        "scored_launch": decision.scored_launch or None,
        "twin_launches": decision.twin_launches or None,
        "labels": decision.labels or None,
    }
