"""Text for the terminal."""

from collections.abc import Sequence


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
