"""Cuts a file's PTX down to what one kernel and its twins need."""

import re
from collections.abc import Collection

from ir_features.ptx import Variable, parse_module
from ir_features.ptx.syntax import NAME

_NAME = re.compile(NAME)
_HEADER = r"(?m)^(?:\.\w+\s+)?\.(?:entry|func)\b[^;{]*\{"


class Slicer:
    def __init__(self, text: str) -> None:
        self._text, self.module = text, parse_module(text)
        self._spans: dict[str, tuple[int, int]] = {}
        defined = {name: each for name, each in self.module.functions.items() if each.has_body}
        for header in re.finditer(_HEADER, text):
            name = next((each for each in _NAME.findall(header[0]) if each in defined), None)
            if name and text.startswith(defined[name].text, header.end()):
                self._spans[name] = (header.start(), header.end() + len(defined[name].text) + 1)

    def variables(self, entries: Collection[str]) -> list[Variable]:
        reached = self.module.reached_from(*entries).variables
        return [each for name, each in self.module.variables.items() if name in reached]

    def ptx(self, entries: Collection[str]) -> str:
        """Variables all stay, and so do the functions that they point to."""
        kept = self.module.reached_from(*entries, *self.module.variables, *self.module.aliases).functions
        pieces, done = [], 0
        for start, end in sorted(span for name, span in self._spans.items() if name not in kept):
            pieces.append(self._text[done:start])
            done = end
        text = "".join([*pieces, self._text[done:]])
        dropped = self._spans.keys() - kept
        declaration = r"(?m)^(?:\.\w+\s+)?\.(?:entry|func)\b[^;{]*;"
        text = re.sub(declaration, lambda match: match[0] * dropped.isdisjoint(_NAME.findall(match[0])), text)
        return re.sub(r"(?m)^[ \t]*(?://.*)?\n", "", text)
