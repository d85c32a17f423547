"""One compiled kernel, ready to be run."""

from collections.abc import Hashable
from functools import cached_property

from clangpass.check.fusing import fusing_in
from clangpass.check.machine.accesses import WRITES, cell_bytes
from clangpass.check.machine.places import Places
from clangpass.check.machine.program import Op, Program, Step
from clangpass.check.machine.steps import step_of
from clangpass.check.outlines import outlines_in
from ir_features.ptx import Function, Module


class Compiled:
    def __init__(self, module: Module, entry: Function, places: Places, *, extra_parameters: int) -> None:
        """Raises `Unsupported`."""
        self.name = entry.name
        self.program = Program(module, entry, places, first_parameter=-extra_parameters)
        routines = self.program.routines.values()
        self.fusing = {op: how for routine in routines for op, how in fusing_in(routine).items()}
        self.cell_bytes = cell_bytes(self.program)
        self.specials = {name for routine in routines for name in routine.specials.values()}

    @property
    def flushes(self) -> bool:
        return any(op.opcode == "mul" and "ftz" in op.modifiers for op in self.program.ops)

    @cached_property
    def writes(self) -> set[Op]:
        private = {"param", "local"}
        return {op for op in self.program.ops if op.opcode in WRITES and private.isdisjoint(op.modifiers)}

    @cached_property
    def outlines(self) -> dict[Op, Hashable]:
        routines = self.program.routines.values()
        return {op: outline for each in routines for op, outline in outlines_in(each, self.fusing).items()}

    def step_of(self, op: Op) -> Step:
        return step_of(op, self.fusing.get(op))
