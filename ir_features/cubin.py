"""Each kernel's registers, stack, static shared memory and code size, read from a cubin."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from ir_features.elf import ElfFile
from ir_features.errors import InvalidBinary

_EM_CUDA = 190
_ENTRY_FLAG = 0x10  # in a symbol's st_other
_SIZED_FORMAT = 4  # an .nv.info record that carries a payload; the others hold their value in the header
_FRAME_SIZE = 0x11
_REGISTER_COUNT = 0x2F
_RESERVED_SHARED_BYTES = 1024


@dataclass(frozen=True)
class Resources:
    registers: int
    local_bytes: int  # the stack frame, spills included
    shared_bytes: int  # static only
    code_bytes: int = 0


def kernel_resources(cubin: bytes) -> dict[str, Resources]:
    """Resources by entry name. Raises InvalidBinary for anything but a cubin."""
    elf = ElfFile(cubin)
    if elf.machine != _EM_CUDA:
        raise InvalidBinary("the ELF file is not a cubin")
    values = {(attribute, symbol): value for attribute, symbol, value in _per_function(elf.contents(".nv.info"))}
    # From sm_90 on, a linked kernel's shared section starts with a part that belongs to the system.
    reserved = _RESERVED_SHARED_BYTES if ".nv.shared.reserved.0" in elf.sections else 0
    resources = {}
    for index, symbol in enumerate(elf.symbols(".symtab")):
        if symbol.is_defined and symbol.other & _ENTRY_FLAG and (_REGISTER_COUNT, index) in values:
            shared = elf.sections.get(f".nv.shared.{symbol.name}")
            resources[symbol.name] = Resources(
                registers=values[_REGISTER_COUNT, index],
                local_bytes=values.get((_FRAME_SIZE, index), 0),
                shared_bytes=max(shared.size - reserved, 0) if shared else 0,
                code_bytes=code.size if (code := elf.sections.get(f".text.{symbol.name}")) else 0,
            )
    return resources


def _per_function(info: bytes) -> Iterator[tuple[int, int, int]]:
    """The records of .nv.info that pair a symbol with a number, as (attribute, symbol index, value)."""
    position = 0
    while position + 4 <= len(info):
        record_format, attribute, size = struct.unpack_from("<BBH", info, position)
        position += 4
        if record_format == _SIZED_FORMAT:
            if size == 8:
                yield attribute, *struct.unpack_from("<II", info, position)
            position += size
