"""Tells cheaply whether respelling could show the rewriter more of a kernel, so that plain ones cost nothing more."""

from clangpass.frontend.cuda_calls import HINTED_STORES
from clangpass.frontend.libclang import Cursor, Unit, type_kind_of
from clangpass.frontend.tree import Call, Function, Kernel, Kind, NestedScope, Node, Variable


def may_be_modern(unit: Unit, kernel: Kernel, cursor: Cursor) -> bool:
    source, reached = kernel.source, kernel.function.reachable
    helpers = [
        each for each in reached[1:] if not (each.is_intrinsic or each.is_trivial or source.in_toolkit(each.offset))
    ]
    is_recursive = len({each.offset for each in helpers}) < len(helpers)
    has_library = any(each.name in HINTED_STORES or source.in_open_library(each.offset) for each in reached)
    calls = [node for node in kernel.function.nodes_in_reach if isinstance(node, Call)]
    if kernel.has_auto_parameter or is_recursive or has_library:
        return True
    if any(map(_hides_addresses, helpers)) or not all(each.callees for each in calls):
        return True
    functions = unit.instantiations(cursor) if kernel.template else []
    given = (each.get_template_argument_type(i) for each in functions for i in range(each.get_num_template_arguments()))
    has_class = any(type_kind_of(each.get_canonical()) == "RECORD" for each in given)
    has_open_call = any(not call.is_resolved and not call.callees[0].is_intrinsic for call in calls)
    is_open = (
        has_open_call or any(each.is_pack for each in kernel.template) or any(map(_is_opaque, kernel.function.nodes))
    )
    return has_class or (bool(functions) and is_open)


def _hides_addresses(helper: Function) -> bool:
    return helper.is_member or helper.result.kind is Kind.REFERENCE or not helper.name.isidentifier()


def _is_opaque(node: Node) -> bool:
    is_object = isinstance(node, Variable) and node.type.innermost.kind is Kind.OPAQUE and not node.type.group
    return is_object or isinstance(node, NestedScope)
