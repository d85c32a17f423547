"""Generated lines, each tied to the user's line that it stands for."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from clangpass.records.position import Position

INDENT = "  "


class Line(NamedTuple):
    text: str
    position: Position | None = None


class Code:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self._depth = 0

    def add(self, text: str, position: Position | None = None) -> None:
        self.extend([Line(text, position)])

    def extend(self, lines: list[Line]) -> None:
        self.lines += [Line(INDENT * self._depth + text if text else "", position) for text, position in lines]

    @contextmanager
    def block(self, header: str = "", position: Position | None = None) -> Iterator[None]:
        if header.startswith("else") and self.lines[-1].text.strip() == "}":
            self.lines.pop()
            header = f"}} {header}"
        self.add(f"{header} {{".lstrip(), position)
        self._depth += 1
        yield
        self._depth -= 1
        self.add("}")


def within(scopes: list[str], lines: list[Line]) -> list[Line]:
    return [*(Line(f"{scope} {{") for scope in scopes), *lines, *(Line("}") for _ in scopes)]
