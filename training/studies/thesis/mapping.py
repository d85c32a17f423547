"""Device mapping, the thesis's Table 4.2: is a kernel faster on the GPU or on the CPU?

`+log` gives a network the logarithms of the two sizes. The others get them raw, as DeepTune does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from training.model.architectures import ARCHITECTURES
from training.showing import markdown_table
from training.studies.thesis.cases import Cases, Floats, Integers
from training.studies.thesis.counts import count_vectors
from training.studies.thesis.mapping_data import GPUS, MappingData
from training.studies.thesis.networks import classify
from training.studies.thesis.regressors import COMMITTEE, REGRESSORS, regress
from training.studies.thesis.settings import FOLDS, Settings
from training.studies.thesis.splits import Fold, check_apart, grouped, kernel_groups, leave_one_out, stratified
from training.studies.thesis.trainer import Lesson
from training.studies.thesis.wording import seeds_and_cuts, spread
from training.studies.thesis.work_folder import Store

SPLITS = {"stratified": "Stratified", "grouped": "Grouped by kernel", "suite": "Leave one suite out"}
BASELINES = ("majority-class", "nearest-neighbour")
LOG_SCALED = "+log"
MODELS = (*ARCHITECTURES, *(name + LOG_SCALED for name in ARCHITECTURES), *REGRESSORS)
DEFAULT_MODELS = (*ARCHITECTURES, *REGRESSORS)
# Percent right on each GPU, in stratified folds.
PUBLISHED = {
    "deeptune": (83.23, 80.29),
    "cnn-deeptune": (85.88, 80.00),
    "bilstm": (82.80, 80.44),
    "bilstm-lstm": (84.85, 80.88),
    "bilstm-bilstm": (83.38, 76.97),
    "attention": (83.90, 81.03),
    "cnn-bilstm-attention": (87.35, 81.47),
}
IR2VEC = (92.8, 89.7)
# A regressor's target levels off at about this gain: beyond it the choice is as clear as it gets.
_CLEAR_GAIN = 0.5


@dataclass(frozen=True)
class Mapping:
    data: MappingData
    settings: Settings
    folds: int
    seeds: Sequence[int]
    store: Store

    def report(self, splits: Sequence[str], models: Sequence[str]) -> Iterator[str]:
        groups = kernel_groups(self.data.cases.tokens, self.data.names)
        cuts = self.settings.cuts() if set(models) - set(REGRESSORS) else []
        cuts += [f"{self.folds} folds, not {FOLDS}"] * (self.folds < FOLDS)
        yield f"{len(groups)} cases of {len(set(groups))} distinct kernels. {seeds_and_cuts(self.seeds, cuts)}"
        yield "Percent right, ± the standard deviation between seeds; in brackets, that between folds.\n"
        models = [*BASELINES, *models]
        scores = {(split, model): self._scores(split, model) for split in splits for model in models}
        header = ["Model", *(f"{SPLITS[split]}, {gpu}" for split in splits for gpu in GPUS), "Published, stratified"]
        rows = [
            [model, *(cell for split in splits for cell in _cells(*scores[split, model])), _pair(PUBLISHED.get(model))]
            for model in models
        ]
        yield markdown_table(header, [*rows, ["IR2Vec", *[""] * (len(header) - 2), _pair(IR2VEC)]])
        if ("stratified", COMMITTEE) in scores:
            for gpu, ours, goal in zip(GPUS, scores["stratified", COMMITTEE][0].mean(0), IR2VEC, strict=True):
                verdict = "met" if ours > goal else "missed"
                yield f"- Goal on {gpu}, the committee above {goal}% in stratified folds: **{verdict}** ({ours:.1f}%)."

    def split(self, name: str, seed: int) -> list[Fold]:
        groups = kernel_groups(self.data.cases.tokens, self.data.names)
        if name == "stratified":
            return stratified(self.data.labels, self.folds, seed)
        if name == "grouped":
            return grouped(self.data.labels, groups, self.folds, seed)
        return leave_one_out(self.data.suites, groups)

    def answers(self, model: str, fold: Fold, seed: int, store: Store, is_grouped: bool) -> Integers:
        """[held-out cases, GPUs]"""
        known, asked = self.data.cases.take(fold.train), self.data.cases.take(fold.test)
        labels = self.data.labels[fold.train]
        if is_grouped:
            check_apart(known.tokens, asked.tokens)
        if model == "majority-class":
            return np.tile(labels.mean(0) > 0.5, (len(asked), 1)).astype(np.int64)
        if model == "nearest-neighbour":
            return _nearest_neighbour(known, labels, asked)
        if model in REGRESSORS:
            targets = np.tanh(self.data.gains[fold.train] / _CLEAR_GAIN)
            gains = [
                regress(model, _inputs(known, gpu), targets[:, gpu], _inputs(asked, gpu), seed, store)
                for gpu in range(len(GPUS))
            ]
            return (np.stack(gains, axis=1) > 0).astype(np.int64)
        if model.endswith(LOG_SCALED):
            known, asked = (Cases(each.tokens, np.log1p(each.numbers)) for each in (known, asked))
        settings = replace(self.settings, architecture=model.removesuffix(LOG_SCALED))
        return classify(Lesson(known, labels, 2, settings, seed), asked, store, is_grouped=is_grouped)

    def _scores(self, split: str, model: str) -> tuple[Floats, Floats]:
        """Percent right of all cases [seeds, GPUs], and in each fold [seeds and folds, GPUs]."""
        of_seeds, of_folds = [], []
        for seed in self.seeds:
            folds, hits = self.split(split, seed), []
            for number, fold in enumerate(folds, 1):
                store = self.store.about(f"{model}, {split}, seed {seed}, fold {number} of {len(folds)}")
                hits.append(
                    self.answers(model, fold, seed, store, split != "stratified") == self.data.labels[fold.test]
                )
            of_seeds.append(np.concatenate(hits).mean(0))
            of_folds += [each.mean(0) for each in hits]
        return 100 * np.array(of_seeds), 100 * np.array(of_folds)


def _nearest_neighbour(known: Cases, labels: Integers, asked: Cases) -> Integers:
    """By the logarithms of transfer size and work-group size. It never reads the code. Equally near cases vote."""
    distances = np.square(np.log1p(asked.numbers)[:, None] - np.log1p(known.numbers)).sum(3)
    is_nearest = distances == distances.min(1, keepdims=True)
    votes: Floats = (is_nearest * (labels - 0.5)).sum(1)
    return (votes > 0).astype(np.int64)


def _inputs(cases: Cases, gpu: int) -> list[Floats]:
    sizes = np.log1p(cases.numbers[:, gpu])
    return [sizes[:, :1], sizes[:, 1:], count_vectors(cases.tokens)]


def _cells(of_seeds: Floats, of_folds: Floats) -> list[str]:
    columns = zip(of_seeds.T, of_folds.T, strict=True)
    return [f"{spread(seeds, 1)} ({folds.std(ddof=1):.0f})" for seeds, folds in columns]


def _pair(figures: tuple[float, float] | None) -> str:
    return " / ".join(f"{each:g}" for each in figures or ())
