"""A kernel and its callees, with every operand turned into the number of a slot in a list of registers."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from clangpass.check.machine.numbers import literal
from clangpass.check.machine.places import Places, parameter_address
from clangpass.check.machine.stops import Unsupported
from ir_features.ptx import Function, Instruction, Label, Module, Scope
from ir_features.ptx.operands import JUMPS, call_tree, callees, jump_targets

Registers = list[Any]
"""Integers, apart from the slot `THREAD`."""
Step = Callable[[Registers], None]

THREAD, CARRY, DISCARDED = 0, 1, 2
SPECIALS = (
    *(f"%tid.{axis}" for axis in "xyz"),
    *("%laneid", *(f"%lanemask_{relation}" for relation in ("eq", "lt", "le", "gt", "ge"))),
    *(f"%{register}.{axis}" for register in ("ctaid", "ntid", "nctaid") for axis in "xyz"),
    "%dynamic_smem_size",
)
"""The special registers, in the order in which a thread holds their values."""
MEETINGS = frozenset(("bar", "barrier", "activemask", "match", "redux", "shfl", "vote"))
_ENDS_BLOCK = MEETINGS | JUMPS | {"call"}
_NO_RESULT = JUMPS | {"st", "red", "sust", "sured", "cp", "prefetch", "prefetchu", "fence", "membar", "nanosleep"}
_atoms_in = lru_cache(maxsize=4096)(re.compile(r"[^\s,{}()\[\]|!]+").findall)
_ADDRESS = re.compile(r"\[\s*([^\s+,\]]+)\s*(?:\+\s*(-?\w+)\s*)?\]")


@dataclass(eq=False, slots=True)
class Op:
    routine: "Routine"
    source: Instruction
    opcode: str
    modifiers: tuple[str, ...]
    outs: list[int]
    ins: list[int]
    """Addresses come first."""
    offsets: list[int]
    """One for each address."""
    guard: int
    """0 for none."""
    wanted: int
    """The guard's value at which it runs."""
    is_in_register: bool = False
    """It moves a call's argument or result, which is kept as one long number."""


@dataclass(eq=False, slots=True)
class Block:
    ops: list[Op] = field(default_factory=list)
    end: Op | None = None
    """A jump, a call, or a meeting with other threads."""
    following: "Block | None" = None
    targets: "list[Block]" = field(default_factory=list)
    callee: str = ""
    steps: list[Step] | None = None
    """Made when it first runs."""

    @property
    def successors(self) -> "list[Block]":
        goes_on = not self.end or self.end.guard or self.end.opcode not in JUMPS
        return [*self.targets, *([self.following] if goes_on and self.following else [])]

    @property
    def all_ops(self) -> list[Op]:
        return [*self.ops, self.end] if self.end else self.ops


class Program:
    def __init__(self, module: Module, entry: Function, places: Places, first_parameter: int = 0) -> None:
        self.module, self.places = module, places
        self.parameters = {each.name: index for index, each in enumerate(entry.parameters, first_parameter)}
        self.shared: dict[str, int] = {}
        self.namesakes: Counter[str] = Counter()
        self.routines = {each.name: Routine(self, each) for each in call_tree(module, entry) if each.has_body}
        self.entry = self.routines[entry.name]
        self.ops = [op for routine in self.routines.values() for op in routine.ops]


class Routine:
    def __init__(self, program: Program, function: Function) -> None:
        self._program, self.function = program, function
        self.registers: Registers = [0, 0, 0]
        """As a call begins."""
        self.constants: set[int] = set()
        self.specials: dict[int, str] = {}
        self.frames: dict[int, int] = {}
        """For the address of each local variable, its size."""
        self._slots: dict[tuple[Scope | None, str], int] = {}
        self._passed: set[int] = set()
        self.inputs = [] if function.is_entry else [self._passed_slot(None, each.name) for each in function.parameters]
        self.results = [self._passed_slot(None, each.name) for each in function.returns]
        self.blocks = self._split()
        self.ops = [op for block in self.blocks for op in block.all_ops]

    @cached_property
    def special_places(self) -> list[tuple[int, int]]:
        """Slots, and their registers' places in `SPECIALS`."""
        if unknown := next((each for each in self.specials.values() if each not in SPECIALS), None):
            raise Unsupported(unknown)
        return [(slot, SPECIALS.index(name)) for slot, name in self.specials.items()]

    @cached_property
    def writers(self) -> dict[int, list[Op]]:
        found: dict[int, list[Op]] = {}
        for op in self.ops:
            for slot in op.outs:
                found.setdefault(slot, []).append(op)
        return found

    @cached_property
    def makers(self) -> dict[int, Op]:
        """Of the slots that only one instruction writes."""
        return {slot: ops[0] for slot, ops in self.writers.items() if len(ops) == 1}

    def _split(self) -> list[Block]:
        blocks, labels = [Block()], {}
        for statement in self.function.body:
            if isinstance(statement, Label):
                blocks.append(Block())
                labels[statement.scope, statement.name] = blocks[-1]
            elif statement.opcode in _ENDS_BLOCK:
                blocks[-1].end = self._op(statement)
                blocks.append(Block())
            else:
                blocks[-1].ops.append(self._op(statement))
        for block, following in zip(blocks, [*blocks[1:], None], strict=True):
            block.following = following
            if block.end and block.end.opcode in ("bra", "brx"):
                block.targets = [labels[each] for each in jump_targets(block.end.source)]
            elif block.end and block.end.opcode == "call":
                block.callee = "".join(each.name for each in callees(self._program.module, block.end.source))
        return blocks

    def _op(self, source: Instruction) -> Op:
        opcode, operands, scope = source.opcode, source.operands, source.scope
        has_result = opcode not in _NO_RESULT and bool(operands)
        if opcode in ("bar", "barrier"):
            has_result = "red" in source.modifiers
        elif opcode == "call":
            has_result = operands[0][0] == "("
            operands = tuple(each for each in operands if each[0] == "(")
        elif opcode in ("bra", "brx"):
            operands = operands[:-1]
        ins, offsets = [], []
        for operand in operands[has_result:]:
            if slot := self._slots.get((scope, operand)):
                ins.append(slot)
            elif operand[:1] == "[" and (address := _ADDRESS.fullmatch(operand)):
                ins.append(self._slot(scope, address[1]))
                offsets.append(int(address[2] or "0", 0))
            else:
                ins += [self._slot(scope, atom) for atom in _atoms_in(operand)]
        outs = [self._slot(scope, atom) for atom in _atoms_in(operands[0])] if has_result else []
        guard = self._slot(scope, source.guard.lstrip("!")) if source.guard else 0
        is_in_register = bool(ins) and opcode != "call" and ins[0] in self._passed
        wanted = source.guard[:1] != "!"
        return Op(self, source, opcode, source.modifiers, outs, ins, offsets, guard, wanted, is_in_register)

    def _slot(self, scope: Scope, name: str) -> int:
        slot = self._slots.get((scope, name))
        if slot is None:
            slot = self._slots[scope, name] = self._first_seen(scope, name)
        return slot

    def _first_seen(self, scope: Scope, name: str) -> int:
        program = self._program
        if name == "_":
            return DISCARDED
        if name[0] in "-0123456789" or name == "WARP_SZ":
            return self._constant(32 if name == "WARP_SZ" else literal(name), name)
        home, variable = scope.find(name) or (None, program.module.variables.get(name))
        if home and home is not scope:
            return self._slot(home, name)
        if variable is None:
            return self._undeclared(scope, name)
        if variable.space == "param":
            return self._passed_slot(scope, name)
        if variable.space == "shared":
            if name not in program.shared:
                program.shared[name] = program.places.of_shared(variable, program.namesakes)
            return self._constant(program.shared[name], name)
        if variable.space not in ("reg", "local"):
            return self._constant(program.places.of_global(variable), name)
        if variable.space == "local":
            self.frames[len(self.registers)] = variable.size
        return self._new()

    def _undeclared(self, scope: Scope, name: str) -> int:
        if (None, name) in self._slots:
            return self._slots[None, name]
        if name in self._program.parameters:
            return self._constant(parameter_address(self._program.parameters[name]), name)
        if name.startswith("%"):
            self.specials[len(self.registers)] = name
            return self._new()
        symbol, _, offset = name.partition("+")
        if not offset or (slot := self._slot(scope, symbol)) not in self.constants:
            raise Unsupported(f"the operand {name}")
        return self._constant(self.registers[slot] + int(offset, 0), name)

    def _passed_slot(self, scope: Scope | None, name: str) -> int:
        slot = self._slots[scope, name] = self._new()
        self._passed.add(slot)
        return slot

    def _constant(self, value: int | None, name: str) -> int:
        if value is None:
            raise Unsupported(f"the operand {name}")
        self.constants.add(len(self.registers))
        return self._new(value)

    def _new(self, value: int = 0) -> int:
        self.registers.append(value)
        return len(self.registers) - 1
