"""Kernels with the mistakes that a twin can mend: sums in memory, lanes a row apart, blocks of one thread."""

import re

from training.kernels.generator import elements, products, stencils, streaming
from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import coefficient, combine, few_operations, literal, store, zero
from training.kernels.generator.frames import cell, frame_1d, frame_2d

_DEPTH = 64


def rows_along_x(draft: Draft) -> list[str]:
    draft.is_turned = True
    side = draft.small_plane[0] // 2
    draft.small_plane = draft.wide_plane = draft.plane = (side, side)
    draft.area = side * side
    families = {streaming.elementwise_2d: 30, products.matrix_product: 30, products.sums_of_products: 15}
    return draft.weighted(families | {stencils.stencil_2d: 15, window: 10})(draft)


def one_thread_a_block(draft: Draft) -> list[str]:
    draft.choose_element(elements.NUMBERS)
    length = draft.short_length
    draft.fix_launch((length, 1), (1, 1))
    target = f"{draft.output(length)}[i]"
    if draft.chance(0.35):
        count = draft.size("depth", _DEPTH)
        term = f"{draft.input(length * _DEPTH)}[{_along_line(draft, count)}]"
        body = products.sum_into(draft, target, count, term, in_memory=0.4)
    else:
        body = store(draft, target, [f"{draft.input(length)}[i]" for _ in range(draft.pick(1, 2, 2, 3))])
    body = draft.nest(f"if (i < {draft.size('n', length)})", body) if draft.chance(0.5) else body
    if draft.chance(0.7):
        return [draft.local("i", "blockIdx.x", "int"), *body]
    return [re.sub(r"\bi\b", "blockIdx.x", line) for line in body]


def sums_in_memory(draft: Draft) -> list[str]:
    """One or more, along rows or columns, perhaps scaled afterwards."""
    draft.choose_element(elements.WORDS if draft.chance(0.3) else elements.REALS)
    length, count = draft.short_length, draft.size("depth", _DEPTH)
    position, sums = _along_line(draft, count), [f"{draft.output(length)}[i]" for _ in range(draft.pick(1, 1, 1, 2, 3))]
    weight = draft.pick("", f" * {draft.input(_DEPTH)}[k]") if draft.chance(0.8) else f" * {draft.input(length)}[i]"
    scale = f"{coefficient(draft)} * " * draft.chance(0.3)
    terms = [f"{scale}{draft.input(length * _DEPTH)}[{position}]{weight}" for _ in sums]
    form = draft.weighted({"{0} += {1};": 80, "{0} = {0} + {1};": 15, "{0} -= {1};": 5})
    starts = [f"{each} = {zero(draft)};" for each in sums] * draft.chance(0.55)
    loop = draft.loop("k", 0, count, [form.format(*each) for each in zip(sums, terms, strict=True)])
    ending = [f"{sums[0]} {draft.pick('/=', '*=')} {literal(draft)};"] * draft.chance(0.3)
    return frame_1d(draft, length, [*starts, *loop, *ending])


def line_updates(draft: Draft) -> list[str]:
    """Each thread maps, updates or scans its own row or column."""
    draft.choose_element(elements.REALS)
    length, count = draft.short_length, draft.size("depth", _DEPTH)
    position = _along_line(draft, count)
    line, source = draft.output(length * _DEPTH), f"{draft.input(length * _DEPTH)}[{position}]"
    target = f"{line}[{position}]"
    match draft.pick("map", "update", "project", "recur", "running"):
        case "map":
            body = draft.loop("k", 0, count, store(draft, target, [source]))
        case "update":
            body = draft.loop("k", 0, count, [f"{target} -= {source} * {draft.input(length)}[i];"])
        case "project":
            share, weight = f"{draft.output(length)}[i]", f"{draft.input(_DEPTH)}[k]"
            body = [f"{share} = {zero(draft)};", *draft.loop("k", 0, count, [f"{share} += {weight} * {target};"])]
            body += draft.loop("k", 0, count, [f"{target} -= {weight} * {share};"])
        case "recur":
            before = f"{line}[{position.replace('k', '(k - 1)')}]"
            body = draft.loop("k", 1, count, [f"{target} -= {before} {draft.pick('*', '/')} {source};"])
        case _:
            body = [
                f"{draft.arithmetic} sum = 0;",
                *draft.loop("k", 0, count, [f"sum += {source};", f"{target} = sum;"]),
            ]
    return frame_1d(draft, length, body)


def window(draft: Draft) -> list[str]:
    """Loops of constant length, with no test of the edges inside them."""
    draft.choose_element({elements.FLOAT: 70, elements.DOUBLE: 10, elements.BYTE: 15, elements.INT: 5})
    plane, radius = (draft.small_plane[0], 2 * draft.small_plane[1]), draft.pick(1, 1, 2, 2, 3)
    plane = draft.small_plane if draft.is_turned else plane
    side, area = 2 * radius + 1, plane[0] * plane[1]
    has_columns = draft.chance(0.8)
    tap = f"(dy + {radius}) * {side} + dx + {radius}" if has_columns else f"dy + {radius}"
    weight = f" * {draft.input(side * side)}[{tap}]" if draft.chance(0.55) else ""
    target, in_memory = f"{draft.output(area)}[{cell(draft, plane)}]", draft.chance(0.15)
    term = f"{draft.input(area)}[{cell(draft, plane, 'x + dx' if has_columns else 'x', 'y + dy')}]{weight}"
    body = [f"{target if in_memory else 'sum'} += {term};"]
    for counter in ("dx", "dy")[not has_columns :]:
        body = draft.nest(f"for (int {counter} = -{radius}; {counter} <= {radius}; ++{counter})", body)
    if not in_memory:
        body = [f"{draft.arithmetic} sum = {zero(draft)};", *body, *store(draft, target, ["sum"])]
    return frame_2d(draft, plane, body, margin=radius)


def members_in_place(draft: Draft) -> list[str]:
    draft.choose_element({elements.FLOAT: 80, elements.DOUBLE: 12, elements.INT: 8})
    fields = [f"field{number}" for number in range(draft.pick(2, 3, 3, 4, 4, 6, 8))]
    draft.declarations.append(f"struct Item {{ {draft.element.name} {', '.join(fields)}; }};")
    item, lines = f"{draft.records('Item', len(fields), draft.length, True)}[i]", []
    if draft.chance(0.3):
        item, lines = "item", [f"Item& item = {item};"]
    if len(fields) % 2 or draft.chance(0.5):
        rate = f"{draft.records('Item', len(fields), draft.length, False)}[i]"
        pairs = [(f"{item}.{each}", f"{rate}.{each}") for each in fields]
    else:
        half = len(fields) // 2
        pairs = [(f"{item}.{one}", f"{item}.{other}") for one, other in zip(fields[:half], fields[half:], strict=True)]
    scale = coefficient(draft)
    return frame_1d(draft, draft.length, [*lines, *(f"{one} += {scale} * {other};" for one, other in pairs)])


def map_and_total(draft: Draft) -> list[str]:
    """Ordinary stores beside an atomic that all threads queue for."""
    draft.choose_element(elements.WORDS)
    terms = [f"{draft.input(draft.length)}[i]" for _ in range(draft.pick(1, 1, 2))]
    total = f"atomicAdd({draft.accumulator(1)}, ({draft.type})({combine(draft, terms, few_operations(draft))}));"
    lines = store(draft, f"{draft.output(draft.length)}[i]", terms)
    return frame_1d(draft, draft.length, [*lines, total] if draft.chance(0.7) else [total, *lines])


def _along_line(draft: Draft, count: str) -> str:
    return f"i * {count} + k" if draft.chance(0.5) else f"k * {draft.size('n', draft.short_length)} + i"
