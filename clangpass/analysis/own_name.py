"""Finds the ways in which a kernel could see its own name, which in a twin is another."""

import functools
import re

from clangpass.analysis.refusals import Refusal
from clangpass.frontend import tree
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Kernel, Kind, Node

_CALLER = ("__builtin_FUNCTION", "__builtin_COLUMN", "__builtin_LINE", "source_location")
_NAME = re.compile(r"\b(__func__|__FUNCTION__)\b")
_SIGNATURE = ("__PRETTY_FUNCTION__",)


def name_refusal(kernel: Kernel) -> Refusal | None:
    """libclang hides default arguments and many callees, so any mention outside the toolkit counts."""
    source, body = kernel.source, kernel.body
    callers, signatures = _mentions(source)
    own = [offset for offset in (*callers, *signatures) if body.start < offset < body.end]
    if callers and any(_may_call_users_code(node) for node in body.walk()):
        own += callers
    # In a lambda, `__func__` is the kernel's name or the lambda's, by where it stands.
    scopes = [node for node in body.walk() if isinstance(node, tree.NestedScope)]
    own += [match.start() for scope in scopes for match in _NAME.finditer(source.text, scope.start, scope.end)]
    # A template's signature shows its arguments, and a local type's name includes the kernel's.
    has_local_type = bool(scopes) or any(
        token.text in ("enum", "struct", "class", "union") for token in source.tokens(body.start, body.end)
    )
    if has_local_type:
        own += signatures
    return Refusal("function-name", "", source.position(own[0])) if own else None


def sees_own_name(source: Source, body: Node) -> bool:
    """Of a helper, whose clone has another name."""
    callers, signatures = _mentions(source)
    if any(body.start < offset < body.end for offset in (*callers, *signatures)):
        return True
    has_local_type = any(isinstance(node, tree.NestedScope) for node in body.walk())
    return has_local_type and bool(signatures or _NAME.search(source.text, body.start, body.end))


@functools.lru_cache(maxsize=1)
def _mentions(source: Source) -> tuple[list[int], list[int]]:
    """A failed assertion may name a twin: that is a message, not a result."""
    callers, signatures = (
        sorted(offset for word in words for offset in source.occurrences(word) if not source.in_toolkit(offset))
        for words in (_CALLER, _SIGNATURE)
    )
    return callers, [offset for offset in signatures if not _is_in_assertion(source, offset)]


def _is_in_assertion(source: Source, offset: int) -> bool:
    start = source.text.rfind("__assert_fail", max(offset - 10_000, 0), offset)
    return start >= 0 and ")" not in (token.text for token in source.tokens(start, offset))


def _may_call_users_code(node: Node) -> bool:
    if isinstance(node, tree.Call) and not (node.callees and all(callee.is_intrinsic for callee in node.callees)):
        return True
    if isinstance(node, tree.Expr | tree.Variable):
        return not node.type.is_intrinsic and node.type.kind in (Kind.OPAQUE, Kind.GENERIC, Kind.PLAIN_RECORD)
    return False
