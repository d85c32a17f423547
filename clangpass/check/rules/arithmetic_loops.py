"""Finds loops that take as long in a twin as in its original. How long, the model cannot see."""

from clangpass.check.rules.loops import Graph
from clangpass.records.refusals import Refusal
from ir_features.ptx import Function, Instruction
from ir_features.ptx.operands import is_barrier, is_in, is_warp_operation

_ACCESSES = ("ld", "ldu", "st", "atom", "red", "tex", "tld4", "suld", "sust")


def arithmetic_loop(original: Function) -> Refusal | None:
    """A loop that touches no memory and meets no other thread has no latency to hide and no loads to share."""
    for loop in Graph.of(original).loops():
        if not any(
            _touches_memory(each) or is_barrier(each) or is_warp_operation(each) for _, each in loop.instructions()
        ):
            return Refusal("lasting-loop")
    return None


def _touches_memory(instruction: Instruction) -> bool:
    return instruction.opcode in _ACCESSES and not is_in(instruction, "param", "local")
