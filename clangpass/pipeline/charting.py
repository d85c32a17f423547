"""Asks the model about a compiled kernel, and charts which of its twins runs at each launch on each GPU."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from clangpass.analysis.workload.estimate import Workload
from clangpass.decide.advisor import Scores
from clangpass.decide.launches import WAVES, Cell, Conditions, likeliest
from clangpass.frontend.tree import Kernel
from clangpass.pipeline.images import Image
from clangpass.pipeline.plan import Job
from clangpass.records.chart import Chart, Picks
from clangpass.records.decision import Decision
from clangpass.records.formula import Formula
from clangpass.records.variant import Variant
from ir_features.errors import UnsupportedPtx
from predictor.gpus import Gpu

_SIZE_BYTES = (4, 8)


def chart_for(
    job: Job,
    kernel: Kernel,
    workload: Workload,
    entry: str,
    images: Sequence[Image],
    gpus: tuple[Gpu, ...],
    twins_in: Callable[[Image], Mapping[Variant, Conditions]],
    decision: Decision,
) -> Chart:
    """Fills in the decision's scores and targets."""
    advisor = job.advisor
    answers: dict[Gpu, tuple[Scores, dict[str, float] | None]] = {}
    picks: dict[Gpu, Picks] = {}
    decision.labels = decision.model_labels = advisor.model.labels
    has_twins = bool(twins_in(images[0]))
    for image, own in _by_image(images, gpus if has_twins else gpus[:1]).items():
        features = _features(image, entry) if has_twins or job.settings.probes else None
        scores = advisor.scores(kernel, workload, own, features)
        answers |= dict.fromkeys(own, (scores, features))
        picks |= advisor.pick(scores, twins_in(image))
    launches = scores.launches
    typical = likeliest(launches.weights)
    decision.targets = {gpu.sm: _pick_at(picks[gpu], scores, typical) if gpu in picks else None for gpu in gpus}
    gpu, cell = _shown({each: picks[each] for each in gpus if each in picks}, scores, typical)
    scores, features = answers[gpu]
    decision.scores, decision.lows = scores.at(gpu, cell)
    decision.scored_launch, decision.margin = launches.description(gpu, cell), advisor.margin(gpu)
    decision.scored_variant = _pick_at(picks[gpu], scores, cell)
    if job.settings.probes:
        decision.by_waves = scores.by_waves(gpu, cell)
    if job.settings.explains:
        queries = [launches.query(gpu, cell._replace(waves=each), features) for each in range(len(WAVES))]
        decision.explanation = advisor.explain(kernel, decision, queries[cell.waves], queries, decision.scored_variant)
    sizes = tuple(each.size for each in images[0].module.functions[entry].parameters)
    turns, size = (each if each.parameters else Formula() for each in (workload.turns, workload.bytes))
    if not all(each < len(sizes) and sizes[each] in _SIZE_BYTES for each in turns.parameters | size.parameters):
        return Chart()  # the hook must read no more of an argument than there is
    return Chart({gpu.sm: own for gpu, own in picks.items()}, turns, size, sizes, len(launches.blocks), len(WAVES))


def _pick_at(picks: Picks, scores: Scores, cell: Cell) -> Variant | None:
    return picks.first[int(np.ravel_multi_index(cell, scores.launches.weights.shape))]


def _shown(picks: Mapping[Gpu, Picks], scores: Scores, typical: Cell) -> tuple[Gpu, Cell]:
    """The likeliest launch that runs a twin, on the first GPU that has one. A gain is stated only where it is taken."""
    weights = scores.launches.weights
    for gpu, own in picks.items():
        if any(own.first):
            return gpu, likeliest(weights * np.reshape([each is not None for each in own.first], weights.shape))
    return next(iter(picks)), typical


def _by_image(images: Sequence[Image], gpus: tuple[Gpu, ...]) -> dict[Image, tuple[Gpu, ...]]:
    """Each GPU runs the newest image that is not newer than itself."""
    ordered = sorted(images, key=lambda image: image.module.target)
    found: dict[Image, tuple[Gpu, ...]] = defaultdict(tuple)
    for gpu in gpus:
        found[next((each for each in reversed(ordered) if each.module.target <= gpu.sm), ordered[0])] += (gpu,)
    return found


def _features(image: Image, entry: str) -> dict[str, float] | None:
    from ir_features.static import kernel_features  # llvmlite is slow to import

    try:
        features = dict(kernel_features(image.module, entry))
    except UnsupportedPtx:
        return None
    return features | ({"registers": registers} if (registers := image.registers(entry)) else {})
