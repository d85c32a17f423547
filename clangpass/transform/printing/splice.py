"""Puts twins into the preprocessed file that the device compiler reads, or into a listing for people."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import runtime_hook
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Kernel
from clangpass.records.position import Position
from clangpass.transform.printing.clones import Clone
from clangpass.transform.printing.code import Line, within
from clangpass.transform.twin import Twin

SUPPORT_HEADER = Path(runtime_hook.__file__).with_name("twins.cuh")
_KERNEL = "static __attribute__((global)) "
_SPECIFIERS = {
    "static __global__ ": _KERNEL,
    "__device__ __forceinline__ ": "__attribute__((device)) __inline__ __attribute__((always_inline)) ",
}
_ATTRIBUTE = re.compile(r"__attribute__\(\((device|host|shared)\)\)")
_SPECIFIER = re.compile(r"^(\s*(?:static )?__device__ __forceinline__ |static __global__ )")


@dataclass(frozen=True)
class Addition:
    kernel: Kernel
    body_function: list[Line]
    given_names: list[tuple[int, str]]
    twins: list[Twin]
    clones: list[Clone]

    @property
    def all_clones(self) -> list[Clone]:
        return [*self.clones, *(clone for twin in self.twins for clone in twin.helpers)]

    @property
    def definitions(self) -> list[Line]:
        body = self.body_function if any(twin.calls_body for twin in self.twins) else []
        structs = [Line(each) for each in self.kernel.respelling.structs] if self.kernel.respelling else []
        return [*structs, *body, *(line for twin in self.twins for line in (Line(""), *twin.definition))]


@dataclass(frozen=True)
class Spliced:
    insertions: tuple[tuple[int, str], ...]
    """At offsets in the file, which has the source's head."""
    split_lines: list[tuple[str, int]]
    """The user's lines that an insertion cut in two, and the column of the cut."""


def splice(source: Source, additions: list[Addition]) -> Spliced:
    """Inserted code is marked as a system header, so that it draws no warnings."""
    assert source.runtime_header_end is not None
    header = [_expanded(line) for line in support_code().splitlines() if not line.lstrip().startswith("//")]
    insertions = [(source.runtime_header_end, "\n".join([Position("<clangpass>", 1, True).marker(), *header]))]
    insertions += [(each.offset, _marked(each.lines, source.position(each.offset))) for each in _clones(additions)]
    for addition in additions:
        own = (
            (min(offset, len(source.text)), lines) for offset, lines in _insertions(addition)
        )  # a plain kernel lies past it
        insertions += [(offset, _marked(lines, addition.kernel.position)) for offset, lines in own]
    if source.clang_headers:  # it emits no static kernel that the host does not launch
        insertions = [
            (offset, text.replace(_KERNEL, f"{_KERNEL}__attribute__((used)) ")) for offset, text in insertions
        ]
    placed, split_lines = [], []
    for offset, text in sorted(insertions, key=lambda pair: pair[0]):
        line_start = offset - source.column(offset)
        line = source.text[line_start : source.text.find("\n", offset)]
        column = offset - line_start
        if line[:column].strip() and line[column:].strip():
            split_lines.append((line, column))
        placed.append((len(source.head) + offset, f"\n{text}\n{source.position(offset).marker()}\n{' ' * column}"))
    return Spliced(tuple(placed), split_lines)


def listing(additions: list[Addition]) -> str:
    """After the support code, it compiles at the end of the user's file, unless a class needs a cloned member."""
    parts = []
    for clone in _clones(additions):
        if clone.namespaces is None:
            where = additions[0].kernel.source.position(clone.offset)
            texts = [
                f"// {text}"
                for text in (f"At {where.spelled_file}:{where.line}:", *(each.text for each in clone.lines))
            ]
        else:
            texts = [
                line.text for line in within([f"namespace {name}".strip() for name in clone.namespaces], clone.lines)
            ]
        parts.append(_ATTRIBUTE.sub(r"__\1__", "\n".join([*texts, ""])))
    for addition in additions:
        kernel = addition.kernel
        variants = ", ".join(str(twin.variant) for twin in addition.twins)
        lines = within([f"namespace {name}".strip() for name in kernel.namespaces], addition.definitions)
        title = (
            f"// {kernel.place.spelled_file}:{kernel.place.line}: {kernel.qualified_name}{kernel.label} as {variants}"
        )
        parts.append("\n".join([title, *(_ATTRIBUTE.sub(r"__\1__", line.text) for line in lines), ""]))
    return "\n".join(parts)


def support_code() -> str:
    names = re.findall(r'#include "(.*)"', SUPPORT_HEADER.read_text())
    return "\n".join(SUPPORT_HEADER.with_name(each).read_text() for each in names)


def _clones(additions: list[Addition]) -> list[Clone]:
    """Kernels share them."""
    distinct = {(clone.offset, clone.name): clone for addition in additions for clone in addition.all_clones}
    return sorted(distinct.values(), key=lambda clone: clone.offset)


def _insertions(addition: Addition) -> Iterator[tuple[int, list[Line]]]:
    kernel = addition.kernel
    scopes = [f"namespace {name}" for name in kernel.namespaces_to_open]
    if kernel.template:
        yield kernel.start, within(scopes, [line for twin in addition.twins for line in twin.declaration])
        yield from ((offset, [Line(name)]) for offset, name in addition.given_names)
        yield kernel.body.start + 1, [Line(twin.mention) for twin in addition.twins]
    yield kernel.body.end, within(['extern "C++"', *scopes], addition.definitions)


def _marked(lines: list[Line], position: Position) -> str:
    parts = []
    for line in lines:
        position = line.position or position
        parts += [position.marker(as_system=True), _expanded(line.text)]
    return "\n".join(parts)


def _expanded(line: str) -> str:
    """The preprocessor has already run, so we expand the specifiers of our own functions."""
    match = _SPECIFIER.match(line)
    head = match[0] if match else ""
    rest = line[len(head) :]
    for macro, expansion in _SPECIFIERS.items():
        head = head.replace(macro, expansion)
    return head + rest
