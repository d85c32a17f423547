"""Samples as the arrays that a network reads, and their split into training and held-out kernels."""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from predictor.gpus import Gpu
from predictor.query import Query, feature_vector, launch_vector
from training.constants import Constants
from training.labels import SLOWEST, Estimator, draw_query
from training.observations import Observation, could_be_observed
from training.sample import Sample

_HELD_OUT_ONE_IN = 10


@dataclass(frozen=True)
class LabelledKernel:
    sample: Sample
    queries: list[Query]
    speedups: NDArray[np.float32]  # [queries, candidates]

    def launch_vectors(self) -> NDArray[np.float32]:
        return np.array([launch_vector(each.gpu, each.block, each.waves) for each in self.queries], np.float32)

    def feature_vector(self, names: Sequence[str]) -> NDArray[np.float32]:
        return np.array(feature_vector(names, self.sample.features), np.float32)

    def queries_with_features(self) -> list[Query]:
        return [replace(query, features=self.sample.features) for query in self.queries]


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
    queries: list[Query] = []
    while len(queries) < launches:
        query = draw_query(random, sample.is_2d, as_written)
        if not (query.gpu in measured and could_be_observed(query, sample.is_2d)):
            queries.append(query)
    estimator = Estimator(sample, constants=constants)
    return LabelledKernel(sample, queries, np.array([estimator.speedups(query) for query in queries], np.float32))


def label_from(sample: Sample, observations: Sequence[Observation], constants: Constants) -> LabelledKernel:
    """Measured speedups. Estimates stand in for the twins that were not timed, which the hook would not launch."""
    estimator, queries = Estimator(sample, constants=constants), [each.query for each in observations]
    measured = np.array([each.speedups for each in observations], np.float32)
    estimated = np.array([estimator.speedups(query) for query in queries], np.float32)
    speedups = np.where(np.isnan(measured), np.minimum(estimated, 1), np.maximum(measured, SLOWEST))
    limits = np.array([estimator.limits(query.block) for query in queries], np.float32)
    return LabelledKernel(sample, queries, np.minimum(speedups, limits))


def split(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Training and held-out kernels. A kernel's side depends on its text alone, so a corpus can grow."""
    sides: tuple[list[Sample], list[Sample]] = ([], [])
    for sample in samples:
        sides[zlib.crc32(sample.source.encode()) % _HELD_OUT_ONE_IN == 0].append(sample)
    return sides
