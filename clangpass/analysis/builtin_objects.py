"""clang's `threadIdx` is an empty class, whose `x` is no lvalue. A twin's is a struct, and some code could tell."""

import re
from collections.abc import Iterator

from clangpass.frontend import tree
from clangpass.frontend.lexer import closing_index
from clangpass.frontend.source import Source
from clangpass.frontend.tree import BUILTINS, Function, Kind, Node

_PLAIN_DECLTYPE = re.compile(r"\(\w+\.[xyz]\)")


def builtin_as_object(source: Source, function: Function, nodes: list[Node]) -> int | None:
    """The offset of the first such use among the function's nodes."""
    return next(_uses(source, function, nodes), None)


def _uses(source: Source, function: Function, nodes: list[Node]) -> Iterator[int]:
    bases = {node.base for node in nodes if isinstance(node, tree.Member)}
    for node in nodes:
        if isinstance(node, tree.Builtin) and node not in bases:
            yield node.start
        if _binds_reference(source, function, node) and any(map(_is_lvalue_in_a_twin, node.children)):
            yield node.start
    if function.body and source.text.find("decltype", function.body.start, function.body.end) >= 0:
        tokens = source.tokens(function.body.start, function.body.end)
        for index in (index for index, token in enumerate(tokens) if token.text.strip("_") == "decltype"):
            operand = [each.text for each in tokens[index + 1 : closing_index(tokens, index + 1) + 1]]
            if set(BUILTINS).intersection(operand) and not _PLAIN_DECLTYPE.fullmatch("".join(operand)):
                yield tokens[index].start


def _is_lvalue_in_a_twin(node: Node) -> bool:
    match node:
        case tree.Parenthesized(operand=inner) | tree.Binary(operator=",", right=inner):
            return _is_lvalue_in_a_twin(inner)
        case tree.Conditional():
            return any(map(_is_lvalue_in_a_twin, node.children[1:]))
        case tree.OtherExpr() | tree.InitializerList():
            return any(map(_is_lvalue_in_a_twin, node.children))
    return isinstance(node, tree.Member) and isinstance(node.base, tree.Builtin)


def _binds_reference(source: Source, function: Function, node: Node) -> bool:
    match node:
        case tree.Call():
            own = (each for each in node.callees if not source.in_library(each.offset))
            parameters = (each for callee in own for each in callee.parameters)
            return not node.callees or any(each.type.kind is Kind.REFERENCE for each in parameters)
        case tree.Variable():
            return node.type.kind is Kind.REFERENCE
        case tree.Return():
            return function.result.kind is Kind.REFERENCE
    return False
