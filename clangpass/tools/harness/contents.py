"""The bytes of a launch's arguments, variables and buffers. An element depends on its path and index alone."""

import math
import zlib
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from clangpass.tools.harness.harness import Fill, Launch, Value
from clangpass.tools.harness.layout import POINTER, Layout, Slot

_SHUFFLED_RUN = 8


def contents(layout: Layout, launch: Launch, pointers: Mapping[str, int], first: int = 0, count: int = 1) -> bytes:
    """Elements `first` onwards. `pointers` has the address of element 0 of each buffer, and each image's handle."""
    data = np.zeros(count * layout.size, np.uint8)
    for slot in layout.slots if count else ():
        shape = (count, *(length for length, _ in slot.repeats))
        strides = (layout.size, *(stride for _, stride in slot.repeats))
        each = math.prod(shape[1:])
        indices = np.arange(first * each, (first + count) * each)
        if slot.image:
            values: NDArray[np.generic] = np.full(len(indices), pointers[slot.path], np.uint64)
        elif slot.type != POINTER:
            values = _encode(slot, _numbers(slot, launch.values.get(slot.path, 0), indices))
        elif slot.target:
            values = pointers[slot.path] + indices * (int(launch.buffers[slot.path].stride) * slot.target.size)
        else:
            continue
        np.ndarray(shape, values.dtype, data, slot.offset, strides)[...] = values.reshape(shape)
    return data.tobytes()


def seed_of(slot: Slot) -> int:
    return zlib.crc32(slot.path.encode())


def _numbers(slot: Slot, value: Value, indices: NDArray[np.int64]) -> NDArray[np.generic]:
    if not isinstance(value, Fill):
        return np.full(len(indices), np.uint64(value % 2**64) if isinstance(value, int) and not slot.is_real else value)
    low, seed = float(value.low), seed_of(slot)
    if value.fill == "random":
        return low + (float(value.high) - low) * (_scramble(indices, seed) >> np.uint64(11)) * 2.0**-53
    if value.fill == "shuffle":
        indices = indices ^ (_scramble(indices // _SHUFFLED_RUN, seed) % np.uint64(_SHUFFLED_RUN)).astype(np.int64)
    return low + float(value.step) * indices


def _scramble(indices: NDArray[np.int64], seed: int) -> NDArray[np.uint64]:
    """SplitMix64."""
    bits: NDArray[np.uint64] = (indices + (seed << 30)).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits ^ bits >> np.uint64(31)


def _encode(slot: Slot, numbers: NDArray[np.generic]) -> NDArray[np.generic]:
    """Numbers that the type cannot hold wrap, or become infinite, as a cast would make them."""
    with np.errstate(all="ignore"):
        if slot.type == "bfloat16":
            return (numbers.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
        if not slot.is_real and numbers.dtype.kind == "f":
            numbers = np.floor(numbers.astype(np.float64)).astype(np.int64)
        return numbers.astype(slot.type)
