"""What the model is told besides the source, and the numbers that it becomes. A change needs a new FORMAT_VERSION."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from predictor.errors import ModelError
from predictor.gpus import Gpu, resident_blocks

REGISTERS = "registers"
_OF_ACCESSES = ("{}s", "{}_bytes", "{}_sectors", "new_{}_bytes", "{}s_along_y")
_KINDS = ("uniform", "unit", "near", "far", "split", "indirect", "standing", "walking")
TRAITS = (
    *(each.format(access) for access in ("load", "store") for each in (*_OF_ACCESSES, *(f"{k}_{{}}s" for k in _KINDS))),
    *(f"{count}_left_{axis}" for count in ("loads", "sectors") for axis in ("x", "y", "block")),
    *("shared_accesses", "shared_left_x", "shared_left_y", "generic", "unknown_loops", "grid_stride"),
    *("may_remap", "sectors_left_turned", "ignores_threads", "stepping_loads", "atomics", "uniform_atomics"),
)
"""What the source shows of a kernel's accesses. docs/training/model.md defines them."""
SHAPE_WIDTH = 18
"""The first of a launch's numbers, which tell its shape and the GPU. A model of format 2 reads no others."""
LAUNCH_WIDTH = SHAPE_WIDTH + 4 + len(TRAITS)
_WAVES = 4
_MOST_LOG_FILL = 4


class Effort(NamedTuple):
    """What the source shows of one launch's work."""

    turns: float
    """Of a thread's loops, or 1."""
    fill: float
    """The bytes that the launch touches, over the size of the L2."""
    traits: tuple[float, ...]


@dataclass(frozen=True)
class Query:
    """One launch of the original kernel.

    A block with y == 1 is a 1D launch. `waves` is blocks / (sm_count * resident_blocks(gpu, threads)). `features` are
    the original's static features and, optionally, "registers"; None before there is PTX.
    """

    gpu: Gpu
    block: tuple[int, int]
    waves: float
    features: Mapping[str, float] | None = None
    effort: Effort | None = None

    def __post_init__(self) -> None:
        if min(self.block) < 1 or resident_blocks(self.gpu, self.block[0] * self.block[1]) == 0:
            raise ValueError(f"a block of {self.block[0]}x{self.block[1]} threads cannot be launched")
        if not 0 < self.waves < math.inf:
            raise ValueError(f"waves must be positive and finite, not {self.waves}")


def launch_matrix(queries: Sequence[Query]) -> NDArray[np.float32]:
    """A row for each query."""
    matrix = shape_columns([(each.gpu, each.block) for each in queries], [each.waves for each in queries])
    if known := [(row, each.effort) for row, each in enumerate(queries) if each.effort]:
        rows = [row for row, _ in known]
        matrix[rows] = with_efforts(matrix[rows], *zip(*(effort for _, effort in known), strict=True))
    return matrix


def shape_columns(blocks: Sequence[tuple[Gpu, tuple[int, int]]], waves: ArrayLike) -> NDArray[np.float32]:
    """Rows of launches whose effort is unknown."""
    matrix = np.zeros((len(blocks), LAUNCH_WIDTH), np.float32)
    matrix[:, :SHAPE_WIDTH] = np.reshape([_shape_vector(*each) for each in blocks], (-1, SHAPE_WIDTH))
    matrix[:, _WAVES] = np.log2(waves)
    matrix[:, _WAVES + 1] = np.minimum(matrix[:, _WAVES], 3)  # the range in which a twin runs short of blocks
    return matrix


def with_efforts(
    shapes: NDArray[np.float32], turns: ArrayLike, fill: ArrayLike, traits: ArrayLike
) -> NDArray[np.float32]:
    """Each of the three has a value for every row, or one for all."""
    matrix, log_turns = shapes.copy(), np.log2(np.maximum(turns, 1))
    matrix[:, SHAPE_WIDTH] = 1
    matrix[:, SHAPE_WIDTH + 1] = log_turns
    matrix[:, SHAPE_WIDTH + 2] = log_turns + matrix[:, _WAVES]
    matrix[:, SHAPE_WIDTH + 3] = np.log2(np.clip(fill, 2.0**-_MOST_LOG_FILL, 2.0**_MOST_LOG_FILL))
    matrix[:, SHAPE_WIDTH + 4 :] = np.log1p(traits)
    return matrix


@functools.cache
def _shape_vector(gpu: Gpu, block: tuple[int, int]) -> list[float]:
    """The launch at one wave, and the GPU, in logarithms: costs are products and ratios of these."""
    threads = block[0] * block[1]
    resident_threads = resident_blocks(gpu, threads) * threads
    sizes = (
        block[0],
        block[1],
        threads,
        1,  # the two columns of the waves
        1,
        resident_threads,
        gpu.sm_count,
        gpu.max_threads_per_sm,
        gpu.max_blocks_per_sm,
        gpu.clock_ghz,
        gpu.fp32_lanes_per_sm,
        gpu.fp64_lanes_per_sm,
        gpu.dram_latency_ns,
        gpu.bandwidth_gb_s / gpu.sm_count / gpu.clock_ghz,
        gpu.bandwidth_gb_s * gpu.dram_latency_ns / gpu.sm_count / resident_threads,
        gpu.bandwidth_gb_s / gpu.blocks_per_us / threads,
        gpu.max_blocks_per_sm * threads / gpu.max_threads_per_sm,
    )
    return [float(block[1] > 1), *map(math.log2, sizes)]


def feature_width(names: Sequence[str]) -> int:
    return len(names) + 3


def feature_vector(names: Sequence[str], features: Mapping[str, float] | None) -> list[float]:
    """Whether the features are known, whether the registers are, the registers, then the features; unknown is 0."""
    if features is None:
        return [0.0] * feature_width(names)
    if missing := [name for name in names if name not in features]:
        raise ModelError(f"the model needs IR features that were not computed: {', '.join(missing)}")
    values = [features.get(REGISTERS, 0), *(features[name] for name in names)]
    return [1.0, float(REGISTERS in features), *(math.copysign(math.log1p(abs(value)), value) for value in values)]
