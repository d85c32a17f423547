"""Where the address of each access to global memory comes from, by following a kernel's PTX registers.

A trace shows how far apart the lanes are. Only the code shows which array it is, and whether data chose the index.
"""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from ir_features.ptx import Function, Instruction
from ir_features.ptx.operands import inputs, is_in, results, with_unique_registers
from ir_features.ptx.syntax import names_in

Array = tuple[int | str, int]
"""A parameter's number and the pointer's offset in it; or a variable's symbol, and 0."""

_OFFSET = re.compile(r"\+\s*(\d+)\s*\]")
_LOADS = ("ld", "ldu", "tex", "tld4", "suld")
_ACCESSES = ("ld", "ldu", "st", "atom", "red", "cp")
_NOT_GLOBAL = ("param", "shared", "local", "const")
_KEEPS_POINTER = ("mov", "cvta", "add", "selp", "and", "or")


class Origin(NamedTuple):
    arrays: tuple[Array, ...] = ()
    """Those that it may be in. There are none for a pointer that was itself loaded, or that a function was given."""
    is_data: bool = False
    """It depends on something that each lane loaded for itself."""
    is_by_rows: bool = False
    """It takes no constant step with `threadIdx.x`: that is multiplied by a variable, or plays no part."""


class _Value(NamedTuple):
    numbers: frozenset[Array] = frozenset()
    """The 64-bit arguments that it is a sum of."""
    pointers: frozenset[Array] = frozenset()
    """Those of them that are known to be addresses."""
    varies: bool = False
    follows_lane: bool = False
    is_data: bool = False
    is_scaled: bool = False

    def joined(self, other: "_Value") -> "_Value":
        return _Value._make(mine | theirs for mine, theirs in zip(self, other, strict=True))  # type: ignore[operator]


def origins_of(functions: Sequence[Function], variables: Sequence[str]) -> dict[str, Origin]:
    """By the instruction's text. One that two functions have, with different origins, has none."""
    found: dict[str, Origin] = {}
    for function in functions:
        renamed = list(map(with_unique_registers, function.instructions))
        values = _values(function, renamed, variables)
        for instruction, own in zip(function.instructions, renamed, strict=True):
            if address := _global_address(own):
                value = values[address]
                arrays = tuple(sorted(value.pointers or value.numbers, key=str))
                origin = Origin(arrays, value.is_data, value.is_scaled or not value.follows_lane)
                found[str(instruction)] = origin if found.get(str(instruction), origin) == origin else Origin()
    return found


def _global_address(instruction: Instruction) -> str | None:
    """The register or variable that it starts from."""
    if instruction.opcode not in _ACCESSES or (is_in(instruction, *_NOT_GLOBAL) and not is_in(instruction, "global")):
        return None
    addresses = [each for each in instruction.operands if each.startswith("[")]
    spaces = [each.partition("::")[0] for each in instruction.modifiers if each.startswith(("global", "shared"))]
    is_second = len(addresses) > 1 and spaces[:1] == ["shared"]  # a copy names its target first
    return next(iter(names_in(addresses[is_second])), None) if addresses else None


def _values(function: Function, instructions: list[Instruction], variables: Sequence[str]) -> dict[str, _Value]:
    """The order of instructions is ignored, since nvcc gives nearly every value a register of its own."""
    values: dict[str, _Value] = defaultdict(_Value)
    values |= {name: _Value(pointers=frozenset({(name, 0)})) for name in variables}
    values |= dict.fromkeys(("%tid.y", "%tid.z"), _Value(varies=True))
    values |= dict.fromkeys(("%tid.x", "%laneid"), _Value(varies=True, follows_lane=True))
    parameters = {each.name: number for number, each in enumerate(function.parameters) if function.is_entry}
    pending, readers = deque(instructions), defaultdict(list)
    for instruction in instructions:
        for name in inputs(instruction):
            readers[name].append(instruction)
    while pending:
        instruction = pending.popleft()
        for place, name in enumerate(results(instruction)):
            value = values[name].joined(_result(instruction, place, values, parameters))
            if value != values[name]:
                values[name] = value
                pending += readers[name]
    return values


def _result(instruction: Instruction, place: int, values: dict[str, _Value], parameters: dict[str, int]) -> _Value:
    opcode, names = instruction.opcode, names_in(" ".join(instruction.operands[1:]))
    if opcode == "ld" and names and names[0] in parameters:
        offset = _OFFSET.search(instruction.operands[1])
        array = parameters[names[0]], (int(offset[1]) if offset else 0) + 8 * place
        return _Value(frozenset({array})) if instruction.modifiers[-1] in ("u64", "b64", "s64") else _Value()
    value = _Value()
    for name in names:
        value = value.joined(values[name])
    if opcode == "atom" or (opcode in _LOADS and not is_in(instruction, "param")):
        is_own = value.varies or opcode == "atom"
        return _Value(varies=is_own, is_data=is_own)
    if opcode in ("mul", "mad") and len(factors := names_in(" ".join(instruction.operands[1:3]))) > 1:
        value = value._replace(is_scaled=value.is_scaled or any(values[each].follows_lane for each in factors))
    if opcode in ("div", "shr", "setp") or "hi" in instruction.modifiers:  # neighbours mostly agree on these
        value = value._replace(follows_lane=False)
    if opcode == "cvta":
        return value._replace(pointers=value.pointers or value.numbers)
    if opcode in _KEEPS_POINTER:
        return value
    base = {"mad": instruction.operands[-1], "sub": instruction.operands[1]}.get(opcode) if names else None
    kept = values[base] if base else _Value()
    return value._replace(numbers=kept.numbers, pointers=kept.pointers)
