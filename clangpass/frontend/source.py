"""A preprocessed file, and where in the user's files each of its bytes came from."""

import bisect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from clangpass.frontend.lexer import Token, tokenize
from clangpass.records.position import Position

# Each pattern that searches a whole file starts with plain text, which makes it many times as fast.
_MARKER = re.compile(r'\n# ([0-9]+) "(.*)"([ 0-9]*)\r?(?=\n)')
_HEAD = re.compile(r'(?:\n|# [0-9]+ ".*\n)*?(?=# 1 ".*/(?:cuda_runtime|__clang_cuda_runtime_wrapper)\.h" 1)')
_GLOBAL = re.compile(r"__attribute__\(\(global\)\)")
_CCCL = re.compile(r"(.*/)(?:thrust/version\.h|cub/version\.cuh|cuda/std/__cccl/version\.h|cuda/std/detail/__config)")
_OPEN_LIBRARY = re.compile("/(cuda/std|thrust)/")
_CLANGS_FIRST = "runtime_wrapper.h"
_NEWLINE = re.compile("\n")
_FREE_OPERATOR = re.compile(r"operator\b(?!\s*(\[|\(|=[^=]|->))")


class Source:
    def __init__(self, text: str, architecture: int = 0, head: str = "") -> None:
        self.text = text
        self.head = head
        """The line markers that stood before the text. Without them, all files begin alike."""
        self.architecture = architecture
        """What it was preprocessed for, such as 90."""
        self.runtime_header_end: int | None = None
        """Where the header that the compiler includes first has ended."""
        self._offsets = [0]
        self._markers = [("1", "<input>", "")]
        self._line_ends: dict[int, list[int]] = {}
        self._positions: dict[int, Position] = {}
        self._system_files: set[str] = set()
        self.clang_headers: str | None = None
        """How the names of clang's own CUDA headers begin, where clang is the CUDA compiler."""
        self._more_toolkit: tuple[str, ...] = ()
        """That, and the folders of Thrust, CUB and libcu++, of which a project may have its own copy."""
        self.toolkit: str | None = None
        self._read_markers()

    @classmethod
    def read(cls, path: Path, architecture: int = 0) -> "Source":
        return cls.of(path.read_bytes(), architecture)

    @classmethod
    def of(cls, content: bytes, architecture: int = 0) -> "Source":
        text = content.decode("latin-1")
        cut = match.end() if (match := _HEAD.match(text)) else 0
        return cls(text[cut:], architecture, text[:cut])

    def _read_markers(self) -> None:
        open_files: list[str] = []
        first = None
        for match in _MARKER.finditer(f"\n{self.text}"):
            line, file, flags = match.groups()
            self._offsets.append(match.end())
            self._markers.append((line, file, flags))
            if "1" in flags:
                open_files.append(file)
                if "3" in flags:
                    self._system_files.add(file)
                if self.toolkit is None and file.endswith(f"/__clang_cuda_{_CLANGS_FIRST}"):
                    first, self.clang_headers = file, file.removesuffix(_CLANGS_FIRST)
                    self._more_toolkit += (self.clang_headers,)
                if self.toolkit is None and file.endswith("/cuda_runtime.h"):
                    first, self.toolkit = first or file, file.removesuffix("cuda_runtime.h")
                if file.endswith(("version.h", "version.cuh", "__config")) and (found := _CCCL.fullmatch(file)):
                    self._more_toolkit += tuple(f"{found[1]}{name}/" for name in ("thrust", "cub", "cuda/std"))
            elif "2" in flags and open_files:
                closed = open_files.pop()
                if self.runtime_header_end is None and closed == first:
                    self.runtime_header_end = match.end()

    def position(self, offset: int) -> Position:
        if offset not in self._positions:
            index = bisect.bisect_right(self._offsets, offset) - 1
            line, file, flags = self._markers[index]
            number = int(line) + self._newlines(self._offsets[index], offset)
            self._positions[offset] = Position(file, number, "3" in flags)
        return self._positions[offset]

    def _newlines(self, start: int, end: int) -> int:
        """Counted once for each marker, or a long file's positions would take quadratic time."""
        if start not in self._line_ends:
            following = bisect.bisect_right(self._offsets, start)
            stop = self._offsets[following] if following < len(self._offsets) else len(self.text)
            self._line_ends[start] = [each.start() for each in _NEWLINE.finditer(self.text, start, stop)]
        return bisect.bisect_left(self._line_ends[start], end)

    def _file(self, offset: int) -> str:
        return self._markers[bisect.bisect_right(self._offsets, offset) - 1][1]

    def in_toolkit(self, offset: int) -> bool:
        return self.toolkit is not None and self._file(offset).startswith((self.toolkit, *self._more_toolkit))

    def in_open_library(self, offset: int) -> bool:
        """libcu++ and Thrust, whose views and function objects are read as the user's own are."""
        return self.in_toolkit(offset) and bool(_OPEN_LIBRARY.search(self._file(offset)))

    def in_library(self, offset: int) -> bool:
        return self.in_toolkit(offset) or self._file(offset) in self._system_files

    @cached_property
    def kernel_marks(self) -> list[int]:
        """Where the user wrote `__global__`."""
        marks = _GLOBAL.finditer(self.text, self.runtime_header_end or len(self.text))
        return [each.start() for each in marks if not self.in_library(each.start())]

    def occurrences(self, word: str) -> Iterator[int]:
        for match in re.finditer(rf"{re.escape(word)}\b", self.text):
            if not re.match(r"\w", self.text[max(match.start() - 1, 0) : match.start()]):
                yield match.start()

    @cached_property
    def has_own_operators(self) -> bool:
        """Apart from those that only a class can have."""
        return not all(self.in_library(each.start()) for each in _FREE_OPERATOR.finditer(self.text))

    def column(self, offset: int) -> int:
        return offset - self.text.rfind("\n", 0, offset) - 1

    def statement_start(self, offset: int) -> int:
        """Just after the last `;` or brace before the offset."""
        return max(self.text.rfind(separator, 0, offset) for separator in ";{}") + 1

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
