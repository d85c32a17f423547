"""The values and tests of a plan."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from clangpass.frontend.tree import Expr, Node


class Access(NamedTuple):
    """One load or store of the kernel's, as one copy makes it."""

    node: Expr
    copy: int


@dataclass(frozen=True)
class Written:
    """The kernel's own code, as one copy runs it."""

    node: Node
    copy: int = 0
    replaced: tuple[tuple[Node, "Term"], ...] = ()


@dataclass(frozen=True, eq=False)
class Local:
    """A variable or label of the twin's own. It gets a free name when it is printed."""

    role: str
    named_after: Node | None = None
    is_label: bool = False

    def each(self, count: int) -> "Each":
        return tuple(OfCopy(self, copy) for copy in range(count))


@dataclass(frozen=True)
class OfCopy:
    local: Local
    copy: int


@dataclass(frozen=True)
class Loaded:
    """What an access gave, whichever step made it."""

    access: Access


@dataclass(frozen=True)
class Passes:
    """Whether a condition of the kernel's comes out as `holds`."""

    condition: Written
    holds: bool = True


@dataclass(frozen=True)
class AllPass:
    """The same in every copy, for a condition with no side effect."""

    condition: Expr
    holds: bool


@dataclass(frozen=True)
class Not:
    term: "Term"


@dataclass(frozen=True)
class Joined:
    operator: str
    parts: "Each"


@dataclass(frozen=True)
class Support:
    """A call of a function in runtime_hook/*.cuh."""

    function: str
    arguments: "Each"


@dataclass(frozen=True)
class IfLive:
    """Evaluated only where all tests hold. Elsewhere its value is not used."""

    tests: "Each"
    term: "Term"


@dataclass(frozen=True)
class Argument:
    """As one argument, whatever commas it has."""

    value: Written


@dataclass(frozen=True)
class Syntax:
    """C++ that no pass looks into, with a `{}` for each part."""

    pattern: str
    parts: "Each" = ()


Term = Written | Local | OfCopy | Loaded | Passes | AllPass | Not | Joined | Support | IfLive | Argument | Syntax
Each = tuple[Term, ...]
Values = Mapping[Node, Each]
"""What stands for a piece of the kernel in each copy."""


def in_each(node: Node, count: int, values: Values | None = None) -> tuple[Written, ...]:
    found = [(each, values[each]) for each in _outermost(node, values)] if values else []
    return tuple(Written(node, copy, tuple((part, own[copy]) for part, own in found)) for copy in range(count))


def _outermost(root: Node, values: Values) -> Iterator[Node]:
    pending = [root]
    for node in pending:
        if node in values:
            yield node
        else:
            pending += node.children
