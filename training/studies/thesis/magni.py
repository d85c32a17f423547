"""Thread coarsening on Magni's measured table, scored as DeepTune scores it: leave one kernel out, mean speedup.

`+linear` predicts the speedup instead of its logarithm, and `+features` also reads Magni's principal components. Both
were added after the committee had missed the goal. `+transfer` starts from an encoder trained on device mapping, whose
cases include ten of these sources but no coarsened times. `mt` and `mtLocal` have one source, so the score that is
grouped by source holds both out together.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from torch import Tensor

from training.model.architectures import ARCHITECTURES
from training.showing import markdown_table
from training.studies.thesis.cases import Floats, Integers, code_alone
from training.studies.thesis.counts import count_vectors
from training.studies.thesis.magni_data import FACTORS, GPUS, IS_NVIDIA, MagniData
from training.studies.thesis.mapping_data import read_mapping
from training.studies.thesis.networks import classify
from training.studies.thesis.regressors import COMMITTEE, REGRESSORS, regress
from training.studies.thesis.settings import Settings
from training.studies.thesis.splits import Fold, kernel_groups, leave_one_out
from training.studies.thesis.trainer import Lesson, train
from training.studies.thesis.wording import seeds_and_cuts, spread
from training.studies.thesis.work_folder import Store

BASELINES = ("never-coarsen", "majority-class", "best-fixed-factor")
TRANSFER = "+transfer"
# A regressor predicts the speedup itself instead of its logarithm; it also reads Magni's features.
LINEAR, FEATURES = "+linear", "+features"
_SUFFIXES = (LINEAR, FEATURES, LINEAR + FEATURES)
_REGRESSIONS = (*REGRESSORS, *(name + suffix for name in REGRESSORS for suffix in _SUFFIXES))
MODELS = (*ARCHITECTURES, *(name + TRANSFER for name in ARCHITECTURES), *_REGRESSIONS)
DEFAULT_MODELS = (
    "deeptune",
    "deeptune" + TRANSFER,
    "cnn-bilstm-attention",
    *REGRESSORS,
    *(COMMITTEE + suffix for suffix in _SUFFIXES),
)
PUBLISHED = {"deeptune": "1.06", "deeptune" + TRANSFER: "1.12", "oracle": "1.36"}
MAGNI = "1.005"
GOAL = 1.15

Pretraining = Callable[[Settings, int], Mapping[str, Tensor]]
"""An encoder's first weights, for settings and a seed."""


def pretraining_on_mapping(folder: Path, store: Store) -> Pretraining:
    @cache
    def encoder(settings: Settings, seed: int) -> Mapping[str, Tensor]:
        data = read_mapping(folder)
        lesson = Lesson(data.cases, data.labels, 2, replace(settings, shares_encoder=True), seed)
        report = store.about(f"{settings.architecture} on device mapping, seed {seed}").report
        return train(lesson, store.checkpoint(lesson), report).classifier.encoder.state_dict()

    return encoder


@dataclass(frozen=True)
class Magni:
    data: MagniData
    settings: Settings
    seeds: Sequence[int]
    store: Store
    pretraining: Pretraining

    def report(self, models: Sequence[str]) -> Iterator[str]:
        names, groups = self.data.names, kernel_groups(self.data.tokens)
        cuts = self.settings.cuts() if set(models) - set(_REGRESSIONS) else []
        yield f"{len(names)} kernels with {len(set(groups))} distinct sources."
        yield seeds_and_cuts(self.seeds, cuts)
        yield "Arithmetic mean speedup, ± the standard deviation between seeds.\n"
        by_name, by_source = leave_one_out(names, np.arange(len(names))), leave_one_out(names, groups)
        rows, means = [], {}
        for model in (*BASELINES, *models, "oracle"):
            usual, strict = self._speedups(model, by_name, False), self._speedups(model, by_source, True)
            means[model] = usual.mean()
            rows.append([model, *_cells(usual), spread(strict.mean((1, 2)), 3), PUBLISHED.get(model, "")])
        header = [
            "Model",
            *GPUS,
            "All",
            "Standard error over kernels",
            "Geometric mean",
            "Grouped by source",
            "Published",
        ]
        yield markdown_table(header, [*rows, ["Magni et al.", *[""] * (len(header) - 2), MAGNI]])
        if COMMITTEE in means:
            verdict = "met" if means[COMMITTEE] > GOAL else "missed"
            yield f"- Goal, the committee above {GOAL}: **{verdict}** ({means[COMMITTEE]:.3f})."

    def choices(self, model: str, fold: Fold, seed: int, store: Store, is_grouped: bool) -> Integers:
        """[held-out kernels, GPUs]: positions in FACTORS."""
        known, asked = ([self.data.tokens[kernel] for kernel in side] for side in (fold.train, fold.test))
        labels, shape = self.data.labels[fold.train], (len(asked), len(GPUS))
        if model == "oracle":
            return self.data.labels[fold.test]
        if model == "never-coarsen":
            return np.zeros(shape, dtype=np.int64)
        if model == "majority-class":
            return np.broadcast_to([np.bincount(column).argmax() for column in labels.T], shape)
        if model == "best-fixed-factor":
            return np.broadcast_to(self.data.outcomes[fold.train].mean(0).argmax(1), shape)
        if model in _REGRESSIONS:
            return self._by_regression(model, fold, seed, store)
        settings = replace(self.settings, architecture=model.removesuffix(TRANSFER))
        encoder = self.pretraining(settings, seed) if model.endswith(TRANSFER) else None
        lesson = Lesson(code_alone(known, len(GPUS)), labels, len(FACTORS), settings, seed, encoder)
        return classify(lesson, code_alone(asked, len(GPUS)), store, is_grouped=is_grouped)

    def _speedups(self, model: str, folds: Sequence[Fold], is_grouped: bool) -> Floats:
        """[seeds, kernels, GPUs]"""
        speedups = np.zeros((len(self.seeds), len(self.data.names), len(GPUS)))
        for row, seed in enumerate(self.seeds):
            for number, fold in enumerate(folds, 1):
                store = self.store.about(f"{model}, seed {seed}, fold {number} of {len(folds)}")
                chosen = self.choices(model, fold, seed, store, is_grouped)
                speedups[row, fold.test] = np.take_along_axis(self.data.outcomes[fold.test], chosen[..., None], 2)[
                    ..., 0
                ]
        return speedups

    def _by_regression(self, model: str, fold: Fold, seed: int, store: Store) -> Integers:
        """One model for all GPUs and factors predicts the gain. The highest wins, if it is above zero."""
        speedups = self.data.speedups[fold.train, :, 1:].ravel()
        is_timed = ~np.isnan(speedups)
        targets = speedups[is_timed] - 1 if LINEAR in model else np.log(speedups[is_timed])
        known, asked = (self._inputs(side, FEATURES in model) for side in (fold.train, fold.test))
        gains = regress(model.partition("+")[0], [group[is_timed] for group in known], targets, asked, seed, store)
        return np.asarray(np.pad(gains.reshape(len(fold.test), len(GPUS), -1), ((0, 0), (0, 0), (1, 0))).argmax(2))

    def _inputs(self, kernels: Integers, has_features: bool) -> list[Floats]:
        """A row for each kernel, GPU and factor above 1."""
        row, gpu, step = np.indices((len(kernels), len(GPUS), len(FACTORS) - 1)).reshape(3, -1)
        kernel, factor, gpus = kernels[row], step + 1, np.column_stack([np.eye(len(GPUS)), IS_NVIDIA])
        groups = [count_vectors(self.data.tokens)[kernel], gpus[gpu], factor[:, None].astype(np.float64)]
        plain, coarsened = self.data.features[kernel, 0], self.data.features[kernel, factor]
        return [*groups, plain, coarsened - plain] if has_features else groups


def _cells(speedups: Floats) -> list[str]:
    of_kernels = speedups.mean((0, 2))
    return [
        *(f"{each:.2f}" for each in speedups.mean((0, 1))),
        spread(speedups.mean((1, 2)), 3),
        f"{of_kernels.std(ddof=1) / np.sqrt(len(of_kernels)):.2f}",
        f"{np.exp(np.log(speedups).mean()):.3f}",
    ]
