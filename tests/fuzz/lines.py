"""Line kernels: each thread loops over a row or a column of its own, through pointers that may overlap there.

No two threads touch one element, wherever the pointers lie. So any overlap is one that a twin must notice by itself.
"""

import math
import random
import re
from dataclasses import dataclass

from clangpass.records.variant import Variant
from tests.fuzz import formulas
from tests.fuzz.tree import Kind, Node

THEME = "lines"
_LENGTH = 32
"""Of the elements that one pointer reaches in a line. The pointers are less than so many apart."""
_BYTES = {"float": 4, "unsigned": 4, "double": 8, "unsigned short": 2}
_COUNTERS = ["int", "int", "int", "unsigned", "size_t", "long"]
_HEADS = [
    *["{t} {k} = 0; {k} < {n}; ++{k}"] * 5,
    "{t} {k} = 0; {n} > {k}; {k} = {k} + 1",
    "{t} {k} = 1; {k} <= {n}; {k}++",
    "{t} {k} = shift; {k} < {n}; {k} += 2",
    "{t} {k} = 0; {k} < {n}; {k} += h + 1",
    "{t} {k} = {n}; {k} > 0; --{k}",
    "int {k} = {n} - 1; {k} >= 0; {k} -= 1",
    "{t} {k} = i % 3; {k} < {n}; ++{k}",
]
_MOVING = ["k", "k", "k", "k", "k + 4", "k + 1", "k + shift", "2 * k", "13 - k", "k * h", "(k << 1) + 1", "(long)k + 8"]
_STANDING = ["0", "1", "4", "7", "shift", "count"]
_DIVIDING = [
    "table[(i / w) * w + i % w]",
    "table[i % w]",
    "table[i / (w * (h + 1)) + i % (w * (h + 1)) / w]",
    "Number((i - 8) / w * 5 + (i - 8) % w)",
    "Number(i / 4 % (count + 1))",
]


@dataclass(frozen=True)
class Lines:
    """A kernel's types, and where its lines lie."""

    number: str
    members: int
    """Of an element. With 0 it is a number."""
    index_type: str
    are_rows: bool

    def declarations(self) -> str:
        members = ", ".join(f"m{each}" for each in range(self.members))
        element = f"struct Element {{ Number {members}; }};" if members else "typedef Number Element;"
        return f"typedef {self.number} Number;\n{element}"

    @property
    def parameters(self) -> str:
        sizes = ", ".join(f"{self.index_type} {name}" for name in ("n", "w", "h", "shift"))
        return f"Element* a, Element* b, Element* c, const Number* table, {sizes}, int count, {formulas.PARAMETERS}"


@dataclass(frozen=True)
class Placement:
    starts: tuple[tuple[int, int], ...]
    """For each pointer: its buffer, and its place in a line."""
    spare_threads: int
    sizes: tuple[int, int, int, int]
    """w, h, shift and count."""

    def fields(self, lines: Lines, threads: int) -> list[list[object]]:
        """Those of the harness's `Shapes`."""
        n, size = max(threads - self.spare_threads, 1), _BYTES[lines.number]
        element, real = size * max(lines.members, 1), size * (lines.number in ("float", "double"))
        buffers = [*[n * self.sizes[0] * element] * 3, (n + 3 * self.sizes[0]) * size]
        views = [(buffer, start * element * (1 if lines.are_rows else n)) for buffer, start in self.starts]
        return [[*buffers], [*views, (3, 0)], [n, *self.sizes], [real] * 4]


def lines_of(chance: random.Random) -> Lines:
    number = chance.choice(["float", "float", "float", "unsigned", "unsigned", "double", "unsigned short"])
    members = chance.choice([2, 3, 4, 4, 6]) if chance.random() < 0.25 else 0
    return Lines(number, members, chance.choice(_COUNTERS), chance.random() < (0.2 if members else 0.65))


def placement_of(chance: random.Random, oddness: int) -> Placement:
    """From separate arrays of round sizes, to pointers that are a few elements apart."""
    starts = [(buffer, 0) for buffer in range(3)]
    if oddness:
        starts = [(chance.randrange(2), chance.choice([0, 0, 1, 2, 4, 4, 5, 8, 12, 16, 28])) for _ in starts]
    w = 2 * _LENGTH + chance.choice([0, 4] if oddness < 2 else [0, 1, 2])
    count = chance.choice([8, 9, 12, 13] if oddness < 2 else range(14))
    return Placement(tuple(starts), chance.choice([0, 0, 1, 5]), (w, chance.randrange(3), chance.randrange(4), count))


def variant_of(chance: random.Random, dimensions: int) -> Variant:
    thread = chance.choice([(1, 1), (1, 1), (2, 1), (4, 1), (4, 1), *[(1, 2), (2, 2)] * (dimensions > 1)])
    block = (2, 1) if chance.random() < 0.15 else (1, 1)
    layout = chance.choice([None, None, "adjacent"]) if math.prod(thread) > 1 else None
    return Variant(thread, block, layout, remaps=thread == (1, 1) or chance.random() < 0.35)


class LineWriter:
    def __init__(self, chance: random.Random, lines: Lines, dimensions: int) -> None:
        self._chance, self._lines, self._dimensions = chance, lines, dimensions

    def write(self) -> Node:
        chance = self._chance
        axes = chance.sample("xyz"[: self._dimensions], self._dimensions)
        index = ""
        for axis in axes:
            own = f"(blockIdx.{axis} * blockDim.{axis} + threadIdx.{axis})"
            own = f"(threadIdx.{axis} * gridDim.{axis} + blockIdx.{axis})" if chance.random() < 0.15 else own
            index = f"({index}) * (gridDim.{axis} * blockDim.{axis}) + {own}" if index else own
        writers = [self._loop] * 4 + [self._members] * (6 * bool(self._lines.members)) + [self._dividing]
        work = Node("", Kind.BLOCK, children=[chance.choice(writers)() for _ in range(chance.choice([1, 1, 2]))])
        guard = Node(f"const {self._lines.index_type} i = {index};\nif (i < n) $b", Kind.BRANCH, children=[work])
        return Node("", Kind.BLOCK, children=[guard])

    def _element(self, pointer: str, position: str) -> str:
        index = f"i * w + ({position})" if self._lines.are_rows else f"({position}) * n + i"
        return f"{pointer}[{index}]" if self._chance.random() < 0.85 else f"(*({pointer} + ({index})))"

    def _place(self, pointer: str, position: str) -> str:
        members = self._lines.members
        return self._element(pointer, position) + (f".m{self._chance.randrange(members)}" if members else "")

    def _update(self, target: str, loads: list[str]) -> str:
        chance = self._chance
        term = chance.choice(["{0}", "{0}", "{0} * table[k]", "{0} - {1}", "{0} * Number(gain) + {1}"])
        term = term.format(chance.choice(loads), chance.choice(loads))
        return chance.choice(["{0} += {1};", "{0} += {1};", "{0} = {0} - ({1});", "{0} = {1};"]).format(target, term)

    def _loop(self) -> Node:
        chance, pointers = self._chance, self._chance.sample("abc", 3)
        moving, stored = _MOVING, chance.choice([1, 1, 2])
        is_nested, has_local = chance.random() < 0.15, chance.random() < 0.25
        moving = [*moving, *["k + j", "2 * k + j"] * (4 * is_nested), *["at"] * (8 * has_local)]
        targets = [
            self._place(each, chance.choice(_STANDING if chance.random() < 0.65 else moving))
            for each in pointers[:stored]
        ]
        sources = pointers if chance.random() < 0.15 else pointers[stored:]
        loads = [self._place(each, chance.choice(moving if chance.random() < 0.85 else _STANDING)) for each in sources]
        statements = [self._update(each, loads) for each in targets]
        if chance.random() < 0.15:
            statements[0] = f"if ({chance.choice(['k != shift', 'k < h', f'{loads[0]} > table[k]'])}) {statements[0]}"
        if chance.random() < 0.1:
            statements.insert(chance.randrange(2), f"if (k == 9 + shift) {chance.choice(['break', 'continue'])};")
        counter = chance.choice(_COUNTERS)
        bounds = ["count"] * 5 + ["12", "8", f"(count / 2 + ({self._place(pointers[-1], '3')} > 1))"]
        bound = chance.choice(bounds)
        head = f"for ({chance.choice(_HEADS).format(t=counter, k='k', n=bound)})"
        head += " for (int j = 0; j < h; ++j)" * is_nested
        local = f"const {chance.choice(_COUNTERS)} at = k + {chance.choice(['0', '4', 'shift'])};\n" * has_local
        start = [f"{each} = 1;\n" for each in targets if not re.search(r"\b(k|at)\b", each) and chance.random() < 0.5]
        body = Node("", Kind.BLOCK, children=list(map(Node, statements)))
        return Node(f"{''.join(start)}{head} {{\n{local}$b\n}}", Kind.LOOP, children=[body])

    def _members(self) -> Node:
        chance, count = self._chance, self._lines.members
        target, *sources = (self._element(each, chance.choice(["0", "0", "shift"])) for each in chance.sample("abc", 3))
        statements = []
        for member in range(chance.randrange(2) * (count > 2), count):
            loads = [
                f"{chance.choice([target, *sources])}.m{chance.choice([member, chance.randrange(count)])}"
                for _ in range(2)
            ]
            statements.append(Node(self._update(f"{target}.m{member}", loads).replace("[k]", "[shift]")))
        return Node("", Kind.BLOCK, children=statements)

    def _dividing(self) -> Node:
        target = self._place(self._chance.choice("abc"), "0")
        if self._chance.random() < 0.3:
            rest = f"{self._lines.index_type} rest = i;\nconst int column = rest % w;\nrest /= w;\n"
            rest += "const int row = rest % (h + 1);"
            return Node(f"{{\n{rest}\n{target} = table[column] + Number(row);\n}}")
        return Node(f"{target} += {self._chance.choice(_DIVIDING)};")
