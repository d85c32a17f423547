"""Orders kernels so that a campaign which is cut short has timed those that teach the most."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from clangpass.decide.advisor import MARGIN_ESTIMATED
from predictor.gpus import Gpu, resident_blocks
from predictor.model import Model, Query
from training.store.kernels import CorpusKernel

_WIDTH_OF_DOUBT = 0.1  # in the logarithm of a speedup


def doubt(model: Model, kernel: CorpusKernel, gpu: Gpu) -> float:
    """From 0 to 1: how near the best predicted gain is to the margin at which a build would take the twin."""
    queries = []
    for shape in (each.shape for each in kernel.launches):
        block = (shape.block[0], shape.block[1] * shape.block[2])
        waves = math.prod(shape.grid) / (gpu.sm_count * resident_blocks(gpu, math.prod(block)))
        queries.append(Query(gpu, block, waves, kernel.features or None))
    best = model.estimate(kernel.tokens, queries).speedups.max(axis=1)
    return float(np.exp(-np.abs(np.log(best / MARGIN_ESTIMATED)) / _WIDTH_OF_DOUBT).mean())


def by_information(
    features: Sequence[dict[str, float]], doubts: Sequence[float], measured: Collection[int]
) -> list[int]:
    """Positions. The next is always the one farthest from all that are measured or come before it.

    Doubt up to doubles a distance. Features count by rank, so that no outlier sets the scale. The measured come last.
    """
    names = sorted({name for each in features for name in each})
    table = np.array([[each.get(name, 0) for name in names] for each in features]).reshape(len(features), len(names))
    points, weights = np.asarray(rankdata(table, axis=0), np.float32), 1 + np.array(doubts)
    is_measured = np.isin(np.arange(len(features)), list(measured))
    return _farthest_first(points, weights, ~is_measured, measured) + _farthest_first(points, weights, is_measured, ())


def _farthest_first(
    points: NDArray[np.float32], weights: NDArray[np.float64], is_open: NDArray[np.bool_], known: Collection[int]
) -> list[int]:
    is_open, order = is_open.copy(), []
    nearest = np.full(len(points), len(points) * math.sqrt(points.shape[1] + 1))  # farther than any two are apart
    for position in known:
        nearest = np.minimum(nearest, np.linalg.norm(points - points[position], axis=1))
    while is_open.any():
        # Doubt also orders kernels that have the same features.
        position = int(np.argmax(np.where(is_open, (nearest + 1) * weights, -1)))
        order.append(position)
        is_open[position] = False
        nearest = np.minimum(nearest, np.linalg.norm(points - points[position], axis=1))
    return order
