"""What each command of `clangpass-train` does. Imports are late, so that only training and export need torch."""

from argparse import Namespace
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from training.errors import TrainingError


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
    fit(training, options.epochs, options.seed, _checkpoint(options), _report)


def export(options: Namespace) -> None:
    _require_extra()
    from training.checkpoint import Checkpoint
    from training.export import export

    checkpoint = Checkpoint.load(_checkpoint(options))
    export(checkpoint.network(), options.model, checkpoint.origin)
    _report(f"wrote {options.model} ({checkpoint.origin})")


def evaluate(options: Namespace) -> None:
    from predictor.model import Model
    from training.corpus import load_corpus
    from training.evaluate import evaluate, score_table

    scores = evaluate(Model.load(options.model), load_corpus(_corpus(options)))
    _report("Held-out kernels. Every speedup is estimated by the cost model; none is measured.\n")
    _report(score_table(scores))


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


def _corpus(options: Namespace) -> Path:
    return Path(options.work, "corpus")


def _checkpoint(options: Namespace) -> Path:
    return Path(options.work, "checkpoint.pt")


def _report(message: str) -> None:
    print(message, flush=True)
