"""A rehearsal runs chosen blocks of a launch, on buffers that are filled as they are touched. These are its records."""

import ctypes
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

PATTERNS = ("steps", "random", "ramp", "shuffle")
ENCODINGS = ("integer", "bool", "float16", "bfloat16", "float32", "float64")


class Depth(IntEnum):
    COUNT = 0
    REPEAT = 1
    """The launch also runs on the memory that it left. Nothing is counted."""
    RACES = 2
    """It is also searched for races and unset memory, and runs in reverse."""


class Recipe(ctypes.Structure):
    """One member of a lazy buffer's elements, which has `size` bytes at each of the rising `offsets` of an element.

    Its i-th instance is `bits + i * stride` under `steps`. The other patterns are those of a harness's fills: `bits` is
    their seed, and `scale` their range or step.
    """

    _fields_ = (
        ("pattern", ctypes.c_uint32),
        ("encoding", ctypes.c_uint32),
        ("size", ctypes.c_uint32),
        ("offset_count", ctypes.c_uint32),
        ("offsets", ctypes.POINTER(ctypes.c_uint32)),
        ("bits", ctypes.c_uint64),
        ("stride", ctypes.c_uint64),
        ("low", ctypes.c_double),
        ("scale", ctypes.c_double),
    )


@dataclass(frozen=True)
class Usage:
    """Of the allocation of `size` bytes at `start`. runtime/trials/census.cpp writes it."""

    start: int
    size: int
    low: int
    high: int
    places: int
    """Distinct addresses that were accessed."""
    stored_places: int
    """Those that were stored to, other than by atomics."""
    pitch: int
    """The greatest power of two by whose multiples they all lie apart; 0 if there is only one."""
    atomics: int
    is_read: bool
    fewest_blocks: int
    """That ran one of the instructions which touch it."""

    @property
    def is_written(self) -> bool:
        return bool(self.stored_places or self.atomics)


@dataclass(frozen=True)
class Rehearsal:
    """What it found beyond a survey. runtime/trials/rehearsal.cpp writes it."""

    usages: list[Usage] = field(default_factory=list)
    pages_filled: int = 0
    busy_threads: int = 0
    """Those that wrote to global memory, or were the first to read some place in it."""
    atomics: list[str] = field(default_factory=list)
    """The instructions."""
    counts: dict[str, Any] = field(default_factory=dict)
    """As under `--counts`, of the blocks that ran, with `typed` as a list."""
    basic_block_runs: list[int] = field(default_factory=list)
    repeats_alike: bool = True
    """A second run made the same accesses."""
    repeat_usages: list[Usage] = field(default_factory=list)
    depends_on_order: bool = False

    @classmethod
    def of(cls, record: dict[str, Any]) -> "Rehearsal":
        for key in ("usages", "repeat_usages"):
            record[key] = [Usage(**each) for each in record.get(key, ())]
        return cls(**record)
