"""Generated lines, each tied to the user's line that it stands for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace

from clangpass.records.position import Position

INDENT = "  "


@dataclass(frozen=True)
class Line:
    text: str
    position: Position | None = None


class Code:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.size = 0
        self._depth = 0

    def add(self, text: str, position: Position | None = None) -> None:
        self.extend([Line(text, position)])

    def extend(self, lines: list[Line]) -> None:
        self.lines += [replace(line, text=INDENT * self._depth + line.text) if line.text else line for line in lines]
        self.size += sum(len(line.text) for line in lines)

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

    @contextmanager
    def late_block(self, header: Callable[[], str], position: Position | None = None) -> Iterator[None]:
        """Its header is known only after its body. With an empty one there is no block."""
        outer, self.lines, depth, self._depth = self.lines, [], self._depth, 0
        yield
        body, self.lines, self._depth, size = self.lines, outer, depth, self.size
        with self.block(text, position) if (text := header()) else nullcontext():
            self.extend(body)
        self.size = size + len(text)


def within(scopes: list[str], lines: list[Line]) -> list[Line]:
    return [*(Line(f"{scope} {{") for scope in scopes), *lines, *(Line("}") for _ in scopes)]
