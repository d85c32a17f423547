"""What each command of `clangpass-train` does. What needs torch is imported late, so that the rest runs without."""

from argparse import Namespace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from predictor.model import Model
from training.errors import TrainingError, require_packages
from training.estimate.derivation_check import derivation_errors, error_table
from training.estimate.observations import Observations, read_observations
from training.kernels.generator import families
from training.kernels.generator.kernel import GeneratedKernel
from training.kernels.sample import Sample
from training.measure.campaign.building.generated import GeneratedSupply
from training.measure.campaign.building.generated_launches import FULL, REHEARSAL
from training.measure.campaign.importing import import_measurements
from training.measure.campaign.running.options import request_from
from training.measure.campaign.running.session import conclude, run_campaign
from training.measure.timer.provenance import this_commit
from training.model import reports
from training.model.evaluate import spread_of
from training.model.recorded import Recorded, read_recorded
from training.model.splits import split
from training.showing import say
from training.store.batches import load_samples
from training.store.generated_kernels import count_generated
from training.store.opening import connect, transaction
from training.store.real_kernels import count_real

if TYPE_CHECKING:
    from training.model.fit import Lesson

_EXTRA = ("torch", "onnx", "matplotlib", "sklearn")
_MEASUREMENTS = Path(__file__).parents[1] / "measurements"


def generate(options: Namespace) -> None:
    count_generated(_corpus(options), options.kernels, options.seed, options.jobs, say)


def measure(options: Namespace) -> None:
    request = request_from(options, ["clangpass-train", *options.arguments])
    kernels, extent = _first_kernels(options), REHEARSAL if options.rehearse else FULL
    supply = GeneratedSupply(kernels, extent, options.commit or this_commit(), request.workers)
    conclude(run_campaign(supply, request, say), say)


def train(options: Namespace) -> None:
    require_packages(*_EXTRA)
    from training.model.lessons import from_generated, from_scratch
    from training.model.network import require_architecture

    settings = require_architecture(options.arch), options.epochs, options.seed
    if options.db:
        lesson = from_scratch(_recorded(options), *settings)
    else:
        samples = _generated(options)
        say(f"estimating labels for {len(samples)} kernels")
        lesson = from_generated(split(samples), _observations(options, samples), *settings)
    _fit(lesson, _checkpoint(options))


def finetune(options: Namespace) -> None:
    require_packages(*_EXTRA)
    from training.model.lessons import on_top_of

    _fit(on_top_of(options.start, _recorded(options), options.epochs, options.seed), _checkpoint(options))


def export(options: Namespace) -> None:
    require_packages(*_EXTRA)
    _export(_checkpoint(options), options.model)


def evaluate(options: Namespace) -> None:
    model = Model.load(options.model)
    if options.db:
        say(reports.on_recorded(model, _recorded(options)))
    else:
        samples = _generated(options)
        say(reports.on_generated(model, samples, _observations(options, samples)))


def evaluate_real(options: Namespace) -> None:
    model, samples = Model.load(options.model), _generated(options)
    database, collection = _corpus(options), f"real-{options.name}"
    if options.paths:
        count_real(database, collection, options.paths, options.flags, say)
    if not (real := load_samples(database, collection)):
        raise TrainingError(f"{database} has no kernels named {options.name}; name the sources to count into it")
    say(reports.on_real(model, real, samples, _observations(options, samples)))


def compare(options: Namespace) -> None:
    require_packages(*_EXTRA)
    from training.model.lessons import from_generated
    from training.model.network import require_architecture

    samples = _generated(options)
    observations, judgements = _observations(options, samples), []
    for seed in (seeds := range(options.seed, options.seed + options.seeds)):
        sides, folder = split(samples, "families", seed), Path(options.work, f"families-{seed}")
        lesson = from_generated(sides, observations, require_architecture(options.arch), options.epochs, seed)
        _fit(lesson, folder / "checkpoint.pt")
        _export(folder / "checkpoint.pt", folder / "model.onnx")
        text, judgement = reports.on_families(Model.load(folder / "model.onnx"), sides, observations, seed)
        judgements.append(judgement)
        say(text)
    if len(seeds) > 1:
        head = f"Seeds {seeds[0]} to {seeds[-1]}, each with its own families: mean ± standard deviation."
        say(f"\n{head}\n\n{spread_of(judgements, 'estimated')}")


def rebuild(options: Namespace) -> None:
    require_packages(*_EXTRA)
    for step in (generate, train, export, evaluate):
        step(options)


def try_traces(options: Namespace) -> None:
    require_packages(*_EXTRA)
    from training.studies.trace_ablation import ablation_table, with_trace_features

    samples = _generated(options)
    traced = with_trace_features(samples, options.kernels, options.seed, Path(options.work, "traces"), say)
    say(ablation_table(traced, range(1, options.seeds + 1)))


def check_derivation(options: Namespace) -> None:
    say(error_table(derivation_errors(_first_kernels(options))))


def _fit(lesson: "Lesson", checkpoint: Path) -> None:
    import torch

    from training.model.fit import fit

    # Sums in another order give another model, and a network this small gains little from more threads.
    torch.set_num_threads(1)
    fit(lesson, checkpoint, say)


def _export(path: Path, model: Path) -> None:
    from training.model.checkpoint import Checkpoint
    from training.model.export import export

    checkpoint = Checkpoint.load(path)
    if not checkpoint.is_finished:
        raise TrainingError(f"{path} has {len(checkpoint.losses)} of {checkpoint.epochs} epochs; resume its training")
    export(checkpoint.network(), model, checkpoint.metadata)
    say(f"wrote {model} ({checkpoint.metadata.origin})")


def _recorded(options: Namespace) -> Recorded:
    return read_recorded(options.db, "estimated" if options.estimated else "measured", say)


def _first_kernels(options: Namespace) -> list[GeneratedKernel]:
    return list(islice(families.generate(options.seed), options.kernels))


def _generated(options: Namespace) -> list[Sample]:
    if not (samples := load_samples(_corpus(options))):
        raise TrainingError(f"there is no corpus in {options.work}; `clangpass-train generate` makes one")
    return samples


def _observations(options: Namespace, samples: list[Sample]) -> Observations:
    """Those of the files that the user names; or else all of the corpus's, with the clone's. Both are imported."""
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
