"""Copies spans of a function's text, with replacements."""

import bisect
from collections.abc import Mapping
from typing import NamedTuple

from clangpass.frontend.source import Source
from clangpass.transform.code import Line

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
_OWN_NAME = ("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__")


class Text:
    def __init__(self, source: Source, start: int, end: int, name: str) -> None:
        self._source = source
        self.tokens = source.tokens(start, end)
        self._starts = [token.start for token in self.tokens]
        self._own_name = {token.start: (token.end, f'"{name}"') for token in self.tokens if token.text in _OWN_NAME}

    def inline(self, start: int, end: int, edits: Edits, wraps: Wraps | None = None) -> str:
        lines = self.lines(start, end, edits, wraps)
        return " ".join(line.text.strip() for line in lines if not line.text.lstrip().startswith("#"))

    def lines(self, start: int, end: int, edits: Edits, wraps: Wraps | None = None) -> list[Line]:
        """Broken and indented as the user wrote them."""
        source = self._source
        lines: list[Line] = []
        text, position, margin = "", source.position(start), self._indentation(start)
        done, after_directive = start, False
        closings: list[tuple[int, str]] = []
        for token in self.tokens[bisect.bisect_left(self._starts, start) : bisect.bisect_left(self._starts, end)]:
            if token.start < done:
                continue
            gap = source.text[done : token.start] if text else ""
            if "\n" in gap:
                here = source.position(token.start)
                if after_directive or token.kind == "directive" or here.line != position.line:
                    lines.append(Line(text, position))
                    text, position, gap = " " * max(source.column(token.start) - margin, 0), here, ""
            done, replacement = edits.get(token.start) or self._own_name.get(token.start) or (token.end, token.text)
            fitting = (each for each in (wraps or {}).get(token.start, ()) if done <= each.end <= end)
            if opened := [each for each in fitting if not (each.is_place and (token.start, each.end) == (start, end))]:
                replacement = (
                    " " * (text.endswith(":") and not gap) + "".join(each.before for each in opened) + replacement
                )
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
