"""The members of classes, and the plain structs that have them at the same offsets."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from clangpass.frontend.libclang import ClangType, Cursor, Unit, kind_of, template_of
from clangpass.frontend.respelling.captures import extended_captures, is_closure
from clangpass.frontend.respelling.classes import (
    base_count,
    declares,
    has_own,
    is_copying,
    is_destructor,
    may_take_own_class,
    parts_of,
)
from clangpass.frontend.respelling.cursors import Unsupported, identity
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
    has_bases: bool = False
    """Their members are found only by their use."""

    @property
    def may_hide_data(self) -> bool:
        """Between its members."""
        return self.has_bases or not all(each.type and each.type.is_data for each in self.members)

    @property
    def is_complete(self) -> bool:
        return not self.may_hide_data or self.size == sum(each.type.size for each in self.members if each.type)

    @property
    def is_empty(self) -> bool:
        return not self.members and not self.has_bases


class Records:
    def __init__(self, unit: Unit, types: Types, base_offsets: BaseOffsets) -> None:
        self._unit, self._types, self._base_offsets = unit, types, base_offsets
        self._bases: dict[int, dict[int, PlainType]] = defaultdict(dict)
        self._layouts: dict[int, Layout] = {}
        self._wrappers: dict[PlainType, PlainType] = {}
        self.assumed: BaseOffsets = {}
        self.misjudged: set[int] = set()
        """The sizes and alignments that clang has for lambdas which nvcc lays out otherwise."""
        self.premises: set[str] = set()
        """What libclang hides about a template's bases. The next parse tests them."""

    def layout(self, record: PlainType) -> Layout:
        if record.sort is Sort.ARRAY:
            element, length = record.inner, record.length or 0
            members = [Member(index, str(index), element, index * element.size) for index in range(length)]
            return Layout(members, record.size, record.alignment)
        if record.record not in self._layouts:
            is_lambda = is_closure(record.declaration)
            self._layouts[record.record] = self._of_closure(record) if is_lambda else self._of_class(record)
        return self._layouts[record.record]

    def in_order(self, record: PlainType) -> list[Member]:
        """As they are made. An empty member may lie before those that it follows."""
        members = self.layout(record).members
        return sorted(members, key=lambda each: each.declaration.location.offset if each.declaration is not None else 0)

    def closures_in(self, arguments: list[PlainType]) -> list[tuple[int, tuple[str, ...]]]:
        """Where the extended lambdas are that they hold or point to, and what each captures."""
        found, waiting, seen = [], list(arguments), set()
        while waiting:
            held = waiting.pop()
            waiting += filter(None, [held.element])
            if held.record and held.record not in seen:
                seen.add(held.record)
                waiting += (each.type for each in self.layout(held).members if each.type)
                if is_closure(held.declaration) and not self._unit.source.clang_headers:
                    captures, _ = extended_captures(self._unit.source, held.declaration)
                    names = tuple("" if each.has_initialiser else each.name for each in captures)
                    found.append((held.declaration.location.offset, names))
        return found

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
        members.sort(key=lambda each: each.offset)
        return Layout(members, record.size, record.alignment, bool(base_count(record.declaration)))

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
        layout = Layout(members, _aligned(max(end, 1), alignment), alignment)
        self.misjudged |= {closure.size, closure.alignment} if layout.size != closure.size else set()
        return layout

    def _size(self, held: PlainType) -> int:
        if held.sort is Sort.ARRAY:
            return self._size(held.inner) * (held.length or 0)
        return self.layout(held).size if held.sort is Sort.RECORD else held.size

    def _usable(self, clang_type: ClangType) -> PlainType | None:
        try:
            return self._types.of(clang_type)
        except Unsupported:
            return None

    def require_no_destructor(self, held: PlainType) -> None:
        self._require(held.without_bounds, "destructible", is_destructor)

    def require_plain_copy(self, held: PlainType) -> None:
        self._require(held.without_bounds, "copyable", is_copying, is_destructor)

    def may_copy_by_template(self, record: PlainType) -> bool:
        """Those of CUDA's C++ library are constrained not to."""
        own = record.declaration
        return (
            own is not None
            and not self._unit.source.in_open_library(own.location.offset)
            and declares(own, may_take_own_class)
        )

    def _require(self, held: PlainType, trait: str, *kinds: Callable[[Cursor], bool]) -> None:
        if held.sort is not Sort.RECORD or held.clang is None or held.clang.is_pod():
            return
        if any(has_own(held.declaration, each) for each in kinds):
            raise Unsupported(f"'{held.declaration.spelling}', which is copied or destroyed by code of its own")
        hiding = (each for each in parts_of(held.declaration) if template_of(each) is not None and base_count(each))
        self.premises |= {f"__is_trivially_{trait}({spelling_of(each.type)})" for each in hiding}

    def struct(self, name: str, layout: Layout) -> str:
        """Bytes stand for the members that it does not have."""
        lines, end, alignment = [], 0, 1
        for each in layout.members:
            if not each.type or not each.type.is_data or (each.type.record and self.layout(each.type).is_empty):
                continue
            if each.offset != (end if layout.may_hide_data else _aligned(end, each.type.alignment)):
                lines.append(f"char unused_at{end}[{each.offset - end}];")
            lines.append(f"{each.type.changeable.declare(each.name)};")
            end, alignment = each.offset + self._size(each.type), max(alignment, each.type.alignment)
        if layout.size != (end if layout.may_hide_data else _aligned(max(end, 1), layout.alignment)):
            lines.append(f"char unused_at{end}[{layout.size - end}];")
        head = f"alignas({layout.alignment}) " if alignment < layout.alignment else ""
        return f"struct {head}{name} {{ {' '.join(lines)} }};"


def _aligned(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment
