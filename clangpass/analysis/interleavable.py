"""Whether a function's statements can be taken apart, and its variables given to each copy."""

import functools
import itertools
import re

from clangpass.analysis import flow
from clangpass.analysis.completeness import is_complete
from clangpass.analysis.facts import Facts
from clangpass.frontend import tree
from clangpass.frontend.lexer import attributes
from clangpass.frontend.tree import BUILTINS, Expr, Kernel, Variable


def can_interleave(facts: Facts, *, has_results: bool) -> bool:
    """Without `has_results`, only a helper's last statement may return a value."""
    kernel = facts.kernel
    result = flow.final_result(kernel.body) if facts.caller else None
    for node in kernel.body.walk_own():
        match node:
            case tree.Jump(keyword="goto" | "label") | tree.OtherStmt(keyword="declaration"):
                return False
            case tree.Return(value=Expr() as value) if value is not result and not has_results:
                return False
            case tree.OtherExpr() if any(isinstance(inner, tree.Return | tree.Jump) for inner in node.walk_own()):
                return False
    return not kernel.pack_parameters and _is_all_in_sight(kernel)


def is_named_in_a_pragma(kernel: Kernel, variables: set[Variable]) -> bool:
    """There it could not be renamed for each copy."""
    words = {word for each in kernel.tokens if each.kind == "directive" for word in re.findall(r"\w+", each.text)}
    return any(each.name in words for each in variables)


@functools.lru_cache(maxsize=16)
def _is_all_in_sight(kernel: Kernel) -> bool:
    return is_complete(kernel.source, kernel.body) and _shows_shared_memory(kernel) and _shows_every_mention(kernel)


def _shows_shared_memory(kernel: Kernel) -> bool:
    """A variable that we took for a local would be given to each copy."""
    found = attributes([each for each in kernel.tokens if each.start >= kernel.body.start])
    shared = [node for node in kernel.function.nodes if isinstance(node, Variable) and node.is_shared]
    offsets = [tokens[0].start for name, tokens in found if name == "shared"]
    return all(any(each.start <= offset < each.name_offset for each in shared) for offset in offsets)


def _shows_every_mention(kernel: Kernel) -> bool:
    """libclang hides some, as in attributes. A hidden one could be an assignment."""
    variables = [node for node in kernel.function.nodes if isinstance(node, Variable)]
    watched = {*BUILTINS, *(each.name for each in variables)}
    shown = {each.name_offset + len(each.name) for each in variables}
    shown |= {node.end for node in kernel.body.walk() if isinstance(node, tree.Builtin | tree.Name)}
    return all(
        token.end in shown
        for before, token in itertools.pairwise(kernel.tokens)
        if token.text in watched and token.start > kernel.body.start and before.text not in (".", "->")
    )
