"""What a value is made from, through whatever its variables are given anywhere in a function."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from clangpass.analysis.effects import is_place
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, Variable

Axis = tuple[str, str]
"""Such as `("threadIdx", "x")`."""


class Sources:
    def __init__(self, body: Node) -> None:
        self.given: dict[Variable, list[Expr]] = defaultdict(list)
        """Each variable's initialiser and assignments."""
        self._behind: dict[Variable, set[Variable]] = {}
        for node in body.walk_own():
            if isinstance(node, Variable) and node.value:
                self.given[node].append(node.value)
            elif isinstance(node, tree.Assign) and (variable := variable_in(node.target)):
                self.given[variable].append(node)

    def parts_of(self, node: Node) -> list[Node] | list[Expr]:
        if isinstance(node, tree.Literal):
            return []
        return self.given[node.variable] if isinstance(node, tree.Name) else node.children

    def of(self, root: Node, enters: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
        pending, seen, followed = [root], {root}, set()
        for node in pending:
            yield node
            key = node.variable if isinstance(node, tree.Name) else node
            if key not in followed and enters(node):
                new = [each for each in self.parts_of(node) if each not in seen]
                pending += new
                seen.update(new)
                followed.add(key)

    def variables_behind(self, root: Node) -> set[Variable]:
        found: set[Variable] = set()
        for name in (each for each in root.walk() if isinstance(each, tree.Name)):
            if name.variable not in self._behind:
                self._behind[name.variable] = {each.variable for each in self.of(name) if isinstance(each, tree.Name)}
            found |= self._behind[name.variable]
        return found


def axis_of(node: Node) -> Axis | None:
    """If it reads an index that coarsening can change."""
    if isinstance(node, tree.Member) and isinstance(node.base, tree.Builtin) and node.base.name.endswith("Idx"):
        return (node.base.name, node.name) if node.name != "z" else None
    return None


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
        return any(each.name == "__ldg" for each in node.callees)
    if not isinstance(node, Expr) or node.type.kind is Kind.ARRAY or not is_place(node) or variable_in(node):
        return False
    root = root_of(node)
    return not (isinstance(root, tree.Builtin) or (isinstance(root, tree.Global) and root.type.innermost.is_const))


def root_of(place: Expr) -> Expr:
    while isinstance(place, tree.Member | tree.Subscript) and place.base:
        place = tree.unparenthesized(place.base)
    return place
