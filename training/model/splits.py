"""Divides kernels among training, the calibration of the model's lower bounds, and testing."""

import zlib
from collections.abc import Sequence
from typing import Generic, Literal, NamedTuple, Protocol, TypeVar

from predictor import vocabulary

HoldOut = Literal["kernels", "families"]
FEWEST_TO_HOLD_OUT = 20
_PARTS = 20
_SHARES: dict[HoldOut, tuple[int, int]] = {"kernels": (2, 1), "families": (4, 2)}  # parts to test, and to calibrate
# What a respelling may add, drop or exchange.
_SPELLING = frozenset((*vocabulary.VARIABLES, *map(str, vocabulary.INTEGER_STEPS), "const", "float", "double"))


class Groupable(Protocol):
    @property
    def family(self) -> str: ...
    @property
    def tokens(self) -> list[str]: ...


K = TypeVar("K", bound=Groupable)


class Split(NamedTuple, Generic[K]):
    training: list[K]
    calibration: list[K]
    test: list[K]


def skeleton(tokens: Sequence[str]) -> str:
    """The same for a kernel and for each of its respellings: its body, without names, sizes or real types."""
    body = tokens[tokens.index("{") :] if "{" in tokens else tokens
    return " ".join(token for token in body if token not in _SPELLING)


def split(kernels: Sequence[K], hold_out: HoldOut = "kernels", seed: int = 0) -> Split[K]:
    """Kernels of one skeleton are on one side. By kernels, that depends on nothing else, so a corpus can grow."""
    sides: Split[K] = Split([], [], [])
    if len(kernels) < FEWEST_TO_HOLD_OUT:
        return sides._replace(training=list(kernels))
    to_test, to_calibrate = _SHARES[hold_out]
    families = sorted({each.family for each in kernels}, key=lambda name: zlib.crc32(f"{name}/{seed}".encode()))
    side_of: dict[str, list[K]] = {}
    for kernel in kernels:
        key = skeleton(kernel.tokens)
        part = zlib.crc32(key.encode()) % _PARTS
        if hold_out == "families":
            part = families.index(kernel.family) * _PARTS // len(families)
        side = sides.test if part < to_test else sides.calibration if part < to_test + to_calibrate else sides.training
        # Two families may write the same skeleton. It stays with the first.
        if side_of.setdefault(key, side) is side:
            side.append(kernel)
    return sides
