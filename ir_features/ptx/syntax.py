"""The records that a PTX module is made of, and the parsing of one declaration or instruction."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from functools import lru_cache

from ir_features.errors import UnsupportedPtx

SPACES = ("reg", "param", "global", "const", "shared", "local", "tex")
NAME = r"[\w$%]+"
NAME_IN_OPERAND = re.compile(r"(?<![\w.$%])[%A-Za-z_$][\w$]*(?:\.[xyz]\b)?")

_QUALIFIER = re.compile(r"\s*\.([\w:]+)(?:\s*\((.*?)\)|\s+(\d\w*))?")
_DECLARATOR = re.compile(rf"({NAME})\s*(?:<\s*(\d+)\s*>)?\s*((?:\[[^\]]*\]\s*)*)(?:=(.*))?", re.S)
_TYPE = re.compile(r"(?:[bsuf]|bf)(\d+)(x2)?|pred|texref|samplerref|surfref")
_INSTRUCTION = re.compile(rf"(?:@\s*(!?)\s*({NAME})\s+)?(\w+)((?:\s*\.[\w:]+)*)(.*)", re.S)
_SEPARATORS = re.compile(r"[,(){}\[\]]")


@dataclass(frozen=True, slots=True)
class Variable:
    """A declaration in any state space. `shape` holds 0 for an extent that is left open."""

    name: str
    space: str
    type: str
    lanes: int = 1
    shape: tuple[int, ...] = ()
    declared_alignment: int = 0
    linkage: str = ""
    initializer: str = ""
    register_count: int | None = None  # the 8 of `%r<8>`

    @property
    def element_bytes(self) -> int:
        """Size of one scalar. Opaque types are 64-bit handles."""
        match = _TYPE.fullmatch(self.type)
        if not match or not match[1]:
            return 1 if self.type == "pred" else 8
        return int(match[1]) // 8 * (2 if match[2] else 1)

    @property
    def initial_values(self) -> list[str]:
        """The initializer's scalars in order, with the nesting dropped."""
        return split_operands(self.initializer.replace("{", "").replace("}", ""))

    @property
    def size(self) -> int:
        if 0 in self.shape and self.initializer:
            return self.element_bytes * len(self.initial_values)
        return self.element_bytes * self.lanes * math.prod(self.shape)

    @property
    def alignment(self) -> int:
        return self.declared_alignment or self.element_bytes * self.lanes


@dataclass(eq=False, slots=True)
class Scope:
    """One `{ }` block. Inline assembly reuses its names, so they only mean something within a scope."""

    number: int
    parent: Scope | None = None
    declarations: dict[str, Variable] = field(default_factory=dict)
    register_ranges: dict[str, Variable] = field(default_factory=dict)
    labels: set[str] = field(default_factory=set)
    branch_targets: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def find(self, name: str) -> tuple[Scope, Variable] | None:
        """The innermost declaration of a register or variable."""
        if name in self.declarations:
            return self, self.declarations[name]
        if self.register_ranges:
            for cut in range(len(name.rstrip("0123456789")), len(name)):
                family = self.register_ranges.get(name[:cut])
                if family and int(name[cut:]) < (family.register_count or 0):
                    return self, family
        return self.parent.find(name) if self.parent else None

    def of_label(self, name: str) -> Scope | None:
        if name in self.labels or name in self.branch_targets:
            return self
        return self.parent.of_label(name) if self.parent else None


@dataclass(slots=True)
class Label:
    name: str
    scope: Scope = field(repr=False, compare=False)


@dataclass(slots=True)
class Instruction:
    """`guard` is "" or the predicate without its `@`, such as "%p1" or "!%p1"."""

    opcode: str
    modifiers: tuple[str, ...]
    operands: tuple[str, ...]
    guard: str
    scope: Scope = field(repr=False, compare=False)
    location: tuple[int, int] | None = None  # index into Module.files and line, under -lineinfo
    comment: str = ""

    @property
    def mnemonic(self) -> str:
        return ".".join((self.opcode, *self.modifiers))

    @property
    def names(self) -> tuple[str, ...]:
        """Those in its operands."""
        return names_in(" ".join(self.operands))

    def __str__(self) -> str:
        guard = f"@{self.guard} " if self.guard else ""
        return f"{guard}{self.mnemonic} {', '.join(self.operands)}".rstrip()


def split_operands(text: str) -> list[str]:
    """Split at the commas that no bracket encloses."""
    if "{" not in text and "(" not in text and "[" not in text:
        return [part.strip() for part in text.split(",")] if text.strip() else []
    parts = []
    depth = start = 0
    for separator in _SEPARATORS.finditer(text):
        if separator[0] != ",":
            depth += 1 if separator[0] in "({[" else -1
        elif depth == 0:
            parts.append(text[start : separator.start()].strip())
            start = separator.end()
    return [*parts, text[start:].strip()]


@lru_cache(maxsize=1 << 14)  # a file's kernels and their twins have many lines in common
def parse_instruction(text: str) -> tuple[str, tuple[str, ...], tuple[str, ...], str]:
    """The first four fields of an Instruction."""
    match = _INSTRUCTION.fullmatch(text)
    if not match:
        raise UnsupportedPtx(f"cannot parse the PTX statement '{text}'")
    negation, predicate, opcode, suffixes, operands = match.groups()
    modifiers = tuple(suffixes.replace(".", " ").split())
    guard = negation + predicate if predicate else ""
    return opcode, modifiers, tuple(split_operands(" ".join(operands.split()))), guard


@lru_cache(maxsize=1 << 14)
def names_in(text: str) -> tuple[str, ...]:
    """Registers, variables, labels and functions."""
    return tuple(NAME_IN_OPERAND.findall(text))


@lru_cache(maxsize=1 << 10)
def parse_declaration(text: str) -> list[Variable]:
    """The variables of a statement such as `.reg .b32 a, b`; none if it declares nothing, like `.pragma`."""
    space = element = linkage = ""
    lanes, alignment, position = 1, 0, 0
    is_pointer = False  # what follows `.ptr` describes the target, not the parameter
    while qualifier := _QUALIFIER.match(text, position):
        word, position = qualifier[1], qualifier.end()
        if word in SPACES:
            space = space or word
        elif word in ("extern", "visible", "weak", "common"):
            linkage = word
        elif word == "ptr":
            is_pointer = True
        elif word == "align" and not is_pointer:
            alignment = int(qualifier[3], 0)
        elif word in ("v2", "v4", "v8"):
            lanes = int(word[1])
        elif _TYPE.fullmatch(word):
            element = word
    if not space:
        return []
    rest = text[position:].strip()
    variables = []
    for declarator in [rest] if rest.count("=") == 1 and rest.endswith("}") else split_operands(rest):
        match = _DECLARATOR.fullmatch(declarator)
        if not match:
            raise UnsupportedPtx(f"cannot parse the PTX declaration '{text[:200]}'")
        name, count, extents, initializer = match.groups("")
        shape = tuple(int(extent or "0", 0) for extent in re.findall(r"\[\s*(\w*)\s*\]", extents))
        registers = int(count) if count else None
        variables.append(
            Variable(name, space, element, lanes, shape, alignment, linkage, initializer.strip(), registers)
        )
    return variables
