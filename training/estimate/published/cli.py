"""`clangpass-train published`: tests the cost model against published times. Progress goes to the standard error."""

import argparse
import json
from collections.abc import Iterator, Sequence

from clangpass.support.files import write_atomically
from training.estimate.constants import ASSUMED, FITTED, FITTED_FILE, STARTING, Constants
from training.estimate.cost_model import Column
from training.estimate.published.counting import count, load_records, save_records
from training.estimate.published.fitting import fit, left_out_speedups
from training.estimate.published.pairs import Pairs
from training.estimate.published.scores import LEAST_RIGHT, MOST_ERROR, Margin, Score
from training.estimate.published.times import load_times
from training.showing import progress


def main(arguments: Sequence[str]) -> None:
    options, times, constants = _parser().parse_args(arguments), load_times(), FITTED
    if options.recount:
        save_records(count((time.launch for time in times), progress))
    pairs = Pairs.of(times, load_records())
    if options.refit:
        constants = fit(pairs)
        fitted = {name: value for name, value in constants._asdict().items() if name not in ASSUMED}
        write_atomically(FITTED_FILE, f"{json.dumps(fitted, indent=2)}\n".encode())
        progress(f"wrote {FITTED_FILE}; the shipped model's labels are now out of date")
    left_out = left_out_speedups(pairs)
    print("\n".join(_each_pair(pairs, left_out) if options.pairs else _summary(pairs, left_out, constants)))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clangpass-train published",
        description="Scores the cost model on each source of published times, after a fit to the other sources.",
    )
    parser.add_argument("--recount", action="store_true", help="first count the kernels again; needs nvcc")
    parser.add_argument("--refit", action="store_true", help="fit to all sources, and replace the shipped constants")
    parser.add_argument("--pairs", action="store_true", help="list every pair instead of the scores")
    return parser


def _summary(pairs: Pairs, left_out: Column, constants: Constants) -> Iterator[str]:
    measured, sources = pairs.speedups(pairs.ns), pairs.sources
    overall, margin = Score.of(left_out, measured), Margin.of(left_out, measured)
    rows = {
        str(source): Score.of(left_out[sources == source], measured[sources == source])
        for source in dict.fromkeys(sources)
    }
    rows["**All, each left out**"] = overall
    for name, each in {"All, before any fit": STARTING, "All, by the shipped fit to them": constants}.items():
        rows[name] = Score.of(pairs.speedups(pairs.estimated_ns(each)), measured)
    yield "| Source | Pairs | Median error of the speedup | 90th percentile | Right side of 1 |"
    yield "|---|---|---|---|---|"
    for name, score in rows.items():
        errors = f"{score.median_error:.1%} | {score.high_error:.1%}"
        yield f"| {name} | {score.pairs} | {errors} | {score.right} of {score.clear} |"
    yield (
        f"\nThe targets are a median error of at most {MOST_ERROR:.0%}, and the right side in {LEAST_RIGHT:.0%} of "
        f"the pairs that differ by over 10%: {'met' if overall.meets_targets else 'MISSED'}."
    )
    yield (
        f"The margin is {margin.speedup:.2f}: of the {margin.above} pairs that are estimated above it, "
        f"{margin.losses} are measured losses of over 3%."
    )


def _each_pair(pairs: Pairs, left_out: Column) -> Iterator[str]:
    yield "| Source | Card | From | To | Measured speedup | Estimated, source left out |"
    yield "|---|---|---|---|---|---|"
    for before, after, estimated in zip(pairs.before, pairs.after, left_out, strict=True):
        old, new = pairs.times[before], pairs.times[after]
        speedups = f"{old.ns / new.ns:.2f} | {estimated:.2f}"
        yield f"| {new.source} | {new.gpu.name} | {old.launch} | {new.launch} | {speedups} |"
