"""Numbers expressions, so that two have the same number if they do the same to the same variables."""

from clangpass.frontend import tree
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Node


class Identities:
    """Whether they then have the same value depends on what happens between them."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._numbers: dict[object, int] = {}
        self._known: dict[Node, int] = {}

    def of(self, node: Node) -> int:
        if node not in self._known:
            self._known[node] = self._numbers.setdefault(self._structure(node), len(self._numbers))
        return self._known[node]

    def _structure(self, node: Node) -> object:
        match node:
            case tree.Name():
                return node.variable
            case tree.Parenthesized() | tree.Subscript() | tree.Conditional():
                label = ""
            case tree.Unary() | tree.Binary():
                label = node.operator
            case _:  # the tree shows neither a cast's type, a template's arguments nor a literal's digits
                label = self._source.spelling(node.start, node.end)
        return type(node), label, *map(self.of, node.children)
