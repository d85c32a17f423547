"""Kernels whose threads loop over memory: dense products, all pairs, searches."""

from training.kernels.generator import elements
from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import coefficient, literal, store, zero
from training.kernels.generator.frames import cell, frame_1d, frame_2d


def sum_into(draft: Draft, target: str, count: str, term: str, in_memory: float = 0.28) -> list[str]:
    """Sums `term` over k, in a variable or, as many do, straight in memory."""
    if draft.chance(in_memory):
        start = draft.pick([], [f"{target} = {zero(draft)};"], [f"{target} *= {literal(draft)};"])
        return [*start, *draft.loop("k", 0, count, [f"{target} += {term};"])]
    unroll = ["#pragma unroll 4"] if draft.chance(0.08) else []
    loop = draft.loop("k", 0, count, [f"sum += {term};"])
    result = store(draft, target, ["sum"], operations=draft.pick(0, 0, 0, 1))
    return [f"{draft.arithmetic} sum = {zero(draft)};", *unroll, *loop, *result]


def matrix_product(draft: Draft) -> list[str]:
    draft.choose_element(elements.WORDS if draft.chance(0.2) else elements.REALS)
    columns, rows = draft.small_plane
    depth = 64
    count, width = draft.size("depth", depth), draft.size("width", columns)
    left = f"y * {count} + k" if draft.chance(0.85) else f"k * {draft.size('height', rows)} + y"
    right = f"k * {width} + x" if draft.chance(0.8) else f"x * {count} + k"
    first, second = f"{draft.input(rows * depth)}[{left}]", f"{draft.input(columns * depth)}[{right}]"
    term = draft.weighted({f"{first} * {second}": 85, f"({first} - {second}) * ({first} - {second})": 15})
    if draft.chance(0.15):
        term = f"{coefficient(draft)} * {term}"
    target = f"{draft.output(rows * columns)}[{cell(draft, draft.small_plane)}]"
    return frame_2d(draft, draft.small_plane, sum_into(draft, target, count, term))


def sums_of_products(draft: Draft) -> list[str]:
    """One or two products of matrices, each of which may be transposed."""
    draft.choose_element(elements.REALS)
    (columns, rows), depth = draft.small_plane, 64
    count = draft.size("depth", depth)

    def operand(axis: str, name: str, size: int, along_rows: float) -> str:
        place = f"{axis} * {count} + k" if draft.chance(along_rows) else f"k * {draft.size(name, size)} + {axis}"
        return f"{draft.input(size * depth)}[{place}]"

    scale = f"{coefficient(draft)} * " * draft.chance(0.5)
    terms = (
        f"{scale}{operand('y', 'height', rows, 0.75)} * {operand('x', 'width', columns, 0.4)}"
        for _ in range(draft.pick(1, 1, 2))
    )
    term, target = " + ".join(terms), f"{draft.output(rows * columns)}[{cell(draft, draft.small_plane)}]"
    return frame_2d(draft, draft.small_plane, sum_into(draft, target, count, term, in_memory=0.6))


def matrix_vector(draft: Draft) -> list[str]:
    """Along rows or columns, with a vector or without."""
    draft.choose_element(elements.WORDS)
    is_short = draft.chance(0.3)
    depth = draft.pick(2, 3, 4, 8) if is_short else 64
    count = str(depth) if is_short else draft.size("depth", depth)
    position = f"i * {count} + k" if draft.chance(0.55) else f"k * {draft.size('n', draft.short_length)} + i"
    term = f"{draft.input(draft.short_length * depth)}[{position}]"
    if draft.chance(0.65):
        term += f" * {draft.input(depth)}[k]"
    return frame_1d(draft, draft.short_length, sum_into(draft, f"{draft.output(draft.short_length)}[i]", count, term))


def all_pairs(draft: Draft) -> list[str]:
    """Every thread meets the same list of points: forces, potentials, nearest centres."""
    draft.choose_element({elements.FLOAT: 80, elements.DOUBLE: 20})
    points, suffix = 256, draft.element.suffix
    axes = "xyz"[: draft.pick(1, 2, 3, 3)]
    if draft.element == elements.FLOAT and draft.chance(0.4):
        source = draft.records("float4", 4, points, is_output=False)
        theirs = {field: f"{source}[k].{field}" for field in axes + "w"}
    else:
        theirs = {field: f"{draft.input(points)}[k]" for field in axes + "w"}
    mine = [draft.local(f"p{axis}", f"{draft.input(draft.short_length)}[i]") for axis in axes]
    body = [draft.local(f"d{axis}", f"{theirs[axis]} - p{axis}") for axis in axes]
    body.append(draft.local("square", " + ".join([*(f"d{axis} * d{axis}" for axis in axes), literal(draft)])))
    falloff = draft.pick(f"rsqrt{suffix}(square)", f"1 / sqrt{suffix}(square)", f"exp{suffix}(-square)", "1 / square")
    form = draft.pick("potential", "force", "nearest")
    sums = {"potential": ["sum"], "force": [f"f{axis}" for axis in axes], "nearest": ["best"]}[form]
    if form == "potential":
        body.append(f"sum += {theirs['w']} * {falloff};")
    elif form == "force":
        body += [draft.local("pull", f"{theirs['w']} * {falloff}"), *(f"f{axis} += d{axis} * pull;" for axis in axes)]
    else:
        body += draft.nest("if (square < best)", ["best = square;"])
    starts = [f"{draft.arithmetic} {name} = {'100' if form == 'nearest' else zero(draft)};" for name in sums]
    results = [f"{draft.output(draft.short_length)}[i] {draft.pick('=', '=', '+=')} {name};" for name in sums]
    loop = draft.loop("k", 0, draft.size("points", points), body)
    return frame_1d(draft, draft.short_length, [*mine, *starts, *loop, *results])


def chunks(draft: Draft) -> list[str]:
    """Each thread has several elements of its own already."""
    draft.choose_element(elements.NUMBERS)
    each = draft.pick(2, 4, 8, 16)
    count = draft.size("each", each) if draft.chance(0.5) else str(each)
    position = draft.pick(f"i * {count} + k", f"i + k * {draft.size('n', draft.short_length)}")
    terms = [f"{draft.input(draft.short_length * each)}[j]" for _ in range(draft.pick(1, 1, 2))]
    body = [draft.local("j", position, "int"), *store(draft, f"{draft.output(draft.short_length * each)}[j]", terms)]
    return frame_1d(draft, draft.short_length, draft.loop("k", 0, count, body))


def search(draft: Draft) -> list[str]:
    draft.choose_element(elements.WORDS)
    is_binary = draft.chance(0.6)
    entries = 4096 if is_binary else 64
    table, count = draft.input(entries), draft.size("entries", entries)
    if is_binary:
        halve = ["int half = (found + end) / 2;", f"if ({table}[half] < key) found = half + 1;", "else end = half;"]
        loop = [f"int end = {count};", *draft.nest("while (found < end)", halve)]
    else:
        loop = draft.loop("k", 0, count, draft.nest(f"if ({table}[k] < key)", ["++found;"]))
    key, result = (
        draft.local("key", f"{draft.input(draft.short_length)}[i]"),
        draft.output(draft.short_length, elements.INT),
    )
    return frame_1d(draft, draft.short_length, [key, "int found = 0;", *loop, f"{result}[i] = found;"])
