"""What may run for a copy that has ended. Its variables stay in scope, but their initialisers need a guard."""

from collections.abc import Iterator

from clangpass.analysis.facts import Facts
from clangpass.analysis.moving import can_be_held
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, Variable
from clangpass.records.refusals import Refusal, Refused

_VALUES = (Kind.NUMBER, Kind.ENUM, Kind.POINTER, Kind.PLAIN_RECORD)


def require_plain(facts: Facts, declaration: tree.Declaration) -> None:
    """An object's destructor would have to run when its copy ends."""
    for variable in declaration.variables:
        declared = facts.effects.types.of(variable)
        element = declared.innermost if declared.kind is Kind.ARRAY else declared
        binds_temporary = declared.kind is Kind.REFERENCE and variable in facts.effects.of(variable).effects
        is_lambda = isinstance(variable.value, tree.NestedScope) and not _copies_objects(facts, variable.value)
        is_object = element.kind not in (*_VALUES, Kind.REFERENCE) or binds_temporary
        if is_object and not is_lambda and not declared.group:
            raise _refused(facts, variable)


def is_harmless(facts: Facts, node: Node) -> bool:
    """Whether it can run on any values: it loads nothing, cannot divide by zero, and ends."""
    summary = facts.effects.of(node)
    return summary.only_changes_variables and not summary.loads and not any(map(_may_misbehave, node.walk()))


def parts_to_guard(facts: Facts, declaration: tree.Declaration) -> list[Expr]:
    return [part for each in declaration.variables for part in _parts_to_guard(facts, declaration, each)]


def _parts_to_guard(facts: Facts, declaration: tree.Declaration, variable: Variable) -> Iterator[Expr]:
    value = variable.value
    if value is None or (is_harmless(facts, variable) and not facts.effects.of(variable).assigned):
        return
    is_constant = "constexpr" in facts.kernel.source.text[declaration.start : declaration.variables[0].name_offset]
    if is_constant or isinstance(value, tree.NestedScope) or (variable.type.group and not value.children):
        return
    if variable.type.kind is Kind.REFERENCE or "decltype" in facts.kernel.source.text[variable.start : value.start]:
        raise _refused(facts, variable)
    # These stand for a conversion that the tree does not show, and that a guard on its operand would not cover.
    effects = facts.effects.of(variable).effects
    if variable in effects or any(isinstance(each, tree.InitializerList) for each in effects):
        raise _refused(facts, variable)
    pending = [value]
    while pending:
        part = pending.pop()
        is_constructor = isinstance(part, tree.Call) and any(each.is_constructor for each in part.callees)
        is_library = isinstance(part, tree.Call) and all(c.is_trivial or c.is_intrinsic for c in part.callees)
        if isinstance(part, tree.InitializerList) or (is_constructor and is_library):
            pending += tree.operands(part)
        elif is_harmless(facts, part) and not facts.effects.of(part).assigned:
            continue
        elif (
            facts.effects.types.of(part).kind in (*_VALUES, Kind.ARRAY)
            and not is_constructor
            and (can_be_held(part) or is_library)
        ):
            yield part
        else:
            raise _refused(facts, variable)


def _may_misbehave(node: Node) -> bool:
    match node:
        case tree.Binary(operator="/" | "%", right=divisor) | tree.Assign(operator="/=" | "%=", value=divisor):
            return not _is_constant(divisor)
        case tree.Call():
            return not all(each.is_intrinsic or each.is_trivial for each in node.callees)
        case tree.Subscript():
            is_local = node.base.type.kind is Kind.ARRAY and not _is_in_memory(node.base)
            return is_local and not isinstance(node.index, tree.Literal)
    return isinstance(node, tree.Loop | tree.DoLoop)


def _is_constant(value: Expr | None) -> bool:
    if isinstance(value, tree.Name):
        return value.type.is_const and isinstance(value.variable.value, tree.Literal)
    return isinstance(value, tree.Literal) or (isinstance(value, tree.Global) and value.type.is_const)


def _is_in_memory(array: Expr) -> bool:
    """Reading a local array counts as no load, but its index may be out of bounds."""
    while isinstance(array, tree.Subscript):
        array = array.base
    return isinstance(array, tree.Name) and array.variable.is_shared


def _copies_objects(facts: Facts, scope: tree.NestedScope) -> bool:
    """Whether a lambda's captures could run code, or load through a reference."""
    introducer = facts.kernel.source.spelling(scope.start, scope.end).partition("]")[0]
    kinds = (facts.effects.types.of(each.variable).kind for each in scope.walk() if isinstance(each, tree.Name))
    objects = (kind in (Kind.OPAQUE, Kind.REFERENCE) for kind in kinds)
    return introducer not in ("[", "[&") and (introducer != "[=" or any(objects))


def _refused(facts: Facts, variable: Variable) -> Refused:
    position = facts.kernel.source.position(variable.start)
    return Refused(Refusal("divergent-barrier", f"threads may end while '{variable.name}' lives", position))
