"""The special functions that the user wrote for a class. libclang shows no call of them that is implicit."""

import re
from collections.abc import Callable, Iterator

from clangpass.frontend.libclang import ClangType, Cursor, kind_of
from clangpass.frontend.respelling.cursors import as_written, children, identity


def parts_of(record: Cursor) -> Iterator[Cursor]:
    """The class, and those of its bases and members at any depth. A base that depends on a template is hidden."""
    yield record
    bases = (each.type for each in children(as_written(record)) if kind_of(each) == "CXX_BASE_SPECIFIER")
    for written in (*bases, *(each.type for each in record.type.get_fields())):
        held = written.get_canonical()
        while held.kind.name == "CONSTANTARRAY":
            held = held.get_array_element_type()
        if held.kind.name == "RECORD" and not held.is_pod():
            yield from parts_of(held.get_declaration())


def has_own(record: Cursor, is_of_kind: Callable[[Cursor], bool]) -> bool:
    return any(declares(each, is_of_kind) for each in parts_of(record))


def declares(record: Cursor, is_of_kind: Callable[[Cursor], bool]) -> bool:
    own = filter(is_of_kind, children(as_written(record)))
    return any(not (each.is_default_method() or each.is_deleted_method()) for each in own)


def base_count(record: Cursor) -> int:
    return sum(kind_of(each) == "CXX_BASE_SPECIFIER" for each in children(as_written(record)))


def is_constructor(member: Cursor) -> bool:
    is_template = kind_of(member) == "FUNCTION_TEMPLATE"
    is_named_so = is_template and member.spelling.partition("<")[0] == member.semantic_parent.spelling
    return is_named_so or kind_of(member) == "CONSTRUCTOR"


def may_take_own_class(member: Cursor) -> bool:
    """`template <class T> C(T&)` outranks the copy constructor for what is not const."""
    if kind_of(member) != "FUNCTION_TEMPLATE" or not is_constructor(member):
        return False
    first = next((each.type.get_canonical() for each in children(member) if kind_of(each) == "PARM_DECL"), None)
    referred = first.get_pointee().spelling if first is not None else ""
    return bool(re.fullmatch(r"type-parameter-[0-9-]+", referred)) or (
        first is not None and first.spelling.endswith("&...")
    )


def may_share_its_tail(record: Cursor) -> bool:
    """Unless it is as plain as a struct of C, a derived class puts its members into the padding at its end."""
    fields = list(record.type.get_fields())
    end = max((each.get_field_offsetof() // 8 + each.type.get_size() for each in fields), default=0)
    members = children(as_written(record))
    is_plain = record.type.is_pod() and not base_count(record) and not any(map(is_constructor, members))
    is_open = all(each.access_specifier.name == "PUBLIC" for each in fields)
    return end < record.type.get_size() and not (is_plain and is_open)


def differs_from_plain(
    written: ClangType, is_kept: Callable[[Cursor], bool], seen: frozenset[int] = frozenset()
) -> bool:
    """What a plain kernel names keeps its own type. An enumeration is then no number, and a class has its operators."""
    held = written.get_canonical()
    if (kind := held.kind.name) in ("CONSTANTARRAY", "INCOMPLETEARRAY"):
        return differs_from_plain(held.get_array_element_type(), is_kept, seen)
    if kind in ("POINTER", "LVALUEREFERENCE"):
        return differs_from_plain(held.get_pointee(), is_kept, seen)
    if kind not in ("ENUM", "RECORD") or identity(own := held.get_declaration()) in seen or is_kept(own):
        return False
    if kind == "ENUM" or base_count(own) or declares(own, _acts_on_plain_text):
        return True
    return any(differs_from_plain(each.type, is_kept, seen | {identity(own)}) for each in held.get_fields())


def _acts_on_plain_text(member: Cursor) -> bool:
    is_conversion = kind_of(member) == "CONVERSION_FUNCTION" or member.spelling.startswith("operator ")
    return is_conversion or member.spelling in ("operator&", "operator=", "operator,")


def is_destructor(member: Cursor) -> bool:
    return kind_of(member) == "DESTRUCTOR"


def is_copying(member: Cursor) -> bool:
    if kind_of(member) == "CONSTRUCTOR":
        return bool(member.is_copy_constructor() or member.is_move_constructor())
    return kind_of(member) == "CXX_METHOD" and bool(
        member.is_copy_assignment_operator_method() or member.is_move_assignment_operator_method()
    )
