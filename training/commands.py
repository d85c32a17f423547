"""What each command of `clangpass-train` does. Imports are late, so that only training and export need torch."""

from argparse import Namespace
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from training.errors import TrainingError

if TYPE_CHECKING:
    from training.observations import Observations
    from training.sample import Sample

_MEASUREMENTS = Path(__file__).parents[1] / "measurements"


def generate(options: Namespace) -> None:
    from training.corpus import build_corpus

    build_corpus(_corpus(options), options.kernels, options.seed, _report)


def measure(options: Namespace) -> None:
    from training.generator.families import generate
    from training.measuring.campaign import Request, measure
    from training.measuring.provenance import this_run
    from training.measuring.summary import summary

    kernels = list(islice(generate(options.seed), options.kernels))
    run = this_run(options.arguments, options.commit)
    campaign = measure(Request(kernels, options.seed, options.seconds, options.out, options.rehearse, run), _report)
    _report(f"{summary(campaign)}\nwrote {options.out}")
    if wrong := [name for name, each in campaign.kernels.items() if each.differing_unfused]:
        raise TrainingError(f"twins of {', '.join(wrong)} gave wrong outputs, which is a bug in clangpass")


def train(options: Namespace) -> None:
    _require_extra()
    import torch

    from training.corpus import load_corpus
    from training.dataset import split
    from training.fit import fit

    # Sums in another order give another model, and a network this small gains little from more threads.
    torch.set_num_threads(1)
    training, _ = split(load_corpus(_corpus(options)))
    observations = _observations(options, training)
    fit(training, options.epochs, options.seed, _checkpoint(options), _report, observations)


def export(options: Namespace) -> None:
    _require_extra()
    from training.checkpoint import Checkpoint
    from training.export import export

    checkpoint = Checkpoint.load(_checkpoint(options))
    export(checkpoint.network(), options.model, checkpoint.origin, checkpoint.measured_gpus)
    _report(f"wrote {options.model} ({checkpoint.origin})")


def evaluate(options: Namespace) -> None:
    from predictor.model import Model
    from training.calibration import calibrate
    from training.corpus import load_corpus
    from training.dataset import split
    from training.evaluate import evaluate, score_table, wasteful_share
    from training.evaluate_measured import measured_report
    from training.observations import cards_in

    model, samples = Model.load(options.model), load_corpus(_corpus(options))
    observations, (training, held_out) = _observations(options, samples), split(samples)
    constants = calibrate(training, observations)
    scores = evaluate(model, samples, constants)
    _report("Held-out kernels on all GPUs. Every speedup in this table is estimated by the cost model.\n")
    _report(score_table(scores, "estimated"))
    _report(f"\nOf the last row's twins, {wasteful_share(model, samples, constants):.2%} touch more sectors.")
    if observations:
        _report(
            "\nCalibrated constants: " + ", ".join(f"{name} {value:g}" for name, value in constants._asdict().items())
        )
    for gpu in cards_in(observations):
        _report("\n" + measured_report(model, gpu, held_out, observations, constants))


def rebuild(options: Namespace) -> None:
    _require_extra()
    for step in (generate, train, export, evaluate):
        step(options)


def check_derivation(options: Namespace) -> None:
    from training.derivation_check import derivation_errors, error_table
    from training.generator.families import generate

    _report(error_table(derivation_errors(list(islice(generate(options.seed), options.kernels)))))


def _require_extra() -> None:
    if missing := [package for package in ("torch", "onnx") if find_spec(package) is None]:
        raise TrainingError(f"this needs {' and '.join(missing)}; in a clone, run: pip install '.[train]'")


def _observations(options: Namespace, samples: list["Sample"]) -> "Observations":
    """Those that the user names, or else those of the clone. An installed package has none."""
    from training.observations import load_observations

    is_named = options.measurements is not None
    paths = options.measurements if is_named else sorted(_MEASUREMENTS.glob("*/calibration.json.gz"))
    observations = load_observations(paths, samples)
    if paths and is_named and not observations:
        raise TrainingError(f"{paths[0]} has none of the corpus's kernels; measure with the corpus's --seed")
    return observations


def _corpus(options: Namespace) -> Path:
    return Path(options.work, "corpus")


def _checkpoint(options: Namespace) -> Path:
    return Path(options.work, "checkpoint.pt")


def _report(message: str) -> None:
    print(message, flush=True)
