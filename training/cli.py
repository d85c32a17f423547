"""`clangpass-train`: its options, and its errors in one line."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from clangpass.support.arguments import positive, split_flags
from predictor.metadata import Metadata
from training.errors import run_command
from training.measure.campaign.running.options import add_run_options

# With these, `rebuild` makes the shipped model.
KERNELS = 4200
EPOCHS = 120
SEED = 1

_FINE_TUNING_EPOCHS = 40
_CHECKED_KERNELS = 60
_TRACED_KERNELS = 600
# These read their own arguments, in `main` of the module.
_GROUPS = {
    "corpus": ("training.store.cli", "keep kernels and their times in one SQLite file: add, import, export, stats"),
    "campaign": ("training.measure.campaign.cli", "time the corpus's kernels on a GPU: build, run, import"),
    "published": (
        "training.estimate.published.cli",
        "test the cost model against published times, or refit it",
    ),
    "thesis": ("training.studies.thesis.cli", "repeat the published experiments: mapping, magni, coarsening"),
    "traffic": (
        "training.studies.traffic.cli",
        "classify launches by their traffic to memory: train, survey",
    ),
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    return run_command("clangpass-train", lambda: _run(arguments))


def _run(arguments: Sequence[str]) -> None:
    if arguments and arguments[0] in _GROUPS:
        import_module(_GROUPS[arguments[0]][0]).main(arguments[1:])
    else:
        own, flags = split_flags(list(arguments)) if "evaluate-real" in arguments[:1] else (arguments, [])
        options = _parser().parse_args(own, argparse.Namespace(arguments=arguments, flags=flags))
        getattr(import_module("training.commands"), options.command.replace("-", "_"))(options)  # slow to import


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clangpass-train",
        description="Trains the model that chooses variants. What no GPU measured, a cost model estimates.",
    )
    subparsers = parser.add_subparsers(required=True, dest="command", metavar="COMMAND")

    def add(name: str, summary: str, *options: argparse.ArgumentParser) -> None:
        subparsers.add_parser(name, help=summary, description=summary, parents=options)

    work = _option("--work", Path, Path("build/training"), "the folder of the corpus and the checkpoint")
    kernels = _option("--kernels", positive, KERNELS, "how many kernels to generate")
    sample = _option("--kernels", positive, _CHECKED_KERNELS, "how many kernels to check")
    epochs = _option("--epochs", positive, EPOCHS, "passes over the corpus")
    seed = _option("--seed", int, SEED, "decides every random choice")
    jobs = _option("--jobs", positive, len(os.sched_getaffinity(0)), "batches of kernels to count at once")
    output = _option("--model", Path, Path("model.onnx"), "the model file to write")
    model = _option("--model", Path, None, "the model file to judge, if not the shipped one")
    times = argparse.ArgumentParser(add_help=False)
    times.add_argument(
        "--measurements",
        type=Path,
        nargs="*",
        metavar="FILE",
        help="results of `measure`, to import and use alone (default: the corpus's times, and the clone's)",
    )
    arch = _option("--arch", str, Metadata.architecture, "one of the seven architectures in docs/studies/thesis.md")
    few_epochs = _option("--epochs", positive, _FINE_TUNING_EPOCHS, "passes over the times")
    start = argparse.ArgumentParser(add_help=False)
    start.add_argument(
        "--from", dest="start", type=Path, metavar="MODEL", help="a model file (default: the shipped one)"
    )
    parser.set_defaults(db=None)
    add(
        "rebuild",
        "generate, train, export and evaluate; resumes",
        work,
        kernels,
        jobs,
        arch,
        epochs,
        seed,
        output,
        times,
    )
    add("generate", "generate kernels, and count their work on the emulator", work, kernels, seed, jobs)
    add("measure", "time the kernels' twins on this machine's GPU; resumes", kernels, seed, _measuring())
    add("train", "train a model from scratch; resumes", work, arch, epochs, seed, times, _database())
    add("finetune", "go on training a model; resumes", work, start, few_epochs, seed, _database(is_required=True))
    add("export", "write the checkpoint as an ONNX model", work, output)
    add("evaluate", "compare a model with simple rules on held-out kernels", work, model, times, _database())
    summary = "the same for the kernels in your sources, with estimated labels; nvcc's flags follow --"
    add("evaluate-real", summary, work, model, times, _sources())
    seeds = _option("--seeds", positive, 1, "how many seeds to try, from --seed on")
    summary = "train without some families of kernels, and test on those"
    add("compare", summary, work, arch, epochs, seed, seeds, times)
    some = _option("--kernels", positive, _TRACED_KERNELS, "how many of the corpus's kernels to trace")
    three = _option("--seeds", positive, 3, "how many splits into families to try")
    add("try-traces", "see whether features from traces would improve the choice", work, some, seed, three)
    add("check-derivation", "compare derived counts with those of really built twins", sample, seed)
    for name, (_, summary) in _GROUPS.items():
        subparsers.add_parser(name, help=summary)
    return parser


def _database(*, is_required: bool = False) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    meaning = "a corpus with times from campaigns or profiles" + ", to use instead of generated kernels" * (
        not is_required
    )
    parser.add_argument("--db", type=Path, required=is_required, metavar="FILE", help=meaning)
    parser.add_argument("--estimated", action="store_true", help="use its rehearsals' times, and not the measured ones")
    return parser


def _sources() -> argparse.ArgumentParser:
    parser = _option("--name", _word, "kernels", "keeps one set of sources apart from others in the work folder")
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="a file, folder or compile_commands.json")
    return parser


def _word(text: str) -> str:
    if not text.replace("-", "").isalnum():
        raise argparse.ArgumentTypeError(f"expected letters, digits and hyphens, not {text!r}")
    return text


def _measuring() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    add_run_options(parser, seconds=1800)
    parser.add_argument("--commit", help="the commit of clangpass to record, where git cannot tell")
    return parser


def _option(name: str, kind: Callable[[str], object], default: object, meaning: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument(
        name, type=kind, default=default, help=f"{meaning} (default: {default})" if default else meaning
    )
    return parser
