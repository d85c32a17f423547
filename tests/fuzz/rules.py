"""Decides whether a tree is a valid kernel whose results do not depend on the order of its threads.

The generator keeps only statements that pass, and the shrinker only candidates that do. The rules err towards no.
"""

import functools
import re
from dataclasses import dataclass, field

from tests.fuzz.tree import LEVEL_OF_HOLE, Access, Event, Kind, Level, Node

_LOCAL_NAME = re.compile(r"(?<![.\w])(?:[a-z]\d+|id|rank|threads|own|alias|board|mask|team|tile)\b")
_COMPATIBLE = [
    {Access.WRITE_OWN},
    {Access.WRITE_OWN, Access.READ_OWN},
    {Access.READ_OWN},
    {Access.READ_OWN, Access.READ_ANY},
    {Access.READ_ANY},
    {Access.ADD_ANY},
]
_FUNCTIONS = (Kind.LAMBDA, Kind.FUNCTION)


class Invalid(Exception):
    pass


class Race(Invalid):
    """A barrier may mend it."""


def problem(body: Node) -> Invalid | None:
    try:
        _Checker().statement(body, set())
    except Invalid as error:
        return error
    return None


@functools.lru_cache(maxsize=4096)
def _names_in(text: str) -> frozenset[str]:
    return frozenset(_LOCAL_NAME.findall(text))


@dataclass
class _Region:
    """A compound statement that is being checked."""

    kind: Kind
    targets: tuple[str, ...]
    level: Level = Level.BLOCK
    arriving: set[Event] = field(default_factory=set)
    """Unfenced accesses of the threads that jumped to its end."""


class _Checker:
    def __init__(self) -> None:
        self._regions: list[_Region] = []
        self._unfenced: set[Event] = set()
        self._departed = Level.BLOCK
        """The smallest groups in which threads may have left the kernel."""

    @property
    def _control(self) -> Level:
        return max((region.level for region in self._regions), default=Level.BLOCK)

    def statement(self, node: Node, names: set[str]) -> None:
        if node.kind is Kind.BLOCK:
            declared = [name for child in node.children if child.kind is Kind.STATEMENT for name in child.declares]
            if len(declared) != len(set(declared)):
                raise Invalid("a name is declared twice")
            inner = set(names)
            for child in node.children:
                self.statement(child, inner)
        elif node.kind is Kind.STATEMENT:
            self._evaluate(node, names)
            names.update(node.declares)
        elif node.kind is Kind.JUMP:
            self._jump(node.targets[0])
        else:
            self._compound(node, names)

    def _evaluate(self, node: Node, names: set[str]) -> Level:
        if missing := _names_in(node.text).difference(names, node.declares) | set(node.requires) - names:
            raise Invalid(f"{min(missing)} is not declared")
        level = node.level
        for hole, child in zip(node.holes, node.children, strict=True):
            if child.kind is not Kind.BLOCK:
                operand = self._evaluate(child, names)
                if operand > LEVEL_OF_HOLE.get(hole, Level.THREAD):
                    raise Invalid("a value diverges where it must not")
                level = level if node.is_vote else max(level, operand)
        if node.needs < Level.THREAD and self._control > node.needs:
            raise Invalid("not all of the group get here")
        if node.needs is Level.WARP and self._departed is Level.THREAD:
            raise Invalid("lanes have left the warp")
        for event in node.events:
            self._record(*event)
        return level

    def _record(self, access: Access, storage: str) -> None:
        if access is Access.BARRIER:
            self._unfenced = set()
            return
        if access is Access.LEAVE:
            self._departed = Level.THREAD
            return
        if access is Access.FILL:
            if max(self._control, self._departed) > Level.BLOCK:
                raise Invalid("some slots stay unwritten")
            access = Access.WRITE_OWN
        if any(where == storage and {access, other} not in _COMPATIBLE for other, where in self._unfenced):
            raise Race(storage)
        self._unfenced.add((access, storage))

    def _jump(self, target: str) -> None:
        for region in reversed(self._regions):
            if target in region.targets:
                region.level = self._control
                region.arriving |= self._unfenced
                return
            if region.kind in _FUNCTIONS:
                raise Invalid(f"{target} would leave a function")
        if target != "return":
            raise Invalid(f"{target} has nowhere to go")
        self._departed = max(self._departed, self._control)

    def _compound(self, node: Node, names: set[str]) -> None:
        inner = {*node.declares, *(() if node.kind is Kind.FUNCTION else names)}
        region = _Region(node.kind, tuple(target for target in node.targets if target != "continue"))
        self._regions.append(region)
        # A second pass shows what one iteration does to the next.
        for _ in range(2 if node.kind in (Kind.LOOP, Kind.TAIL_LOOP) else 1):
            level = self._evaluate(node, names)
            if node.kind in (Kind.TAIL, Kind.TAIL_LOOP):
                self._departed = max(self._departed, level)
            else:
                region.level = max(region.level, level)
            for block in (child for child in node.children if child.kind is Kind.BLOCK):
                self._optional_block(block, inner, continues="continue" in node.targets)
        self._regions.pop()
        self._unfenced |= region.arriving

    def _optional_block(self, block: Node, names: set[str], *, continues: bool) -> None:
        iteration = _Region(Kind.BLOCK, ("continue",) if continues else (), arriving=set(self._unfenced))
        self._regions.append(iteration)
        self.statement(block, names)
        self._regions.pop()
        self._unfenced |= iteration.arriving
