"""What the two stages leave behind. It is all that a later compile of the same text needs."""

from dataclasses import dataclass

from clangpass.records.decision import Decision
from clangpass.records.outcome import Edited
from clangpass.stubs.hooked import Hooked


@dataclass(frozen=True)
class Planned:
    has_kernels: bool = False
    insertions: tuple[tuple[int, str], ...] = ()
    """Into the preprocessed file, in order."""
    edited: tuple[Edited, ...] = ()
    split_lines: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class Settled:
    decisions: list[Decision]
    hooked: list[Hooked]
    twin_names: set[str]
    """Of all that were compiled, in use or not."""
    listings: list[str]


def with_insertions(text: str, insertions: tuple[tuple[int, str], ...]) -> str:
    parts, done = [], 0
    for offset, inserted in insertions:
        parts += [text[done:offset], inserted]
        done = offset
    return "".join([*parts, text[done:]])
