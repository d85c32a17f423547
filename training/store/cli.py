"""`clangpass-train corpus`: its options. Imports are late, since only `add` needs libclang and LLVM."""

import argparse
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from clangpass.support.arguments import positive, split_flags
from training.errors import require_packages
from training.store.labels import Labels
from training.store.opening import open_corpus

_SECONDS = 300
_MOST_SECONDS = 10**6


def main(arguments: Sequence[str]) -> None:
    own, flags = split_flags(list(arguments))
    parser = _parser()
    options = parser.parse_args(own, argparse.Namespace(flags=flags))
    if flags and options.command is not _add:
        parser.error("only `add` takes nvcc's flags")
    options.command(options)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clangpass-train corpus", description="Keeps kernels, their launches and their times in one SQLite file."
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(function: Callable[[argparse.Namespace], None], summary: str) -> argparse.ArgumentParser:
        own = subparsers.add_parser(function.__name__.strip("_"), help=summary, description=summary)
        own.add_argument("--db", type=Path, required=True, metavar="FILE", help="the corpus")
        own.set_defaults(command=function)
        return own

    add = command(_add, "add the kernels of source files, without duplicates; resumes")
    add.usage = "%(prog)s --db FILE [OPTIONS] PATH... [-- FLAGS]"
    add.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, folder or compile_commands.json")
    add.add_argument("--origin", help="where they come from (default: the name of their repository or folder)")
    add.add_argument("--licence", "--license", help="default: an SPDX line, a notice, or the nearest LICENSE file")
    family = add.add_mutually_exclusive_group()
    family.add_argument("--family", help="what they compute, such as gemm (default: by the words of each one's name)")
    family.add_argument("--family-from-folder", action="store_true", help="each file's folder names its family")
    add.add_argument("--no-harnesses", action="store_true", help="leave launches and dynamic counts to a later add")
    add.add_argument("--retry", action="store_true", help="try again the files and harnesses that were lost")
    add.add_argument("--jobs", type=positive, default=len(os.sched_getaffinity(0)), help="default: all cores")
    limit = f"for one file's compile, and for one kernel's harness (default: {_SECONDS})"
    add.add_argument("--timeout", type=positive, default=_SECONDS, metavar="SECONDS", help=limit)
    profiles = command(_import, "add the times in profiles of `clangpass tune`")
    profiles.add_argument("profiles", nargs="+", type=Path, metavar="PROFILE")
    export = command(_export, "write the tables as CSV files")
    export.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    stats = command(_stats, "show the funnel, breadth, depth, richness and mutual information")
    stats.add_argument("--plots", type=Path, metavar="FOLDER", help="also draw them, as PNG files")
    return parser


def _add(options: argparse.Namespace) -> None:
    from training.store.adding import Request, add

    labels = Labels(options.origin, options.licence, options.family, options.family_from_folder)
    effort = (not options.no_harnesses, options.retry, options.jobs, min(options.timeout, _MOST_SECONDS))
    add(Request(options.db, options.paths, options.flags, labels, *effort))


def _import(options: argparse.Namespace) -> None:
    from training.store.profiles import import_profiles

    import_profiles(options.db, options.profiles)


def _export(options: argparse.Namespace) -> None:
    from training.store.export import export

    with open_corpus(options.db) as corpus:
        for path, rows in export(corpus, options.db, options.out).items():
            print(f"{path}: {rows:,} rows")


def _stats(options: argparse.Namespace) -> None:
    from training.store.report import report
    from training.store.stats import statistics

    with open_corpus(options.db) as corpus:
        found = statistics(corpus)
    print("\n".join(report(found)), flush=True)
    if options.plots:
        require_packages("matplotlib", extra="corpus")
        from training.store.plots import draw

        print("\nPlots:", *draw(found, options.plots), sep="\n  ")
