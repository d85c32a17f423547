"""Copies spans of a function's text, with replacements."""

import bisect
from collections.abc import Mapping
from typing import Any, NamedTuple

from clangpass.frontend.lexer import Token
from clangpass.frontend.source import Source
from clangpass.transform.printing.code import Line

Edits = Mapping[int, tuple[int, str]]
"""For the offset of a token: where the replaced text ends, and what replaces it."""


class Wrap(NamedTuple):
    """Goes around an operand."""

    end: int
    before: str
    after: str
    is_place: bool = False
    """A place is left bare where it is copied by itself, since its address may be wanted."""


Wraps = Mapping[int, list[Wrap]]
"""By where they start, the longest first."""
_NONE: Mapping[int, Any] = {}
_OWN_NAME = ("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__")


class Text:
    def __init__(self, source: Source, tokens: list[Token], name: str) -> None:
        self._source, self.tokens = source, tokens
        self._starts = [token.start for token in self.tokens]
        self._own_name = {token.start: (token.end, f'"{name}"') for token in self.tokens if token.text in _OWN_NAME}

    def between(self, start: int, end: int) -> list[Token]:
        return self.tokens[bisect.bisect_left(self._starts, start) : bisect.bisect_left(self._starts, end)]

    def inline(self, start: int, end: int, edits: Edits) -> str:
        return self.joined(self.lines(start, end, edits))

    @staticmethod
    def joined(lines: list[Line]) -> str:
        return " ".join(line.text.strip() for line in lines if not line.text.lstrip().startswith("#"))

    def lines(self, start: int, end: int, edits: Edits, wraps: Wraps = _NONE, first: Edits = _NONE) -> list[Line]:
        """Broken and indented as the user wrote them. The `first` edits outrank the others."""
        source = self._source
        lines: list[Line] = []
        text, position = "", source.position(start)
        done, after_directive = start, False
        closings: list[tuple[int, str]] = []
        for token in self.between(start, end):
            if token.start < done:
                continue
            gap = source.text[done : token.start] if text else ""
            if "\n" in gap:
                here = source.position(token.start)
                if after_directive or token.kind == "directive" or here.line != position.line:
                    lines.append(Line(text, position))
                    text, position, gap = " " * max(source.column(token.start) - self._indentation(start), 0), here, ""
            edit = first.get(token.start) or edits.get(token.start) or self._own_name.get(token.start)
            done, replacement = edit or (token.end, token.text)
            if token.start in wraps:
                fitting = (each for each in wraps[token.start] if done <= each.end <= end)
                opened = [each for each in fitting if not (each.is_place and (token.start, each.end) == (start, end))]
                space = " " * bool(opened and text.endswith(":") and not gap)
                replacement = space + "".join(each.before for each in opened) + replacement
                closings += [(each.end, each.after) for each in opened]
            while closings and closings[-1][0] <= done:
                replacement += closings.pop()[1]
            would_merge = text[-1:].isalnum() and (replacement[:1].isalpha() or replacement[:1] == "_")
            text += (" " if gap or would_merge else "") + replacement
            after_directive = token.kind == "directive"
        return [*lines, Line(text, position)] if text else lines

    def _indentation(self, offset: int) -> int:
        line = self._source.text[offset - self._source.column(offset) : offset]
        return len(line) - len(line.lstrip())
