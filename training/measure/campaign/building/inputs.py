"""Turns a harness's launch into the parts and fields from which the timer makes the same bytes as `contents` does."""

import math
import struct
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from clangpass.tools.harness import harness
from clangpass.tools.harness.contents import contents, seed_of
from clangpass.tools.harness.layout import POINTER, Layout, Signature, Slot
from clangpass.tools.harness.placement import element_layouts
from training.measure.campaign.bundle import Field, Kind, Part, Pattern

_ALIGNMENT = 256
_MOST_AXES = 8
_MOST_PARTS = 1024
_PATTERNS = {"random": Pattern.RANDOM, "ramp": Pattern.RAMP, "shuffle": Pattern.SHUFFLE}


class Unsupported(Exception):
    """The message says what the timer cannot give a kernel."""


class Variable(NamedTuple):
    """One that the kernel's PTX declares."""

    symbol: str
    space: Literal["global", "const"]
    size: int


def parts_of(signature: Signature, launch: harness.Launch, variables: Mapping[str, Variable]) -> tuple[Part, ...]:
    """`variables` go by their symbols in the signature, if they are in it."""
    if any(slot.image for slot in signature.slots.values()):
        raise Unsupported("it takes a texture or a surface")
    pointers, end = {}, 0
    extents = []
    for path, layout in element_layouts(signature).items():
        before, count = int(launch.buffers[path].before), int(launch.buffers[path].count or 0)
        start, pointers[path] = end, end + _aligned(before * layout.size)
        end = _aligned(pointers[path] + count * layout.size) + _ALIGNMENT
        extents.append((start, end, pointers[path], layout, before, count))
    parts = []
    for start, stop, origin, layout, before, count in extents:
        first, last = origin - start - before * layout.size, origin - start + count * layout.size
        # A twin that writes just outside a buffer differs in these.
        guards = [_zeros(offset, size) for offset, size in ((0, first), (last, stop - start - last)) if size]
        fields = _fields(layout, launch, pointers, first, -before, before + count)
        parts.append(Part("buffer", start, stop - start, (*fields, *guards)))
    for parameter in signature.parameters:
        parts.append(Part("parameter", end, parameter.layout.size, tuple(_fields(parameter.layout, launch, pointers))))
        end += _aligned(parameter.layout.size)
    layouts = {each.symbol: each.layout for each in signature.variables}
    for name, (symbol, space, size) in variables.items():
        if name in layouts:
            parts.append(Part(space, end, size, tuple(_fields(layouts[name], launch, pointers)), symbol))
        elif space == "global":
            parts.append(Part(space, end, size, (_zeros(0, size)._replace(pattern=Pattern.KEPT),), symbol, True))
        end += _aligned(size)
    if len(parts) > _MOST_PARTS:
        raise Unsupported(f"it has more than {_MOST_PARTS} buffers, parameters and variables")
    return tuple(parts)


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def _zeros(offset: int, size: int) -> Field:
    return Field(offset, Kind.INTEGER, 1, Pattern.CONSTANT, 0, 0, 0, 0, ((size, 1),))


def _fields(
    layout: Layout, launch: harness.Launch, pointers: Mapping[str, int], offset: int = 0, first: int = 0, count: int = 1
) -> Iterator[Field]:
    """Of elements `first` onwards, which begin at `offset` in their part."""
    for slot in layout.slots if count else ():
        axes = _merged([(count, layout.size), *slot.repeats])
        if slot.size > 8 or len(axes) > _MOST_AXES:
            raise Unsupported(f"it takes numbers of more than 64 bits, or arrays of more than {_MOST_AXES} dimensions")
        pattern, base, step = _formula(slot, launch, pointers)
        index, seed = first * math.prod(length for length, _ in slot.repeats), seed_of(slot)
        yield Field(offset + slot.offset, _kind(slot), slot.size, pattern, index, seed, base, step, axes)


def _merged(axes: list[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """Each axis costs the GPU a division."""
    merged = axes[:1]
    for length, stride in axes[1:]:
        if merged[-1][0] == 1 or merged[-1][1] == length * stride:
            merged[-1] = (merged[-1][0] * length, stride)
        else:
            merged.append((length, stride))
    return tuple(merged)


def _kind(slot: Slot) -> Kind:
    special = {"bfloat16": Kind.BRAIN_FLOAT, "bool": Kind.BOOL}
    return special.get(slot.type, Kind.REAL if slot.is_real else Kind.INTEGER)


def _formula(slot: Slot, launch: harness.Launch, pointers: Mapping[str, int]) -> tuple[Pattern, int, int]:
    if slot.type == POINTER:
        if not slot.target:
            return Pattern.CONSTANT, 0, 0
        return Pattern.POINTER, pointers[slot.path], int(launch.buffers[slot.path].stride) * slot.target.size
    value = launch.values.get(slot.path, 0)
    if not isinstance(value, harness.Fill):
        alone = Layout(slot.size, 1, (replace(slot, offset=0, repeats=()),))
        return Pattern.CONSTANT, int.from_bytes(contents(alone, launch, {}), "little"), 0
    step = float(value.high) - float(value.low) if value.fill == "random" else float(value.step)
    low_bits, step_bits = struct.unpack("<QQ", struct.pack("<dd", float(value.low), step))
    return _PATTERNS[value.fill], low_bits, step_bits
