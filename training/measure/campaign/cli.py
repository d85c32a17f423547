"""`clangpass-train campaign`."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from clangpass.support.arguments import positive
from training.errors import TrainingError
from training.measure.campaign.running.options import SUMMARY, add_run_options, request_from
from training.measure.campaign.running.session import conclude, run_bundle
from training.showing import say

MAX_BUNDLE_MIB = 30


def main(arguments: Sequence[str]) -> None:
    options = _parser().parse_args(arguments, argparse.Namespace(arguments=arguments))
    options.command(options)


def _build(options: argparse.Namespace) -> None:
    from training.measure.campaign.building.build import (  # libclang and the model are slow to import
        Request,
        build_bundle,
    )

    limit = int(options.max_mib * 2**20)
    build_bundle(Request(options.db, options.out, options.arch, limit, options.kernels, options.jobs), say)


def _run(options: argparse.Namespace) -> None:
    request = request_from(options, ["clangpass-train", "campaign", *options.arguments])
    if options.sbatch and not options.slurm:
        raise TrainingError("--sbatch needs --slurm")
    if not (options.shards or options.slurm):
        conclude(run_bundle(options.bundle, request, say), say)
        return
    if options.shard != (1, 1):
        raise TrainingError("--shard runs one shard here; it does not go with --shards or --slurm")
    from training.measure.campaign.shards import run_shards

    sbatch = dict(options.sbatch) if options.slurm else None
    conclude(run_shards(options.bundle, request, options.shards or 1, sbatch, say), say)


def _import(options: argparse.Namespace) -> None:
    from training.measure.campaign.importing import import_results

    import_results(options.db, options.results, say)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clangpass-train campaign", description="Times the corpus's kernels and their twins on a GPU."
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    summary = "make a bundle that needs only Python, nvcc and a GPU; this needs no GPU"
    build = subparsers.add_parser("build", help=summary, description=summary)
    build.set_defaults(command=_build)
    build.add_argument("--db", type=Path, required=True, metavar="FILE", help="the corpus")
    build.add_argument("--out", type=Path, required=True, metavar="BUNDLE", help="the file to write, such as all.pyz")
    build.add_argument("--arch", type=_architecture, default=90, help="the oldest GPU to run it (default: sm_90)")
    build.add_argument("--kernels", type=positive, metavar="N", help="try only the N most informative kernels")
    build.add_argument("--max-mib", type=_mebibytes, default=MAX_BUNDLE_MIB, help="its size limit (default: 30)")
    build.add_argument("--jobs", type=positive, help="how many files compile at once (default: the cores)")

    run = subparsers.add_parser("run", help=SUMMARY, description=SUMMARY)
    run.set_defaults(command=_run)
    run.add_argument("bundle", type=Path, metavar="BUNDLE")
    add_run_options(run)
    run.add_argument(
        "--shards", type=positive, metavar="N", help="run as N jobs, which take this machine's GPUs in turn"
    )
    run.add_argument("--slurm", action="store_true", help="run the shards as a Slurm job array instead")
    meaning = "an option of sbatch, such as partition=gpu; may be repeated"
    run.add_argument("--sbatch", type=_sbatch_option, action="append", default=[], metavar="NAME=VALUE", help=meaning)

    summary = "add files of results to the corpus; adding them again changes nothing"
    adding = subparsers.add_parser("import", help=summary, description=summary)
    adding.set_defaults(command=_import)
    adding.add_argument("--db", type=Path, required=True, metavar="FILE", help="the corpus")
    adding.add_argument("results", type=Path, nargs="+", metavar="RESULTS")
    return parser


def _architecture(text: str) -> int:
    if not (match := re.fullmatch("(?:sm_)?([0-9]{2,3})", text)):
        raise argparse.ArgumentTypeError(f"expected an architecture such as sm_80, not {text!r}")
    return int(match[1])


def _mebibytes(text: str) -> float:
    if not re.fullmatch(r"[0-9]{0,4}\.?[0-9]{1,9}", text) or not float(text):
        raise argparse.ArgumentTypeError(f"expected a number above zero, not {text!r}")
    return float(text)


def _sbatch_option(text: str) -> tuple[str, str]:
    """It goes into a script, as one line."""
    if not (match := re.fullmatch(r"(?:--)?([a-z][a-z-]*)(?:=([^\n\r]+))?", text)):
        raise argparse.ArgumentTypeError(f"expected an option of sbatch, such as partition=gpu, not {text!r}")
    return match[1], match[2] or ""
