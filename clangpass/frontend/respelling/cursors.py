"""What respelling asks of libclang's cursors. Answers are kept on the cursor, since a body may be read many times."""

import ctypes
import functools
from typing import Any

from clang import cindex

from clangpass.frontend.libclang import Cursor, is_expression, kind_of, template_of

_BINARY = (
    *("", ".*", "->*", "*", "/", "%", "+", "-", "<<", ">>", "<=>", "<", ">", "<=", ">=", "==", "!=", "&", "^", "|"),
    *("&&", "||", "=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|=", ","),
)
_UNARY = ("", "x++", "x--", "++", "--", "&", "*", "+", "-", "~", "!")
_FIRST_REFERENCE = 40  # of CXCursorKind
_INTEGER, _FLOAT = 1, 2  # of CXEvalResultKind


class Unsupported(Exception):
    """The kernel stays as it is written."""

    offset: int | None = None
    """Of the user's statement that was being respelt."""


class Unkeepable(Unsupported):
    """It would not help to leave the call as it is."""


def identity(cursor: Cursor) -> int:
    """The address of clang's node."""
    return int(cursor.data[1 if 100 <= cursor._kind_id < 300 else 0])


def children(cursor: Cursor) -> list[Cursor]:
    if "parts" not in vars(cursor):
        cursor.parts = list(cursor.get_children())
    found: list[Cursor] = cursor.parts
    return found


def operands(cursor: Cursor) -> list[Cursor]:
    return [each for each in children(cursor) if is_expression(each)]


def arguments(call: Cursor) -> list[Cursor]:
    if "given" not in vars(call):
        call.given = list(call.get_arguments())
    found: list[Cursor] = call.given
    return found


def bare(cursor: Cursor) -> Cursor:
    """Without parentheses and implicit conversions."""
    while kind_of(cursor) in ("UNEXPOSED_EXPR", "PAREN_EXPR") and len(children(cursor)) == 1:
        cursor = children(cursor)[0]
    return cursor


def has_return(cursor: Cursor) -> bool:
    return kind_of(cursor) == "RETURN_STMT" or (not is_expression(cursor) and any(map(has_return, children(cursor))))


def may_act(expression: Cursor) -> bool:
    """clang folds an expression even if it has side effects."""
    kind = kind_of(expression)
    name = operator_of(expression) if kind in ("UNARY_OPERATOR", "BINARY_OPERATOR") else ""
    is_action = kind in ("CALL_EXPR", "COMPOUND_ASSIGNMENT_OPERATOR", "StmtExpr") or name.endswith(("++", "--"))
    return is_action or name == "=" or any(map(may_act, children(expression)))


def as_written(declaration: Cursor) -> Cursor:
    """libclang lists no members of an instantiated class, but those of its template."""
    written = declaration
    while not any(map(_is_member, children(written))):
        # That of a partial specialisation would be the primary template, so its own text is looked up.
        if kind_of(written) == "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION":
            written = cindex.Cursor.from_location(written.translation_unit, written.location)
            break
        if (template := template_of(written)) is None:
            break
        written = template.get_definition() or template
    listed = {each.spelling for each in children(written) if kind_of(each) == "FIELD_DECL"}
    if any(each.spelling.isidentifier() and each.spelling not in listed for each in declaration.type.get_fields()):
        raise Unsupported(f"'{declaration.spelling}', whose definition is out of sight")
    return written


def _is_member(child: Cursor) -> bool:
    """Attributes, and a template's parameters and arguments, are children too."""
    kind = kind_of(child)
    is_declaration = child._kind_id < _FIRST_REFERENCE and not kind.startswith("TEMPLATE_")
    return is_declaration or kind in ("CXX_BASE_SPECIFIER", "TYPE_ALIAS_TEMPLATE_DECL", "STATIC_ASSERT", "FRIEND_DECL")


def operator_of(cursor: Cursor) -> str:
    """Postfix ones are `x++` and `x--`."""
    if kind_of(cursor) == "UNARY_OPERATOR":
        names, number = _UNARY, _function("clang_getCursorUnaryOperatorKind", ctypes.c_int)(cursor)
        return names[number] if number < len(names) else ""
    return _BINARY[_function("clang_getCursorBinaryOperatorKind", ctypes.c_int)(cursor)]


def number_of(expression: Cursor) -> int | float | None:
    """Where clang can fold it."""
    result = ctypes.c_void_p(_function("clang_Cursor_Evaluate", ctypes.c_void_p)(expression))
    if not result:
        return None
    kind, number = cindex.conf.lib.clang_EvalResult_getKind(result), None
    if kind in (_INTEGER, _FLOAT):
        name, returned = ("LongLong", ctypes.c_longlong) if kind == _INTEGER else ("Double", ctypes.c_double)
        number = _function(f"clang_EvalResult_getAs{name}", returned, ctypes.c_void_p)(result)
    cindex.conf.lib.clang_EvalResult_dispose(result)
    return number


def template_arguments(function: Cursor) -> list[Any]:
    """Types and integers. Anything else is None."""
    found = []
    for index in range(function.get_num_template_arguments()):
        kind = _function("clang_Cursor_getTemplateArgumentKind", ctypes.c_int, cindex.Cursor, ctypes.c_uint)
        getters = {1: function.get_template_argument_type, 4: function.get_template_argument_value}
        found.append(getters.get(kind(function, index), lambda _: None)(index))
    return found


@functools.cache
def _function(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *(parameters or [cindex.Cursor]))((name, cindex.conf.lib))
