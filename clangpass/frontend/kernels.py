"""Finds the user's kernels in a preprocessed file."""

import bisect
import itertools
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from clangpass.frontend import libclang
from clangpass.frontend.clang_doubts import doubt_about
from clangpass.frontend.fingerprint import Fingerprint
from clangpass.frontend.functions import Program
from clangpass.frontend.lexer import attributes
from clangpass.frontend.libclang import Cursor, Unit, kind_of, span
from clangpass.frontend.modern import may_be_modern
from clangpass.frontend.source import Source
from clangpass.frontend.templates import invented_parameters, is_pack, template_parameters
from clangpass.frontend.tree import Block, Kernel
from clangpass.records.position import Position
from ir_features.symbols import instance_number

MAX_FILE_BYTES = 64 * 2**20
MAX_KERNELS = 5000
MAX_KERNEL_BYTES = 200_000
MAX_RECURSION = 3000

_END_OF_HEAD = re.compile("[{;]")
_SCOPES = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL")


@dataclass(frozen=True)
class UnreadKernel:
    """A kernel that got no tree."""

    name: str
    position: Position
    code: str = "parse-error"
    """Of its refusal."""
    detail: str = ""


def find_kernels(
    source: Source, standard: str, wants_respelling: Callable[[Kernel], bool] = lambda _: False
) -> list[Kernel | UnreadKernel]:
    """Each written kernel is followed by the plain kernels that stand for its instantiations."""
    if not (marks := source.kernel_marks):
        return []
    if len(source.text) > MAX_FILE_BYTES:
        return list(_unread(source, marks, f"its file has over {MAX_FILE_BYTES // 2**20} MiB after preprocessing"))
    if len(marks) > MAX_KERNELS:
        return list(_unread(source, marks, f"its file declares over {MAX_KERNELS:,} kernels"))
    if doubt := doubt_about(source):
        return list(_unread(source, marks, doubt, "clang-only"))
    sys.setrecursionlimit(max(sys.getrecursionlimit(), MAX_RECURSION))
    program = Program(Unit(source, standard))
    if program.unit.is_too_deep:
        return list(_unread(source, marks, f"its file nests over {libclang.MAX_BRACKETS} brackets"))
    found: list[Kernel | UnreadKernel] = []
    seen: Counter[str] = Counter()
    friends = _friend_names(source, marks)
    modern: dict[Kernel, Cursor] = {}
    for cursor in _definitions(program.unit.root, source, marks):
        kernel = _read(program, cursor, friends)
        if isinstance(kernel, Kernel):
            kernel.ordinal = seen[kernel.name]
            kernel.instance_count = len(program.unit.instantiations(cursor)) if kernel.template else 1
            if may_be_modern(program.unit, kernel, cursor) and wants_respelling(kernel):
                modern[kernel] = cursor
        seen[kernel.name] += 1
        found.append(kernel)
    plain = _plain_kernels(program.unit, modern, standard) if modern else []
    return [each for kernel in found for each in (kernel, *(own for own in plain if own.written is kernel))]


def _plain_kernels(unit: Unit, modern: dict[Kernel, Cursor], standard: str) -> list[Kernel]:
    from clangpass.frontend.respelling.instances import instances_of, respell  # most files have none

    instances = [each for kernel, cursor in modern.items() for each in instances_of(unit, kernel, cursor)]
    extended, respelt = respell(unit, instances, standard)
    program, found = Program(extended) if respelt else None, []
    for each in respelt:
        assert program
        cursor, written = list(each.namespace.get_children())[-1], each.respelling.written
        if isinstance(kernel := _read(program, cursor, {}), Kernel):
            kernel.respelling, kernel.namespaces_to_open = each.respelling, kernel.namespaces
            kernel.digest, kernel.digest_of_arguments = written.digest, written.digest_of_arguments
            kernel.parameter_layouts = each.respelling.layouts
            kernel.ordinal = instance_number(each.respelling.signature) - 1
            found.append(kernel)
            written.respelt.append(each.respelling)
    for kernel in modern:
        kernel.has_own_instances = not 0 < len(kernel.respelt) == sum(each.written is kernel for each in instances)
    return found


def _unread(source: Source, marks: list[int], detail: str, code: str = "too-large") -> Iterator[UnreadKernel]:
    """The definitions, by their text alone."""
    for mark in marks:
        end = _END_OF_HEAD.search(source.text, mark)
        tokens = source.tokens(mark, end.start()) if end and end[0] == "{" else []
        depth = 0
        for token, following in itertools.pairwise(tokens):
            depth += (token.text == "(") - (token.text == ")")
            if not depth and token.kind == "word" and token.text != "__attribute__" and following.text in ("(", "<"):
                yield UnreadKernel(token.text, source.position(token.start), code, detail)
                break


def _definitions(scope: Cursor, source: Source, marks: list[int]) -> Iterator[Cursor]:
    for cursor in scope.get_children():
        kind = kind_of(cursor)
        if kind not in (*_SCOPES, "FUNCTION_DECL", "FUNCTION_TEMPLATE"):
            continue
        if kind == "FUNCTION_TEMPLATE" and span(cursor) == (0, 0) and cursor.is_definition():
            # clang gives no span to a template that has only `auto` parameters.
            cursor.span = source.statement_start(cursor.location.offset), span(list(cursor.get_children())[-1])[1]
        start, end = span(cursor)
        if bisect.bisect_left(marks, start) == bisect.bisect_left(marks, end):
            continue
        if kind in _SCOPES:
            yield from _definitions(cursor, source, marks)
        elif cursor.is_definition() and _is_written_kernel(cursor, source):
            yield cursor


def _is_written_kernel(cursor: Cursor, source: Source) -> bool:
    """An explicit instantiation is a definition too, but has no text of its own."""
    start, end = span(cursor)
    head = source.tokens(start, end)
    is_instantiation = libclang.template_of(cursor) is not None and source.spelling(start, end)[:10] != "template<>"
    return not is_instantiation and any(name == "global" for name, _ in attributes(head))


def _read(program: Program, cursor: Cursor, friends: dict[str, int]) -> Kernel | UnreadKernel:
    source = program.unit.source
    start, end = span(cursor)
    position = source.position(cursor.location.offset)
    if end - start > MAX_KERNEL_BYTES:
        return UnreadKernel(cursor.spelling, position, "too-large", f"over {MAX_KERNEL_BYTES:,} bytes")
    try:
        function = program.function(cursor)
    except RecursionError:
        return UnreadKernel(cursor.spelling, position, "too-large", "too many levels of expressions or calls")
    if not isinstance(function.body, Block):
        return UnreadKernel(cursor.spelling, position)
    namespaces = libclang.namespaces_of(cursor.semantic_parent)
    fingerprint = Fingerprint(program.unit, cursor)
    invented = invented_parameters(source, function) if kind_of(cursor) == "FUNCTION_TEMPLATE" else []
    return Kernel(
        source=source,
        name=cursor.spelling,
        start=start,
        name_offset=cursor.location.offset,
        function=function,
        body=function.body,
        namespaces=namespaces,
        namespaces_to_open=namespaces[len(libclang.namespaces_of(cursor.lexical_parent)) :],
        template=[*template_parameters(source, cursor), *invented],
        pack_parameters={each for each in function.parameters if is_pack(source, each.start, each.name_offset)},
        symbol=cursor.mangled_name if kind_of(cursor) == "FUNCTION_DECL" else None,
        befriended_at=friends.get(cursor.spelling),
        has_auto_parameter=bool(invented),
        parameter_layouts=_parameter_layouts(cursor),
        digest=fingerprint.written,
        digest_of_arguments=fingerprint.of_arguments,
    )


def _parameter_layouts(cursor: Cursor) -> tuple[tuple[int, int], ...]:
    function = cursor.type.get_canonical()  # in which arrays have become pointers
    if kind_of(cursor) != "FUNCTION_DECL" or libclang.type_kind_of(function) != "FUNCTIONPROTO":
        return ()
    return tuple((max(each.get_size(), 0), max(each.get_align(), 1)) for each in function.argument_types())


def _friend_names(source: Source, marks: list[int]) -> dict[str, int]:
    """The kernels that some class declares as friends, and where."""
    names: dict[str, int] = {}
    for mark in marks:
        start = source.text.rfind(";", 0, mark)
        start = max(start, *(source.text.rfind(brace, max(start, 0), mark) for brace in "{}"))
        declaration = source.text[start + 1 : source.text.find(";", mark)].partition("{")[0]
        if re.search(r"\bfriend\b", declaration):
            names |= dict.fromkeys(re.findall(r"(\w+)\s*[(<]", declaration), mark)
    return names
