"""What an expression comes to in a plain kernel, and the arithmetic on it."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from clangpass.frontend.libclang import Cursor
from clangpass.frontend.respelling.cursors import Unsupported
from clangpass.frontend.respelling.records import Key
from clangpass.frontend.respelling.types import PlainType, Sort

MEMORY = "*"
"""The storage of all that a pointer can reach."""
POSTFIX, PREFIX, ASSIGNMENT, COMMA = 16, 15, 2, 1
_BINDING = {
    **dict.fromkeys("*/%", 13),
    **dict.fromkeys("+-", 12),
    **dict.fromkeys(("<<", ">>"), 11),
    **dict.fromkeys(("<", "<=", ">", ">="), 10),
    **{"==": 9, "!=": 9, "&": 8, "^": 7, "|": 6, "&&": 5, "||": 4, ",": COMMA},
}
_FOLDS: dict[str, Callable[[int, int], int]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "&": operator.and_, "|": operator.or_},
    **{"^": operator.xor, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"==": operator.eq, "!=": operator.ne, "<<": operator.lshift, ">>": operator.rshift},
    **{"/": operator.floordiv, "%": operator.mod},
}
_SUFFIXES = {
    "int": "",
    "unsigned": "u",
    "long": "l",
    "unsigned long": "ul",
    "long long": "ll",
    "unsigned long long": "ull",
}
_LONGEST_REPEATED = 160


@dataclass(frozen=True)
class Value:
    text: str
    type: PlainType
    binding: int = POSTFIX
    """How tightly its outermost operator binds."""
    storage: str = ""
    """For a place: its variable, or `MEMORY`."""
    reads: frozenset[str] = frozenset()
    """The storage that evaluating it reads. For a place, that is what its address depends on."""
    has_effects: bool = False
    is_costly: bool = False
    """It loads, divides or rounds, so its text is not repeated."""
    stands_for_place: bool = False
    """The language may take it for a place: one of two that a condition picks, or one that has just been assigned."""
    is_new: bool = False
    """See `Parts`."""
    constant: int | None = None
    pointer: "Value | None" = None
    """Where it is `*pointer`."""

    def at(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"

    @property
    def may_be_repeated(self) -> bool:
        return not (self.has_effects or self.is_costly) and len(self.text) <= _LONGEST_REPEATED


@dataclass(eq=False)
class Cell:
    """A variable or reference that needs no declaration: its value's text stands wherever it is read."""

    key: Key
    name: str
    type: PlainType
    value: Value | None
    time: int
    """When it got that value."""
    block: object
    is_reference: bool
    storage: str
    """Its own name, in the order of reads and writes."""


@dataclass(eq=False)
class Parts:
    """An object or array that is taken apart."""

    type: PlainType
    home: int
    """The expression or declaration that made it."""
    members: "dict[Key, Thing]" = field(default_factory=dict)
    references: set[Key] = field(default_factory=set)
    is_new: bool = False
    """It has just been made, so the variable or member that it initialises is no copy of it, but itself."""


@dataclass(frozen=True)
class Address:
    """A pointer whose target is known."""

    target: "Thing"
    is_of_first: bool = False
    """It points to the first element of that array."""
    holder: Key | None = None
    """The variable that it stands for."""
    is_of_base: bool = False
    """It points to a base of the target, wherever that lies."""


@dataclass(frozen=True)
class Callee:
    function: Cursor


Thing = Value | Cell | Parts | Address | Callee


def combined(text: str, result: PlainType, binding: int, *parts: Value) -> Value:
    reads = frozenset().union(*(each.reads for each in parts))
    effects, costs = any(each.has_effects for each in parts), any(each.is_costly for each in parts)
    return Value(text, result, binding, "", reads, effects, costs)


def literal(number: int | float, result: PlainType) -> Value:
    result = result.bare
    if result.sort is Sort.FLOAT and not math.isnan(number):
        suffix = "f" * (result.name == "float")
        text = f"__builtin_huge_val{suffix}()" if math.isinf(number) else f"{abs(float(number))!r}{suffix}"
        return Value(f"-{text}", result, PREFIX) if math.copysign(1, number) < 0 else Value(text, result)
    if result.sort is not Sort.INTEGER or not isinstance(number, int):
        raise Unsupported(f"the constant {number}")
    number = result.wrapped(number)
    if result.name == "bool":
        return Value(str(bool(number)).lower(), result, constant=number)
    if result.name not in _SUFFIXES or (number < 0 and result.wrapped(-number) < 0):
        return Value(
            f"({result.name}){number % 2**64 if number < -(2**31) else number}", result, PREFIX, constant=number
        )
    return Value(f"{number}{_SUFFIXES[result.name]}", result, PREFIX if number < 0 else POSTFIX, constant=number)


def converted(value: Value, target: PlainType) -> Value:
    target = target.bare
    if value.constant is not None and target.sort is Sort.INTEGER:
        return literal(value.constant, target)
    if value.type.bare == target:
        return value
    if target.has_members:
        raise Unsupported("a conversion between classes")
    if target.sort is value.type.sort is Sort.POINTER:
        old, new = value.type.inner, target.inner
        if old.sort is new.sort is Sort.RECORD and old.record != new.record:
            raise Unsupported("a conversion between pointers to classes")
        if new == replace(old, is_const=True):
            return value
    result = combined(f"({target.declare()}){value.at(PREFIX)}", target, PREFIX, value)
    return replace(result, is_costly=True) if Sort.FLOAT in (target.sort, value.type.sort) else result


def binary(name: str, left: Value, right: Value, result: PlainType) -> Value:
    if name not in _BINDING:
        raise Unsupported(f"the operator {name}")
    if left.constant is not None and right.constant is not None and name in _FOLDS:
        is_division, is_shift = name in "/%", name in ("<<", ">>")
        is_plain = left.constant >= 0 and (right.constant > 0 if is_division else 0 <= right.constant < 8 * result.size)
        if is_plain or not (is_division or is_shift):
            return literal(int(_FOLDS[name](left.constant, right.constant)), result)
    binding = _BINDING[name]
    value = combined(
        f"{left.at(binding)}{' ' * (name != ',')}{name} {right.at(binding + 1)}", result, binding, left, right
    )
    return replace(value, is_costly=True) if name in "/%" or result.sort is Sort.FLOAT else value


def unary(name: str, operand: Value, result: PlainType) -> Value:
    if (number := operand.constant) is not None and name in "+-~!":
        return literal({"+": number, "-": -number, "~": ~number, "!": int(not number)}[name], result)
    return combined(f"{name}{operand.at(POSTFIX if operand.text[0] in '+-&' else PREFIX)}", result, PREFIX, operand)


def choice(condition: Value, one: Value, other: Value) -> Value:
    text = f"{condition.at(ASSIGNMENT + 1)} ? {one.at(ASSIGNMENT)} : {other.at(ASSIGNMENT)}"
    return combined(text, one.type.bare, ASSIGNMENT, condition, one, other)


def pointee(pointer: Value) -> Value:
    place = combined(f"*{pointer.at(PREFIX)}", pointer.type.inner, PREFIX, pointer)
    return replace(place, storage=MEMORY, pointer=pointer)


def element(base: Value, index: Value) -> Value:
    """Of an array that is a place, or at a pointer."""
    place = combined(f"{base.at(POSTFIX)}[{index.text}]", base.type.inner, POSTFIX, base, index)
    return replace(place, storage=base.storage if base.type.sort is Sort.ARRAY else MEMORY)


def field_of(whole: Value, name: str, held: PlainType) -> Value:
    text = f"{whole.pointer.at(POSTFIX)}->{name}" if whole.pointer else f"{whole.at(POSTFIX)}.{name}"
    return replace(whole, text=text, type=held.qualified_as(whole.type), binding=POSTFIX, pointer=None, is_new=False)
