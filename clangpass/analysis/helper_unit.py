"""A free function, prepared for a clone that takes every copy's arguments."""

from dataclasses import dataclass
from itertools import pairwise

from clangpass.analysis.effects import Effects, is_place
from clangpass.analysis.own_name import sees_own_name
from clangpass.analysis.template_types import Types, is_settled
from clangpass.frontend import tree
from clangpass.frontend.lexer import closing_index
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Kernel, Kind, Node, Origin, Type

_RESULTS = (Kind.VOID, Kind.NUMBER, Kind.POINTER, Kind.PLAIN_RECORD, Kind.GENERIC)


@dataclass(frozen=True)
class HelperUnit:
    unit: Kernel
    """The helper, in the shape that the passes take."""
    written_in: list[str]
    call: tree.Call
    template_arguments: Node

    @classmethod
    def of(cls, caller: Kernel, call: tree.Call) -> "HelperUnit | None":
        origin = call.callees[0].find_origin() if len(call.callees) == 1 else None
        if origin is None or origin.namespaces is None or not (call.is_resolved or origin.is_only_one_of_its_name):
            return None
        function, written = origin.pattern, _template_arguments(caller.source, call)
        body, result = function.body, function.result
        # Objects passed by value would be made and destroyed in another order.
        has_objects = any(each.type.kind is Kind.OPAQUE and not each.type.group for each in function.parameters)
        is_whole = len(call.arguments) == len(function.parameters) and not any(each.is_pack for each in origin.template)
        if has_objects or not is_whole or function.error or function.offset > caller.start or written is None:
            return None
        if result.kind not in _RESULTS or result.is_const or result.is_volatile or not function.name.isidentifier():
            return None
        # The type of the results is written with `decltype`, which takes no lambda.
        if not isinstance(body, tree.Block) or any(isinstance(node, tree.NestedScope) for node in call.walk()):
            return None
        statics = (node for node in body.walk() if isinstance(node, tree.Variable) and node.is_static)
        if sees_own_name(caller.source, function) or not all(each.is_shared for each in statics):
            return None
        definition = next(each for each in origin.declarators if each.name_offset == function.offset)
        unit = Kernel(
            source=caller.source,
            name=function.name,
            start=definition.start,
            name_offset=function.offset,
            function=function,
            body=body,
            namespaces=origin.namespaces,
            namespaces_to_open=origin.namespaces[len(definition.namespaces) :],
            template=origin.template,
            pack_parameters=set(),
            symbol=None,
            befriended_at=None,
        )
        if unit.template and (template_end(unit) == unit.name_offset or _has_default_elsewhere(unit, origin)):
            return None
        if any(each.is_type and not each.name for each in unit.template):
            return None
        if any(isinstance(node, tree.Name) for each in function.parameters for node in each.walk()):
            return None
        return cls(unit, definition.namespaces, call, written)

    @property
    def has_result(self) -> bool:
        returns = (each for each in self.unit.body.walk_own() if isinstance(each, tree.Return))
        return self.unit.function.result.kind is not Kind.VOID and any(each.value for each in returns)

    def qualified(self, name: str) -> str:
        return "".join(f"::{each}" for each in [*self.unit.namespaces, name] if each)


def can_be_joined(helper: HelperUnit, effects: Effects) -> bool:
    """Whether one call of an interleaved clone can do what each copy's call would, and is worth it."""
    call, function, nodes = helper.call, helper.unit.function, helper.unit.function.nodes
    reached = call.callees[0].nodes_in_reach
    indexes_memory = any(isinstance(node, tree.Subscript | tree.Unary) and is_place(node) for node in reached)
    has_lambda = any(isinstance(node, tree.NestedScope) for node in nodes)
    has_auto = function.result.is_deduced or any(each.type.innermost.is_deduced for each in function.parameters)
    returns_void = function.result.kind is Kind.VOID and any(
        isinstance(each, tree.Return) and each.value for each in nodes
    )
    is_plain = all(effects.of(each).is_pure for each in call.arguments) and not (has_lambda or has_auto or returns_void)
    return indexes_memory and is_plain and _passes_values(helper, effects.types)


def _passes_values(helper: HelperUnit, types: Types) -> bool:
    """Whether arguments and result can be made twice and held, with no code of the user's to notice."""
    call, pattern, called = helper.call, helper.unit.function, helper.call.callees[0]
    is_void = pattern.result.kind is Kind.VOID
    # A result that points into a temporary would outlive it.
    if called.result.kind is Kind.POINTER and any(each.type.kind is Kind.REFERENCE for each in called.parameters):
        return False
    if is_settled(call):
        pairs = zip(pattern.parameters, called.parameters, strict=True)
        generic = [given.type.innermost for own, given in pairs if own.type.innermost.kind is Kind.GENERIC]
        return (is_void or (_is_plain(called.result) and not called.result.is_const)) and all(map(_is_plain, generic))
    is_deduced = not helper.unit.source.tokens(helper.template_arguments.start, helper.template_arguments.end)
    allowed = (Kind.NUMBER, Kind.GENERIC) if is_deduced else (Kind.NUMBER,)
    declared = [each.type.innermost for each in pattern.parameters]
    are_numbers = all(types.of(each).innermost.kind is Kind.NUMBER for each in call.arguments)
    return are_numbers and all(each.kind in allowed for each in (declared if is_void else [*declared, pattern.result]))


def _is_plain(own: Type) -> bool:
    """A struct of the user's may have a const member."""
    return not own.is_volatile and (own.is_scalar or own.is_intrinsic)


def _template_arguments(source: Source, call: tree.Call) -> Node | None:
    """What stands between the callee's name and its arguments."""
    tokens = source.tokens(call.start, call.end)
    openings = (i for i, each in enumerate(tokens) if each.text == "(" and closing_index(tokens, i) == len(tokens) - 1)
    opening = next(openings, 0)
    unqualifying = (each for each, following in pairwise(tokens[: opening + 1]) if following.text != "::")
    name = next((each for each in unqualifying if each.text == call.callees[0].name), None)
    return None if name is None or tokens[0].text == "(" else Node(name.end, tokens[opening].start, [])


def _has_default_elsewhere(unit: Kernel, origin: Origin) -> bool:
    others = (each for each in origin.declarators if each.name_offset != unit.name_offset)
    return any("=" in unit.source.text[each.start : each.name_offset] for each in others)


def template_end(unit: Kernel) -> int:
    """The offset of the `>` that closes its parameters."""
    angles = brackets = 0
    for token in unit.source.tokens(unit.start, unit.name_offset):
        brackets += (token.text in "([{") - (token.text in ")]}")
        angles += 0 if brackets else (token.text == "<") - (token.text == ">")
        if token.text == ">" and not angles and not brackets:
            return token.start
    return unit.name_offset
