"""A clone's local types, a twin's lambdas and a cloned constructor's arguments differ from the original's.

These functions find the code that could tell.
"""

import functools
import re

from clangpass.frontend import tree
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Origin

_TRAITS = re.compile(r"is_empty|is_convertible|convertible_to|default_constructible|default_initializable")
_TYPE_QUERY = r"(?:decltype|typeof|result_of|invoke_result)[^;{}]*"
_LOCAL_TYPES = ("class", "enum", "struct", "union")


@functools.lru_cache(maxsize=1)
def asks_about_captures(source: Source) -> bool:
    """Whether the user's code has a trait that tells a lambda with captures from one with none."""
    found = _TRAITS.finditer(source.text, source.runtime_header_end or 0)
    return not all(source.in_library(each.start()) for each in found)


def may_return_local_type(source: Source, origin: Origin) -> bool:
    """One that other code could name. A lambda's type is named only by asking for it."""
    function = origin.pattern
    assert function.body is not None
    start = next(each.start for each in origin.declarators if each.name_offset == function.offset)
    if not any(token.text == "auto" for token in source.tokens(start, function.offset)):
        return False
    if any(token.text in _LOCAL_TYPES for token in source.tokens(function.body.start, function.body.end)):
        return True
    query = re.compile(rf"{_TYPE_QUERY}\b{re.escape(function.name)}\b")
    has_lambda = any(isinstance(node, tree.NestedScope) for node in function.body.walk())
    return has_lambda and bool(query.search(source.text, function.offset))


def may_deduce_class(source: Source, origin: Origin, call: tree.Call) -> bool:
    """Whether the arguments of a class template's constructor may choose the class, as in `Sum s(x)`."""
    name, is_template, _ = origin.pattern.name.partition("<")
    if not (origin.pattern.is_constructor and is_template):
        return False
    name = re.escape(name)
    start = source.statement_start(call.start)
    is_bare = re.compile(rf"\b{name}\b(?!\s*<)").search(source.text, start, call.end)
    return bool(is_bare or re.search(rf"->\s*{name}\s*<[^;{{]*;", source.text))
