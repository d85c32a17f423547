"""Compiles a lifted kernel for the host."""

from ir_features.lift.kernel import lift_kernel
from ir_features.lift.program import Program
from ir_features.lift.ssa import host_machine, to_ssa


def compile_kernel(program: Program, name: str, *, counting: bool, for_trials: bool) -> bytes:
    """An object file. nvcc has optimised the PTX already, so more passes would only cost time."""
    module = to_ssa(lift_kernel(program, name, counting=counting, for_trials=for_trials).ir, name)
    return bytes(host_machine().emit_object(module))
