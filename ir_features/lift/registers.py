"""A function's registers, as stack slots that LLVM later promotes to SSA values."""

from typing import NamedTuple

from ir_features.errors import UnsupportedPtx
from ir_features.lift.builder import Builder, Value, constant
from ir_features.lift.types import TYPES
from ir_features.ptx import Scope


class Register(NamedTuple):
    slot: str
    type: str


class Registers:
    def __init__(self, builder: Builder, unset_word: Value | None = None) -> None:
        """`unset_word` is what a register holds before its first write, if not zero."""
        self._builder, self._unset_word = builder, unset_word
        self._by_name: dict[tuple[int, str], Register | None] = {}
        self._known: dict[Register, Value] = {}
        self._never_loaded: set[str] = set()
        self._unset_values: set[Value] = set()

    def find(self, scope: Scope, name: str) -> Register | None:
        key = (scope.number, name)
        if key not in self._by_name:
            self._by_name[key] = self._declare(scope, name)
        return self._by_name[key]

    def _declare(self, scope: Scope, name: str) -> Register | None:
        found = scope.find(name)
        if not found or found[1].space != "reg":
            return None
        owner, variable = found
        if owner is not scope:
            return self.find(owner, name)
        if variable.lanes != 1 or variable.type not in TYPES:
            raise UnsupportedPtx(f"the type of register {name}")
        return self.create(TYPES[variable.type].llvm)

    def create(self, llvm_type: str) -> Register:
        slot = self._builder.fresh("%r")
        self._never_loaded.add(slot)
        return Register(slot, llvm_type)

    def read(self, register: Register) -> Value:
        slot, llvm_type = register
        if register not in self._known:
            self._known[register] = self._builder.value(llvm_type, f"load {llvm_type}, ptr {slot}")
            if slot in self._never_loaded:
                self._never_loaded.remove(slot)
                # Reading a register before its first write is defined here, so that LLVM cannot exploit it.
                unset = self._unset(llvm_type)
                self._builder.prologue += (f"{slot} = alloca {llvm_type}", f"store {unset}, ptr {slot}")
        return self._known[register]

    def _unset(self, llvm_type: str) -> Value:
        if not self._unset_word:
            return constant(llvm_type, 0)
        if llvm_type == "i32":
            return self._unset_word
        value = Value(llvm_type, f"%unset.{llvm_type}")
        if value not in self._unset_values:
            self._unset_values.add(value)
            opcode = "uitofp" if llvm_type in ("float", "double") else "trunc" if value.bits < 32 else "zext"
            self._builder.prologue.append(f"{value.name} = {opcode} {self._unset_word} to {llvm_type}")
        return value

    def write(self, register: Register, value: Value) -> None:
        self._builder.emit(f"store {value}, ptr {register.slot}")
        self._known[register] = value

    def forget_values(self) -> None:
        """Called where control flow merges."""
        self._known.clear()

    def without_needless_stores(self, lines: list[str]) -> list[str]:
        """Most registers are only read where their value is known, and LLVM's time grows with slots times blocks."""
        return [line for line in lines if line.rpartition(" ")[2] not in self._never_loaded]
