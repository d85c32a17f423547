"""What a run of training learns from: generated kernels, a database's times, or those on top of a trained model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random

from ir_features.static import FEATURE_NAMES
from predictor.candidates import CANDIDATES
from predictor.gpus import Gpu, gpu_for
from predictor.metadata import Metadata
from predictor.model import Model
from predictor.tokens import tokenize
from training.estimate.calibration import calibrate
from training.estimate.labels import draw_query
from training.estimate.observations import Observations, cards_in
from training.kernels.generator.families import generate
from training.kernels.sample import Sample
from training.model.dataset import LabelledKernel, label, label_from, labelled
from training.model.export import network_in
from training.model.fit import LEARNING_RATE, Lesson
from training.model.recorded import Recorded
from training.model.splits import Split, split

ENOUGH_TO_CALL_MEASURED = 100
"""Kernels. Builds trust such a GPU's labels as measured, which a few kernels' times do not justify."""
_WITHOUT_EFFORT = 2
"""The format of a model that learns from a corpus, whose times do not come with turns and bytes."""
_LAUNCHES_PER_KERNEL = 192
_REMINDERS = 128
_REMINDER_LAUNCHES = 48


def from_generated(
    sides: Split[Sample], observations: Observations, architecture: str, epochs: int, seed: int
) -> Lesson:
    """Labels are the cost model's, after it was fitted to the training kernels' observations, and those themselves."""
    observed = {each.name: observations[each.name] for each in sides.training if each.name in observations}
    cards, constants = cards_in(observed), calibrate(sides.training, observed)

    def kernel(sample: Sample) -> LabelledKernel:
        estimated = label(sample, _LAUNCHES_PER_KERNEL, seed, constants, measured=cards)
        seen = observations.get(sample.name)
        return estimated.joined(label_from(sample, seen, constants)) if seen else estimated

    labels = "estimated labels"
    if observed:
        extent = f"{sum(map(len, observed.values()))} launches of {len(observed)} kernels"
        labels = f"labels measured on {' and '.join(gpu.name for gpu in cards)} ({extent}), otherwise estimated"
    origin = f"{len(sides.training)} generated kernels, seed {seed}, {epochs} epochs, {labels}"
    metadata = _measured_on(Metadata("estimated", FEATURE_NAMES, origin=origin, architecture=architecture), cards)
    return Lesson(list(map(kernel, sides.training)), list(map(kernel, sides.calibration)), metadata, epochs, seed)


def from_scratch(recorded: Recorded, architecture: str, epochs: int, seed: int) -> Lesson:
    sides, origin = split(recorded.kernels), f"{recorded.description}, seed {seed}, {epochs} epochs"
    metadata = Metadata(
        recorded.labels, FEATURE_NAMES, origin=origin, architecture=architecture, format_version=_WITHOUT_EFFORT
    )
    return Lesson(sides.training, sides.calibration, _measured_on(metadata, _well_measured(recorded)), epochs, seed)


def on_top_of(path: Path | None, recorded: Recorded, epochs: int, seed: int) -> Lesson:
    """The model's own answers remind it of the GPUs, and the kinds of kernel, that the new times say nothing about."""
    model, sides, random = Model.load(path), split(recorded.kernels), Random(seed)
    timed, replaced = [gpu_for(sm) for sm in recorded.gpus], _well_measured(recorded)

    def reminder(kernel: LabelledKernel, is_2d: bool, avoided: Sequence[Gpu | None]) -> LabelledKernel:
        drawn = (draw_query(random, is_2d) for _ in range(100 * _REMINDER_LAUNCHES))
        queries = list(islice((each for each in drawn if each.gpu not in avoided), _REMINDER_LAUNCHES))
        asked = replace(kernel, queries=queries).queries_with_features()
        speedups = model.estimate(kernel.tokens, asked).speedups
        return labelled(kernel.family, kernel.tokens, kernel.features, queries, speedups)

    training = [each.joined(reminder(each, each.queries[0].block[1] > 1, timed)) for each in sides.training]
    training *= -(-_REMINDERS // 2 // len(training))  # a few kernels must not drown among the reminders
    for each in islice(generate(seed), _REMINDERS):
        training.append(reminder(labelled(each.family, tokenize(each.text), None, [], []), each.is_2d, replaced))
    old = model.metadata
    origin = f"{old.origin}; fine-tuned on {recorded.description}"
    labels = old.labels if recorded.labels == "measured" else "estimated"
    metadata = replace(old, labels=labels, origin=origin, format_version=_WITHOUT_EFFORT, candidates=CANDIDATES)
    metadata = _measured_on(metadata, replaced)
    return Lesson(training, sides.calibration, metadata, epochs, seed, network_in(model, metadata), LEARNING_RATE / 4)


def _well_measured(recorded: Recorded) -> list[Gpu]:
    cards = (gpu for sm in recorded.gpus if recorded.labels == "measured" and (gpu := gpu_for(sm)))
    counts = {gpu: sum(any(each.gpu is gpu for each in kernel.queries) for kernel in recorded.kernels) for gpu in cards}
    return [gpu for gpu, count in counts.items() if count >= ENOUGH_TO_CALL_MEASURED]


def _measured_on(metadata: Metadata, cards: Sequence[Gpu]) -> Metadata:
    sms = tuple(sorted({*metadata.measured_sms, *(gpu.sm for gpu in cards)}))
    names = tuple(dict.fromkeys((*metadata.measured_gpus, *(gpu.name for gpu in cards))))
    return replace(metadata, measured_sms=sms, measured_gpus=names)
