"""The tree of a fuzzed kernel: pieces of CUDA with holes, and what the rules must know about each piece.

A hole says what fills it: `$v` any value, `$w` one that a warp agrees on, `$u` one that the block agrees on,
`$c` a condition, `$p` a place that only this thread uses, and `$b` a block of statements.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

HOLE = re.compile(r"\$([vwucpb])")
CONSTANTS = ("0u", "1u")
"""What the shrinker puts in place of values."""
BARE = "bare"
"""The text of a block that drops its braces around a lone jump or barrier."""
_SERIALS = itertools.count()


class Level(IntEnum):
    """The largest group of threads that agree on a value, or that take a path together."""

    BLOCK = 0
    WARP = 1
    THREAD = 2


HOLE_OF = {Level.BLOCK: "$u", Level.WARP: "$w", Level.THREAD: "$v"}
LEVEL_OF_HOLE = {"u": Level.BLOCK, "w": Level.WARP}


class Kind(Enum):
    VALUE = auto()
    PLACE = auto()
    STATEMENT = auto()
    JUMP = auto()
    BLOCK = auto()
    BRANCH = auto()
    LOOP = auto()
    LAMBDA = auto()
    FUNCTION = auto()
    TAIL = auto()
    """An `if` that ends the kernel. Threads that skip it have left, so it may hold barriers."""
    TAIL_LOOP = auto()


class Access(Enum):
    """How a thread touches storage that its block shares, in which each thread has a slot."""

    FILL = auto()
    """The first write. Every thread must make it."""
    WRITE_OWN = auto()
    READ_OWN = auto()
    READ_ANY = auto()
    ADD_ANY = auto()
    WRITE_ALONE = auto()
    BARRIER = auto()
    LEAVE = auto()
    """Some threads end here."""


Event = tuple[Access, str]
BARRIER: Event = (Access.BARRIER, "")


@dataclass(frozen=True)
class Node:
    text: str
    kind: Kind = Kind.STATEMENT
    level: Level = Level.BLOCK
    """How far its value or its condition diverges, its operands apart."""
    is_vote: bool = False
    """Its operands have no bearing on its level."""
    needs: Level = Level.THREAD
    """The group that must reach it together."""
    events: tuple[Event, ...] = ()
    """What it does after evaluating its operands."""
    declares: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    """What must have been declared, apart from the names in its text."""
    targets: tuple[str, ...] = ()
    """Where a jump goes, or which jumps a compound statement receives."""
    definition: str = ""
    """For a call of a generated helper, that helper. It holds the holes."""
    children: list["Node"] = field(default_factory=list)
    serial: int = field(default_factory=lambda: next(_SERIALS), compare=False)

    @property
    def holes(self) -> list[str]:
        return HOLE.findall(self.definition or self.text)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def size(self) -> int:
        return sum(1 for _ in self.walk())

    def render(self, definitions: list[str]) -> str:
        """Its CUDA. The helpers that it calls are added to `definitions`."""
        parts = (child.render(definitions) for child in self.children)
        if self.text == BARE and [each.kind is Kind.JUMP or BARRIER in each.events for each in self.children] == [True]:
            return next(parts)
        if self.kind is Kind.BLOCK:
            return "\n".join(["{", *parts, "}"])
        filled = HOLE.sub(lambda _: next(parts), self.definition or self.text)
        if not self.definition:
            return filled
        definitions.append(filled)
        return self.text


def value(text: str, level: Level = Level.BLOCK) -> Node:
    return Node(text, Kind.VALUE, level)
