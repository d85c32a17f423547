"""What a model's choices gain on held-out kernels, by the times of a real GPU."""

import math
from collections.abc import Sequence

import numpy as np

from clangpass.decide.advisor import MARGIN_ESTIMATED, MARGIN_MEASURED
from clangpass.decide.launches import MIN_TWIN_WAVES
from predictor.candidates import CANDIDATES, factors_of
from predictor.gpus import Gpu, resident_blocks
from predictor.model import Model
from training.calibration import Timed, error_table
from training.constants import UNCALIBRATED, Constants
from training.dataset import labelled
from training.evaluate import SEVERAL_WAVES, Score, ask, follow, if_sure, score_table, scores_of
from training.observations import Observation, Observations
from training.sample import Sample

_FIXED = "block:4"


def measured_report(
    model: Model, gpu: Gpu, held_out: Sequence[Sample], observed: Observations, constants: Constants
) -> str:
    pairs = [(sample, [each for each in observed.get(sample.name, ()) if each.query.gpu == gpu]) for sample in held_out]
    kernels = [(sample, launches) for sample, launches in pairs if launches]
    if not kernels:
        return f"No held-out kernel was measured on {gpu.name}."
    count = sum(len(launches) for _, launches in kernels)
    errors = error_table(Timed.of(gpu, held_out, observed), {"Uncalibrated": UNCALIBRATED, "Calibrated": constants})
    parts = [
        f"{len(kernels)} held-out kernels at {count} launches, measured on {gpu.name}.",
        score_table(evaluate_measured(model, kernels), "measured"),
        "The cost model against those times:",
        errors,
    ]
    return "\n\n".join(parts)


def evaluate_measured(model: Model, kernels: Sequence[tuple[Sample, list[Observation]]]) -> list[Score]:
    launches = [each for _, observations in kernels for each in observations]
    speedups = np.array([each.speedups for each in launches], np.float32)
    is_timed, is_admitted = ~np.isnan(speedups), np.array([_admitted(each) for each in launches])
    fixed = speedups[:, CANDIDATES.index(_FIXED)]
    is_large = np.array([each.query.waves >= SEVERAL_WAVES for each in launches])
    outcomes = {
        "The best candidate for each launch": follow(np.where(is_timed, speedups, 0), speedups, 1.0),
        "The best that the hook admits": follow(np.where(is_admitted, speedups, 0), speedups, 1.0),
        "Never coarsen": np.full(len(launches), np.nan),
        f"Always `{_FIXED}`": fixed,
        f"`{_FIXED}` from {SEVERAL_WAVES} waves on": np.where(is_large, fixed, np.nan),
    }
    asked = [
        labelled(sample.family, sample.tokens, sample.features, [each.query for each in observations], [])
        for sample, observations in kernels
    ]
    for inputs, has_features in (("tokens only", False), ("with IR features", True)):
        predicted = if_sure(ask(model, asked, has_features=has_features))
        for margin in (MARGIN_MEASURED, MARGIN_ESTIMATED):
            outcomes[f"Model, {inputs}, margin {margin:.2f}"] = follow(
                np.where(is_admitted, predicted, 0), speedups, margin
            )
    return scores_of(outcomes, [len(each.queries) for each in asked])


def _admitted(launch: Observation) -> list[bool]:
    """The twins that were timed, and would fill the GPU as many times over as the hook wants."""
    query, threads = launch.query, math.prod(launch.query.block)
    blocks_per_sm = query.waves * resident_blocks(query.gpu, threads)
    admitted = []
    for factors, speedup, registers in zip(map(factors_of, CANDIDATES), launch.speedups, launch.registers, strict=True):
        resident = resident_blocks(query.gpu, threads // (factors.thread_x * factors.thread_y), registers)
        is_large = blocks_per_sm / (factors.block_x * factors.block_y) >= MIN_TWIN_WAVES * resident
        admitted.append(is_large and query.waves >= MIN_TWIN_WAVES and not math.isnan(speedup))
    return admitted
