"""A preprocessed file, and where in the user's files each of its bytes came from."""

import bisect
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from clangpass.frontend.lexer import Token, tokenize

_MARKER = re.compile(r'^# ([0-9]+) "((?:[^"\\\n]|\\.)*)"([ 0-9]*)\r?\n', re.MULTILINE)
_ESCAPE = re.compile(r"\\([0-7]{3}|.)")
_FREE_OPERATOR = re.compile(r"operator\b(?!\s*(\[|\(|=[^=]|->))")


@dataclass(frozen=True)
class Position:
    spelled_file: str
    """As the line marker spells it, escapes included."""
    line: int
    in_system_text: bool = False

    @property
    def file(self) -> str:
        unescaped = _ESCAPE.sub(lambda m: chr(int(m[1], 8)) if len(m[1]) == 3 else m[1], self.spelled_file)
        return os.fsdecode(unescaped.encode("latin-1"))

    def marker(self, *, as_system: bool = False) -> str:
        return f'# {self.line} "{self.spelled_file}"' + (" 3" if as_system or self.in_system_text else "")


class Source:
    def __init__(self, text: str, architecture: int = 0) -> None:
        self.text = text
        self.architecture = architecture
        """What it was preprocessed for, such as 90."""
        self.runtime_header_end: int | None = None
        """Where the `cuda_runtime.h` that nvcc includes first has ended."""
        self._offsets = [0]
        self._positions = [Position("<input>", 1)]
        self._system_files: set[str] = set()
        self.toolkit: str | None = None
        self._read_markers()

    @classmethod
    def read(cls, path: Path, architecture: int = 0) -> "Source":
        return cls(path.read_bytes().decode("latin-1"), architecture)

    def _read_markers(self) -> None:
        open_files: list[str] = []
        for match in _MARKER.finditer(self.text):
            file, flags = match[2], match[3].split()
            self._offsets.append(match.end())
            self._positions.append(Position(file, int(match[1]), "3" in flags))
            if "1" in flags:
                open_files.append(file)
                if "3" in flags:
                    self._system_files.add(file)
                if self.toolkit is None and file.endswith("/cuda_runtime.h"):
                    self.toolkit = file.removesuffix("cuda_runtime.h")
            elif "2" in flags and open_files:
                closed = open_files.pop()
                if self.runtime_header_end is None and closed == f"{self.toolkit}cuda_runtime.h":
                    self.runtime_header_end = match.end()

    def position(self, offset: int) -> Position:
        index = bisect.bisect_right(self._offsets, offset) - 1
        base = self._positions[index]
        line = base.line + self.text.count("\n", self._offsets[index], offset)
        return Position(base.spelled_file, line, base.in_system_text)

    def _file(self, offset: int) -> str:
        return self._positions[bisect.bisect_right(self._offsets, offset) - 1].spelled_file

    def in_toolkit(self, offset: int) -> bool:
        return self.toolkit is not None and self._file(offset).startswith(self.toolkit)

    def in_library(self, offset: int) -> bool:
        return self.in_toolkit(offset) or self._file(offset) in self._system_files

    @cached_property
    def has_own_operators(self) -> bool:
        """Apart from those that only a class can have."""
        return not all(self.in_library(each.start()) for each in _FREE_OPERATOR.finditer(self.text))

    def column(self, offset: int) -> int:
        return offset - self.text.rfind("\n", 0, offset) - 1

    def tokens(self, start: int, end: int) -> list[Token]:
        return tokenize(self.text, start, end)

    def spelling(self, start: int, end: int) -> str:
        """The tokens with no space between them, for comparing."""
        return "".join(token.text for token in self.tokens(start, end))

    def declarator_end(self, name_offset: int, end: int) -> int:
        """Where a parameter ends without its default."""
        depth = 0
        for token in self.tokens(name_offset, end):
            depth = max(depth + (token.text in ("(", "[")) - (token.text in (")", "]")), 0)
            if token.text == "=" and depth == 0:
                return token.start
        return end
