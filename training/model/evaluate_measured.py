"""What a model's choices gain on held-out kernels, by the times of a real GPU."""

from collections.abc import Sequence

import numpy as np

from clangpass.decide.advisor import MARGIN_MEASURED
from predictor.candidates import CANDIDATES
from predictor.gpus import Gpu
from predictor.model import Model
from training.estimate.calibration import Timed, error_table
from training.estimate.constants import FITTED, Constants
from training.estimate.observations import Observation, Observations
from training.kernels.sample import Sample
from training.model.dataset import labelled
from training.model.evaluate import SEVERAL_WAVES, Score, ask, follow, if_sure, score_table, scores_of

_FIXED = "block:4"


def measured_report(
    model: Model, gpu: Gpu, held_out: Sequence[Sample], observed: Observations, constants: Constants
) -> str:
    pairs = [(sample, [each for each in observed.get(sample.name, ()) if each.query.gpu == gpu]) for sample in held_out]
    kernels = [(sample, launches) for sample, launches in pairs if launches]
    if not kernels:
        return f"No held-out kernel was measured on {gpu.name}."
    count = sum(len(launches) for _, launches in kernels)
    errors = error_table(
        Timed.of(gpu, held_out, observed), {"Fitted to published times": FITTED, "Calibrated": constants}
    )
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
    fixed = speedups[:, CANDIDATES.index(_FIXED)]
    is_large = np.array([each.query.waves >= SEVERAL_WAVES for each in launches])
    outcomes = {
        "The best candidate for each launch": follow(speedups, speedups, 1.0),
        "Never coarsen": np.full(len(launches), np.nan),
        f"Always `{_FIXED}`": fixed,
        f"`{_FIXED}` from {SEVERAL_WAVES} waves on": np.where(is_large, fixed, np.nan),
    }
    asked = [
        labelled(sample.family, sample.tokens, sample.features, [each.query for each in observations], [])
        for sample, observations in kernels
    ]
    for inputs, has_features in (("without IR features", False), ("with IR features", True)):
        predicted = if_sure(ask(model, asked, has_features=has_features))
        outcomes[f"Model, {inputs}"] = follow(predicted, speedups, MARGIN_MEASURED)
    return scores_of(outcomes, [len(each.queries) for each in asked])
