"""Gives each buffer of a kernel gigabytes of room on the emulator, which fills only the pages that a run touches."""

import ctypes
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from clangpass.tools.harness.contents import contents, seed_of
from clangpass.tools.harness.harness import Fill, Launch
from clangpass.tools.harness.layout import POINTER, Layout, Signature, Slot
from clangpass.tools.harness.placement import element_layouts, fill_image, images_of, make_image, set_inputs
from ir_features.emulator.bench import Bench
from ir_features.emulator.rehearsal import ENCODINGS, PATTERNS, Recipe, Usage

MAX_BUFFER_BYTES = 2 * 2**30
_ROOM_BEFORE = 64 * 2**20
_MOVE = 4096
_ROOM_IN_ALL = 96 * 2**30  # the emulator's address space is finite


class LazyInputs:
    def __init__(self, bench: Bench, signature: Signature) -> None:
        self._bench, self._signature = bench, signature
        self.layouts = element_layouts(signature)
        room = min(_ROOM_BEFORE + MAX_BUFFER_BYTES, _ROOM_IN_ALL // max(len(self.layouts), 1) // 2**20 * 2**20)
        self.starts = {path: bench.reserve(room) for path in self.layouts}
        self.pointers = {path: start + min(_ROOM_BEFORE, room // 2) for path, start in self.starts.items()}
        self._texels: dict[str, int] = {}
        for path, image in images_of(signature).items():
            self._texels[path], self.pointers[path] = make_image(bench, path, image)
        self._defined: dict[str, object] = {}

    def close(self) -> None:
        for start in self.starts.values():
            self._bench.release(start)

    @contextmanager
    def moved(self) -> Iterator[None]:
        """Meanwhile each buffer lies elsewhere in its room, each by another distance."""
        usual, self._defined = self.pointers, {}
        self.pointers = usual | {path: usual[path] - _MOVE * number for number, path in enumerate(self.starts, 1)}
        try:
            yield
        finally:
            self.pointers, self._defined = usual, {}

    def reach(self, usages: list[Usage]) -> dict[int, tuple[int, int]]:
        """For each allocation, the span that was touched, in bytes from its element 0."""
        origins = {start: self.pointers[path] for path, start in self.starts.items()}
        return {
            each.start: (each.low - origin, each.high - origin)
            for each in usages
            for origin in [origins.get(each.start, each.start)]
        }

    def arguments(self, launch: Launch) -> list[bytes]:
        """Also gives all memory the launch's contents."""
        for path, layout in self.layouts.items():
            values = [launch.values.get(slot.path, launch.buffers.get(slot.path)) for slot in layout.slots]
            if self._is_new(path, values):
                recipes = [self._recipe(slot, launch) for slot in layout.slots if _has_contents(slot)]
                self._bench.define(self.starts[path], self.pointers[path], layout.size, recipes)
        for path, image in images_of(self._signature).items():
            if self._is_new(path, launch.values[path]):
                fill_image(self._bench, self._texels[path], path, image, launch)
        return set_inputs(self._bench, self._signature, launch, self.pointers)

    def _is_new(self, path: str, values: object) -> bool:
        is_new = self._defined.get(path) != values
        self._defined[path] = values
        return is_new

    def _recipe(self, slot: Slot, launch: Launch) -> Recipe:
        offsets = _offsets(slot)
        encoding = ENCODINGS.index(slot.type if slot.type in ENCODINGS else "integer")
        recipe = Recipe(PATTERNS.index("steps"), encoding, slot.size, len(offsets), offsets)
        value = launch.values.get(slot.path)
        if isinstance(value, Fill) and not slot.image:
            recipe.pattern, recipe.bits, recipe.low = PATTERNS.index(value.fill), seed_of(slot), float(value.low)
            recipe.scale = float(value.high) - float(value.low) if value.fill == "random" else float(value.step)
        else:
            alone = Layout(slot.size, slot.size, (replace(slot, offset=0, repeats=()),))
            recipe.bits = int.from_bytes(contents(alone, launch, self.pointers), "little")
            recipe.stride = int(launch.buffers[slot.path].stride) * slot.target.size if slot.target else 0
        return recipe


def _has_contents(slot: Slot) -> bool:
    return slot.type != POINTER or bool(slot.target)


@functools.cache
def _offsets(slot: Slot) -> ctypes.Array[ctypes.c_uint32]:
    offsets = np.array([slot.offset])
    for length, stride in slot.repeats:
        offsets = np.add.outer(offsets, stride * np.arange(length)).ravel()
    return (ctypes.c_uint32 * len(offsets)).from_buffer_copy(offsets.astype(np.uint32).tobytes())
