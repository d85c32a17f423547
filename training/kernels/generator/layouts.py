"""Kernels that read in another order than they write: strides, broadcasts, transposes, images."""

from training.kernels.generator import elements
from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import store
from training.kernels.generator.frames import cell, frame_1d, frame_2d, shifted


def strided(draft: Draft) -> list[str]:
    draft.choose_element(elements.NUMBERS)
    stride = draft.pick(2, 2, 3, 3, 4, 8, 16)
    spelled = draft.size("step", stride) if draft.chance(0.3) else str(stride)
    base = draft.pick(f"i * {spelled}", f"{spelled} * i")
    positions = [shifted(base, offset) for offset in range(draft.pick(1, min(stride, 4)))]
    if draft.chance(0.6):
        source = draft.input(draft.length * stride)
        terms = [f"{source}[{position}]" for position in positions]
        return frame_1d(draft, draft.length, store(draft, f"{draft.output(draft.length)}[i]", terms))
    target = draft.output(draft.length * stride)
    stores = [store(draft, f"{target}[{position}]", [f"{draft.input(draft.length)}[i]"], 0) for position in positions]
    return frame_1d(draft, draft.length, [line for lines in stores for line in lines])


def flattened(draft: Draft) -> list[str]:
    """A 1D launch over a matrix, whose row and column come from a division."""
    draft.choose_element(elements.NUMBERS)
    columns = 64
    rows, width = draft.length // columns, draft.size("columns", columns)
    lines = [draft.local("row", f"i / {width}", "int"), draft.local("column", f"i % {width}", "int")]
    lengths = {"row": rows, "column": columns, "0": 1, f"row * {width} + {width} - 1 - column": draft.length}
    if draft.chance(0.3):
        lengths[f"column * {draft.size('rows', rows)} + row"] = draft.length
    positions = draft.random.sample(list(lengths), draft.pick(1, 1, 2, 3))
    terms = [f"{draft.input(lengths[position])}[{position}]" for position in positions]
    if draft.chance(0.7):
        terms.insert(0, f"{draft.input(draft.length)}[i]")
    return frame_1d(draft, draft.length, [*lines, *store(draft, f"{draft.output(draft.length)}[i]", terms)])


def row_per_block(draft: Draft) -> list[str]:
    draft.choose_element(elements.WORDS)
    threads = 256
    rows = draft.length // threads
    draft.fix_launch((rows * threads, 1), (threads, 1))
    has_loop = draft.chance(0.5)
    columns = threads * (4 if has_loop else 1)
    width = draft.size("columns", columns)
    position = f"row * {width} + column"
    terms = [f"{draft.input(rows * columns)}[{position}]"]
    terms += [f"{draft.input(rows)}[row]" for _ in range(draft.pick(0, 1, 1, 2))]
    terms += [f"{draft.input(columns)}[column]" for _ in range(draft.pick(0, 0, 1, 2))]
    body = store(draft, f"{draft.output(rows * columns)}[{position}]", terms)
    row = draft.local("row", "blockIdx.x", "int")
    if has_loop:
        return [row, *draft.nest(f"for (int column = threadIdx.x; column < {width}; column += blockDim.x)", body)]
    guarded = draft.nest(f"if (column < {width})", body) if draft.chance(0.6) else body
    return [row, draft.local("column", "threadIdx.x", "int"), *guarded]


def broadcast_2d(draft: Draft) -> list[str]:
    draft.choose_element(elements.WORDS)
    position = cell(draft, draft.plane)
    terms = [f"{draft.input(draft.area)}[{position}]"] if draft.chance(0.6) else []
    for axis in draft.pick("x", "y", "xy", "xy", "yy", "xyxy"):
        terms.append(f"{draft.input(draft.plane['xy'.index(axis)])}[{axis}]")
    return frame_2d(draft, draft.plane, store(draft, f"{draft.output(draft.area)}[{position}]", terms))


def transpose(draft: Draft) -> list[str]:
    draft.choose_element(elements.NUMBERS)
    positions = [cell(draft, draft.plane), f"x * {draft.size('height', draft.plane[1])} + y"]
    source, target = draft.random.sample(positions, 2)
    terms = [f"{draft.input(draft.area)}[{source}]"]
    if draft.chance(0.2):
        terms.append(f"{draft.input(draft.area)}[{target}]")
    return frame_2d(draft, draft.plane, store(draft, f"{draft.output(draft.area)}[{target}]", terms))


def image(draft: Draft) -> list[str]:
    """Channels, mirroring and changes of resolution."""
    draft.choose_element({elements.BYTE: 45, elements.FLOAT: 45, elements.SHORT: 5, elements.INT: 5})
    width = draft.size("width", draft.plane[0])
    sources = {
        "channels": [shifted("3 * i", channel) for channel in range(3)],
        "mirror": [f"y * {width} + ({width} - 1 - x)"],
        "enlarge": [f"(y / 2) * ({width} / 2) + x / 2"],
        "shrink": [
            f"({shifted('2 * y', dy)}) * 2 * {width} + {shifted('2 * x', dx)}" for dy in (0, 1) for dx in (0, 1)
        ],
    }
    positions = sources[draft.pick(*sources)]
    source = draft.input(len(positions) * draft.area)
    body = store(draft, f"{draft.output(draft.area)}[i]", [f"{source}[{position}]" for position in positions])
    return frame_2d(draft, draft.plane, [draft.local("i", cell(draft, draft.plane), "int"), *body])
