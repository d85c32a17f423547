"""`clangpass-train`: its options, and its errors in one line."""

import argparse
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from clangpass.errors import UsageError
from ir_features.errors import CannotEmulate
from predictor.errors import ModelError
from training import commands
from training.errors import TrainingError

# With these, `rebuild` makes the shipped model.
KERNELS = 2000
EPOCHS = 160
SEED = 1

_CHECKED_KERNELS = 60
_INTERRUPTED = 130
# These read their own arguments, in `main` of the module.
_GROUPS = {
    "corpus": ("training.database.cli", "keep kernels and their times in one SQLite file: add, import, export, stats"),
    "campaign": ("training.campaign.cli", "time the corpus's kernels on a GPU: build, run, import"),
    "thesis": ("training.thesis.cli", "repeat the published experiments: mapping, magni, coarsening"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        _run(arguments)
    except (TrainingError, UsageError, ModelError, CannotEmulate, OSError) as error:
        print(f"clangpass-train: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("clangpass-train: interrupted; the same command resumes", file=sys.stderr)
        return _INTERRUPTED
    return 0


def _run(arguments: Sequence[str]) -> None:
    if arguments and arguments[0] in _GROUPS:
        import_module(_GROUPS[arguments[0]][0]).main(arguments[1:])
    else:
        options = _parser().parse_args(arguments, argparse.Namespace(arguments=arguments))
        options.command(options)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clangpass-train",
        description="Trains the model that chooses variants. What no GPU measured, a cost model estimates.",
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(command: Callable[[argparse.Namespace], None], summary: str, *options: argparse.ArgumentParser) -> None:
        name = command.__name__.replace("_", "-")
        subparsers.add_parser(name, help=summary, description=summary, parents=options).set_defaults(command=command)

    work = _option("--work", Path, Path("build/training"), "the folder of the corpus and the checkpoint")
    kernels = _option("--kernels", positive, KERNELS, "how many kernels to generate")
    sample = _option("--kernels", positive, _CHECKED_KERNELS, "how many kernels to check")
    epochs = _option("--epochs", positive, EPOCHS, "passes over the corpus")
    seed = _option("--seed", int, SEED, "decides every random choice")
    output = _option("--model", Path, Path("model.onnx"), "the model file to write")
    model = _option("--model", Path, None, "the model file to judge, if not the shipped one")
    times = argparse.ArgumentParser(add_help=False)
    times.add_argument(
        "--measurements",
        type=Path,
        nargs="*",
        metavar="FILE",
        help="results of `measure` (default: those of the clone)",
    )
    add(commands.rebuild, "generate, train, export and evaluate; resumes", work, kernels, epochs, seed, output, times)
    add(commands.generate, "generate kernels, and count their work on the emulator", work, kernels, seed)
    add(commands.measure, "time the kernels' twins on this machine's GPU; resumes", kernels, seed, _measuring())
    add(commands.train, "train on the corpus's measured and estimated labels", work, epochs, seed, times)
    add(commands.export, "write the checkpoint as an ONNX model", work, output)
    add(commands.evaluate, "compare a model with simple rules on held-out kernels", work, model, times)
    add(commands.check_derivation, "compare derived counts with those of really built twins", sample, seed)
    for name, (_, summary) in _GROUPS.items():
        subparsers.add_parser(name, help=summary)
    return parser


def _measuring() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--out", type=Path, required=True, help="the file of results, such as h100.json.gz")
    parser.add_argument("--seconds", type=positive, default=1800, help="start no kernel after this (default: 1800)")
    parser.add_argument("--rehearse", action="store_true", help="run tiny launches on the emulator, to try it out")
    parser.add_argument("--commit", help="the commit of clangpass to record, where git cannot tell")
    return parser


def _option(name: str, kind: Callable[[str], object], default: object, meaning: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument(
        name, type=kind, default=default, help=f"{meaning} (default: {default})" if default else meaning
    )
    return parser


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above zero, not {text!r}")
    return int(text)
