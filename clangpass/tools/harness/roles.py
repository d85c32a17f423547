"""What a kernel does with each number that it is given, as far as its PTX shows. These are hints for a search.

Every register gets the set of origins that flow into it, wherever in the kernel it is assigned.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto

from clangpass.tools.harness.images import OPCODES, image_for
from clangpass.tools.harness.layout import POINTER, Image, Layout, Signature
from ir_features.lift.layout import SharedLayout
from ir_features.lift.program import LinkedFunction, LinkedVariable, Program, is_dynamic_shared
from ir_features.lift.types import integer_literal
from ir_features.ptx import Instruction
from ir_features.ptx.operands import results
from ir_features.ptx.syntax import names_in

_SPECIAL = re.compile(r"%n?(?:tid|ctaid)\.[xyz]")
_OFFSET = re.compile(r"\+\s*(-?\d+)\s*\]")
_GLOBAL_ACCESS = re.compile(r"\b(?:ld|st|atom|red)\.(?!param|local|shared|const|global\.nc)")
_PRODUCT = "(product)"  # of two scalars
_PASSES = 6


class Role(Enum):
    BOUND = auto()
    """It is compared with a thread's or block's index."""
    LIMIT = auto()
    """It is compared with something else that varies, such as a loop's counter."""
    TESTED = auto()
    STRIDE = auto()
    DIVISOR = auto()
    INDEX = auto()
    """It goes into an address."""
    USED = auto()


@dataclass(frozen=True)
class Guard:
    """A comparison such as `blockIdx.x * blockDim.x + threadIdx.x < width * height`."""

    indices: frozenset[str]
    scalars: tuple[str, ...]
    is_product: bool


@dataclass
class Roles:
    of: dict[str, set[Role]] = field(default_factory=lambda: defaultdict(set))
    constants: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """Those that a number is compared with."""
    specials: set[str] = field(default_factory=set)
    """Those that are read, such as `%tid.x`."""
    guards: list[Guard] = field(default_factory=list)
    tiles: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """For each axis, the constants by which the block's index is multiplied."""
    images: dict[str, Image] = field(default_factory=dict)
    shared_arrays: list[int] = field(default_factory=list)
    """Their sizes in bytes."""
    static_shared_bytes: int = 0
    has_dynamic_shared: bool = False
    required_block: tuple[int, ...] | None = None
    has_calls: bool = False
    """Of functions that were not inlined and touch global memory. Origins are not followed into them."""
    is_one_function: bool = True
    """Only then are all uses of a number seen."""


def find_roles(program: Program, signature: Signature) -> Roles:
    entry = program.entry(signature.entry)
    reachable = program.reachable(entry)
    roles = Roles(required_block=entry.function.directive_values(".reqntid"))
    functions = [each.function for each in reachable if isinstance(each, LinkedFunction)]
    variables = [each.variable for each in reachable if isinstance(each, LinkedVariable)]
    variables += [variable for function in functions for variable in function.variables.values()]
    roles.shared_arrays = [each.size for each in variables if each.space == "shared" and each.shape and each.size]
    roles.static_shared_bytes = SharedLayout(reachable).static_bytes
    roles.has_dynamic_shared = any(map(is_dynamic_shared, variables))
    roles.specials = {name for function in functions for name in _SPECIAL.findall(function.text)}
    roles.has_calls = any(_GLOBAL_ACCESS.search(each.text) for each in functions if each is not entry.function)
    roles.is_one_function = all(each is entry.function or not each.has_body for each in functions)
    _Flow(signature, roles).run(entry.function.instructions)
    return roles


class _Flow:
    def __init__(self, signature: Signature, roles: Roles) -> None:
        self._roles, self._slots = roles, signature.slots
        self._origins: dict[str, set[str]] = defaultdict(set, {name: {name} for name in roles.specials})
        self._targets = {path: slot.target for path, slot in self._slots.items() if slot.target}
        self._scalars = [path for path, slot in self._slots.items() if slot.is_scalar and slot.type != POINTER]
        for each in (*signature.parameters, *signature.variables):
            self._origins[each.symbol] = {f"&{each.symbol}"}
            self._targets[f"&{each.symbol}"] = each.layout

    def run(self, instructions: list[Instruction]) -> None:
        known = -1
        for _ in range(_PASSES):
            for instruction in instructions:
                self._propagate(instruction)
            known, before = sum(map(len, self._origins.values())), known
            if known == before:
                break
        for instruction in instructions:
            self._classify(instruction)

    def _of(self, *operands: str) -> set[str]:
        return {origin for operand in operands for word in names_in(operand) for origin in self._origins[word]}

    def _propagate(self, instruction: Instruction) -> None:
        opcode, operands = instruction.opcode, instruction.operands
        space = next((each for each in ("shared", "local") if each in instruction.modifiers), None)
        if opcode == "st" and space:
            self._origins[space] |= self._of(operands[1])
        if opcode in ("st", "bar", "barrier", "setp") or len(operands) < 2:
            return
        for lane, result in enumerate(results(instruction)):
            if opcode in ("ld", "ldu", "atom"):
                origins = self._origins[space] if space else self._loaded(instruction, lane)
            else:
                origins = set() if opcode in OPCODES else self._of(*operands[1:])
            if opcode in ("mul", "mad") and all(self._is_uniform(self._of(each)) for each in operands[1:3]):
                origins = origins | {_PRODUCT}
            self._origins[result] |= origins

    def _loaded(self, instruction: Instruction, lane: int) -> set[str]:
        address, width = instruction.operands[1], re.search(r"\d+$", instruction.modifiers[-1])
        offset = int(match[1]) if (match := _OFFSET.search(address)) else 0
        offset += lane * int(width[0]) // 8 if width else 0
        layouts: list[Layout] = [self._targets[each] for each in self._of(address) if each in self._targets]
        return {slot.path for layout in layouts for slot in layout.slots if slot.covers(offset % layout.size)}

    def _is_uniform(self, origins: set[str]) -> bool:
        return bool(origins) and all(each in self._scalars or each == _PRODUCT for each in origins)

    def _mark(self, origins: set[str], role: Role) -> None:
        for path in origins & self._slots.keys():
            self._roles.of[path].add(role)

    def _classify(self, instruction: Instruction) -> None:
        opcode, operands = instruction.opcode, instruction.operands
        self._mark(self._of(*operands), Role.USED)
        self._mark(self._of(*(each for each in operands if each.startswith("["))), Role.INDEX)
        if opcode in OPCODES:
            handle = operands[opcode != "sust"].partition(",")[0]
            self._roles.images |= dict.fromkeys(self._of(handle) & self._slots.keys(), image_for(instruction))
        if len(operands) < 3:
            return
        if opcode in ("div", "rem") and self._is_uniform(self._of(operands[2])):
            self._mark(self._of(operands[2]), Role.DIVISOR)
        for own, other in (operands[1:3], operands[2:0:-1]):
            origins, others = self._of(own), self._of(other)
            if opcode in ("setp", "min"):
                self._compared(origins, others, is_constant=not other.startswith("%"))
                if len(origins) == 1 and (constant := integer_literal(other)) is not None:
                    self._roles.constants[min(origins)].append(constant)
            elif opcode in ("mul", "mad") and other.startswith("%") and self._is_uniform(origins):
                self._mark(origins, Role.STRIDE)
            elif opcode in ("mul", "mad", "mul24", "shl") and len(origins) == 1 and (factor := integer_literal(other)):
                (origin,) = origins
                if origin.startswith("%ctaid") and "wide" not in instruction.modifiers:
                    self._roles.tiles[origin[-1]].append(1 << factor % 64 if opcode == "shl" else factor)

    def _compared(self, origins: set[str], others: set[str], *, is_constant: bool) -> None:
        indices = frozenset(each for each in others if each.startswith("%"))
        if self._is_uniform(origins) and any(not each.startswith("%n") for each in indices):
            self._mark(origins, Role.BOUND)
            scalars = tuple(path for path in self._scalars if path in origins)
            self._roles.guards.append(Guard(indices, scalars, _PRODUCT in origins))
        else:
            self._mark(origins, Role.TESTED if is_constant else Role.LIMIT)
