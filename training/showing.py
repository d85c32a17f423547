"""Text for the terminal, Markdown that the docs hold as it is, and pictures."""

import io
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from clangpass.support.files import write_atomically


def say(line: str) -> None:
    print(line, flush=True)


def progress(line: str) -> None:
    """For a command whose standard output is a table."""
    print(line, file=sys.stderr, flush=True)


def shown(text: str) -> str:
    """Names come from users' files, and must not steer the terminal."""
    return "".join(each if each.isprintable() else "?" for each in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def table(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """`alignments` has `<` or `>` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = (zip(row, alignments, widths, strict=True) for row in rows)
    return [shown("".join(f"  {text:{side}{width}}" for text, side, width in row)).rstrip() for row in cells]


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The first column names the row, and the others are figures. It ends with its last line's end."""
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "".join("| " + " | ".join(shown(str(cell)).replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def write_figure(figure: Any, path: Path, dpi: int = 120) -> None:
    """One of matplotlib's, as PNG."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=dpi)
    write_atomically(path, picture.getvalue())
