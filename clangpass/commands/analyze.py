"""`clangpass analyze`: what would happen to each kernel, and why."""

import argparse
import json
import sys
from pathlib import Path

from clangpass.records.decision import Decision, KernelKey
from clangpass.settings.environment import Settings
from clangpass.support.arguments import split_flags
from clangpass.support.errors import UsageError
from clangpass.tools.analyze.explanations import explanation_json, explanation_lines
from clangpass.tools.analyze.summary import summary
from clangpass.tools.compiles import compiles_for, rehearse_all


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="clangpass analyze",
        usage="%(prog)s [--json] [--explain] PATH... [-- FLAGS]",
        description="Says what a build with nvcc's FLAGS would do to each kernel, and why.",
    )
    parser.add_argument("--json", action="store_true", help="print the decisions as JSON")
    parser.add_argument("--explain", action="store_true", help="show the lines and features that moved the model")
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, folder or compile_commands.json")
    own, flags = split_flags(arguments)
    options = parser.parse_intermixed_args(own)
    jobs = [job for path in options.paths for job in compiles_for(path, flags)]
    Settings.from_environment()  # a bad setting is one error, not one for each file
    decisions: list[Decision] = []
    seen: set[tuple[KernelKey, str]] = set()
    failures = 0
    for done, outcome in enumerate(rehearse_all(jobs, explains=options.explain), 1):
        _show_progress("")
        if isinstance(outcome, UsageError):
            print(f"clangpass: error: {outcome}", file=sys.stderr)
            failures += 1
        else:
            # A kernel in a header comes up in every file that includes it.
            found = [each for each in outcome.decisions if (each.key, each.remark()) not in seen]
            seen.update((each.key, each.remark()) for each in found)
            decisions += found
            for decision in (each for each in found if each.warning):
                print(f"clangpass: warning: {decision.subject} {decision.warning}", file=sys.stderr)
            for decision in () if options.json else found:
                print(decision.remark(), *explanation_lines(decision), sep="\n", flush=True)
        _show_progress(f"{done} of {len(jobs)} files" if done < len(jobs) else "")
    if options.json:
        print(json.dumps({"kernels": [_as_json(decision) for decision in decisions]}, indent=2))
    elif len(jobs) > 1 or options.paths[0].is_dir():
        print(f"\n{summary(decisions, len(jobs), failures)}")
    elif not decisions and not failures:
        print("no kernels found")
    return 1 if failures else 0


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


def _as_json(decision: Decision) -> dict[str, object]:
    return {
        "name": decision.name,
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
