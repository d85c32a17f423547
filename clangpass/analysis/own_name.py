"""Finds the ways in which a kernel could see its own name, which in a twin is another."""

import re

from clangpass.frontend import tree
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Function, Kernel, Kind, Node
from clangpass.records.refusals import Refusal

_NAME = re.compile(r"\b(__func__|__FUNCTION__)\b")


def name_refusal(kernel: Kernel) -> Refusal | None:
    source, body, readers = kernel.source, kernel.body, kernel.function.name_readers
    own = [offset for offset in readers.visible if body.start < offset < body.end]
    if readers.hidden and any(_may_call_users_code(node) for node in body.walk()):
        own += readers.hidden
    # In a lambda, `__func__` is the kernel's name or the lambda's, by where it stands.
    scopes = [node for node in body.walk() if isinstance(node, tree.NestedScope)]
    own += [match.start() for scope in scopes for match in _NAME.finditer(source.text, scope.start, scope.end)]
    # A template's signature shows its arguments, and a local type's name includes the kernel's.
    if scopes or _declares_type(source, body):
        own += readers.showing_types
    return Refusal("function-name", "", source.position(own[0])) if own else None


def sees_own_name(source: Source, helper: Function) -> bool:
    """Its clone has another name."""
    body, readers = helper.body, helper.name_readers
    assert body is not None
    if any(helper.offset < offset < body.end for offset in readers.visible):
        return True
    has_scope = any(isinstance(node, tree.NestedScope) for node in body.walk())
    if has_scope and _NAME.search(source.text, body.start, body.end):
        return True
    return bool(readers.showing_types) and (has_scope or _declares_type(source, body))


def _declares_type(source: Source, body: Node) -> bool:
    return any(token.text in ("enum", "struct", "class", "union") for token in source.tokens(body.start, body.end))


def _may_call_users_code(node: Node) -> bool:
    if isinstance(node, tree.Call) and not (node.callees and all(callee.is_intrinsic for callee in node.callees)):
        return True
    if isinstance(node, tree.Expr | tree.Variable):
        return not node.type.is_intrinsic and node.type.kind in (Kind.OPAQUE, Kind.GENERIC, Kind.PLAIN_RECORD)
    return False
