"""Recognises the toolkit's calls that concern more than one thread."""

import re

from clangpass.frontend import tree
from clangpass.frontend.source import Source
from clangpass.frontend.tree import GROUP_QUERIES, Expr, Function, unparenthesized

_BARRIER = re.compile(r"__syncthreads(?:_(count|and|or))?")
_INT, _VOID = tree.Type(tree.Kind.NUMBER, number="INT"), tree.Type(tree.Kind.VOID)
HINTED_LOADS = ("__ldg", "__ldca", "__ldcg", "__ldcs", "__ldlu")
HINTED_STORES = ("__stcg", "__stcs", "__stwb", "__stwt")
VOLATILE_LOAD = "__ldcv"
_TILE_QUERIES = ("thread_rank", "meta_group_rank", "meta_group_size")
_TILE = re.compile(r"\nclass \w*tile")
_WARP = re.compile(r"__(shfl|ballot|match|reduce)\w*|__(all|any|uni)(_sync)?|__syncwarp|__activemask")


def is_warp_operation(function: Function) -> bool:
    return function.body is None and bool(_WARP.fullmatch(function.name))


def reads_thread_index(source: Source, function: Function) -> bool:
    """For the toolkit's functions, whose bodies the tree lacks. It knows the usual ones; PTX shows all."""
    file = source.position(function.offset).spelled_file if source.in_toolkit(function.offset) else ""
    is_query = "/cooperative_groups" in file and function.name in _TILE_QUERIES
    is_of_tile = is_query and bool(_TILE.match(source.text, source.text.rfind("\nclass ", 0, function.offset)))
    return is_of_tile or ("/cub/block/" in file and function.is_constructor and function.name.startswith("Block"))


def hint_of(access: tree.Node) -> str:
    """Of a load or store that has a cache hint: `ldcs` for `__ldcs`."""
    if isinstance(access, tree.Call) and access.callees and all(each.is_intrinsic for each in access.callees):
        return access.callees[0].name.strip("_") if access.callees[0].name in HINTED_LOADS else ""
    return access.hint if isinstance(access, tree.Assign) else ""


def is_clangs_barrier(source: Source, function: Function) -> bool:
    """No header declares it, so it seems to stand where it is first called."""
    return bool(source.clang_headers) and function.name == "__syncthreads" and function.body is None


def with_cuda_meaning(source: Source, call: Expr) -> Expr:
    if not isinstance(call, tree.Call) or not call.callees or not all(_is_toolkits(source, c) for c in call.callees):
        return call
    name, arguments = call.callees[0].name, call.arguments
    if (barrier := _BARRIER.fullmatch(name)) and len(arguments) == bool(barrier[1]):
        vote, predicate = barrier[1] or "", next(iter(arguments), None)
        return tree.Barrier(call.start, call.end, call.children, _INT if vote else _VOID, vote, predicate)
    address = unparenthesized(arguments[0]) if name in HINTED_STORES and len(arguments) == 2 else None
    if isinstance(address, tree.Unary) and address.operator == "&":
        target, value = unparenthesized(address.operand), arguments[1]
        return tree.Assign(call.start, call.end, [target, value], target.type, "=", target, value, name.strip("_"))
    handles = [*([call.receiver] if call.receiver else []), *arguments]
    if len(handles) != 1 or not _is_plain_handle(source, handles[0]):
        return call
    name = f"grid_{name}" if handles[0].type.group == "grid_group" else name
    if name == "sync":
        return tree.Barrier(call.start, call.end, call.children, _VOID, "", None)
    if name in GROUP_QUERIES and call.receiver:
        return tree.GroupQuery(call.start, call.end, call.children, call.type, name)
    return call


def _is_plain_handle(source: Source, expression: Expr) -> bool:
    """One whose evaluation can be left out."""
    node = unparenthesized(expression)
    if isinstance(node, tree.Call):
        is_plain = node.callees and all(_is_toolkits(source, each) for each in node.callees) and not node.children
        return bool(is_plain) and bool(node.type.group)
    return isinstance(node, tree.Name) and bool(node.type.group)


def _is_toolkits(source: Source, function: Function) -> bool:
    return source.in_toolkit(function.offset) or is_clangs_barrier(source, function)
