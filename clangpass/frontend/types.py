"""Reduces clang's types to the few facts that analyses need."""

import re
from dataclasses import replace

from clangpass.frontend.libclang import ClangType, Unit, kind_of, template_of, type_kind_of
from clangpass.frontend.tree import Kind, Type

_NUMBERS = re.compile(r"BOOL|CHAR.*|[US]CHAR|WCHAR|U?(SHORT|INT|LONG|LONGLONG|INT128)|FLOAT|(LONG)?DOUBLE|NULLPTR")
_TYPE_PARAMETER = re.compile(r"(const |volatile )*type-parameter-0-[0-9]+")
_DEDUCED = re.compile(r"(const |volatile )*(auto|<dependent type>)")
_SUGAR = ("ELABORATED", "TYPEDEF", "AUTO", "UNEXPOSED")
_GROUPS = ("thread_block", "grid_group")
_ARRAYS = ("CONSTANTARRAY", "INCOMPLETEARRAY", "DEPENDENTSIZEDARRAY")


def convert_type(unit: Unit, clang_type: ClangType) -> Type:
    canonical = clang_type.get_canonical()
    kind = type_kind_of(canonical)
    if kind == "INVALID":
        return Type(Kind.OPAQUE)
    base = Type(Kind.OPAQUE, canonical.is_const_qualified(), canonical.is_volatile_qualified())
    if _is_underaligned(clang_type, canonical):
        return base
    if kind == "VOID":
        return replace(base, kind=Kind.VOID)
    if kind == "ENUM" or _NUMBERS.fullmatch(kind):
        base = replace(base, alignment=max(canonical.get_align(), 1))
        return replace(base, kind=Kind.ENUM if kind == "ENUM" else Kind.NUMBER, number="" if kind == "ENUM" else kind)
    if kind in ("POINTER", "LVALUEREFERENCE", "RVALUEREFERENCE"):
        element = convert_type(unit, _as_written(clang_type, canonical).get_pointee())
        base = replace(base, is_restrict=canonical.is_restrict_qualified())
        return replace(base, kind=Kind.POINTER if kind == "POINTER" else Kind.REFERENCE, element=element)
    if kind in _ARRAYS:
        return replace(base, kind=Kind.ARRAY, element=convert_type(unit, canonical.get_array_element_type()))
    if kind == "RECORD":
        return _record(unit, canonical, base)
    if _TYPE_PARAMETER.fullmatch(canonical.spelling):
        return replace(base, kind=Kind.GENERIC)
    if _DEDUCED.fullmatch(canonical.spelling):
        return replace(base, kind=Kind.GENERIC, is_deduced=True)
    return base


def is_underaligned(written: ClangType) -> bool:
    """It, or what it points to."""
    canonical = written.get_canonical()
    if type_kind_of(canonical) in ("POINTER", "LVALUEREFERENCE", "RVALUEREFERENCE"):
        return is_underaligned(_as_written(written, canonical).get_pointee())
    return _is_underaligned(written, canonical)


def _is_underaligned(written: ClangType, canonical: ClangType) -> bool:
    """By a typedef's attribute, which our templates would lose."""
    kind = type_kind_of(canonical)
    # libclang crashes if asked about the type of a bound member or of an overload set.
    is_object = kind in ("ENUM", "POINTER", "RECORD", "CONSTANTARRAY") or bool(_NUMBERS.fullmatch(kind))
    may_differ = is_object and type_kind_of(written) in (*_SUGAR, "CONSTANTARRAY")
    return may_differ and bool(0 < written.get_align() < canonical.get_align())


def _as_written(written: ClangType, canonical: ClangType) -> ClangType:
    """The pointer type, with the typedefs of what it points to."""
    while (kind := type_kind_of(written)) in ("ELABORATED", "TYPEDEF"):
        written = (
            written.get_named_type() if kind == "ELABORATED" else written.get_declaration().underlying_typedef_type
        )
    return written if kind == type_kind_of(canonical) else canonical


def _record(unit: Unit, record: ClangType, base: Type) -> Type:
    declaration = record.get_declaration()
    size = record.get_size()
    if size < 0:
        return base
    base = replace(base, alignment=record.get_align())
    if unit.is_intrinsic(declaration):
        return replace(base, kind=Kind.PLAIN_RECORD, size=size, is_intrinsic=True, record=declaration.get_usr())
    if declaration.spelling in _GROUPS and unit.source.in_toolkit(declaration.location.offset):
        return replace(base, group=declaration.spelling)
    # A constructor template can win against the trivial copy, even in a POD.
    written = template_of(declaration) or declaration
    has_templates = any(
        kind_of(member) in ("FUNCTION_TEMPLATE", "USING_DECLARATION") for member in written.get_children()
    )
    if record.is_pod() and not has_templates:
        return replace(base, kind=Kind.PLAIN_RECORD, size=size, record=declaration.get_usr())
    return base
