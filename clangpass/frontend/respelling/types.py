"""The types of a plain kernel, and how it declares them."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto

from clangpass.frontend.libclang import ClangType, Cursor, Unit, kind_of, template_of, type_kind_of
from clangpass.frontend.respelling.cursors import Unsupported, identity
from clangpass.frontend.types import is_underaligned

_INTEGERS = {
    **{"BOOL": "bool", "CHAR_S": "char", "CHAR_U": "char", "SCHAR": "signed char", "UCHAR": "unsigned char"},
    **{"SHORT": "short", "USHORT": "unsigned short", "INT": "int", "UINT": "unsigned", "LONG": "long"},
    **{"ULONG": "unsigned long", "LONGLONG": "long long", "ULONGLONG": "unsigned long long"},
}
_ANONYMOUS = "(anonymous namespace)::"


class Sort(Enum):
    VOID = auto()
    INTEGER = auto()
    FLOAT = auto()
    POINTER = auto()
    REFERENCE = auto()
    ARRAY = auto()
    FUNCTION = auto()
    TOOLKIT = auto()
    """A class of the toolkit's, such as `float4` or a group's handle. It keeps its name and its functions."""
    RECORD = auto()
    """Any other class. It is taken apart, or stands as a struct with the same members at the same offsets."""


@dataclass(frozen=True)
class PlainType:
    sort: Sort
    name: str = ""
    element: "PlainType | None" = None
    length: int | None = None
    is_const: bool = False
    is_volatile: bool = False
    size: int = field(default=0, compare=False)
    alignment: int = field(default=1, compare=False)
    is_signed: bool = field(default=False, compare=False)
    record: int = 0
    """Tells classes apart."""
    clang: ClangType = field(default=None, compare=False, repr=False)

    @property
    def bare(self) -> "PlainType":
        if self.sort is Sort.ARRAY:
            return replace(self, element=self.inner.bare)
        return replace(self, is_const=False, is_volatile=False) if self.is_const or self.is_volatile else self

    @property
    def changeable(self) -> "PlainType":
        if self.sort is Sort.ARRAY:
            return replace(self, element=self.inner.changeable)
        return replace(self, is_const=False)

    @property
    def inner(self) -> "PlainType":
        if self.element is None:
            raise Unsupported(f"'{self.name}' as a pointer")
        return self.element

    @property
    def has_members(self) -> bool:
        return self.sort in (Sort.RECORD, Sort.ARRAY)

    @property
    def without_bounds(self) -> "PlainType":
        return self.inner.without_bounds if self.sort is Sort.ARRAY else self

    @property
    def is_data(self) -> bool:
        """It is no reference, and leads to no function."""
        if self.sort in (Sort.POINTER, Sort.ARRAY):
            return self.inner.is_data
        return self.sort not in (Sort.REFERENCE, Sort.FUNCTION)

    @property
    def declaration(self) -> Cursor:
        return self.clang.get_declaration()

    @property
    def pointer(self) -> "PlainType":
        return PlainType(Sort.POINTER, element=self, size=8, alignment=8)

    def qualified_as(self, owner: "PlainType") -> "PlainType":
        """A member has its object's `volatile`."""
        if self.sort is Sort.ARRAY:
            return replace(self, element=self.inner.qualified_as(owner))
        return replace(self, is_volatile=True) if owner.is_volatile else self

    def wrapped(self, number: int) -> int:
        if self.name == "bool":
            return int(bool(number))
        half = 1 << 8 * self.size - 1 if self.is_signed else 0
        return (number + half) % (1 << 8 * self.size) - half

    def declare(self, name: str = "") -> str:
        qualifiers = "const " * self.is_const + "volatile " * self.is_volatile
        if self.sort is Sort.ARRAY:
            return self.inner.declare(f"{name}[{self.length or ''}]")
        if self.sort is Sort.POINTER:
            inside = f"* {qualifiers}{name}".rstrip()
            return self.inner.declare(f"({inside})" if self.inner.sort is Sort.ARRAY else inside)
        if not self.name:
            raise Unsupported("a function or a reference as a value")
        return f"{qualifiers}{self.name}{' ' * (name[:1] not in ('', '*'))}{name}"


VOID = PlainType(Sort.VOID, "void")
BOOL = PlainType(Sort.INTEGER, "bool", size=1)
INT = PlainType(Sort.INTEGER, "int", size=4, alignment=4, is_signed=True)


class Types:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._known: dict[int, PlainType] = {}
        self.records: dict[str, PlainType] = {}
        """By the names of the structs that stand for them."""
        self.has_restrict = False

    def of(self, written: ClangType) -> PlainType:
        if written.data[0] not in self._known:
            if is_underaligned(written):
                raise Unsupported("a type with less than its natural alignment")
            self._known[written.data[0]] = self._convert(written.get_canonical())
        return self._known[written.data[0]]

    def is_toolkits(self, declaration: Cursor) -> bool:
        source, offset = self._unit.source, declaration.location.offset
        is_in_toolkit = source.in_toolkit(offset) and not source.in_open_library(offset)
        return is_in_toolkit or self._unit.is_intrinsic(declaration)

    def _convert(self, canonical: ClangType) -> PlainType:
        kind = type_kind_of(canonical)
        base = PlainType(
            Sort.VOID, "void", None, None, canonical.is_const_qualified(), canonical.is_volatile_qualified()
        )
        if kind == "VOID":
            return base
        if kind == "FUNCTIONPROTO":
            return PlainType(Sort.FUNCTION)
        if kind == "NULLPTR":
            return VOID.pointer
        if kind in ("POINTER", "LVALUEREFERENCE", "RVALUEREFERENCE"):
            sort = Sort.POINTER if kind == "POINTER" else Sort.REFERENCE
            self.has_restrict |= canonical.is_restrict_qualified()
            return replace(base, sort=sort, name="", element=self.of(canonical.get_pointee()), size=8, alignment=8)
        if kind in ("CONSTANTARRAY", "INCOMPLETEARRAY"):
            element = self.of(canonical.get_array_element_type())
            element = _with_qualifiers(element, base)
            length = canonical.get_array_size() if kind == "CONSTANTARRAY" else None
            return PlainType(
                Sort.ARRAY, "", element, length, size=element.size * (length or 0), alignment=element.alignment
            )
        if kind not in (*_INTEGERS, "FLOAT", "DOUBLE", "ENUM", "RECORD"):
            raise Unsupported(f"the type '{canonical.spelling}'")
        base = replace(
            base, size=max(canonical.get_size(), 0), alignment=max(canonical.get_align(), 1), clang=canonical
        )
        if kind in ("FLOAT", "DOUBLE"):
            return replace(base, sort=Sort.FLOAT, name=kind.lower())
        if kind in _INTEGERS:
            is_signed = not kind.startswith("U") and kind not in ("BOOL", "CHAR_U")
            return replace(base, sort=Sort.INTEGER, name=_INTEGERS[kind], is_signed=is_signed)
        declaration = canonical.get_declaration()
        if kind == "ENUM":
            number = _with_qualifiers(self.of(declaration.enum_type), base)
            return replace(number, name=spelling_of(declaration.type)) if self.is_toolkits(declaration) else number
        if self.is_toolkits(template_of(declaration) or declaration):
            return replace(base, sort=Sort.TOOLKIT, name=spelling_of(declaration.type))
        record = replace(base, sort=Sort.RECORD, record=identity(declaration))
        record = replace(record, name=self._struct_name(record))
        self.records.setdefault(record.name, record.bare)
        return record

    def _struct_name(self, record: PlainType) -> str:
        own = record.declaration.spelling
        stem = own.strip("_") if own.isidentifier() and own.isascii() else "Closure"
        known = (name for name, each in self.records.items() if each.record == record.record)
        return next(known, f"{stem}_as{len(self.records)}")


def spelling_of(clang_type: ClangType) -> str:
    """As the end of the file can name it, if it can."""
    return str(clang_type.get_canonical().spelling).replace(_ANONYMOUS, "")


def qualified_name(declaration: Cursor) -> str:
    names, scope = [declaration.spelling], declaration.semantic_parent
    while (kind := kind_of(scope)) != "TRANSLATION_UNIT":
        if kind not in ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL"):
            return "::".join([spelling_of(scope.type), *names])
        names[:0] = [scope.spelling] if kind == "NAMESPACE" and not scope.is_anonymous() else []
        scope = scope.semantic_parent
    return "::".join(names)


def _with_qualifiers(own: PlainType, other: PlainType) -> PlainType:
    if own.sort is Sort.ARRAY:
        return replace(own, element=_with_qualifiers(own.inner, other))
    return replace(own, is_const=own.is_const or other.is_const, is_volatile=own.is_volatile or other.is_volatile)
