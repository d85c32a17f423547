"""Compares the twins of random kernels with their originals. See docs/development/fuzzer.md."""

import argparse
import json
import re
import sys
import time
from pathlib import Path

from clangpass.records.refusals import CAUSES
from clangpass.records.variant import Variant
from clangpass.support.errors import UsageError
from tests.fuzz.campaign import Campaign, Record
from tests.fuzz.trial import CannotFuzz, Trial


def _seeds(text: str) -> range:
    match = re.fullmatch(r"([0-9]+)(?::([0-9]+))?", text)
    if not match or not (seeds := range(int(match[1]), int(match[2] or int(match[1]) + 1))):
        raise argparse.ArgumentTypeError(f"{text!r} is neither a seed nor a range such as 0:5000")
    return seeds


def _count(text: str) -> int:
    if not re.fullmatch("[1-9][0-9]*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    add = parser.add_argument
    add("--seeds", type=_seeds, default="0:200", help="one seed, or FIRST:END; a seed is a kernel (%(default)s)")
    add("--out", type=Path, default="build/fuzz", help="for results; a run resumes from it (%(default)s)")
    add("--gpu", action="store_true", help="run on the GPU instead of the emulator")
    add("--arch", default="sm_90", help="sm_80 or later (%(default)s)")
    add("--jobs", type=_count, default=1, help="programs at a time (%(default)s)")
    add("--seconds", type=float, default=float("inf"), help="start no compile after this long")
    add("--shrink-seconds", type=float, default=120, help="for each program's smallest failure (%(default)s)")
    add("--twins", type=_count, default=2, help="variants to try on each kernel (%(default)s)")
    add("--variant", help="try only this variant")
    add("--only", choices=["arrays", "lines", "modern"], default="", help="make every seed a kernel of this kind")
    add("--fail-on", action="append", default=[], choices=CAUSES, metavar="CODE", help="treat a refusal as a failure")
    return parser


def _fuzz(options: argparse.Namespace) -> int:
    campaign = Campaign(
        Trial(options.gpu, options.arch),
        options.out,
        options.twins,
        Variant.parse(options.variant) if options.variant else None,
        tuple(options.fail_on),
        options.shrink_seconds,
        time.time() + options.seconds,
        options.only,
    )
    summary = None
    for _ in campaign.run(options.seeds, options.jobs):
        summary = _summarise(campaign, options.seeds)
    failures = (summary or _summarise(campaign, options.seeds))["failures"]
    for failure in failures:
        print(f"{failure['failure']}: {options.out / failure['program']}")
    return 1 if failures else 0


def _summarise(campaign: Campaign, seeds: range) -> Record:
    summary = campaign.summary(seeds)
    (campaign.folder / "summary.json").write_text(json.dumps(summary, indent=1) + "\n")
    ran = f"{sum(summary['twins_run'].values())} twins ran ({summary['twins_with_wide_accesses']} with wide accesses)"
    dropped = ", ".join(f"{count} as {code}" for code, count in summary["dropped"].items())
    twins = f"{ran}, {sum(summary['refusals'].values())} were refused{f' ({dropped})' * bool(dropped)}"
    print(f"{summary['kernels']} of {len(seeds)} kernels: {twins}, {len(summary['failures'])} failed", flush=True)
    return summary


def main() -> int:
    try:
        return _fuzz(_parser().parse_args())
    except (CannotFuzz, UsageError, OSError) as error:
        print(f"fuzz: error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
