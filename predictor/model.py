"""Asks an ONNX model how much faster each candidate would be than the original kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from predictor import SHIPPED_MODEL
from predictor.candidates import CANDIDATES, factors_of
from predictor.errors import ModelError
from predictor.metadata import Metadata
from predictor.query import Query, feature_vector, feature_width, launch_matrix
from predictor.tokens import SEQUENCE_LENGTH, encode_tokens

if TYPE_CHECKING:
    from predictor.runtime import onnxruntime

__all__ = ["DEFAULT_MODEL", "INPUT_NAMES", "OUTPUT_NAMES", "Estimates", "Model", "Query"]

DEFAULT_MODEL = Path(SHIPPED_MODEL)
INPUT_NAMES = ("tokens", "launches", "features")
OUTPUT_NAMES = ("log_speedups", "log_lows")
UNSCORED = -0.5
"""The logarithm of the speedup that stands for a candidate which a model does not have."""

_COARSENS_Y = np.array([factors_of(candidate).coarsens_y for candidate in CANDIDATES])


class Estimates(NamedTuple):
    """Each is [queries, candidates]."""

    speedups: NDArray[np.float64]
    lows: NDArray[np.float64]
    """Nine in ten of the twins that it chose for kernels outside its training did better than this."""

    @property
    def is_sure(self) -> NDArray[np.bool_]:
        """That the twin is no slower than the original."""
        return self.lows >= 1


@dataclass(frozen=True)
class Model:
    path: Path
    metadata: Metadata
    _session: "onnxruntime.InferenceSession"

    @classmethod
    def load(cls, path: Path | None = None) -> "Model":
        """The model in `path`, or the shipped one."""
        from predictor.runtime import open_model  # a build whose answers are all in the cache needs no onnxruntime

        path = path or DEFAULT_MODEL
        return cls(path, *open_model(path, "model", _checked_metadata))

    def estimate(self, tokens: list[str], queries: Sequence[Query]) -> Estimates:
        # Hundreds of queries usually share one mapping of features.
        distinct = {id(query.features): query.features for query in queries}
        vectors = {key: feature_vector(self.metadata.feature_names, value) for key, value in distinct.items()}
        return self._run(tokens, launch_matrix(queries), [vectors[id(query.features)] for query in queries])

    def answer(
        self, tokens: list[str], launches: NDArray[np.float32], features: Mapping[str, float] | None
    ) -> Estimates:
        """For thousands of launches, as the rows that predictor.query makes."""
        return self._run(
            tokens, launches, np.tile(feature_vector(self.metadata.feature_names, features), (len(launches), 1))
        )

    def _run(self, tokens: list[str], launches: NDArray[np.float32], features: ArrayLike) -> Estimates:
        inputs = (
            np.array([encode_tokens(tokens)], np.int64),
            np.ascontiguousarray(launches[:, : self.metadata.launch_width]),
            np.asarray(features, np.float32),
        )
        try:
            logs = np.array(self._session.run(None, dict(zip(INPUT_NAMES, inputs, strict=True))), np.float64)
        except Exception as error:  # onnxruntime's errors have no common base
            raise ModelError(f"cannot use the model {self.path}: it failed to run ({error})") from None
        if not (np.abs(logs) < 50).all():
            raise ModelError(f"cannot use the model {self.path}: its scores are not numbers, or absurd")
        logs = np.pad(logs, ((0, 0), (0, 0), (0, len(CANDIDATES) - logs.shape[-1])), constant_values=UNSCORED)
        # A 1D launch has nothing to merge in y, whatever a model says.
        is_flat = launches[:, 0] == 0
        outputs = np.exp(np.where(np.outer(is_flat, _COARSENS_Y), np.minimum(logs, 0), logs))
        return Estimates(*outputs)


def _checked_metadata(session: "onnxruntime.InferenceSession") -> Metadata:
    metadata = Metadata.from_properties(session.get_modelmeta().custom_metadata_map)
    widths = (SEQUENCE_LENGTH, metadata.launch_width, feature_width(metadata.feature_names))
    expected = {name: [width] for name, width in zip(INPUT_NAMES, widths, strict=True)}
    expected |= {name: [len(metadata.candidates)] for name in OUTPUT_NAMES}
    actual = {port.name: port.shape[1:] for port in (*session.get_inputs(), *session.get_outputs())}
    if list(actual.items()) != list(expected.items()):
        raise ModelError(f"its inputs and outputs are {actual}, not {expected}")
    return metadata
