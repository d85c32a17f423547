"""Finds loops that take as long in a twin as in its original. How long, the model cannot see."""

from clangpass.analysis.legality import reachable
from clangpass.analysis.ptx_loops import Graph
from clangpass.analysis.refusals import Refusal
from clangpass.frontend import tree
from clangpass.frontend.tree import Kernel
from ir_features.ptx import Function, Instruction
from ir_features.ptx.operands import is_barrier, is_warp_operation

_ACCESSES = ("ld", "ldu", "st", "atom", "red", "tex", "tld4", "suld", "sust")


def loop_in_helper(kernel: Kernel) -> Refusal | None:
    """Only free functions are interleaved. Each copy calls any other helper by itself."""
    for helper in reachable(kernel.function)[1:]:
        for node in helper.body.walk() if helper.body else ():
            if isinstance(node, tree.Loop) and not kernel.source.in_library(node.start) and not _is_free(helper):
                return Refusal("lasting-loop", f"in '{helper.name}'", kernel.source.position(node.start))
    return None


def _is_free(helper: tree.Function) -> bool:
    origin = helper.find_origin()
    return origin is not None and origin.namespaces is not None


def arithmetic_loop(original: Function) -> Refusal | None:
    """A loop that touches no memory and meets no other thread has no latency to hide and no loads to share."""
    for loop in Graph.of(original).loops():
        if not any(
            _touches_memory(each) or is_barrier(each) or is_warp_operation(each) for _, each in loop.instructions()
        ):
            return Refusal("lasting-loop")
    return None


def _touches_memory(instruction: Instruction) -> bool:
    return instruction.opcode in _ACCESSES and not {"param", "local"}.intersection(instruction.modifiers)
