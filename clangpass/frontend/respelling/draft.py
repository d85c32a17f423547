"""One attempt at a plain kernel's body: its lines, its names, and the order in which it reads and writes.

An attempt is hopeful. It gives a variable no declaration until that turns out to be wrong; then it notes what it has
learnt, and raises `Again`.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, NoReturn, TypeVar

from clangpass.frontend.respelling.cursors import Unsupported
from clangpass.frontend.respelling.records import Again, Key
from clangpass.frontend.respelling.types import PlainType, Sort
from clangpass.frontend.respelling.values import COMMA, MEMORY, Cell, Value
from clangpass.frontend.tree import BUILTINS

_T = TypeVar("_T")
_MOST_STEPS = 40_000
Lesson = Literal["declared", "whole", "escaped", "kept", "taken"]
"""A cell that needs a declaration; an object that cannot be taken apart; a variable that a pointer reaches; a loop
or call that stays one; a name that means something outside the kernel."""
Lessons = set[tuple[Lesson, Key]]


class Line(NamedTuple):
    text: str
    offset: int
    """Of the user's statement that it comes from."""


@dataclass(eq=False)
class Block:
    """Lines that run together."""

    lines: list[Line] = field(default_factory=list)

    def indented(self) -> list[Line]:
        return [Line(f"  {each.text}", each.offset) for each in self.lines]


class Draft:
    def __init__(self, lessons: Lessons, offset: int) -> None:
        self._lessons = lessons
        self.offset = offset
        self.block = Block()
        self.lasting = Block()
        """Declarations of shared memory, which a helper has once however often it is called."""
        self._variables: dict[str, Key] = {}
        self._pointers: set[str] = set()
        self._owners: dict[Key, int] = {}
        """For a member or element, the home of the object that it was taken from."""
        self._accesses: list[tuple[str, bool]] = []
        """Storage, and whether it was written."""
        self._last_write: dict[str, int] = {}
        self._cells_read: list[tuple[Cell, Value, int]] = []
        self._changes = self._steps = 0

    def knows(self, lesson: Lesson, key: Key) -> bool:
        return (lesson, key) in self._lessons

    def learn(self, lesson: Lesson, key: Key) -> NoReturn:
        if self.knows(lesson, key):
            raise Unsupported(f"an object that has to be {lesson}")
        self._lessons.add((lesson, key))
        raise Again

    def step(self) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise Unsupported("too much code")

    def outer(self, text: str) -> str:
        """No variable may hide the names in it."""
        for name in re.findall(r"(?<![\w:])[A-Za-z_]\w*", text):
            if name in self._variables:
                self.learn("taken", name)
            self._lessons.add(("taken", name))
        return text

    def variable(self, key: Key, wanted: str, held: PlainType) -> Value:
        """Not yet declared."""
        stem = re.sub(r"__+", "_", re.sub(r"[^A-Za-z0-9_]", "", wanted).strip("_"))
        stem = stem if stem[:1].isalpha() and stem not in _KEYWORDS else f"own_{stem}".rstrip("_")
        names = (f"{stem}{number if number > 1 else ''}" for number in itertools.count(1))
        name = next(e for e in names if e not in self._variables and e not in BUILTINS and not self.knows("taken", e))
        self._variables[name] = key
        self._pointers |= {name} if held.sort is Sort.POINTER else set()
        innermost = held
        while innermost.element:
            innermost = innermost.element
        self.outer(innermost.name if innermost.sort is Sort.TOOLKIT else "")
        return Value(name, held, storage=MEMORY if self.knows("escaped", key) else name)

    def declare(self, key: Key, name: str, held: PlainType, value: Value | None = None) -> Value:
        variable = self.variable(key, name, held)
        self.add(f"{held.declare(variable.text)}{f' = {value.at(COMMA + 1)}' if value else ''};")
        return variable

    def expose(self, place: Value) -> None:
        """A pointer to it is made."""
        if not place.storage:
            raise Unsupported("the address of a temporary")
        root = re.match(r"\w*", place.text)
        is_inside = root and (root[0] == place.text or root[0] not in self._pointers)
        if root and is_inside and (owner := self._owners.get(self._variables.get(root[0], ""))) is not None:
            self.learn("whole", owner)  # the pointer may go on to its neighbours
        if place.storage != MEMORY:
            self.learn("escaped", self._variables[place.storage])

    def note_owner(self, part: Key | Value, home: int) -> None:
        self._owners[
            self._variables.get(part.text.partition(".")[0], part.text) if isinstance(part, Value) else part
        ] = home

    def insert(self, index: int, text: str) -> None:
        self.block.lines.insert(index, Line(text, self.offset))
        self._changes += 1

    def add(self, text: str) -> None:
        self.block.lines.append(Line(text, self.offset))
        self._changes += 1

    def add_block(self, head: str, block: Block, tail: str = "") -> None:
        offset = self.offset
        if head.startswith("else"):
            head = f"{self.block.lines.pop().text} {head}"
        self.add(f"{head} {{")
        self.block.lines += [*block.indented(), Line(f"}}{tail}", offset)]

    @contextmanager
    def apart(self) -> Iterator[Block]:
        """For lines that may not run, or may run again."""
        outer, offset, self.block = self.block, self.offset, Block()
        yield self.block
        self.block, self.offset = outer, offset

    @contextmanager
    def repeated(self) -> Iterator[None]:
        """A later turn sees what this one writes after it has read a cell."""
        start, first = self.time, len(self._cells_read)
        yield
        for cell, value, time in self._cells_read[first:]:
            if time <= start:
                self._check(cell, value, time)

    @property
    def time(self) -> int:
        return len(self._accesses)

    def note(self, storage: str, *, is_write: bool) -> None:
        if is_write:
            self._last_write[storage] = self.time
        self._accesses.append((storage, is_write))

    def loaded(self, value: Value) -> Value:
        if not value.storage:
            return value
        is_volatile = value.type.is_volatile
        self.note(value.storage, is_write=is_volatile)
        effects, costs = value.has_effects or is_volatile, value.is_costly or value.storage == MEMORY
        reads = value.reads | {value.storage}
        return replace(value, storage="", reads=reads, has_effects=effects, is_costly=costs, type=value.type.bare)

    def cell(self, key: Key, name: str, held: PlainType, value: Value | None, *, is_reference: bool = False) -> Cell:
        self.note("", is_write=False)
        return Cell(key, name, held, value, self.time, self.block, is_reference, f"cell {self.time}")

    def read(self, cell: Cell) -> Value:
        if cell.value is None:
            self.learn("declared", cell.key)
        self._check(cell, cell.value, cell.time)
        self._cells_read.append((cell, cell.value, cell.time))
        for each in (*cell.value.reads, cell.storage):
            self.note(each, is_write=False)
        return cell.value

    def write(self, cell: Cell, value: Value) -> None:
        if cell.block is not self.block:
            self.learn("declared", cell.key)
        self.note(cell.storage, is_write=True)
        cell.value, cell.time = value, self.time
        self._changes += 1

    def _check(self, cell: Cell, value: Value, time: int) -> None:
        if any(self._last_write.get(each, -1) >= time for each in value.reads):
            self.learn("declared", cell.key)

    def unordered(self, parts: Sequence[Callable[[], _T]], *, will_move: bool = False) -> list[_T]:
        """Evaluates operands. If any of them goes into a line of its own, their order must not matter."""
        results, times, changes = [], [self.time], self._changes
        for part in parts:
            results.append(part())
            times.append(self.time)
        if len(parts) > 1 and (will_move or changes != self._changes):
            made = [set(self._accesses[start:end]) for start, end in itertools.pairwise(times)]
            for one, other in itertools.permutations(made, 2):
                if any(is_write and {(each, True), (each, False)} & other for each, is_write in one):
                    raise Unsupported("operands whose order matters")
        return results


_KEYWORDS = frozenset(
    """alignas alignof and asm auto bool break case catch char class compl concept const constexpr continue default
    delete do double else enum explicit export extern false float for friend goto if inline int long mutable namespace
    new not nullptr operator or private protected public register requires return short signed sizeof static struct
    switch template this throw true try typedef typeid typename typeof union unsigned using virtual void volatile
    while xor""".split()  # noqa: SIM905
)
"""A name can become one by losing its underscores."""
