"""Gathers what the model needs to know of a compiled kernel, and turns its advice into a decision and a chart."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from clangpass.decide.advice import Compiled, advise
from clangpass.decide.advisor import Question
from clangpass.decide.launches import WAVES, Cell, Conditions, Launches
from clangpass.frontend.tree import Kernel
from clangpass.pipeline.images import Code, Image, arguments_of
from clangpass.pipeline.plan import Job
from clangpass.records.chart import Chart
from clangpass.records.decision import Decision
from clangpass.records.formula import Formula
from clangpass.records.variant import Variant
from ir_features.errors import UnsupportedPtx
from ir_features.static import kernel_features
from predictor.gpus import Gpu

_SIZE_BYTES = (4, 8)


def chart_for(
    job: Job,
    kernel: Kernel,
    question: Question,
    entry: str,
    twins: Mapping[Image, Mapping[Variant, Conditions]],
    gpus: tuple[Gpu, ...],
    decision: Decision,
) -> Chart:
    """Fills in the decision's scores and targets."""
    launches, has_twins = question.launches, any(twins.values())
    compiled = [
        Compiled(own, _features(job, image, entry) if has_twins else None, twins[image])
        for image, own in _by_image(twins, gpus if has_twins else gpus[:1]).items()
    ]
    advice = job.memo.call(advise, job.advisor, question, compiled, gpus)
    gpu, features = next((gpu, each.features) for each in compiled for gpu in each.gpus if gpu.sm == advice.sm)
    cell = Cell(*advice.cell)
    decision.labels = decision.model_labels = advice.labels
    decision.targets, decision.margin = advice.targets, advice.margin
    decision.scores, decision.lows = advice.scores, advice.lows
    decision.scored_launch, decision.scored_variant = launches.description(gpu, cell), advice.variant
    if advice.variant:
        decision.twin_launches = launches.extent(gpu, cell, advice.picks[gpu.sm].first)
    else:
        decision.hope = _hope(job, decision, launches, cell)
    if job.settings.probes:
        decision.by_waves = advice.by_waves
    if job.settings.explains:
        from clangpass.decide.explaining import explain  # only `analyze --explain` needs it

        features = features or _features(job, next(iter(twins)), entry)  # with no twin, the decision did without
        queries = [launches.query(gpu, cell._replace(waves=each), features) for each in range(len(WAVES))]
        decision.explanation = explain(job.advisor, kernel, decision, queries[cell.waves], queries)
    given = arguments_of(kernel, next(iter(twins)).module.functions[entry])
    turns, size = (
        each if each.parameters else Formula() for each in (launches.workload.turns, launches.workload.bytes)
    )
    if not all(each < len(given) and given[each].size in _SIZE_BYTES for each in turns.parameters | size.parameters):
        return Chart()  # the hook must read no more of an argument than there is
    return Chart(advice.picks, turns, size, len(launches.blocks), len(WAVES))


def _hope(job: Job, decision: Decision, launches: Launches, cell: Cell) -> str:
    is_2d, may_remap = list(launches.blocks)[cell.block][1] > 1, launches.workload.may_remap
    names = map(str, job.advisor.candidates(decision.legal, is_2d=is_2d, may_remap=may_remap))
    hopes = [each for each in names if decision.scores[each] >= decision.margin]
    is_unsure = all(decision.lows[each] < 1 for each in hopes)
    return max(hopes, key=decision.scores.__getitem__, default="") if is_unsure else ""


def _by_image(images: Iterable[Image], gpus: tuple[Gpu, ...]) -> dict[Image, tuple[Gpu, ...]]:
    """Each GPU runs the newest image that is not newer than itself."""
    ordered = sorted(images, key=lambda image: image.module.target)
    found: dict[Image, tuple[Gpu, ...]] = defaultdict(tuple)
    for gpu in gpus:
        found[next((each for each in reversed(ordered) if each.module.target <= gpu.sm), ordered[0])] += (gpu,)
    return found


def _features(job: Job, image: Image, entry: str) -> dict[str, float] | None:
    features, registers = job.memo.call(_static_features, image.code(entry)), image.registers(entry)
    return features | {"registers": registers} if features and registers else features


def _static_features(code: Code) -> dict[str, float] | None:
    try:
        return kernel_features(code.module, code.entry.name)
    except UnsupportedPtx:
        return None
