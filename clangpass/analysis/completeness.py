"""Checks that a function's tree accounts for its text.

After an error anywhere in a file, clang may drop a statement that depends on it and say nothing. Code that is rebuilt
from the tree would then lose that statement.
"""

from collections.abc import Iterator, Sequence

from clangpass.frontend import tree
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Node


def is_complete(source: Source, body: Node) -> bool:
    return all(_is_covered(source, node) for node in body.walk())


def _is_covered(source: Source, node: Node) -> bool:
    match node:
        case tree.Block():
            return _between(source, node, node.statements) == "{}"
        case tree.If():
            keywords = "ifconstexpr()" if node.is_constexpr else "if()"
            return _between(source, node, node.children) == keywords + ("else" if node.otherwise else "")
        case tree.Loop():
            return _between(source, node, node.children) in ("while()", "for(;)" if node.init else "for(;;)")
        case tree.DoLoop():
            return _between(source, node, node.children) == "dowhile();"
        case tree.ExprStmt():
            return _between(source, node, node.children) == ";"
        case tree.Return():
            return _between(source, node, node.children) == "return;"
        case tree.OtherStmt(keyword="null"):
            return source.spelling(node.start, node.end) == ";"
        case tree.Variable(value=None):
            return not {"=", "(", "{"} & set(_outside_bounds(source, node))
        case tree.Name():
            return source.text[node.start : node.end] == node.variable.name
    return True


def _outside_bounds(source: Source, variable: tree.Variable) -> Iterator[str]:
    depth = 0
    for token in source.tokens(variable.name_offset, variable.end):
        depth += (token.text == "[") - (token.text == "]")
        if not depth:
            yield token.text


def _between(source: Source, node: Node, parts: Sequence[Node]) -> str:
    """The node's tokens that none of the parts covers, pragmas aside."""
    edges = [node.start, *(edge for part in parts for edge in (part.start, part.end)), node.end]
    if edges != sorted(edges):
        return "overlap"
    gaps = zip(edges[::2], edges[1::2], strict=True)
    return "".join(token.text for gap in gaps for token in source.tokens(*gap) if token.kind != "directive")
