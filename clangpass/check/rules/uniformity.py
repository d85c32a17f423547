"""Tells, for compiled code, how far threads can differ in each register and on reaching each instruction."""

import re
from collections import defaultdict
from functools import cache

from clangpass.check.rules.loops import Graph
from clangpass.records import spread as values
from clangpass.records.spread import UNIFORM, VARYING, WARP_SIZE, Spread, Value, either, mix, operate
from ir_features.ptx import Function, Instruction
from ir_features.ptx.operands import inputs, results

FULL_MASK = 0xFFFFFFFF
_BUILTINS = {"%tid": "threadIdx", "%ntid": "blockDim", "%ctaid": "blockIdx", "%nctaid": "gridDim"}
_OPERATORS = {"add": "+", "or": "|", "mul": "*", "shl": "<<", "shr": ">>", "div": "/", "rem": "%", "and": "&"}
_COMPARISONS = {"lt": "<", "lo": "<", "le": "<=", "ls": "<=", "gt": ">", "hi": ">", "ge": ">=", "hs": ">="}
_PER_THREAD = {"atom", "call", "activemask", "elect", "match", "addc", "subc", "madc", "suld"}
_PER_THREAD |= {"shfl", "mma", "wmma", "ldmatrix", "movmatrix"}
_CHANGING = {"volatile", "relaxed", "acquire", "mmio", "cv", "local"}
_TYPE = re.compile(r"(?:[bsuf]|bf)[0-9]+(?:x2)?|pred")
_COMPOUND = re.compile(r"[{\[|]")
_WIDE = re.compile(r"[bsu](32|64)")
_INTEGER = re.compile(r"(-?(?:0|[1-9][0-9]*|0[xX][0-9a-fA-F]+))U?")


class PtxUniformity:
    """A register's values are told apart only within a block, where nvcc may copy one zero into many variables."""

    def __init__(self, function: Function, *, has_whole_rows: bool) -> None:
        self._function, self._has_whole_rows = function, has_whole_rows
        self.graph = Graph.of(function)
        self.deciders = self.graph.deciding_blocks()
        self._has_local_memory = any(each.space == "local" for each in function.variables.values())
        self._values: dict[str, Value] = {}
        self._fixed: dict[str, Value] = {}
        self._known: dict[int, tuple[Spread, list[Value], Value]] = {}
        """For each instruction, what its result was last worked out from, and that result."""
        self._latest: dict[str, Value] = {}
        """What the block that is being followed has written."""
        self.definitions: dict[str, list[Instruction]] = defaultdict(list)
        self._assignments = [
            [(each, written, inputs(each)) for each in block if (written := results(each))]
            for block in self.graph.blocks
        ]
        for instruction, written, _ in (each for block in self._assignments for each in block):
            for register in written:
                self.definitions[register].append(instruction)
        while self._propagate():
            pass

    def reaching(self, block: int, instruction: Instruction) -> Spread:
        """How far threads can differ on whether, or how often, they run an instruction of the block."""
        return max(self._control(block), self._guard(instruction))

    def decision(self, block: int) -> Spread:
        """Of the jump that ends it."""
        jump = self.graph.blocks[block][-1]
        return max([self._guard(jump), *(self.operand(index).spread for index in jump.operands[:-1])])

    def _control(self, block: int) -> Spread:
        return max(map(self.decision, self.deciders[block]), default=Spread.BLOCK)

    def _guard(self, instruction: Instruction) -> Spread:
        return self.operand(instruction.guard.lstrip("!")).spread if instruction.guard else Spread.BLOCK

    def operand(self, text: str) -> Value:
        if text in self.definitions:
            return self._latest.get(text) or self._values.get(text, UNIFORM)
        if text not in self._fixed:
            self._fixed[text] = self._fixed_operand(text)
        return self._fixed[text]

    def _fixed_operand(self, text: str) -> Value:
        if number := _INTEGER.fullmatch(text):
            return values.constant(int(number[1], 0))
        if text == "WARP_SZ":
            return values.constant(WARP_SIZE)
        name, _, axis = text.partition(".")
        if name in _BUILTINS:
            value = values.builtin(_BUILTINS[name], axis or None)
            return value if self._has_whole_rows else VARYING if name == "%tid" else UNIFORM
        variable = self._function.variables.get(name)
        is_private = (variable and variable.space == "local") or (name.startswith("%") and name != "%dynamic_smem_size")
        return VARYING if is_private else UNIFORM

    def _propagate(self) -> bool:
        has_changed = False
        for number, assignments in enumerate(self._assignments):
            control = self._control(number)
            for instruction, written, read in assignments:
                given = [self.operand(each) for each in read]
                if (known := self._known.get(id(instruction))) and known[:2] == (control, given):
                    value = known[2]
                else:
                    value, choice = self._result(instruction, given), max(control, self._guard(instruction))
                    if not self._holds_for_all(instruction, value, choice):
                        value = mix(value, Value(choice))
                    self._known[id(instruction)] = control, given, value
                    for register in written:
                        merged = either(self._values.get(register, value), value)
                        has_changed |= self._values.get(register) != merged
                        self._values[register] = merged
                for register in written:
                    self._latest[register] = self._values[register] if instruction.guard else value
            self._latest.clear()
        return has_changed

    def _holds_for_all(self, instruction: Instruction, value: Value, choice: Spread) -> bool:
        """Whether the value is as good in whichever threads compute it."""
        if choice <= min(value.spread, Spread.WARP):
            return True
        depends_on_time = instruction.opcode in ("ld", "vote", "redux") and "param" not in instruction.modifiers
        return not depends_on_time and all(len(self.definitions[each]) == 1 for each in results(instruction))

    def _result(self, instruction: Instruction, given: list[Value]) -> Value:
        opcode, modifiers = instruction.opcode, set(instruction.modifiers)
        operands = [self.operand(each) for each in instruction.operands[1:]]
        if opcode in ("bar", "barrier"):
            return UNIFORM
        if opcode in ("vote", "redux") or (opcode == "shfl" and self._is_broadcast(instruction, operands)):
            return Value(Spread.WARP) if is_full_mask(operands[-1]) else VARYING
        if opcode in _PER_THREAD or (opcode == "ld" and self._is_private_load(modifiers)):
            return VARYING
        anything = mix(*given)
        if _is_on_whole_integers(instruction.modifiers) and not _COMPOUND.search("".join(instruction.operands)):
            return self._arithmetic(instruction, operands) or anything
        return anything

    def _arithmetic(self, instruction: Instruction, operands: list[Value]) -> Value | None:
        opcode = instruction.opcode
        if opcode in ("mov", "cvt"):
            return operands[0]
        if opcode == "mad":
            return operate("+", operate("*", operands[0], operands[1]), operands[2])
        if opcode == "shr" and operands[0].is_sign:
            return operands[0]
        if opcode == "shr" and operands[0].counts_lanes and operands[0].is_index and operands[1].constant == 31:
            return Value(Spread.WARP, is_index=True, is_aligned=True, is_sign=True)
        operator = _COMPARISONS.get(instruction.modifiers[0]) if opcode == "setp" else _OPERATORS.get(opcode)
        return operate(operator, *operands) if operator and len(operands) == 2 else None

    def _is_broadcast(self, shuffle: Instruction, operands: list[Value]) -> bool:
        return "idx" in shuffle.modifiers and operands[1].spread <= Spread.WARP and operands[2].constant == 31

    def _is_private_load(self, modifiers: set[str]) -> bool:
        if "param" in modifiers:
            return not self._function.is_entry
        is_generic = not any(each.startswith(("global", "shared", "const")) for each in modifiers)
        return bool(modifiers & _CHANGING) or (is_generic and self._has_local_memory)


@cache
def _is_on_whole_integers(modifiers: tuple[str, ...]) -> bool:
    types = [each for each in modifiers if _TYPE.fullmatch(each)]
    return bool(types) and all(map(_WIDE.fullmatch, types)) and {"hi", "sat", "cc"}.isdisjoint(modifiers)


def is_full_mask(mask: Value) -> bool:
    return mask.constant is not None and mask.constant & FULL_MASK == FULL_MASK
