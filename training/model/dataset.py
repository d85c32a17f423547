"""Kernels with speedups to learn from or to be judged by."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from predictor.gpus import Gpu
from predictor.query import Query, launch_matrix
from training.estimate.constants import Constants
from training.estimate.labels import SLOWEST, Estimator
from training.estimate.observations import Observation, could_be_observed
from training.kernels.sample import Sample


@dataclass(frozen=True)
class LabelledKernel:
    family: str
    tokens: list[str]
    features: Mapping[str, float] | None
    queries: list[Query]
    speedups: NDArray[np.float32]
    """[queries, candidates]. NaN is unknown."""
    weights: NDArray[np.float32]
    """How often training draws each query."""

    def launch_vectors(self) -> NDArray[np.float32]:
        return launch_matrix(self.queries)

    def queries_with_features(self) -> list[Query]:
        return [replace(query, features=self.features) for query in self.queries]

    def joined(self, other: "LabelledKernel") -> "LabelledKernel":
        """Of one kernel. Training then draws from both equally."""
        speedups = np.concatenate([self.speedups, other.speedups])
        weights = np.concatenate([each.weights / each.weights.sum() for each in (self, other)])
        return replace(self, queries=[*self.queries, *other.queries], speedups=speedups, weights=weights)


def labelled(
    family: str, tokens: list[str], features: Mapping[str, float] | None, queries: list[Query], speedups: object
) -> LabelledKernel:
    weights = np.ones(len(queries), np.float32)
    return LabelledKernel(family, tokens, features, queries, np.array(speedups, np.float32), weights)


def label(
    sample: Sample,
    launches: int,
    seed: int,
    constants: Constants,
    as_written: bool = False,
    measured: Collection[Gpu] = (),
) -> LabelledKernel:
    """Estimated speedups at random launches, but at none for which the `measured` cards can speak for themselves."""
    random = Random(f"{seed}/{sample.name}")
    estimator = Estimator(sample, constants=constants)
    queries: list[Query] = []
    while len(queries) < launches:
        query = estimator.draw(random, as_written)
        if not (query.gpu in measured and could_be_observed(query, sample.is_2d)):
            queries.append(query)
    return labelled(sample.family, sample.tokens, sample.features, queries, estimator.speedups(queries))


def label_from(sample: Sample, observations: Sequence[Observation], constants: Constants) -> LabelledKernel:
    """Measured speedups. Estimates stand in for the twins that were not timed, which the hook would not launch."""
    queries = [each.query for each in observations]
    measured = np.array([each.speedups for each in observations], np.float32)
    estimated = Estimator(sample, constants=constants).speedups(queries)
    speedups = np.where(np.isnan(measured), np.minimum(estimated, 1), np.maximum(measured, SLOWEST))
    return labelled(sample.family, sample.tokens, sample.features, queries, speedups)
