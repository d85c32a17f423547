"""The instrumentation behind `--counts`: which basic blocks ran, and where load rounds end."""

from ir_features.lift.abi import THREAD_WORDS
from ir_features.lift.builder import THREAD, Builder, i32
from ir_features.lift.classes import instruction_class
from ir_features.lift.registers import Register, Registers
from ir_features.ptx import Function, Instruction
from ir_features.ptx.operands import is_in
from ir_features.ptx.syntax import split_operands


class Counting:
    """A thread's `load_epoch` advances whenever its round ends; the runtime counts the epochs that hold a load.

    Each register that a global load may write has a tag: the epoch of that load, or 0 after any other write. Reading
    a register whose tag is the current epoch ends the round.
    """

    def __init__(
        self, builder: Builder, registers: Registers, function: Function, blocks: list[list[Instruction]]
    ) -> None:
        self._builder, self._registers, self._blocks = builder, registers, blocks
        self._in_block = False
        self._tags: dict[Register, Register] = {}
        for statement in function.instructions:
            if _may_load_global(statement):
                for name in split_operands(statement.operands[0].strip("{}")):
                    register = registers.find(statement.scope, name)
                    if register and register not in self._tags:
                        self._tags[register] = registers.create("i32")

    def count(self, instruction: Instruction) -> None:
        builder = self._builder
        if not self._in_block:
            counter = builder.value("ptr", f"getelementptr i64, ptr @block_runs, i64 {len(self._blocks)}")
            builder.store(builder.binary("add", builder.load("i64", counter), 1), counter)
            builder.call("void", "ptx_enter_block", THREAD, i32(len(self._blocks)))
            self._blocks.append([])
        self._blocks[-1].append(instruction)
        self._in_block = instruction_class(instruction) != "branch"

    def end_block(self) -> None:
        self._in_block = False

    def after_read(self, register: Register) -> None:
        if tag := self._tags.get(register):
            builder = self._builder
            pointer = builder.offset(THREAD, 4 * THREAD_WORDS.index("load_epoch"))
            epoch = builder.load("i32", pointer)
            is_pending = builder.compare("eq", self._registers.read(tag), epoch)
            builder.store(builder.binary("add", epoch, builder.resize(is_pending, "i32")), pointer)

    def after_write(self, register: Register, instruction: Instruction) -> None:
        if tag := self._tags.get(register):
            epoch = i32(0)
            if _may_load_global(instruction):
                epoch = self._builder.load(
                    "i32", self._builder.offset(THREAD, 4 * THREAD_WORDS.index("last_load_epoch"))
                )
            self._registers.write(tag, epoch)


def _may_load_global(instruction: Instruction) -> bool:
    is_load = instruction.opcode in ("ld", "ldu") and bool(instruction.operands)
    return is_load and not is_in(instruction, "param", "shared", "local", "const")
