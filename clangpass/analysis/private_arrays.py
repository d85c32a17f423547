"""Finds helpers that work only on arrays of the calling thread's own, which no other lane can see.

unsigned char window[3];  ...  order(window, 0, 1);
"""

from clangpass.analysis.array_accesses import is_array_of_numbers
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Function, Kernel, Kind, Node, Variable, unparenthesized

_NUMBERS = (Kind.NUMBER, Kind.ENUM)
_MAY_BE_POINTERS = (Kind.POINTER, Kind.GENERIC, Kind.OPAQUE)


def gets_only_own_arrays(kernel: Kernel, helper: Function, callers: tuple[Function, ...] = ()) -> bool:
    if helper.is_lambda or helper.is_constructor or helper in callers or any(map(_may_lead_elsewhere, helper.nodes)):
        return False
    calls = [
        (caller, node)
        for caller in kernel.function.reachable
        for node in caller.nodes
        if isinstance(node, tree.Call) and helper in node.callees
    ]

    def is_own(caller: Function, argument: Expr) -> bool:
        """A helper's parameter is, if all that helper's arrays are."""
        variable = _variable_behind(argument)
        if variable is None or variable.is_shared or variable.is_static or variable.is_extern:
            return False
        if not variable.is_parameter:
            return variable.type.kind is Kind.NUMBER or is_array_of_numbers(variable.type)
        return caller is not kernel.function and gets_only_own_arrays(kernel, caller, (helper, *callers))

    return bool(calls) and all(
        call.receiver is None
        and len(call.arguments) == len(helper.parameters)
        and all(
            (parameter.type.kind in _NUMBERS and argument.type.kind in _NUMBERS) or is_own(caller, argument)
            for parameter, argument in zip(helper.parameters, call.arguments, strict=True)
        )
        for caller, call in calls
    )


def _may_lead_elsewhere(node: Node) -> bool:
    """To memory that it was not handed."""
    match node:
        case Variable():
            return node.is_shared or node.is_static or node.is_extern
        case tree.Global():
            return not node.type.innermost.is_const or node.type.kind is Kind.POINTER
        case tree.Member(base=None):
            return True
        case tree.Call() if any(each.result.element for each in node.callees):
            return True
        case tree.Call() | tree.Cast() | tree.Member() | tree.Subscript() | tree.Unary(operator="*"):
            return node.type.kind in _MAY_BE_POINTERS
    return isinstance(node, tree.OtherExpr | tree.NestedScope)


def _variable_behind(argument: Expr) -> Variable | None:
    match node := unparenthesized(argument):
        case tree.Name():
            return node.variable
        case tree.Subscript(base=inner) | tree.Unary(operator="&", operand=inner):
            return _variable_behind(inner)
        case tree.Binary(operator="+", left=inner) if inner.type.element:
            return _variable_behind(inner)
    return None
