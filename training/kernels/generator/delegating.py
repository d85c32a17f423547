"""Kernels that leave their loads, stores or loops to helpers."""

from training.kernels.generator import elements
from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import step, store, zero
from training.kernels.generator.frames import cell, frame_1d, frame_2d, shifted


def accessors(draft: Draft) -> list[str]:
    """A helper fetches an element, or does all the work on one."""
    draft.choose_element(elements.NUMBERS)
    kind, source, target = draft.type, draft.input(draft.length), draft.output(draft.length)
    if draft.chance(0.5):
        value = draft.pick("from[at]", step(draft, "from[at]")) + draft.pick("", " + to[at]", " * to[at]")
        update = draft.helper("void", f"const {kind}* from, {kind}* to, int at", [f"to[at] = {value};"])
        return frame_1d(draft, draft.length, [f"{update}({source}, {target}, i);"])
    read = draft.pick("from[min(max(at, 0), count - 1)]", f"at >= 0 && at < count ? from[at] : {zero(draft)}")
    fetch = draft.helper(kind, f"const {kind}* from, int at, int count", [f"return {read};"])
    size, offsets = draft.size("n", draft.length), draft.pick((0,), (0, 1), (-1, 0, 1))
    terms = [f"{fetch}({source}, {shifted('i', offset)}, {size})" for offset in offsets]
    return frame_1d(draft, draft.length, store(draft, f"{target}[i]", terms))


def sampling(draft: Draft) -> list[str]:
    """A helper reads an image, and minds its edges."""
    draft.choose_element({elements.FLOAT: 65, elements.DOUBLE: 10, elements.BYTE: 25})
    body = draft.pick(
        ["u = min(max(u, 0), columns - 1);", "v = min(max(v, 0), rows - 1);"],
        [f"if (u < 0 || u >= columns || v < 0 || v >= rows) return {zero(draft)};"],
    )
    parameters = f"const {draft.type}* image, int u, int v, int columns, int rows"
    sample = draft.helper(draft.type, parameters, [*body, "return image[v * columns + u];"])
    source, sizes = (
        draft.input(draft.area),
        f"{draft.size('width', draft.plane[0])}, {draft.size('height', draft.plane[1])}",
    )
    offsets = draft.pick(((0, 0), (1, 0), (0, 1), (1, 1)), ((-1, 0), (1, 0), (0, -1), (0, 1)), ((1, 1),))
    terms = [f"{sample}({source}, {shifted('x', dx)}, {shifted('y', dy)}, {sizes})" for dx, dy in offsets]
    return frame_2d(draft, draft.plane, store(draft, f"{draft.output(draft.area)}[{cell(draft, draft.plane)}]", terms))


def helper_loop(draft: Draft) -> list[str]:
    """A helper sums over memory, or goes round with one value."""
    draft.choose_element(elements.REALS)
    kind, length, form = draft.type, draft.short_length, draft.pick("row", "column", "list", "arithmetic")
    target = f"{draft.output(length)}[i]"
    if form == "arithmetic":
        loop = draft.loop("k", 0, "count", [f"v = {step(draft, 'v')} + 1;"])
        iterate = draft.helper(kind, f"{kind} v, int count", [*loop, "return v;"])
        call = f"{iterate}({draft.input(length)}[i], {draft.size('steps', 400)})"
        return frame_1d(draft, length, [f"{target} = {call};"])
    depth = 64
    count, weights = draft.size("depth", depth), draft.input(depth)
    if form == "list":
        parameter, term = f"{kind} own", "(own - weights[k]) * (own - weights[k])"
        argument = f"{draft.input(length)}[i]"
    elif form == "row":
        parameter, term = f"const {kind}* own", "own[k] * weights[k]"
        argument = f"{draft.input(length * depth)} + i * {count}"
    else:
        parameter, term = f"const {kind}* own, int stride", "own[k * stride] * weights[k]"
        argument = f"{draft.input(length * depth)} + i, {draft.size('n', length)}"
    body = [f"{kind} sum = {zero(draft)};", *draft.loop("k", 0, "count", [f"sum += {term};"]), "return sum;"]
    total = draft.helper(kind, f"{parameter}, const {kind}* weights, int count", body)
    return frame_1d(draft, length, store(draft, target, [f"{total}({argument}, {weights}, {count})"]))
