"""What a place in memory is a part of: which struct, and which of the kernel's arrays."""

from typing import NamedTuple

from clangpass.analysis.addresses.scope import Scope
from clangpass.analysis.template_types import Types
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Type, unparenthesized

_LEADING_ON = (Kind.POINTER, Kind.REFERENCE)
_MAX_STEPS = 64


class Field(NamedTuple):
    """A member, or an element of a member at a constant index, such as `p[i].position.v[2]`."""

    whole: Expr
    """The struct, or a pointer to it."""
    record: Type
    offset: int


def field_of(place: Expr, types: Types) -> Field | None:
    """None too in a packed struct, where it may be less aligned than its type says."""
    size, offset, node = types.of(place).innermost.bytes, 0, place
    if isinstance(node, tree.Subscript) and isinstance(index := unparenthesized(node.index), tree.Literal):
        node = unparenthesized(node.base)
        if node.type.kind is not Kind.ARRAY or index.integer is None or not size or place.type.element:
            return None
        offset = index.integer * size
    found = None
    while isinstance(node, tree.Member) and not (found and found.whole.type.element):
        if node.base is None or node.offset is None:
            return None
        offset, whole = offset + node.offset, unparenthesized(node.base)
        found, node = Field(whole, whole.type.element or whole.type, offset), whole
    alignment = types.of(place).innermost.alignment
    return found if found and size and (found.offset | found.record.alignment) % alignment == 0 else None


def is_packed(base: Expr, types: Types) -> bool:
    """Whether an array may be a member of a packed struct."""
    arrays = (each for each in base.walk() if isinstance(each, tree.Member) and each.type.kind is Kind.ARRAY)
    return not all(field_of(each, types) for each in arrays)


def origin_of(place: Expr, scope: Scope) -> Expr | None:
    """The variable from which its address seems to derive, followed through pointers and a helper's arguments."""
    for _ in range(_MAX_STEPS):
        match place := unparenthesized(place):
            case tree.Name() if place.variable.type.kind in _LEADING_ON and (
                first := scope.first_value(place.variable)
            ):
                place, scope = first
            case tree.Name() | tree.Global():
                return place
            case _ if parts := tree.operands(place):
                place = next((each for each in parts if each.type.element), parts[0])
            case _:
                break
    return None


def is_shared(origin: Expr | None) -> bool:
    return origin.variable.is_shared if isinstance(origin, tree.Name) else getattr(origin, "is_shared", False)


def is_argument(origin: Expr | None) -> bool:
    return isinstance(origin, tree.Name) and origin.variable.is_parameter
