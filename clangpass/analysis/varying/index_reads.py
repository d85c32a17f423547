"""Which built-in indices a call reads, in its callees and in the default arguments that it leaves to them."""

from collections.abc import Iterator

from clangpass.frontend import tree
from clangpass.frontend.tree import GROUP_QUERIES, Expr, Function, Node

_NONE = frozenset[str]()


class IndexReads:
    """A lambda's reads count where it is written, since it captures the indices there."""

    def __init__(self) -> None:
        self._known: dict[Function, frozenset[str]] = {}

    def of_node(self, node: Node) -> frozenset[str]:
        """Without what its children read."""
        if isinstance(node, tree.Call):
            defaults = (self.within(each) for callee in node.callees for each in omitted_defaults(node, callee))
            return frozenset().union(*map(self.of_function, node.callees), *defaults)
        return frozenset(_direct(node)) if isinstance(node, tree.Builtin | tree.GroupQuery) else _NONE

    def within(self, root: Node) -> frozenset[str]:
        return frozenset().union(*map(self.of_node, root.walk()))

    def of_function(self, function: Function) -> frozenset[str]:
        if function not in self._known:
            self._known[function] = frozenset(name for node in _reachable_nodes(function) for name in _direct(node))
        return self._known[function]


def omitted_defaults(call: tree.Call, callee: Function) -> list[Expr]:
    return [each.value for each in callee.parameters[len(call.arguments) :] if each.value]


def _direct(node: Node) -> tuple[str, ...]:
    if isinstance(node, tree.Builtin):
        return (node.name,)
    return GROUP_QUERIES[node.name] if isinstance(node, tree.GroupQuery) else ()


def _reachable_nodes(function: Function) -> Iterator[Node]:
    pending = [function.body] if function.body and not function.is_lambda else []
    seen = set(pending)
    while pending:
        for node in pending.pop().walk():
            yield node
            for callee in node.callees if isinstance(node, tree.Call) else ():
                assert isinstance(node, tree.Call)
                for root in (None if callee.is_lambda else callee.body, *omitted_defaults(node, callee)):
                    if root and root not in seen:
                        seen.add(root)
                        pending.append(root)
