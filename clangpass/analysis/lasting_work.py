"""Finds loops that take as long in a twin as in its original. How long, the model cannot see."""

from clangpass.frontend import tree
from clangpass.frontend.tree import Kernel
from clangpass.records.refusals import Refusal


def loop_in_helper(kernel: Kernel) -> Refusal | None:
    """Only free functions are interleaved. Each copy calls any other helper by itself."""
    for helper in kernel.function.reachable[1:]:
        for node in helper.body.walk() if helper.body else ():
            if isinstance(node, tree.Loop) and not kernel.source.in_library(node.start) and not _is_free(helper):
                return Refusal("lasting-loop", f"in '{helper.name}'", kernel.source.position(node.start))
    return None


def _is_free(helper: tree.Function) -> bool:
    origin = helper.find_origin()
    return origin is not None and origin.namespaces is not None
