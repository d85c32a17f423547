"""Converts expression cursors."""

import re
from abc import ABC, abstractmethod

from clangpass.frontend import tree
from clangpass.frontend.cuda_calls import with_cuda_meaning
from clangpass.frontend.lexer import attributes
from clangpass.frontend.libclang import Cursor, Unit, integer_value, is_expression, kind_of, overloads, span
from clangpass.frontend.tree import Expr, Function, Kind, Node, Type, Variable
from clangpass.frontend.types import convert_type

_ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}
_BINARY = {"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&&", "||", ","}
_UNARY = {"+", "-", "!", "~", "*", "&"}
_DIGRAPHS = {"and": "&&", "or": "||", "not": "!", "xor": "^", "bitand": "&", "bitor": "|", "not_eq": "!="}
_CASTS = {f"{kind}_CAST_EXPR" for kind in ("CSTYLE", "CXX_STATIC", "CXX_FUNCTIONAL", "CXX_REINTERPRET", "CXX_CONST")}
# libclang shows nothing for a name that a using-declaration brought in, as `std::uint32_t` is.
_VALUE_TYPE_TOKEN = re.compile(
    r"[()<>*{]|::|\w+_cast|const|struct|unsigned|signed|void|bool|char|short|int|long|float|double|u?int[0-9]+_t|size_t"
)
_CONSTANTS = ("ENUM_CONSTANT_DECL", "TEMPLATE_NON_TYPE_PARAMETER")
_METHODS = ("CXX_METHOD", "CONVERSION_FUNCTION")


class ExpressionConverter(ABC):
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.source = unit.source
        self.variables: dict[int, Variable] = {}
        """The function's variables so far, by the offset of their names."""

    @abstractmethod
    def nodes(self, cursor: Cursor) -> list[Node]:
        """The statements, expressions and variables directly under a cursor of any kind."""

    @abstractmethod
    def function(self, declaration: Cursor) -> Function: ...

    def expression(self, cursor: Cursor) -> Expr:
        expression = self._convert(_without_implicit(cursor))
        if expression.type.kind is Kind.ARRAY:
            expression.type = _array_or_pointer(expression)
        return expression

    def _convert(self, cursor: Cursor) -> Expr:
        kind = kind_of(cursor)
        start, end = span(cursor)
        result = convert_type(self.unit, cursor.type)
        if kind == "DECL_REF_EXPR":
            return self._reference(cursor, result)
        if kind == "CALL_EXPR":
            return with_cuda_meaning(self.source, self._call(cursor, result))
        if kind == "LAMBDA_EXPR":
            # What `[=]` captures shows at the `=`, and again where the body uses it.
            written = [each for each in self.nodes(cursor) if self.source.text[each.start] != "="]
            return tree.NestedScope(start, end, written, result, True)
        children = self.nodes(cursor)
        operands = [child for child in children if isinstance(child, Expr)]
        if kind.endswith(("_LITERAL", "_LITERAL_EXPR")) and kind != "COMPOUND_LITERAL_EXPR":
            return tree.Literal(start, end, [], result, integer_value(cursor) if kind == "INTEGER_LITERAL" else None)
        if kind in ("CXX_UNARY_EXPR", "SIZE_OF_PACK_EXPR"):
            return tree.Literal(start, end, children, result)
        if kind == "INIT_LIST_EXPR":
            return tree.InitializerList(start, end, children, result)
        if kind == "MEMBER_REF_EXPR":
            return self._member(cursor, result, operands)
        if len(operands) == len(children):
            if kind in _CASTS and len(operands) == 1:
                return tree.Cast(
                    start, end, children, result, operands[0], self._casts_to_reference(cursor, operands[0])
                )
            return self._compound(kind, start, end, result, operands)
        return tree.OtherExpr(start, end, children, result)

    def _compound(self, kind: str, start: int, end: int, result: Type, operands: list[Expr]) -> Expr:
        children: list[Node] = list(operands)
        if kind == "PAREN_EXPR" and len(operands) == 1:
            return tree.Parenthesized(start, end, children, result, operands[0])
        if kind == "CONDITIONAL_OPERATOR" and len(operands) == 3:
            return tree.Conditional(start, end, children, result, operands[0])
        if kind == "ARRAY_SUBSCRIPT_EXPR" and len(operands) == 2:
            reversed_order = operands[1].type.kind in (Kind.POINTER, Kind.ARRAY)
            base, index = operands[::-1] if reversed_order else operands
            return tree.Subscript(start, end, children, result, base, index)
        if kind in ("UNARY_OPERATOR", "BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR"):
            return self._operator(start, end, result, operands)
        return tree.OtherExpr(start, end, children, result)

    def _casts_to_reference(self, cast: Cursor, operand: Expr) -> bool:
        """An expression's type never shows a reference, so every word of the written type must rule one out."""
        written = self.source.tokens(span(cast)[0], operand.start)
        values = {
            part.location.offset
            for part in cast.get_children()
            if kind_of(part) == "NAMESPACE_REF"
            or (kind_of(part) == "TYPE_REF" and convert_type(self.unit, part.type).kind is not Kind.REFERENCE)
        }
        return not all(token.start in values or _VALUE_TYPE_TOKEN.fullmatch(token.text) for token in written)

    def _operator(self, start: int, end: int, result: Type, operands: list[Expr]) -> Expr:
        children: list[Node] = list(operands)
        operator = self._operator_text(start, end, operands)
        if len(operands) == 2 and operator in _ASSIGNMENTS:
            return tree.Assign(start, end, children, result, operator, operands[0], operands[1])
        if len(operands) == 2 and operator in _BINARY:
            return tree.Binary(start, end, children, result, operator, operands[0], operands[1])
        if len(operands) == 1 and operator in ("++", "--"):
            return tree.Assign(start, end, children, result, operator, operands[0], None)
        if len(operands) == 1 and operator in _UNARY:
            return tree.Unary(start, end, children, result, operator, operands[0])
        return tree.OtherExpr(start, end, children, result)

    def _operator_text(self, start: int, end: int, operands: list[Expr]) -> str:
        if len(operands) == 2:
            text = self.source.spelling(operands[0].end, operands[1].start)
        elif len(operands) == 1:
            text = self.source.spelling(start, operands[0].start) + self.source.spelling(operands[0].end, end)
        else:
            text = ""
        return _DIGRAPHS.get(text, text)

    def _reference(self, cursor: Cursor, result: Type) -> Expr:
        start, end = span(cursor)
        declaration = cursor.referenced
        kind = kind_of(declaration) if declaration is not None else ""
        is_integer = result.is_wide_integer or result.kind is Kind.ENUM
        if kind in _CONSTANTS:
            is_known = is_integer and kind == "ENUM_CONSTANT_DECL"
            return tree.Literal(start, end, [], result, integer_value(cursor) if is_known else None)
        if kind not in ("VAR_DECL", "PARM_DECL"):
            return tree.OtherExpr(start, end, self.nodes(cursor), result)
        offset = declaration.location.offset
        if offset in self.variables:
            return tree.Name(start, end, [], result, self.variables[offset])
        if declaration.spelling in tree.BUILTINS and self.source.in_toolkit(declaration.canonical.location.offset):
            return tree.Builtin(start, end, [], result, declaration.spelling)
        value = integer_value(cursor) if is_integer and result.is_const and not result.is_volatile else None
        name, is_shared = declaration.spelling, self.is_shared(declaration)
        return tree.Global(start, end, self.nodes(cursor), result, name, is_shared, value)

    def is_shared(self, variable: Cursor) -> bool:
        head = self.source.tokens(span(variable)[0], variable.location.offset)
        return any(name == "shared" for name, _ in attributes(head))

    def _member(self, cursor: Cursor, result: Type, operands: list[Expr]) -> Expr:
        start, end = span(cursor)
        field = cursor.referenced
        base = operands[0] if operands else None
        is_field = field is not None and kind_of(field) == "FIELD_DECL"
        if not is_field or len(operands) > 1 or convert_type(self.unit, field.type).kind is Kind.REFERENCE:
            return tree.OtherExpr(start, end, list(operands), result)
        is_arrow = base is None or base.type.kind in (Kind.POINTER, Kind.ARRAY)
        member = tree.Member(start, end, list(operands), result, base, field.spelling, is_arrow, field.is_bitfield())
        record = base and not isinstance(base, tree.Builtin) and (base.type.element or base.type).record
        if record and not member.is_bitfield and record == field.semantic_parent.get_usr():
            member.offset = bits // 8 if (bits := field.get_field_offsetof()) >= 0 else None
        return member

    def _call(self, cursor: Cursor, result: Type) -> Expr:
        start, end = span(cursor)
        written = [_without_implicit(child) for child in cursor.get_children() if is_written_expression(child)]
        target = cursor.referenced
        target_kind = kind_of(target) if target is not None else ""
        operator = next((child for child in written if self._is_operator_reference(child)), None)
        if operator is not None:
            operands = [self.expression(child) for child in written if child is not operator]
            return self._overloaded_operator(cursor, result, operands)
        if target_kind == "CONSTRUCTOR":
            arguments = [self.expression(child) for child in written]
            return tree.Call(start, end, list(arguments), result, [self.function(target)], None, arguments, True)
        if not written or span(written[0])[0] != start:
            return self._construction(cursor, result, written)
        callee, arguments = written[0], [self.expression(child) for child in written[1:]]
        if kind_of(callee) == "MEMBER_REF_EXPR" and target_kind in _METHODS:
            parts = self.nodes(callee)
            receiver = parts[0] if parts and isinstance(parts[0], Expr) else None
            return tree.Call(
                start, end, [*parts, *arguments], result, [self.function(target)], receiver, arguments, True
            )
        if kind_of(callee) != "DECL_REF_EXPR":
            return tree.Call(start, end, [self.expression(callee), *arguments], result, [], None, arguments, False)
        if target_kind in ("FUNCTION_DECL", "CXX_METHOD"):
            children = [*self.nodes(callee), *arguments]
            return tree.Call(start, end, children, result, [self.function(target)], None, arguments, True)
        callees = self._candidates(callee)
        children = [*(self.nodes(callee) if callees else [self.expression(callee)]), *arguments]
        return tree.Call(start, end, children, result, callees, None, arguments, False)

    def _construction(self, cursor: Cursor, result: Type, written: list[Cursor]) -> Expr:
        """`T(x)`, `T()` and `int()`."""
        start, end = span(cursor)
        operands = [self.expression(child) for child in written]
        if len(operands) == 1 and result.kind in (Kind.GENERIC, Kind.NUMBER):
            return tree.Cast(
                start, end, list(operands), result, operands[0], self._casts_to_reference(cursor, operands[0])
            )
        if not operands and (result.is_scalar or result.kind is Kind.GENERIC):
            return tree.Literal(start, end, [], result)
        return tree.OtherExpr(start, end, list(operands), result)

    def _candidates(self, callee: Cursor) -> list[Function]:
        found: list[Cursor] = []
        for part in callee.get_children():
            if kind_of(part) == "OVERLOADED_DECL_REF":
                found.extend(overloads(part))
            elif kind_of(part) == "TEMPLATE_REF" or (
                kind_of(part) == "TYPE_REF" and convert_type(self.unit, part.type).kind is not Kind.GENERIC
            ):
                return []
        if not all(kind_of(each) in ("FUNCTION_DECL", "FUNCTION_TEMPLATE") for each in found):
            return []
        return [self.function(each) for each in found]

    def _is_operator_reference(self, cursor: Cursor) -> bool:
        """Whether this is the `+` of an overloaded `a + b`."""
        if kind_of(cursor) != "DECL_REF_EXPR":
            return False
        first = self.source.text[span(cursor)[0]]
        declaration = cursor.referenced
        is_named = declaration is not None and declaration.spelling.startswith("operator")
        return is_named and not (first.isalnum() or first in "_:")

    def _overloaded_operator(self, cursor: Cursor, result: Type, operands: list[Expr]) -> Expr:
        start, end = span(cursor)
        operands = [
            operand for operand in operands if self.source.text[operand.start : operand.end] not in ("++", "--")
        ]
        target = cursor.referenced
        if target is None or kind_of(target) not in ("FUNCTION_DECL", "CXX_METHOD"):
            return self._operator(start, end, result, operands)
        callee = self.function(target)
        if (callee.is_trivial or callee.is_intrinsic) and self._operator_text(start, end, operands) in _ASSIGNMENTS:
            return self._operator(start, end, result, operands)
        if kind_of(target) == "CXX_METHOD":
            return tree.Call(start, end, list(operands), result, [callee], operands[0], operands[1:], True)
        return tree.Call(start, end, list(operands), result, [callee], None, operands, True)


def _array_or_pointer(expression: Expr) -> Type:
    """libclang gives a parameter `int a[]`, and whatever takes its type from it, the type of an array."""
    match expression:
        case tree.Name() if expression.variable.type.kind is not Kind.REFERENCE:
            return expression.variable.type
        case tree.Parenthesized():
            return expression.operand.type
        case tree.Subscript() if expression.base.type.element:
            return expression.base.type.element
        case tree.Member() | tree.Global() | tree.Literal() | tree.InitializerList():
            return expression.type
    return Type(Kind.POINTER, element=expression.type.element)


def is_written_expression(cursor: Cursor) -> bool:
    """Default arguments have no place in the source."""
    return is_expression(cursor) and span(cursor)[1] > 0


def _without_implicit(cursor: Cursor) -> Cursor:
    while kind_of(cursor) == "UNEXPOSED_EXPR":
        children = list(cursor.get_children())
        if len(children) != 1 or not is_expression(children[0]) or span(children[0]) != span(cursor):
            break
        cursor = children[0]
    return cursor
