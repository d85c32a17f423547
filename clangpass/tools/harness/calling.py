"""Turns an argument's bytes into a ctypes value that is passed as C++ would pass it to the kernel's host function."""

import ctypes
import functools
from typing import Any

from clangpass.tools.harness.layout import Layout, Signature

_REGISTER_BYTES = 8
_MOST_IN_REGISTERS = 16


def host_arguments(signature: Signature, arguments: list[bytes]) -> list[object]:
    """An empty class takes no place."""
    pairs = zip((each.layout for each in signature.parameters), arguments, strict=True)
    return [_host_argument(layout, data) for layout, data in pairs if layout.slots or layout.size > 1]


def arrived_intact(signature: Signature, arguments: list[bytes], received: bytes, offsets: list[int]) -> bool:
    """Whether the launch had these arguments. Padding may be lost on the way."""
    return all(
        received[start + index] == byte or not any(slot.covers(index) for slot in parameter.layout.slots)
        for parameter, data, start in zip(signature.parameters, arguments, offsets, strict=True)
        for index, byte in enumerate(data)
    )


def _host_argument(layout: Layout, data: bytes) -> object:
    if len(layout.slots) == 1 and layout.slots[0].size == layout.size < 4:  # the caller extends narrow integers
        return ctypes.c_int(int.from_bytes(data, "little", signed=layout.slots[0].type.startswith("int")))
    structure = _structure(layout)
    return structure.from_buffer_copy(data.ljust(ctypes.sizeof(structure), b"\0"))


@functools.cache
def _structure(layout: Layout) -> Any:
    """On x86-64, each eight bytes of a small value travel in a register that suits what they hold."""
    if layout.size > _MOST_IN_REGISTERS:
        word = ctypes.c_longdouble if layout.alignment > _REGISTER_BYTES else ctypes.c_uint64
        fields: list[Any] = [word * -(-layout.size // ctypes.sizeof(word))]
    else:
        fields = []
        for start in range(0, layout.size, _REGISTER_BYTES):
            inside = [slot for slot in layout.slots if any(map(slot.covers, range(start, start + _REGISTER_BYTES)))]
            is_real = bool(inside) and all(slot.type in ("float32", "float64") for slot in inside)
            fields.append(ctypes.c_double if is_real else ctypes.c_uint64)
    return type("Argument", (ctypes.Structure,), {"_fields_": [(f"part{i}", each) for i, each in enumerate(fields)]})
