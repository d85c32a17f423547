"""Compiles a lifted kernel for the host."""

import json

from ir_features.lift.builder import string_constant
from ir_features.lift.kernel import lift_kernel
from ir_features.lift.program import LinkedFunction, LinkedVariable, Program
from ir_features.lift.ssa import host_machine, to_ssa
from ir_features.traces.origins import origins_of


def compile_kernel(program: Program, name: str, *, counting: bool, for_trials: bool) -> bytes:
    """An object file. nvcc has optimised the PTX already, so more passes would only cost time."""
    ir = lift_kernel(program, name, counting=counting, for_trials=for_trials).ir
    module = to_ssa(f"{ir}\n{_origin_table(program, name)}" if counting else ir, name)
    return bytes(host_machine().emit_object(module))


def _origin_table(program: Program, name: str) -> str:
    """A trace hands it on, since its reader has no PTX."""
    used = program.reachable(program.entry(name))
    functions = [each.function for each in used if isinstance(each, LinkedFunction)]
    variables = [each.variable for each in used if isinstance(each, LinkedVariable)]
    origins = origins_of(functions, [each.name for each in variables if each.space == "global"])
    return string_constant("kernel_origin_table", json.dumps(origins, separators=(",", ":")).encode() + b"\0")
