"""The members of classes, and the plain structs that have them at the same offsets."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from clangpass.frontend.libclang import ClangType, Cursor, Unit, kind_of
from clangpass.frontend.respelling.captures import extended_captures, is_closure
from clangpass.frontend.respelling.cursors import Unsupported, as_written, children, identity
from clangpass.frontend.respelling.types import PlainType, Sort, Types, spelling_of

Key = int | str
"""Of a member: its declaration, a capture's name, or an element's index."""
BaseOffsets = dict[tuple[str, str], int]
"""By the spellings of a class and its base. libclang does not tell them, so the next parse works them out."""


class Again(Exception):
    """Something was learnt that changes what has been written."""


@dataclass(frozen=True)
class Member:
    key: Key
    name: str
    type: PlainType | None
    """None where it cannot be used."""
    offset: int
    declaration: Cursor = None


@dataclass(frozen=True)
class Layout:
    members: list[Member]
    size: int
    alignment: int

    @property
    def is_complete(self) -> bool:
        """Bases are found only by their use."""
        end = 0
        for each in self.members:
            if each.type is None or each.offset != _aligned(end, each.type.alignment):
                return False
            end = each.offset + each.type.size
        return _aligned(max(end, 1), self.alignment) == self.size


class Records:
    def __init__(self, unit: Unit, types: Types, base_offsets: BaseOffsets) -> None:
        self._unit, self._types, self._base_offsets = unit, types, base_offsets
        self._bases: dict[int, dict[int, PlainType]] = defaultdict(dict)
        self._layouts: dict[int, Layout] = {}
        self._wrappers: dict[PlainType, PlainType] = {}
        self.assumed: BaseOffsets = {}

    def layout(self, record: PlainType) -> Layout:
        if record.sort is Sort.ARRAY:
            element, length = record.inner, record.length or 0
            members = [Member(index, str(index), element, index * element.size) for index in range(length)]
            return Layout(members, record.size, record.alignment)
        if record.record not in self._layouts:
            is_lambda = is_closure(record.declaration)
            self._layouts[record.record] = self._of_closure(record) if is_lambda else self._of_class(record)
        return self._layouts[record.record]

    def wrapper(self, array: PlainType) -> PlainType:
        """A struct whose one member `at` is such an array."""
        if array.bare not in self._wrappers:
            number = len(self._types.records)
            own = PlainType(
                Sort.RECORD, f"Array_as{number}", size=array.size, alignment=array.alignment, record=-number - 1
            )
            self._wrappers[array.bare] = self._types.records[own.name] = own
        own = self._wrappers[array.bare]
        self._layouts[own.record] = Layout([Member("at", "at", array.bare, 0)], array.size, array.alignment)
        return own

    def member(self, record: PlainType, key: Key, field: Cursor = None) -> Member:
        """Raises `Again` for a base that is new."""
        found = next((each for each in self.layout(record).members if each.key == key), None)
        if found is None and field is not None and record.sort is Sort.RECORD:
            base = self._types.of(field.semantic_parent.type)
            if base.record != record.record and base.record not in self._bases[record.record]:
                self._bases[record.record][base.record] = base
                self._layouts.clear()
                raise Again
        if found is None or found.type is None:
            raise Unsupported("a union, a bit-field or a member of an unusual type")
        return found

    def _of_class(self, record: PlainType) -> Layout:
        members = list(self._fields(record))
        for base in self._bases[record.record].values():
            pair = spelling_of(record.declaration.type), spelling_of(base.declaration.type)
            offset = self.assumed[pair] = self._base_offsets.get(pair, 0)
            members += (replace(each, offset=each.offset + offset) for each in self._fields(base))
        if any(each.type and self._size(each.type) != each.type.size for each in members):
            raise Unsupported("a class that holds a lambda which nvcc lays out otherwise")
        names = [each.name for each in members]
        members = [replace(e, name=f"{e.name}_at{e.offset}") if names.count(e.name) > 1 else e for e in members]
        return Layout(sorted(members, key=lambda each: each.offset), record.size, record.alignment)

    def _fields(self, record: PlainType) -> Iterator[Member]:
        is_union = kind_of(record.declaration) == "UNION_DECL"
        for field in record.clang.get_fields():
            offset, held = field.get_field_offsetof() // 8, self._usable(field.type)
            is_packed = held and (offset % held.alignment or held.alignment > record.alignment)
            is_usable = not (is_union or is_packed or field.is_bitfield()) and field.spelling.isidentifier()
            yield Member(identity(field), field.spelling, held if is_usable else None, offset, field)

    def _of_closure(self, closure: PlainType) -> Layout:
        captures, has_pointer = extended_captures(self._unit.source, closure.declaration)
        members, end, alignment = [], 0, 1
        for capture in captures:
            held = self._types.of(capture.type)
            own = self.layout(held).alignment if held.sort is Sort.RECORD else held.alignment
            members.append(Member(capture.name, capture.name, held, _aligned(end, own)))
            end, alignment = members[-1].offset + self._size(held), max(alignment, own)
        if has_pointer:
            end, alignment = _aligned(end, 8) + 8, max(alignment, 8)
        return Layout(members, _aligned(max(end, 1), alignment), alignment)

    def _size(self, held: PlainType) -> int:
        if held.sort is Sort.ARRAY:
            return self._size(held.inner) * (held.length or 0)
        return self.layout(held).size if held.sort is Sort.RECORD else held.size

    def _usable(self, clang_type: ClangType) -> PlainType | None:
        try:
            return self._types.of(clang_type)
        except Unsupported:
            return None

    def struct(self, name: str, layout: Layout) -> str:
        """Bytes stand for the members that it does not have."""
        lines, end, alignment = [], 0, 1
        for each in layout.members:
            if each.type is None or not each.type.is_data or self._is_empty(each.type):
                continue
            if each.offset != _aligned(end, each.type.alignment):
                lines.append(f"char unused_at{end}[{each.offset - end}];")
            lines.append(f"{each.type.bare.declare(each.name)};")
            end, alignment = each.offset + self._size(each.type), max(alignment, each.type.alignment)
        if _aligned(max(end, 1), layout.alignment) != layout.size:
            lines.append(f"char unused_at{end}[{layout.size - end}];")
        head = f"alignas({layout.alignment}) " if alignment < layout.alignment else ""
        return f"struct {head}{name} {{ {' '.join(lines)} }};"

    def _is_empty(self, held: PlainType) -> bool:
        return held.sort is Sort.RECORD and held.size == 1 and not self.layout(held).members


def has_own(record: Cursor, kind: str) -> bool:
    """Whether the class, a base or a member has such a function that the user wrote.

    The kinds are `DESTRUCTOR`, `CONSTRUCTOR`, and `COPY` for copying and moving.
    """
    written = children(as_written(record))
    if any(_is_of_kind(each, kind) and not (each.is_default_method() or each.is_deleted_method()) for each in written):
        return True
    bases = [each for each in written if kind_of(each) == "CXX_BASE_SPECIFIER"]
    fields = record.type.get_fields() if record.type.kind.name == "RECORD" else ()
    inner = [*(_class_of(each.type) for each in fields), *map(_class_of_base, bases)]
    return any(has_own(each, kind) for each in inner if each is not None and each != record)


def base_count(record: Cursor) -> int:
    return sum(kind_of(each) == "CXX_BASE_SPECIFIER" for each in children(as_written(record)))


def _is_of_kind(member: Cursor, kind: str) -> bool:
    if kind != "COPY":
        return kind_of(member) == kind
    if kind_of(member) == "CONSTRUCTOR":
        return bool(member.is_copy_constructor() or member.is_move_constructor())
    is_method = kind_of(member) == "CXX_METHOD"
    return is_method and bool(
        member.is_copy_assignment_operator_method() or member.is_move_assignment_operator_method()
    )


def _class_of(held: ClangType) -> Cursor | None:
    held = held.get_canonical()
    while held.kind.name == "CONSTANTARRAY":
        held = held.get_array_element_type()
    return held.get_declaration() if held.kind.name == "RECORD" and not held.is_pod() else None


def _class_of_base(base: Cursor) -> Cursor | None:
    """In a template, the base's template."""
    templates = (each.referenced for each in children(base) if kind_of(each) == "TEMPLATE_REF")
    found = _class_of(base.type) or next(templates, None)
    return (
        found.get_definition() if found is not None and kind_of(found).endswith(("_DECL", "CLASS_TEMPLATE")) else None
    )


def _aligned(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment
