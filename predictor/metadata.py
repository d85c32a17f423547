"""What a model file says about itself, in its ONNX metadata."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Literal, TypeVar

from predictor.candidates import CANDIDATES
from predictor.errors import ModelError
from predictor.query import LAUNCH_WIDTH, SHAPE_WIDTH
from predictor.vocabulary import TOKENS, VOCABULARY_VERSION

FORMAT_VERSION = 4
LAUNCH_WIDTHS = {2: SHAPE_WIDTH, FORMAT_VERSION: LAUNCH_WIDTH}
"""A model of format 2 is not told a launch's effort. So is one that learns from a corpus, which does not record it."""
Labels = Literal["estimated", "measured"]

_PREFIX = "clangpass."
_METADATA_FIELD = 14  # of ONNX's ModelProto
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Metadata:
    labels: Labels  # "measured" only if all of them were
    feature_names: tuple[str, ...]
    measured_sms: tuple[int, ...] = ()
    origin: str = ""
    measured_gpus: tuple[str, ...] = ()  # as predictor/gpus.py names them
    architecture: str = "cnn-bilstm-attention"
    format_version: int = FORMAT_VERSION
    candidates: tuple[str, ...] = CANDIDATES

    @property
    def launch_width(self) -> int:
        return LAUNCH_WIDTHS[self.format_version]

    def to_properties(self) -> dict[str, str]:
        fields = {
            "vocabulary_version": VOCABULARY_VERSION,
            "vocabulary": TOKENS,
            **asdict(self),
        }
        return {_PREFIX + key: json.dumps(value) for key, value in fields.items()}

    @classmethod
    def from_properties(cls, properties: Mapping[str, str]) -> "Metadata":
        if _PREFIX + "format_version" not in properties:
            raise ModelError("it is an ONNX file, but not a clangpass model")
        for kind, ours in (("format", list(LAUNCH_WIDTHS)), ("vocabulary", [VOCABULARY_VERSION])):
            theirs = _read(properties, f"{kind}_version")
            if not isinstance(theirs, int):
                raise ModelError(f"its {kind} version, {theirs!r}, is not a whole number")
            if theirs not in ours:
                raise ModelError(
                    f"its {kind} version is {theirs}, and this clangpass reads {' and '.join(map(str, ours))}"
                )
        if _read_list(properties, "vocabulary", str) != list(TOKENS):
            raise ModelError("it was trained on other tokens than this clangpass makes")
        candidates = tuple(_read_list(properties, "candidates", str))
        if candidates != CANDIDATES[: len(candidates)]:
            raise ModelError("it scores another list of candidates than this clangpass builds")
        labels = _read(properties, "labels")
        if labels not in ("estimated", "measured"):
            raise ModelError(f"its labels are {labels!r}, neither 'estimated' nor 'measured'")
        return cls(
            labels="measured" if labels == "measured" else "estimated",
            feature_names=tuple(_read_list(properties, "feature_names", str)),
            measured_sms=tuple(_read_list(properties, "measured_sms", int)),
            origin=str(_read(properties, "origin")),
            measured_gpus=tuple(_read_list(properties, "measured_gpus", str)),
            architecture=str(_read(properties, "architecture")),
            format_version=int(properties[f"{_PREFIX}format_version"]),
            candidates=candidates,
        )


def sealed(content: bytes) -> bytes:
    """Protocol buffers that are joined merge, so this adds one more entry of metadata: a checksum of all before it."""
    return content + _seal(content)


def is_intact(content: bytes) -> bool:
    length = len(_seal(b""))
    return content[-length:] == _seal(content[:-length])


def _seal(content: bytes) -> bytes:
    key, value = f"{_PREFIX}crc32".encode(), f"{zlib.crc32(content):08x}".encode()
    return _field(_METADATA_FIELD, _field(1, key) + _field(2, value))


def _field(number: int, value: bytes) -> bytes:
    return bytes([number << 3 | 2, len(value)]) + value


def _read(properties: Mapping[str, str], key: str) -> object:
    try:
        return json.loads(properties[_PREFIX + key])
    except (KeyError, ValueError):
        raise ModelError(f"its metadata entry '{key}' is missing or damaged") from None


def _read_list(properties: Mapping[str, str], key: str, kind: type[_Item]) -> list[_Item]:
    items = _read(properties, key)
    if not isinstance(items, list) or not all(isinstance(item, kind) for item in items):
        raise ModelError(f"its metadata entry '{key}' is not a list of {kind.__name__}")
    return items
