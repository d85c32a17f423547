"""Finds in the tree what forbids a strategy. The tree does not show everything: the check has the last word."""

import itertools
import re
from collections.abc import Iterator

from clangpass.analysis.builtin_objects import builtin_as_object
from clangpass.analysis.own_name import name_refusal
from clangpass.frontend import tree
from clangpass.frontend.lexer import attributes
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Kernel, Node
from clangpass.records.parameter_space import parameter_refusal
from clangpass.records.refusals import Refusal, Refusals, refuse_all
from clangpass.records.variant import Strategy
from clangpass.support.inline_assembly import stands_alone

STRATEGY_OF: dict[str, Strategy] = {
    "threadIdx": "thread",
    "blockDim": "thread",
    "blockIdx": "block",
    "gridDim": "block",
}

_CLOCKS = ("clock", "clock64")
_LAUNCH_ATTRIBUTES = ("cluster_dims", "block_size")
_LASTING_PRAGMA = re.compile(
    r"\s*#\s*pragma\s+(pack|align|options|ms_struct|scalar_storage_order|weak|redefine_extname|GCC\s+visibility"
    r"|clang\s+section)\b"
)
_MAY_BE_UNUSUAL = re.compile(r"pragma|[\x80-\xff]|\\[uU]")


def source_refusals(kernel: Kernel) -> Refusals:
    refusal = next(hazards_in(kernel), None)
    return refuse_all(refusal) if refusal else {}


def hazards_in(kernel: Kernel) -> Iterator[Refusal]:
    """Each forbids every strategy."""
    if error := kernel.function.error:
        yield Refusal("parse-error", error.message, kernel.source.position(error.offset))
    else:
        yield from itertools.chain(_in_reach(kernel), _in_text(kernel))


def _in_text(kernel: Kernel) -> Iterator[Refusal]:
    source = kernel.source
    if kernel.befriended_at is not None:
        yield Refusal("friend", "", source.position(kernel.befriended_at))
    for name, tokens in attributes(source.tokens(kernel.start, kernel.body.start)):
        if name in _LAUNCH_ATTRIBUTES:
            yield Refusal("launch-attribute", f"__{name}__", source.position(tokens[0].start))
    if refusal := name_refusal(kernel) or parameter_refusal(kernel.parameter_layouts):
        yield refusal


def _in_reach(kernel: Kernel) -> Iterator[Refusal]:
    for function in kernel.function.reachable:
        is_nested = kernel.body.start < function.offset < kernel.body.end
        if function.is_intrinsic or is_nested:
            continue
        is_kernel = function is kernel.function
        where = "" if is_kernel else f"in '{function.name}'"
        if (error := function.error) and not kernel.source.in_library(function.offset):
            yield Refusal("parse-error", f"{where}: {error.message}", kernel.source.position(error.offset))
        if function.reads_call_site:
            yield Refusal("function-name", where, kernel.source.position(function.offset))
        nodes = function.nodes
        if kernel.source.clang_headers and (use := builtin_as_object(kernel.source, function, nodes)):
            yield Refusal("clang-only", where, kernel.source.position(use))
        if function.body and not kernel.source.in_library(function.offset):
            start = kernel.start if is_kernel else function.offset
            yield from _in_copied_text(kernel.source, start, function.body.end, where)
        for node in nodes:
            if code := _hazard(kernel.source, node, is_kernel):
                yield Refusal(code, where, kernel.source.position(node.start))


def _in_copied_text(source: Source, start: int, end: int, where: str) -> Iterator[Refusal]:
    for token in source.tokens(start, end) if _MAY_BE_UNUSUAL.search(source.text, start, end) else ():
        if token.kind == "directive" and _LASTING_PRAGMA.match(token.text):
            yield Refusal("lasting-pragma", where, source.position(token.start))
        if token.kind == "word" and (not token.text.isascii() or "\\" in token.text):
            yield Refusal("parse-error", "a name is not ASCII", source.position(token.start))


def assembly_text(source: Source, statement: Node) -> str:
    tokens = itertools.takewhile(lambda token: token.text[0] != ":", source.tokens(statement.start, statement.end))
    strings = (token.text[token.text.index('"') + 1 : -1] for token in tokens if token.text.endswith('"'))
    return re.sub(r"\\[nt]", "\n", "".join(strings))


def _hazard(source: Source, node: Node, in_kernel: bool) -> str | None:
    if isinstance(node, tree.OtherStmt) and node.keyword == "asm" and not stands_alone(assembly_text(source, node)):
        return "inline-assembly"
    if isinstance(node, tree.Variable) and in_kernel and has_own_storage(node) and not node.is_shared:
        return "static-local"
    if isinstance(node, tree.Call) and any(each.body is None and each.name in _CLOCKS for each in node.callees):
        return "special-register"
    return None


def has_own_storage(node: Node) -> bool:
    """Whether it declares a variable that a copy of its function would duplicate."""
    if not isinstance(node, tree.Variable):
        return False
    is_dynamic = node.is_shared and node.is_extern
    return (node.is_shared and not is_dynamic) or (node.is_static and not node.is_shared and not _is_constant(node))


def _is_constant(variable: tree.Variable) -> bool:
    """Where the compiler gives it storage after all, the check in PTX sees that."""
    return variable.value is not None and variable.type.is_const and variable.type.kind is tree.Kind.NUMBER
