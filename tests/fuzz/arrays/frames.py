"""How an array kernel finds its item, `i` of `n`, and keeps within bounds. In two dimensions, `i` is `y * w + x`."""

import random
from collections.abc import Sequence

from tests.fuzz.arrays.views import Signature
from tests.fuzz.tree import Kind, Node

ITEM = "the item"
"""In scope where the indices are declared, the parameters moved, and any guard passed."""

_INDICES = [
    "TYPE NAME = blockIdx.AXIS * blockDim.AXIS + threadIdx.AXIS;",
    "const TYPE NAME = threadIdx.AXIS + blockDim.AXIS * blockIdx.AXIS;",
    "TYPE NAME = (TYPE)blockIdx.AXIS * blockDim.AXIS + threadIdx.AXIS;",
    "TYPE NAME = threadIdx.AXIS;\nNAME += blockIdx.AXIS * blockDim.AXIS;",
    "const TYPE first_NAME = blockIdx.AXIS * blockDim.AXIS, NAME = first_NAME + threadIdx.AXIS;",
]
_STRIDES = [
    "for (TYPE NAME = blockIdx.AXIS * blockDim.AXIS + threadIdx.AXIS; NAME < SIZE; "
    "NAME += blockDim.AXIS * gridDim.AXIS)",
    "const TYPE step_NAME = gridDim.AXIS * blockDim.AXIS;\n"
    "for (TYPE NAME = threadIdx.AXIS + blockIdx.AXIS * blockDim.AXIS; NAME < SIZE; NAME += step_NAME)",
    "const TYPE share_NAME = (SIZE + gridDim.AXIS - 1) / gridDim.AXIS, start_NAME = blockIdx.AXIS * share_NAME;\n"
    "for (TYPE NAME = start_NAME + threadIdx.AXIS; NAME < start_NAME + share_NAME && NAME < SIZE; "
    "NAME += blockDim.AXIS)",
]


def inside(signature: Signature) -> str:
    return "i < n" if signature.dimensions == 1 else "x < w && y < h"


def frame(chance: random.Random, features: Sequence[str], signature: Signature) -> tuple[Node, list[Node]]:
    """The kernel's body, and the block in it that does an item's work."""
    is_flat = signature.dimensions == 1
    across, down = "yx" if "swapped-axes" in features else "xy"
    axes = [("i", "x", "n")] if is_flat else [("y", down, "h"), ("x", across, "w")]

    def along(forms: list[str], name: str, axis: str, size: str) -> str:
        form = chance.choice(forms).replace("TYPE", signature.index_type)
        return form.replace("NAME", name).replace("AXIS", axis).replace("SIZE", size)

    root, work = Node("", Kind.BLOCK), Node("", Kind.BLOCK)
    flat = [] if is_flat else [f"const {signature.index_type} i = y * w + x;"]
    if "grid-stride" in features:
        loops = [f"{along(_STRIDES, *axis)} {{" for axis in axes]
        text = "\n".join([*loops, *flat, "$b", *"}" * len(loops)]) if flat else loops[0].removesuffix("{") + "$b"
        root.children.append(Node(text, Kind.LOOP, declares=(ITEM,), targets=("continue",), children=[work]))
        return root, work.children

    lines = [*(along(_INDICES, *axis) for axis in axes), *flat]
    lines += [f"{view.name} += i;" for view in signature.views if view.is_moved]
    if "if-guard" in features:
        guards = ["i < n", "n > i", "i <= n - 1"] if is_flat else ["x < w && y < h", "y < h) if (x < w"]
    elif "interior" in features:
        guards = ["i > 0 && i < n - 1"] if is_flat else ["x > 0 && x < w - 1 && y >= 1 && y + 1 < h"]
    else:
        if "return-guard" in features:
            exits = ["i >= n", "!(i < n)"] if is_flat else ["x >= w || y >= h", "y >= h) return;\nif (x >= w"]
            lines.append(f"if ({chance.choice(exits)}) return;")
        root.children.append(Node("\n".join(lines), declares=(ITEM,)))
        return root, root.children
    text = "\n".join([*lines, f"if ({chance.choice(guards)}) $b"])
    root.children.append(Node(text, Kind.BRANCH, declares=(ITEM,), children=[work]))
    return root, work.children
