"""What a lambda captures, in the order in which the compiler lays it out.

clang captures no constant whose value is all that the body needs. nvcc does, in an extended lambda with `[=]`, and it
ends one that is `__host__ __device__` with a pointer.
"""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from clangpass.frontend.lexer import closing_index
from clangpass.frontend.libclang import ClangType, Cursor, initializer_of, is_expression, kind_of, span
from clangpass.frontend.respelling.cursors import Unsupported, arguments, children, operands
from clangpass.frontend.source import Source

THIS = "this"
_FUNCTIONS = ("FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR", "DESTRUCTOR", "CONVERSION_FUNCTION", "FUNCTION_TEMPLATE")
_LONGEST_INTRODUCER = 4000


class Capture(NamedTuple):
    offset: int
    """Of its first mention."""
    name: str
    type: ClangType
    has_initialiser: bool = False


def is_closure(record: Cursor) -> bool:
    return bool(record.spelling.startswith("(lambda"))


def is_local(variable: Cursor) -> bool:
    is_automatic = variable.storage_class.name not in ("STATIC", "EXTERN")
    return kind_of(variable) == "PARM_DECL" or (is_automatic and kind_of(variable.semantic_parent) in _FUNCTIONS)


def captures_of(source: Source, closure: Cursor) -> list[Capture]:
    """As clang has them."""
    found = []
    for field in closure.type.get_fields():
        offset, held = field.location.offset, field.type.get_canonical()
        tokens = source.tokens(offset, offset + 200)
        words = [each.text for each in tokens if each.kind == "word"]
        is_object = (held.get_pointee() if held.kind.name == "POINTER" else held).kind.name == "RECORD"
        is_variable = words[0] != THIS and (not is_object or _is_variable_at(closure, offset))
        is_listed = offset < span(_body(closure))[0]
        found.append(
            Capture(offset, words[0] if is_variable else THIS, field.type, is_listed and tokens[1].text in "=({")
        )
    if len({each.name for each in found}) < len(found):
        raise Unsupported("a captured pack")
    return found


def extended_captures(source: Source, closure: Cursor) -> tuple[list[Capture], bool]:
    """As a kernel's argument has them, and whether a pointer follows."""
    found, start = captures_of(source, closure), closure.location.offset
    tokens = source.tokens(start, start + _LONGEST_INTRODUCER)
    end = closing_index(tokens, 0)
    spaces = set()
    while tokens[end + 1].text == "__attribute__":
        spaces.add(tokens[end + 4].text)
        end = closing_index(tokens, end + 2)
    if source.clang_headers or "device" not in spaces:
        return found, False
    if tokens[1].text == "=":
        for mention in _mentions(_body(closure)):
            variable = mention.referenced
            is_written = source.text.startswith(variable.spelling, span(mention)[0])  # an inner `[=]` mentions too
            if variable.location.offset < start and is_local(variable) and is_written:
                held = next((each.type for each in found if each.name == variable.spelling), variable.type)
                found.append(Capture(span(mention)[0], variable.spelling, held))
    first = {each.name: each for each in sorted(found, key=lambda each: -each.offset)}
    return sorted(first.values(), key=lambda each: each.offset), "host" in spaces


def _body(closure: Cursor) -> Cursor:
    calls = (each for each in children(closure) if each.spelling == "operator()")
    bodies = [part for each in calls for part in children(each) if kind_of(part) == "COMPOUND_STMT"]
    if not bodies:
        raise Unsupported("a lambda whose body is hidden")
    return bodies[0]


def _is_variable_at(closure: Cursor, offset: int) -> bool:
    """`this` is captured where the body first names a member."""
    body = _body(closure)
    return offset < span(body)[0] or any(span(each)[0] == offset for each in _mentions(body))


def _mentions(cursor: Cursor) -> Iterator[Cursor]:
    """Of variables, where the language asks for no constant."""
    kind, parts = kind_of(cursor), children(cursor)
    if kind == "DECL_REF_EXPR":
        if cursor.referenced is not None and kind_of(cursor.referenced) in ("VAR_DECL", "PARM_DECL"):
            yield cursor
        return
    if kind == "DECL_STMT":
        specifiers = {each.spelling for each in takewhile(lambda each: each.spelling not in "=({", cursor.get_tokens())}
        values = (initializer_of(each) for each in parts if kind_of(each) == "VAR_DECL")
        parts = [] if specifiers & {"constexpr", "static"} else [each for each in values if each]
    elif kind == "CALL_EXPR" and cursor.referenced is not None and kind_of(cursor.referenced) == "CONSTRUCTOR":
        parts = arguments(cursor)
    elif kind == "CASE_STMT":
        parts = parts[-1:]
    elif kind == "IF_STMT" and "constexpr" in (
        each.spelling for each, _ in zip(cursor.get_tokens(), "if", strict=False)
    ):
        parts = parts[1:]
    elif kind.endswith("_CAST_EXPR"):
        parts = operands(cursor)[-1:]
    elif kind == "MEMBER_REF_EXPR":
        parts = [each for each in parts[:1] if span(each)[0] == span(cursor)[0]]
    elif kind == "CXX_UNARY_EXPR" or not (is_expression(cursor) or kind.endswith("_STMT")):
        parts = []
    for each in parts:
        yield from _mentions(each)
