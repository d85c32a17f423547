"""Flattens libclang's types into layouts."""

from collections.abc import Iterator
from dataclasses import replace

from clangpass.frontend.libclang import ClangType, kind_of, type_kind_of
from clangpass.tools.harness.layout import POINTER, Layout, Slot

_MAX_POINTER_DEPTH = 3
_HALVES = {"__half": "float16", "__nv_bfloat16": "bfloat16"}
_UNSIGNED = ("CHAR_U", "UCHAR", "CHAR16", "CHAR32", "USHORT", "UINT", "ULONG", "ULONGLONG")
_SIGNED = ("CHAR_S", "SCHAR", "WCHAR", "SHORT", "INT", "LONG", "LONGLONG", "ENUM")


def layout_of(clang_type: ClangType, path: str, pointed_to: tuple[str, ...] = ()) -> Layout | None:
    """None for a type that has no size."""
    canonical = clang_type.get_canonical()
    if type_kind_of(canonical) == "INVALID" or canonical.get_size() <= 0:
        return None
    return Layout(canonical.get_size(), canonical.get_align(), tuple(_slots(canonical, path, pointed_to)))


def parameter_layout(clang_type: ClangType, path: str) -> Layout | None:
    canonical = clang_type.get_canonical()
    if type_kind_of(canonical).endswith("ARRAY"):
        return Layout(8, 8, (_pointer(canonical.get_array_element_type(), path, ()),))
    if type_kind_of(canonical).endswith("REFERENCE"):
        return Layout(8, 8, (_pointer(canonical.get_pointee(), path, ()),))
    return layout_of(canonical, path)


def _slots(clang_type: ClangType, path: str, pointed_to: tuple[str, ...]) -> Iterator[Slot]:
    canonical = clang_type.get_canonical()
    kind, bits = type_kind_of(canonical), 8 * canonical.get_size()
    if kind == "BOOL":
        yield Slot(path, "bool")
    elif kind in ("FLOAT", "DOUBLE"):
        yield Slot(path, f"float{bits}")
    elif kind in _UNSIGNED or kind in _SIGNED:
        yield Slot(path, f"{'u' if kind in _UNSIGNED else ''}int{bits}")
    elif kind in ("POINTER", "LVALUEREFERENCE"):
        yield _pointer(canonical.get_pointee(), path, pointed_to)
    elif kind == "CONSTANTARRAY" and canonical.element_count:
        repeat = (canonical.element_count, canonical.element_type.get_size())
        for slot in _slots(canonical.element_type, f"{path}[]", pointed_to):
            yield replace(slot, repeats=(repeat, *slot.repeats))
    elif kind == "RECORD":
        yield from _members(canonical, path, pointed_to)


def _pointer(pointee: ClangType, path: str, pointed_to: tuple[str, ...]) -> Slot:
    """A list or a tree ends after its second node."""
    canonical = pointee.get_canonical()
    if type_kind_of(canonical) == "VOID":
        return Slot(path, POINTER, target=Layout(4, 4, (Slot(f"{path}[]", "float32"),)))
    is_last = pointed_to.count(canonical.spelling) > 1 or len(pointed_to) == _MAX_POINTER_DEPTH
    if is_last or type_kind_of(canonical).startswith("FUNCTION"):
        return Slot(path, POINTER)
    return Slot(path, POINTER, target=layout_of(canonical, f"{path}[]", (*pointed_to, canonical.spelling)))


def _members(record: ClangType, path: str, pointed_to: tuple[str, ...]) -> Iterator[Slot]:
    declaration = record.get_declaration()
    if declaration.spelling in _HALVES:
        yield Slot(path, _HALVES[declaration.spelling])
        return
    end = 0
    for base in (each.type for each in declaration.get_children() if kind_of(each) == "CXX_BASE_SPECIFIER"):
        if (layout := layout_of(base, path, pointed_to)) and layout.slots:
            start = -(-end // layout.alignment) * layout.alignment
            yield from (replace(slot, offset=start + slot.offset) for slot in layout.slots)
            end = start + layout.size
    fields = list(record.get_fields())
    if kind_of(declaration) == "UNION_DECL":
        fields = sorted(fields, key=lambda each: (each.is_bitfield(), -each.type.get_size()))[:1]
    for member in fields:
        inner = f"{path}.{member.spelling}" if member.spelling.isidentifier() else path
        bit = member.get_field_offsetof()
        if not member.is_bitfield():
            yield from (replace(each, offset=each.offset + bit // 8) for each in _slots(member.type, inner, pointed_to))
        elif inner != path and (own := range(-(-bit // 8), -(-(bit + member.get_bitfield_width()) // 8))):
            # Each byte goes by the bit-field that has its first bit.
            yield Slot(f"{inner}[]", "uint8", own.start, ((len(own), 1),))
