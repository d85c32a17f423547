"""Puts a launch's inputs into a device's memory."""

from dataclasses import dataclass
from typing import Protocol

from clangpass.tools.harness.contents import contents
from clangpass.tools.harness.harness import Dim, Launch
from clangpass.tools.harness.images import channels_of
from clangpass.tools.harness.layout import Image, Layout, Signature

_ALIGNMENT = 256
_CHUNK_BYTES = 2**20


class Device(Protocol):
    def allocate(self, size: int) -> int: ...
    def write(self, address: int, data: bytes) -> None: ...
    def variable(self, entry: str, name: str) -> int: ...
    def image(self, address: int, extent: Dim, channels: int, *, is_float: bool, is_surface: bool) -> int: ...


@dataclass(frozen=True)
class Placement:
    arguments: list[bytes]
    regions: dict[int, tuple[int, Layout]]
    """By the start of each allocation or variable: the address of its element 0, and an element's layout."""


def element_layouts(signature: Signature) -> dict[str, Layout]:
    """Of each buffer."""
    return {path: slot.target for path, slot in signature.slots.items() if slot.target}


def images_of(signature: Signature) -> dict[str, Image]:
    return {path: slot.image for path, slot in signature.slots.items() if slot.image}


def make_image(device: Device, path: str, image: Image) -> tuple[int, int]:
    """The address of its texels, and its handle."""
    layout, count = channels_of(path, image)
    address, is_float = device.allocate(layout.size * count), layout.slots[0].is_real
    return address, device.image(address, image.extent, image.channels, is_float=is_float, is_surface=image.is_surface)


def fill_image(device: Device, address: int, path: str, image: Image, launch: Launch) -> None:
    layout, count = channels_of(path, image)
    device.write(address, contents(layout, launch, {}, 0, count))


def place(device: Device, signature: Signature, launch: Launch) -> Placement:
    """Each buffer ends where its count says, so that the emulator catches an overrun by one element."""
    layouts = element_layouts(signature)
    pointers, regions = {}, {}
    for path, layout in layouts.items():
        buffer = launch.buffers[path]
        margin = -(-int(buffer.before) * layout.size // _ALIGNMENT) * _ALIGNMENT
        start = device.allocate(max(margin + int(buffer.count or 0) * layout.size, 1))
        pointers[path] = start + margin
        regions[start] = (start + margin, layout)
    for path, image in images_of(signature).items():
        address, pointers[path] = make_image(device, path, image)
        fill_image(device, address, path, image, launch)
        regions[address] = (address, channels_of(f"{path}[]", image)[0])
    for path, layout in layouts.items():
        before, count = int(launch.buffers[path].before), int(launch.buffers[path].count or 0)
        write_elements(device, path, layout, launch, pointers, range(-before, count))
    for variable in signature.variables:
        address = device.variable(signature.entry, variable.symbol)
        regions[address] = (address, variable.layout)
    return Placement(set_inputs(device, signature, launch, pointers), regions)


def write_elements(
    device: Device, path: str, layout: Layout, launch: Launch, pointers: dict[str, int], indices: range
) -> None:
    step = max(_CHUNK_BYTES // layout.size, 1)
    for first in indices[::step]:
        data = contents(layout, launch, pointers, first, min(step, indices.stop - first))
        device.write(pointers[path] + first * layout.size, data)


def set_inputs(device: Device, signature: Signature, launch: Launch, pointers: dict[str, int]) -> list[bytes]:
    """Writes the variables, and returns the arguments."""
    for variable in signature.variables:
        device.write(device.variable(signature.entry, variable.symbol), contents(variable.layout, launch, pointers))
    return [contents(parameter.layout, launch, pointers) for parameter in signature.parameters]
