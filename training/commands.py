"""What each command of `clangpass-train` does. Imports are late, so that only training and export need torch."""

from argparse import Namespace
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from training.errors import TrainingError

if TYPE_CHECKING:
    from training.estimate.observations import Observations
    from training.kernels.sample import Sample
    from training.model.fit import Lesson
    from training.model.recorded import Recorded

_MEASUREMENTS = Path(__file__).parents[1] / "measurements"


def generate(options: Namespace) -> None:
    from training.store.generated_kernels import count_generated

    count_generated(_corpus(options), options.kernels, options.seed, _report)


def measure(options: Namespace) -> None:
    from training.kernels.generator.families import generate
    from training.measure.campaign.building.generated import GeneratedSupply
    from training.measure.campaign.building.generated_launches import FULL, REHEARSAL
    from training.measure.campaign.running.options import request_from
    from training.measure.campaign.running.session import conclude, run_campaign
    from training.measure.timer.provenance import this_commit

    request = request_from(options, ["clangpass-train", *options.arguments])
    kernels, extent = list(islice(generate(options.seed), options.kernels)), REHEARSAL if options.rehearse else FULL
    supply = GeneratedSupply(kernels, extent, options.commit or this_commit(), request.workers)
    conclude(run_campaign(supply, request, _report), _report)


def train(options: Namespace) -> None:
    _require_extra()
    from training.model.lessons import from_generated, from_scratch
    from training.model.network import require_architecture
    from training.model.splits import split

    settings = require_architecture(options.arch), options.epochs, options.seed
    if options.db:
        lesson = from_scratch(_recorded(options), *settings)
    else:
        samples = _generated(options)
        _report(f"estimating labels for {len(samples)} kernels")
        lesson = from_generated(split(samples), _observations(options, samples), *settings)
    _fit(lesson, _checkpoint(options))


def finetune(options: Namespace) -> None:
    _require_extra()
    from training.model.lessons import on_top_of

    _fit(on_top_of(options.start, _recorded(options), options.epochs, options.seed), _checkpoint(options))


def export(options: Namespace) -> None:
    _require_extra()
    _export(_checkpoint(options), options.model)


def evaluate(options: Namespace) -> None:
    from predictor.model import Model
    from training.model import reports

    model = Model.load(options.model)
    if options.db:
        _report(reports.on_recorded(model, _recorded(options)))
    else:
        samples = _generated(options)
        _report(reports.on_generated(model, samples, _observations(options, samples)))


def evaluate_real(options: Namespace) -> None:
    from predictor.model import Model
    from training.model import reports
    from training.store.batches import load_samples
    from training.store.real_kernels import count_real

    model, samples = Model.load(options.model), _generated(options)
    database, collection = _corpus(options), f"real-{options.name}"
    if options.paths:
        count_real(database, collection, options.paths, options.flags, _report)
    if not (real := load_samples(database, collection)):
        raise TrainingError(f"{database} has no kernels named {options.name}; name the sources to count into it")
    _report(reports.on_real(model, real, samples, _observations(options, samples)))


def compare(options: Namespace) -> None:
    _require_extra()
    from predictor.model import Model
    from training.model import reports
    from training.model.evaluate import spread_of
    from training.model.lessons import from_generated
    from training.model.network import require_architecture
    from training.model.splits import split

    samples = _generated(options)
    observations, judgements = _observations(options, samples), []
    for seed in (seeds := range(options.seed, options.seed + options.seeds)):
        sides, folder = split(samples, "families", seed), Path(options.work, f"families-{seed}")
        lesson = from_generated(sides, observations, require_architecture(options.arch), options.epochs, seed)
        _fit(lesson, folder / "checkpoint.pt")
        _export(folder / "checkpoint.pt", folder / "model.onnx")
        text, judgement = reports.on_families(Model.load(folder / "model.onnx"), sides, observations, seed)
        judgements.append(judgement)
        _report(text)
    if len(seeds) > 1:
        head = f"Seeds {seeds[0]} to {seeds[-1]}, each with its own families: mean ± standard deviation."
        _report(f"\n{head}\n\n{spread_of(judgements, 'estimated')}")


def rebuild(options: Namespace) -> None:
    _require_extra()
    for step in (generate, train, export, evaluate):
        step(options)


def try_traces(options: Namespace) -> None:
    _require_extra()
    from training.studies.trace_ablation import ablation_table, with_trace_features

    samples = _generated(options)
    traced = with_trace_features(samples, options.kernels, options.seed, Path(options.work, "traces"), _report)
    _report(ablation_table(traced, range(1, options.seeds + 1)))


def check_derivation(options: Namespace) -> None:
    from training.estimate.derivation_check import derivation_errors, error_table
    from training.kernels.generator.families import generate

    _report(error_table(derivation_errors(list(islice(generate(options.seed), options.kernels)))))


def _fit(lesson: "Lesson", checkpoint: Path) -> None:
    import torch

    from training.model.fit import fit

    # Sums in another order give another model, and a network this small gains little from more threads.
    torch.set_num_threads(1)
    fit(lesson, checkpoint, _report)


def _export(path: Path, model: Path) -> None:
    from training.model.checkpoint import Checkpoint
    from training.model.export import export

    checkpoint = Checkpoint.load(path)
    if not checkpoint.is_finished:
        raise TrainingError(f"{path} has {len(checkpoint.losses)} of {checkpoint.epochs} epochs; resume its training")
    export(checkpoint.network(), model, checkpoint.metadata)
    _report(f"wrote {model} ({checkpoint.metadata.origin})")


def _require_extra() -> None:
    if missing := [package for package in ("torch", "onnx", "matplotlib", "sklearn") if find_spec(package) is None]:
        raise TrainingError(f"this needs {' and '.join(missing)}; in a clone, run: pip install '.[train]'")


def _recorded(options: Namespace) -> "Recorded":
    from training.model.recorded import read_recorded

    return read_recorded(options.db, "estimated" if options.estimated else "measured", _report)


def _generated(options: Namespace) -> list["Sample"]:
    from training.store.batches import load_samples

    if not (samples := load_samples(_corpus(options))):
        raise TrainingError(f"there is no corpus in {options.work}; `clangpass-train generate` makes one")
    return samples


def _observations(options: Namespace, samples: list["Sample"]) -> "Observations":
    """Those of the files that the user names; or else all of the corpus's, with the clone's. Both are imported."""
    from training.estimate.observations import read_observations
    from training.measure.campaign.importing import import_measurements
    from training.store.opening import connect, transaction

    is_named = options.measurements is not None
    paths = options.measurements if is_named else sorted(_MEASUREMENTS.glob("*/calibration.json*"))
    with connect(_corpus(options)) as corpus, transaction(corpus, writes=bool(paths)):
        runs = import_measurements(corpus, paths)
        observations = read_observations(corpus, samples, runs if is_named else None)
        if paths and is_named and not observations:
            raise TrainingError(f"{paths[0]} has none of the corpus's kernels; measure with the corpus's --seed")
    return observations


def _corpus(options: Namespace) -> Path:
    return Path(options.work, "corpus.db")


def _checkpoint(options: Namespace) -> Path:
    return Path(options.work, "checkpoint.pt")


def _report(message: str) -> None:
    print(message, flush=True)
