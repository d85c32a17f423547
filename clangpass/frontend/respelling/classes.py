"""The special functions that the user wrote for a class. libclang shows no call of them that is implicit."""

from collections.abc import Callable, Iterator

from clangpass.frontend.libclang import Cursor, kind_of
from clangpass.frontend.respelling.cursors import as_written, children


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


def is_destructor(member: Cursor) -> bool:
    return kind_of(member) == "DESTRUCTOR"


def is_copying(member: Cursor) -> bool:
    if kind_of(member) == "CONSTRUCTOR":
        return bool(member.is_copy_constructor() or member.is_move_constructor())
    return kind_of(member) == "CXX_METHOD" and bool(
        member.is_copy_assignment_operator_method() or member.is_move_assignment_operator_method()
    )
