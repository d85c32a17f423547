"""Just enough of 64-bit little-endian ELF to read cubins and host programs."""

import struct
from dataclasses import dataclass

from ir_features.errors import InvalidBinary

MAGIC = b"\x7fELF"
_SECTION = struct.Struct("<IIQQQQII")
_SYMBOL = struct.Struct("<IBBHQQ")
_DYNAMIC = struct.Struct("<QQ")
_DT_NEEDED = 1
_INFO_OFFSET, _WEAK_BINDING = 4, 0x20


@dataclass(frozen=True)
class Section:
    offset: int
    size: int
    link: int


@dataclass(frozen=True)
class Symbol:
    name: str
    other: int
    is_defined: bool


class ElfFile:
    def __init__(self, data: bytes) -> None:
        if data[:6] != MAGIC + b"\x02\x01":
            raise InvalidBinary("not a 64-bit little-endian ELF file")
        self._data = data
        try:
            self.machine: int = struct.unpack_from("<H", data, 0x12)[0]
            (table,) = struct.unpack_from("<Q", data, 0x28)
            entry_size, count, names_index = struct.unpack_from("<HHH", data, 0x3A)
            rows = [_SECTION.unpack_from(data, table + index * entry_size) for index in range(count)]
            self._by_index = [Section(*row[4:7]) for row in rows]
            names = [self._string(self._by_index[names_index], row[0]) for row in rows]
        except (struct.error, IndexError, ValueError) as error:
            raise InvalidBinary("the ELF file is cut short or damaged") from error
        self.sections = dict(zip(names, self._by_index, strict=True))

    def contents(self, name: str) -> bytes:
        """A section's bytes; none if the file lacks it."""
        section = self.sections.get(name)
        return self._data[section.offset : section.offset + section.size] if section else b""

    def symbols(self, table: str) -> list[Symbol]:
        return [
            Symbol(self._linked_string(table, name), other, section_index != 0)
            for name, _, other, section_index, _, _ in _SYMBOL.iter_unpack(self.contents(table))
        ]

    def with_weak_imports(self) -> bytes:
        """The same library, loadable although nothing defines some of the symbols that it refers to."""
        data, table = bytearray(self._data), self.sections[".dynsym"]
        for index, symbol in enumerate(self.symbols(".dynsym")):
            if symbol.name and not symbol.is_defined:
                info = table.offset + index * _SYMBOL.size + _INFO_OFFSET
                data[info] = data[info] & 0xF | _WEAK_BINDING
        return bytes(data)

    def needed_libraries(self) -> list[str]:
        entries = _DYNAMIC.iter_unpack(self.contents(".dynamic"))
        return [self._linked_string(".dynamic", value) for tag, value in entries if tag == _DT_NEEDED]

    def _linked_string(self, section: str, offset: int) -> str:
        return self._string(self._by_index[self.sections[section].link], offset)

    def _string(self, table: Section, offset: int) -> str:
        start = table.offset + offset
        return self._data[start : self._data.index(b"\0", start)].decode(errors="replace")
