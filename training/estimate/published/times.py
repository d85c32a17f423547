"""The published times. docs/training/cost-model.md credits each source.

A row of times.csv is one launch on one card. It makes a pair with the launch that its `against` names: in a sweep the
step before, and for a tiled, strided or wide variant the plain one. Every source repeats its launch, so data that fits
the L2 is taken to be there. These rows were taken, from these commits:

- gpu-benches, 1c36d50, `gpu-small-kernels/`, `gpu-stream/` and `gpu-strides/`: scaling 21,000 to 14 million doubles in
  blocks of 32, 64, 256 and 1,024; four streams at two blocks an SM, of 128, 512 and the most threads; reading the L1 at
  five strides and four block widths. Its `h200` levels off at 3.9 TB/s, and is taken for a GH200. Its small kernels on
  an A100 are left out, since that file's columns do not match the program. Its reads of the L1 are given in clocks for
  each load, and are scaled to a shorter loop.
- pmpp, a972fb5, `Performance-Tests-NvBench/*/BenchResults/`: batch times on the largest card of each architecture. Sums
  and products of matrices at three sizes; sweeps of the block for the tiled product, matrix times vector, and the 1D
  filter.
- kernel-tuner, 8eeb99e, `cachefiles/convolution_milo/` and `cachefiles/dedispersion_milo/`, with the kernels in
  `cache_scripts/` at 9a7dcca: convolution with and without shared memory, in blocks of 16x1, 32x4 and 16x16, with tiles
  of 2x1, 4x1, 1x4 and 2x2; dedispersion in two blocks, with tiles of 4x1 and 1x4.
- sgemm, 60cba6f, `README.md`: steps 1 to 6.
- leetcuda, cb6a049, the READMEs of `kernels/elementwise/` and `kernels/relu/`: every vector width, at the three square
  sizes and 4096x1024. It names only the architecture; the bandwidth and the size of the L2 point to an L20.
- lecture, ddc48d4, `lecture.md`: the three timed products with many blocks.
- babelstream, the comment of 11 July 2024: four streams, in floats against doubles over the same bytes. The kernels are
  taken to be those of BabelStream 5.0. The comment gives no size, so arrays of 1 GiB are assumed.
- how-to-optimize, 5d2def3, `README.md`: the three vector widths.
- reduction, 0a26e98, `README.md`: kernels 2 to 4, the first three that need one launch.
"""

import csv
from pathlib import Path
from typing import NamedTuple

from predictor.gpus import Gpu
from training.estimate.published.cards import CARDS

_TIMES = Path(__file__).with_name("times.csv")
# Each of LeetCUDA's launches is a call from Python, and none of its times is shorter than this.
_HOST_NS = {"leetcuda": 3600}


class Time(NamedTuple):
    source: str
    gpu: Gpu
    launch: str  # a program of kernels/, and its arguments
    ns: float
    against: int | None  # the position of the time that this one's speedup is over
    host_ns: float  # the shortest time that the source's timing loop can show


def load_times() -> list[Time]:
    with _TIMES.open(newline="") as file:
        rows = list(csv.DictReader(file))
    positions = {(row["source"], row["card"], row["launch"]): position for position, row in enumerate(rows)}
    return [
        Time(
            source=row["source"],
            gpu=CARDS[row["card"]],
            launch=row["launch"],
            ns=float(row["ns"]),
            against=positions[row["source"], row["card"], row["against"]] if row["against"] else None,
            host_ns=_HOST_NS.get(row["source"], 0),
        )
        for row in rows
    ]
