"""Texture and surface objects. To C++ they are integers, so only their use in PTX tells them apart."""

import math
from collections.abc import Mapping
from dataclasses import replace

from clangpass.tools.harness.layout import Image, Input, Layout, Signature, Slot
from ir_features.ptx import Instruction

OPCODES = ("tex", "tld4", "suld", "sust")
_EXTENTS = {"1d": (16384, 1, 1), "2d": (192, 176, 1), "3d": (48, 40, 32), "a1d": (4096, 1, 8), "a2d": (96, 88, 8)}
_CHANNELS = 4


def image_for(instruction: Instruction) -> Image:
    """Every texel has four channels of 32 bits, which serves any fetch."""
    extent = next((_EXTENTS[each] for each in instruction.modifiers if each in _EXTENTS), _EXTENTS["2d"])
    is_surface = instruction.opcode.startswith("su")
    return Image(
        extent, _CHANNELS, "float32" if is_surface or instruction.modifiers[-2] == "f32" else "int32", is_surface
    )


def with_images(signature: Signature, images: Mapping[str, Image]) -> Signature:
    def marked(each: Input) -> Input:
        slots = tuple(replace(slot, image=images.get(slot.path)) for slot in each.layout.slots)
        return replace(each, layout=replace(each.layout, slots=slots))

    parameters, variables = (tuple(map(marked, group)) for group in (signature.parameters, signature.variables))
    return replace(signature, parameters=parameters, variables=variables)


def channels_of(path: str, image: Image) -> tuple[Layout, int]:
    """The layout of one channel, and how many there are."""
    return Layout(4, 4, (Slot(path, image.type),)), math.prod(image.extent) * image.channels
