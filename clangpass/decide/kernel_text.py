"""The source that the model reads for a kernel."""

from collections.abc import Sequence

from clangpass.frontend import tree
from clangpass.frontend.tree import Kernel


def spans_of(kernel: Kernel) -> list[tuple[int, int]]:
    """The definition, then the body of each helper of the user's."""
    bodies = (each.body for each in kernel.function.reachable)
    spans = {(body.start, body.end) for body in bodies if body and not kernel.start <= body.start < kernel.body.end}
    return [(kernel.start, kernel.body.end), *(each for each in sorted(spans) if not kernel.source.in_library(each[0]))]


def text_of(kernel: Kernel) -> str:
    return "\n".join(kernel.source.text[start:end] for start, end in spans_of(kernel))


def reads_y(kernel: Kernel, builtins: Sequence[str] = tree.BUILTINS) -> bool:
    members = (node for node in kernel.function.nodes_in_reach if isinstance(node, tree.Member))
    return any(
        isinstance(each.base, tree.Builtin) and each.base.name in builtins and each.name == "y" for each in members
    )
