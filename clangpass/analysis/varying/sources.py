"""What a value is made from, through whatever its variables are given anywhere in a function."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from clangpass.analysis.effects import is_place
from clangpass.frontend import tree
from clangpass.frontend.cuda_calls import hint_of
from clangpass.frontend.tree import Expr, Kind, Node, Variable

_Mark = TypeVar("_Mark")


class Sources:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self.given: dict[Variable, list[Expr]] = defaultdict(list)
        """Each variable's initialiser and assignments."""
        for node in nodes:
            if isinstance(node, Variable) and node.value:
                self.given[node].append(node.value)
            elif isinstance(node, tree.Assign) and (variable := variable_in(node.target)):
                self.given[variable].append(node)

    def parts_of(self, node: Node) -> Sequence[Node]:
        if isinstance(node, tree.Literal):
            return []
        return self.given.get(node.variable, []) if isinstance(node, tree.Name) else node.children


class Trace(Generic[_Mark]):
    """Gathers the marks of all that a value is made from. A node that it does not enter gives only its own."""

    def __init__(
        self,
        sources: Sources,
        marks: Callable[[Node], Iterable[_Mark]],
        enters: Callable[[Node], bool] = lambda _: True,
        enough: float = math.inf,
    ) -> None:
        """A value that has `enough` marks may lack the others."""
        self._sources, self._marks, self._enters, self._enough = sources, marks, enters, enough
        self._known: dict[Node, frozenset[_Mark]] = {}

    def of(self, root: Node) -> frozenset[_Mark]:
        if root not in self._known:
            self._gather(root)
        return self._known[root]

    def _gather(self, root: Node) -> None:
        """Variables may be made from each other, so marks flow on to their users until none is new."""
        found = {root: frozenset(self._marks(root))}
        users: dict[Node, list[Node]] = defaultdict(list)
        order = [root]
        for node in order:
            for part in self._parts(node):
                users[part].append(node)
                if part not in found:
                    found[part] = self._known[part] if part in self._known else frozenset(self._marks(part))
                    order.append(part)
        while order:
            node = order.pop()
            for user in (
                each for each in users[node] if len(found[each]) < self._enough and not found[node] <= found[each]
            ):
                found[user] |= found[node]
                order.append(user)
        self._known |= found

    def _parts(self, node: Node) -> Sequence[Node]:
        if node in self._known or not self._enters(node):
            return []
        if isinstance(node, tree.Name):
            return [node.variable]
        return self._sources.given.get(node, []) if isinstance(node, Variable) else self._sources.parts_of(node)


def index_of(node: Node) -> str | None:
    """Such as `threadIdx.x`, if it reads an index that coarsening can change."""
    if isinstance(node, tree.Member) and isinstance(node.base, tree.Builtin) and node.base.name.endswith("Idx"):
        return f"{node.base.name}.{node.name}" if node.name != "z" else None
    return None


def variables_in(node: Node) -> list[Variable]:
    """As the marks of a trace."""
    return [node.variable] if isinstance(node, tree.Name) else []


def variable_in(place: Node) -> Variable | None:
    """The thread's own variable that it is, or is a part of."""
    match place:
        case tree.Name() if not (place.variable.is_shared or place.variable.is_extern):
            return place.variable
        case tree.Parenthesized(operand=whole) | tree.Member(base=Expr() as whole, is_arrow=False):
            return variable_in(whole)
        case tree.Subscript() if place.base.type.kind is Kind.ARRAY:
            variable = variable_in(place.base)
            is_pointer = variable and variable.is_parameter and variable.type.kind is Kind.ARRAY
            return None if is_pointer else variable
    return None


def is_in_memory(node: Node) -> bool:
    """Apart from constants."""
    if isinstance(node, tree.Call):
        return bool(hint_of(node))
    if not isinstance(node, Expr) or node.type.kind is Kind.ARRAY or not is_place(node) or variable_in(node):
        return False
    root = root_of(node)
    return not (isinstance(root, tree.Builtin) or (isinstance(root, tree.Global) and root.type.innermost.is_const))


def root_of(place: Expr) -> Expr:
    while isinstance(place, tree.Member | tree.Subscript) and place.base:
        place = tree.unparenthesized(place.base)
    return place
