"""The ways in which a thread finds its element and keeps within bounds.

A body sees `i` in a 1D frame, and `x` and `y` in a 2D one. It never returns: the frame may be a loop.
"""

from training.kernels.generator.draft import Draft
from training.kernels.generator.kernel import Shape

BLOCK_1D: Shape = (256, 1)
BLOCK_2D: Shape = (32, 4)
# The blocks in which kernels are labelled and timed, and how often each is drawn.
BLOCKS_1D = {(16, 1): 1, (32, 1): 2, (64, 1): 3, (96, 1): 1, (128, 1): 5, (192, 1): 1, (256, 1): 8, (384, 1): 1}
BLOCKS_1D |= {(512, 1): 5, (768, 1): 1, (1024, 1): 5}
BLOCKS_2D = {(8, 4): 1, (8, 8): 3, (16, 4): 1, (16, 8): 3, (16, 16): 8, (32, 2): 1, (32, 4): 3, (32, 8): 8}
BLOCKS_2D |= {(32, 16): 3, (32, 32): 5, (64, 4): 1, (128, 2): 1, (64, 16): 1, (8, 32): 2}
_GRID_STRIDE_TRIPS = 4


def global_index(draft: Draft, axis: str) -> str:
    block, width, thread = f"blockIdx.{axis}", f"blockDim.{axis}", f"threadIdx.{axis}"
    product = draft.pick(f"{block} * {width}", f"{block} * {width}", f"{width} * {block}")
    return f"{product} + {thread}" if draft.chance(0.75) else f"{thread} + {product}"


def grid_stride_loop(draft: Draft, length: int, body: list[str]) -> list[str]:
    """Sets the launch to a fraction of `length`, so that each thread goes round several times."""
    draft.threads, draft.block = (max(length // _GRID_STRIDE_TRIPS, draft.short_length), 1), BLOCK_1D
    size, start = draft.size("n", length), global_index(draft, "x")
    kind, stride = _index_type(draft), draft.pick("blockDim.x * gridDim.x", "gridDim.x * blockDim.x")
    form = draft.weighted({"for": 45, "named": 40, "while": 15})
    if form == "for":
        return draft.nest(f"for ({kind} i = {start}; i < {size}; i += {stride})", body)
    if form == "while":
        return [f"{kind} i = {start};", *draft.nest(f"while (i < {size})", [*body, f"i += {stride};"])]
    loop = draft.nest(f"for ({kind} i = first; i < {size}; i += stride)", body)
    return [draft.local("first", start, kind), draft.local("stride", stride, kind), *loop]


def frame_1d(draft: Draft, length: int, body: list[str], margin: int = 0) -> list[str]:
    """Runs `body` for each i that is at least `margin` from both ends."""
    if draft.is_wide and not margin and draft.chance(0.7):
        return _wide_frame_1d(draft, length, body)
    if not margin and draft.chance(0.14):
        return grid_stride_loop(draft, length, body)
    draft.threads, draft.block = (length, 1), BLOCK_1D
    declaration = draft.local("i", global_index(draft, "x"), _index_type(draft))
    if not margin and draft.chance(0.16):
        return [declaration, *body]
    return [declaration, *_guard(draft, [("i", draft.size("n", length))], margin, body)]


def frame_2d(draft: Draft, plane: Shape, body: list[str], margin: int = 0) -> list[str]:
    """Runs `body` for each (x, y) that is at least `margin` from the edges."""
    draft.threads, draft.block = plane, BLOCK_2D
    if draft.is_wide and not (margin or draft.is_turned) and draft.chance(0.45):
        return _wide_frame_2d(draft, plane, body)
    axes = {"x": "x", "y": "y"}
    if plane[0] == plane[1] and (draft.is_turned or draft.chance(0.07)):
        # A common mistake: neighbouring threads take neighbouring rows.
        axes = {"x": "y", "y": "x"}
    kind = draft.weighted({"int": 88, "unsigned int": 12})
    order = draft.pick("xy", "xy", "yx")
    declarations = [draft.local(name, global_index(draft, axes[name]), kind) for name in order]
    if not margin and draft.chance(0.1):
        return [*declarations, *body]
    sizes = {"x": draft.size("width", plane[0]), "y": draft.size("height", plane[1])}
    return [*declarations, *_guard(draft, [(name, sizes[name]) for name in order], margin, body)]


def cell(draft: Draft, plane: Shape, x: str = "x", y: str = "y") -> str:
    """The position of (x, y) in a row-major array."""
    row = f"{y if y.isidentifier() else f'({y})'} * {draft.size('width', plane[0])}"
    return f"{row} + {x}" if draft.chance(0.8) else f"{x} + {row}"


def shifted(name: str, offset: int) -> str:
    return f"{name} {'+' if offset > 0 else '-'} {abs(offset)}" if offset else name


def _wide_frame_1d(draft: Draft, length: int, body: list[str]) -> list[str]:
    """Indices that allow for a grid of several rows, named built-ins, a constant block, and other guards."""
    draft.threads, draft.block = (length, 1), BLOCK_1D
    kind = draft.weighted({"int": 72, "unsigned": 8, "uint": 4, "long": 6, "int64_t": 3, "auto": 3, "size_t": 4})
    form = draft.weighted({"rows": 30, "plane": 8, "named": 14, "grouped": 18, "constant": 8, "mul24": 3, "loop": 19})
    lines, index = [], draft.pick("(blockIdx.x * blockDim.x) + threadIdx.x", "threadIdx.x + (blockDim.x * blockIdx.x)")
    if form == "rows":
        block = draft.pick("(blockIdx.x + blockIdx.y * gridDim.x)", "(gridDim.x * blockIdx.y + blockIdx.x)")
        index = draft.pick(
            f"{block} * blockDim.x + threadIdx.x",
            f"{block} * blockDim.x + threadIdx.x",
            "blockDim.x * blockIdx.y * gridDim.x + blockDim.x * blockIdx.x + threadIdx.x",
        )
    elif form == "plane":
        lines = [draft.local(f"index_{axis}", global_index(draft, axis), "int") for axis in "xy"]
        index = "index_y * gridDim.x * blockDim.x + index_x"
    elif form == "named":
        lines = [draft.local("group", "blockIdx.x", "int"), draft.local("member", "threadIdx.x", "int")]
        index = "group * blockDim.x + member"
    elif form == "constant":
        draft.fix_launch((length, 1), (draft.pick(128, 256), 1))
        index = f"blockIdx.x * {draft.block[0]} + threadIdx.x"
    elif form == "mul24":
        index = "__umul24(blockIdx.x, blockDim.x) + threadIdx.x"
    size = draft.size("n", length)
    if form == "loop":
        if draft.chance(0.75):
            return grid_stride_loop(draft, length, body)
        draft.threads = (max(length // _GRID_STRIDE_TRIPS, draft.short_length), 1)
        inner = [draft.local("i", "base + first", "int"), *draft.nest(f"if (i < {size})", body)]
        loop = draft.nest(f"for (int base = 0; base < {size}; base += blockDim.x * gridDim.x)", inner)
        return [draft.local("first", index, "int"), *loop]
    lines.append(draft.local("i", index, kind))
    guard = draft.weighted({f"i < {size}": 55, f"i <= {size} - 1": 5, f"i >= 0 && i < {size}": 4, "": 36})
    if guard:
        return [*lines, *draft.nest(f"if ({guard})", body)]
    leaves = draft.weighted({f"i >= {size}": 85, f"i > {size} - 1": 8, f"!(i < {size})": 7})
    return [*lines, *draft.nest(f"if ({leaves})", ["return;"]), *body]


def _wide_frame_2d(draft: Draft, plane: Shape, body: list[str]) -> list[str]:
    """Named built-ins, a constant block, a guard for each axis, or a loop along each."""
    sizes = {"x": draft.size("width", plane[0]), "y": draft.size("height", plane[1])}
    form = draft.weighted({"named": 25, "constant": 25, "apart": 30, "loops": 20})
    indices, lines = {axis: global_index(draft, axis) for axis in "xy"}, []
    if form == "loops":
        for axis in "xy":
            step = f"{axis} += blockDim.{axis} * gridDim.{axis}"
            body = draft.nest(f"for (int {axis} = {indices[axis]}; {axis} < {sizes[axis]}; {step})", body)
        return body
    if form == "constant":
        draft.fix_launch(plane, BLOCK_2D if plane[1] < plane[0] else draft.pick((16, 16), (32, 8), (32, 32)))
        widths = dict(zip("xy", draft.block, strict=True))
        indices = {axis: f"blockIdx.{axis} * {width} + threadIdx.{axis}" for axis, width in widths.items()}
    elif form == "named":
        names = {f"{stem[0]}{axis}": f"{stem}Idx.{axis}" for stem in ("block", "thread") for axis in "xy"}
        lines = [draft.local(name, value, "int") for name, value in names.items()]
        indices = {axis: f"b{axis} * blockDim.{axis} + t{axis}" for axis in "xy"}
    lines += [draft.local(axis, index, "int") for axis, index in indices.items()]
    if form != "apart":
        return [*lines, *_guard(draft, list(sizes.items()), 0, body)]
    for axis, size in sizes.items():
        body = _guard(draft, [(axis, size)], 0, body)
    return [*lines, *body]


def _index_type(draft: Draft) -> str:
    return draft.weighted({"int": 74, "unsigned int": 13, "size_t": 10, "long long": 3})


def _guard(draft: Draft, bounds: list[tuple[str, str]], margin: int, body: list[str]) -> list[str]:
    inside, outside = [], []
    for name, size in bounds:
        if margin:
            inside.append(f"{name} > 0" if margin == 1 else f"{name} >= {margin}")
            outside.append(f"{name} < {margin}")
        inside.append(f"{name} < {shifted(size, -margin)}")
        outside.append(f"{name} >= {shifted(size, -margin)}")
    if len(inside) > 1 and draft.chance(0.2):
        inside = [f"({test})" for test in inside]
    if draft.chance(0.7):
        return draft.nest(f"if ({' && '.join(inside)})", body)
    return [*draft.nest(f"if ({' || '.join(outside)})", ["return;"]), *body]
