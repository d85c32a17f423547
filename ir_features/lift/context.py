"""What an instruction's handler works with: the IR builder, and the operands of the instruction at hand."""

import re

from ir_features.errors import UnsupportedPtx
from ir_features.lift.builder import Builder, Value, constant, i32
from ir_features.lift.counting import Counting
from ir_features.lift.frame import Frame
from ir_features.lift.program import LinkedFunction, LinkedVariable
from ir_features.lift.registers import Register, Registers
from ir_features.lift.special_registers import SpecialRegisters
from ir_features.lift.types import TYPES, U64, PtxType, integer_literal, literal_bits
from ir_features.lift.unit import Unit
from ir_features.ptx import Instruction, Scope, Variable
from ir_features.ptx.syntax import NAME, split_operands

_BASE_AND_OFFSET = re.compile(rf"({NAME})\s*(?:\+\s*(-?\s*\w+)|(-\s*\w+))?")


class Context(Builder):
    instruction: Instruction
    operands: tuple[str, ...]
    types: list[PtxType]
    flags: set[str]  # the modifiers that are not types

    def __init__(self, unit: Unit, linked: LinkedFunction) -> None:
        super().__init__(unit.declarations)
        self.unit, self.module, self.function = unit, linked.module, linked.function
        self._special = SpecialRegisters(self)
        self.registers = Registers(self, self._special.read("unset_word") if unit.for_trials else None)
        self.frame = Frame(self, self.function)
        self.counting = Counting(self, self.registers, self.function, unit.basic_blocks) if unit.counting else None
        self.placed_labels: set[str] = set()
        self.carry: Register | None = None

    def begin(self, instruction: Instruction) -> None:
        self.instruction, self.operands = instruction, instruction.operands
        self.types = [TYPES[name] for name in instruction.modifiers if name in TYPES]
        self.flags = {name for name in instruction.modifiers if name not in TYPES}

    @property
    def opcode(self) -> str:
        return self.instruction.opcode

    @property
    def type(self) -> PtxType:
        return self.types[-1]

    def flag_among(self, names: str) -> str:
        """Which of these modifiers the instruction has; "" for none."""
        return next((name for name in names.split() if name in self.flags), "")

    def site(self) -> Value:
        """A number by which the runtime knows this instruction. Numbers rise along a function."""
        text = f"'{self.instruction}'"
        if self.instruction.location:
            file, line = self.instruction.location
            text += f" ({self.module.files.get(file, '?')}:{line})"
        self.unit.sites.append(text)
        return i32(len(self.unit.sites) - 1)

    def label(self, name: str, scope: Scope | None = None) -> str:
        owner = (scope or self.instruction.scope).of_label(name)
        if not owner:
            raise UnsupportedPtx(f"the label {name} is not defined")
        return f'"{name}.{owner.number}"'

    def source(self, index: int, wanted: PtxType | None = None) -> Value:
        return self.read(self.operands[index], wanted or self.type)

    def sources(self) -> list[Value]:
        return [self.read(operand, self.type) for operand in self.operands[1:]]

    def result(self, value: Value, signed: bool = False) -> None:
        self.write(self.operands[0], value, signed)

    def results(self, first: Value, second: Value) -> None:
        """Write a destination of the form `d|p`, whose second part is optional."""
        for operand, value in zip(self.operands[0].split("|"), (first, second), strict=False):
            self.write(operand.strip(), value)

    def read(self, operand: str, wanted: PtxType) -> Value:
        if operand.startswith("!"):
            return self.binary("xor", self.read(operand[1:].strip(), wanted), 1)
        if register := self.registers.find(self.instruction.scope, operand):
            if self.counting:
                self.counting.after_read(register)
            return self.resize(self.registers.read(register), wanted.llvm, wanted.signed)
        if (bits := literal_bits(operand, wanted)) is not None:
            number = constant(f"i{wanted.bits}", bits)
            return Value(wanted.llvm, f"bitcast ({number} to {wanted.llvm})") if wanted.kind == "float" else number
        if value := self._special.read(operand):
            return self.resize(value, wanted.llvm)
        base, offset = base_and_offset(operand)
        return self.resize(self._plus(self._symbol_address(base), offset), wanted.llvm)

    def write(self, operand: str, value: Value, signed: bool = False) -> None:
        if operand == "_":
            return
        register = self.registers.find(self.instruction.scope, operand)
        if not register:
            raise UnsupportedPtx(f"{operand} is not a register")
        self.registers.write(register, self.resize(value, register.type, signed))
        if self.counting:
            self.counting.after_write(register, self.instruction)

    def address(self, operand: str) -> Value:
        """The value of `[base+offset]`. With a 32-bit base, the sum wraps at 32 bits."""
        base, offset = base_and_offset(operand)
        register = self.registers.find(self.instruction.scope, base)
        start = self.read(base, TYPES["u32"] if register and register.type == "i32" else U64)
        return self.resize(self._plus(start, offset), "i64")

    def variable(self, name: str) -> Variable | None:
        """A parameter, or a variable in memory that the function declares."""
        found = self.instruction.scope.find(name)
        if found:
            return None if found[1].space == "reg" else found[1]
        return self.frame.formals.get(name)

    def _plus(self, value: Value, offset: int) -> Value:
        return self.binary("add", value, offset) if offset else value

    def _symbol_address(self, name: str) -> Value:
        variable = self.variable(name)
        if not variable:
            symbol = self.unit.program.resolve(self.module, name)
            if isinstance(symbol, LinkedFunction):
                return constant("i64", symbol.address)
            if not isinstance(symbol, LinkedVariable):
                raise UnsupportedPtx(f"{name} is not defined")
            if symbol.variable.space in ("global", "const"):
                return self._special.variable_address(symbol.index)
            variable = symbol.variable
        if variable.space == "shared":
            return constant("i64", self.unit.shared.offset(variable))
        if self.frame.is_local(variable):
            return self.frame.local_address(variable)
        if variable.space == "param" and self.function.is_entry:
            return self.cast("ptrtoint", self.frame.parameter_pointer(variable), "i64")
        raise UnsupportedPtx(f"the address of {name}")


def base_and_offset(operand: str) -> tuple[str, int]:
    match = _BASE_AND_OFFSET.fullmatch(operand.strip("[] "))
    offset = integer_literal(match[2] or match[3] or "0") if match else None
    if not match or offset is None:
        raise UnsupportedPtx(f"the operand {operand}")
    return match[1], offset


def elements(operand: str) -> list[str]:
    """The parts of `{a, b}` or `(a, b)`, or the operand alone."""
    return split_operands(operand[1:-1]) if operand.startswith(("{", "(")) else [operand]
