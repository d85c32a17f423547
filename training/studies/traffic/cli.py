"""`clangpass-train traffic`: its options. Tables go to the standard output, and progress to the standard error."""

import argparse
import os
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from clangpass.support.arguments import positive
from ir_features.emulator.inspection import find_program, ptx_targets
from predictor.traffic import TrafficModel
from training.errors import TrainingError, require_packages
from training.showing import progress
from training.studies.traffic import survey
from training.studies.traffic.families import FAMILIES
from training.studies.traffic.samples import DISTINCT_GPUS, build_kernels, collect

# With these, `train` makes the shipped model.
_LAUNCHES = 40
_EPOCHS = 10
_SEEDS = 3

_SECONDS = 60


def main(arguments: Sequence[str]) -> None:
    options = _parser().parse_args(arguments)
    print("\n".join(options.command(options)).rstrip())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clangpass-train traffic", description="Patterns in the traffic between SMs and memory partitions."
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    summary = "run kernels that make each pattern, test on held-out families, and export a CNN trained on all"
    train = subparsers.add_parser("train", help=summary, description=summary)
    train.set_defaults(command=_train)
    train.add_argument("--model", type=Path, default=Path("traffic.onnx"), help="to write (default: %(default)s)")
    train.add_argument("--plot", type=Path, metavar="PNG", help="where to write the t-SNE picture")
    meaning = "of each pattern on each GPU (default: %(default)s)"
    train.add_argument("--launches", type=positive, default=_LAUNCHES, metavar="N", help=meaning)
    train.add_argument("--epochs", type=positive, default=_EPOCHS, metavar="N", help="default: %(default)s")
    train.add_argument("--seeds", type=positive, default=_SEEDS, metavar="N", help="1 to N (default: %(default)s)")

    summary = "run built programs on the emulator, and count their launches by pattern"
    count = subparsers.add_parser("survey", help=summary, description=summary)
    count.set_defaults(command=_survey)
    count.add_argument("programs", nargs="+", metavar="PROGRAM", help="with its arguments in one word: './lud -s 256'")
    count.add_argument("--model", type=Path, help="default: the shipped one")
    count.add_argument("--gpu", help="the GPU to emulate, such as sm_80 (default: by the program's PTX)")
    count.add_argument("--seconds", type=positive, default=_SECONDS, help="for each program (default: %(default)s)")
    return parser


def _train(options: argparse.Namespace) -> Iterator[str]:
    require_packages("torch", "onnx", "sklearn", "matplotlib")
    from training.studies.traffic import evaluation, network, picture

    samples, seeds = [], range(1, options.seeds + 1)
    with tempfile.TemporaryDirectory(prefix="clangpass-traffic-") as folder:
        program = build_kernels(Path(folder))
        for gpu in DISTINCT_GPUS:
            progress(f"running the kernels on {gpu.sm_count} SMs")
            samples += collect(program, gpu, options.launches, seeds[0])
    progress(f"training {options.model} on all families")
    origin = (
        f"labels by construction: {len(samples)} emulated launches of {len(FAMILIES)} families of kernels written to "
        f"make each pattern; {options.epochs} epochs, seed {seeds[0]}"
    )
    network.export(network.fit(samples, options.epochs, seeds[0]), options.model, origin)
    found = evaluation.evaluate(samples, options.epochs, seeds, progress)
    if options.plot:
        picture.draw_features(samples, found.features, options.plot, seeds[0])
    return evaluation.tables(samples, found)


def _survey(options: argparse.Namespace) -> Iterator[str]:
    model, surveys = TrafficModel.load(options.model), {}
    for text, command in {text: _command(text) for text in options.programs}.items():
        progress(f"running {text}")
        surveys[text] = survey.survey(command, model, options.gpu, options.seconds)
    return survey.tables(surveys)


def _command(text: str) -> list[str]:
    """Checks it too, so that a mistake in the last program does not cost the runs of the others."""
    try:
        name, *arguments = [text] if os.path.isfile(text) else shlex.split(text)
    except ValueError:
        raise TrainingError(f"{text!r} is not a command: it is empty, or a quotation is not closed") from None
    ptx_targets(find_program(name, os.environ, Path.cwd()), os.environ, Path.cwd())
    return [name, *arguments]
