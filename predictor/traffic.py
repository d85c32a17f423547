"""Names the pattern in a launch's traffic between SMs and memory partitions.

docs/studies/traffic.md defines the patterns.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from predictor.errors import ModelError
from predictor.runtime import onnxruntime, open_model

PATTERNS: tuple[str, ...] = (
    "column",
    "row",
    "row-and-column",
    "group",
    "diagonal",
    "stair",
    "split",
    "checkerboard",
    "uniform",
)
MEANINGS: dict[str, str] = {
    "column": "A few SMs carry the traffic: the grid has too few blocks, or a few blocks do most of the work. "
    "Spread the work over more blocks, unless the launch is too short to matter.",
    "row": "All SMs crowd onto a few partitions, through a small table, a counter or a stride that is a multiple of "
    "2 KiB. Pad the stride, or combine atomics in shared memory first; a small read-only table is cached and harmless.",
    "row-and-column": "All SMs crowd onto a few partitions, and a few SMs also do far more than the others. "
    "Look for a shared counter or table, and for blocks with extra work that could be shared out.",
    "group": "Only a part of the SMs has work: the grid has too few blocks, or many blocks leave at once. "
    "Use more and smaller blocks or a larger problem, and do not coarsen this launch.",
    "diagonal": "Each SM keeps to a few partitions and its neighbour to the next ones, as when blocks take small "
    "consecutive pieces of an array. This is harmless: the partitions share the load.",
    "stair": "Runs of neighbouring SMs use the same partition, because their blocks share data or take tiny pieces. "
    "This is mostly harmless; if the pieces are tiny, give each block more of them.",
    "split": "Each SM uses one half of the partitions, as when each block takes 1 KiB of an array. "
    "This is harmless: the halves share the load.",
    "checkerboard": "Neighbouring SMs use alternate partitions, because of interleaved data or of how small blocks "
    "fall on the SMs. This is harmless: the partitions share the load.",
    "uniform": "The traffic is spread over all SMs and all partitions, so there is no imbalance to fix. "
    "That does not say whether the accesses are coalesced.",
}

SHIPPED_TRAFFIC_MODEL = Path(__file__).with_name("models") / "traffic.onnx"
PARTITIONS = 8
CHANNELS = 3
INPUT_NAME, OUTPUT_NAME = "heat_maps", "probabilities"
FORMAT_VERSION = 1
VERSION_KEY, PATTERNS_KEY, ORIGIN_KEY = (f"clangpass.traffic.{key}" for key in ("format_version", "patterns", "origin"))


def heat_maps(matrix: NDArray[np.int64] | NDArray[np.float64]) -> NDArray[np.float32]:
    """[CHANNELS, partitions, SMs], from 0 to 1: cells by the largest, cells by their SM's largest, and SMs' totals."""
    peaks, totals = matrix.max(axis=0), matrix.sum(axis=0)
    # The second keeps a row visible beside a far heavier column.
    maps = matrix / peaks.max(), matrix / np.where(peaks > 0, peaks, 1), totals / totals.max()
    return np.array(np.broadcast_arrays(*maps), np.float32)


@dataclass(frozen=True)
class TrafficModel:
    origin: str
    """Where its labels came from."""
    _session: onnxruntime.InferenceSession

    @classmethod
    def load(cls, path: Path | None = None) -> "TrafficModel":
        """The model in `path`, or the shipped one."""
        return cls(*open_model(path or SHIPPED_TRAFFIC_MODEL, "traffic model", _checked_origin))

    def classify(self, matrix: ArrayLike) -> tuple[str, float] | None:
        """The likeliest pattern of sectors as [partitions, SMs], and its probability. None if there is no traffic."""
        sectors = np.asarray(matrix, np.float64)
        if not sectors.any():
            return None
        if sectors.ndim != 2 or len(sectors) != PARTITIONS:
            raise ValueError(f"a traffic matrix has {PARTITIONS} rows of SMs, not the shape {sectors.shape}")
        if not np.isfinite(sectors).all() or sectors.min() < 0:
            raise ValueError("a traffic matrix holds counts, which are finite and not negative")
        probabilities = self._session.run(None, {INPUT_NAME: heat_maps(sectors)[np.newaxis]})[0][0]
        return PATTERNS[probabilities.argmax()], float(probabilities.max())


def _checked_origin(session: onnxruntime.InferenceSession) -> str:
    properties: dict[str, str] = session.get_modelmeta().custom_metadata_map
    if VERSION_KEY not in properties:
        raise ModelError("it is an ONNX file, but not one of traffic patterns")
    if (version := properties[VERSION_KEY]) != str(FORMAT_VERSION):
        raise ModelError(f"its format version is {version}, and this clangpass reads version {FORMAT_VERSION}")
    if properties.get(PATTERNS_KEY, "").split() != list(PATTERNS):
        raise ModelError("it tells other patterns apart than this clangpass knows")
    if not properties.get(ORIGIN_KEY):
        raise ModelError("it does not say where its labels came from")
    return properties[ORIGIN_KEY]
