"""Kernels whose addresses come from memory, and those that meet in atomics."""

from training.kernels.generator import elements
from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import combine, few_operations, middle, store, zero
from training.kernels.generator.frames import cell, frame_1d, frame_2d, grid_stride_loop


def _lookup(draft: Draft, lines: list[str], position: str, limit: int | None = None) -> str:
    """An index from memory, in place or through a variable that is added to `lines`."""
    index = f"{draft.indices(draft.length, limit or draft.length)}[{position}]"
    if draft.chance(0.55):
        return index
    name = draft.fresh("j")
    lines.append(draft.local(name, index, "int"))
    return name


def gather(draft: Draft) -> list[str]:
    draft.choose_element(elements.NUMBERS)
    lines: list[str] = []
    terms = []
    for _ in range(draft.weighted({1: 78, 2: 15, 3: 7})):
        index = _lookup(draft, lines, "i")
        if draft.chance(0.1):
            index = _lookup(draft, lines, index)
        terms += [f"{draft.input(draft.length)}[{index}]" for _ in range(draft.weighted({1: 85, 2: 15}))]
    if draft.chance(0.25):
        terms.append(f"{draft.input(draft.length)}[i]")
    return frame_1d(draft, draft.length, [*lines, *store(draft, f"{draft.output(draft.length)}[i]", terms)])


def scatter(draft: Draft) -> list[str]:
    draft.choose_element(elements.NUMBERS)
    lines: list[str] = []
    index = _lookup(draft, lines, "i")
    for _ in range(draft.weighted({1: 80, 2: 12, 3: 8})):
        terms = [f"{draft.input(draft.length)}[i]" for _ in range(draft.weighted({0: 10, 1: 70, 2: 20}))]
        lines += store(draft, f"{draft.output(draft.length)}[{index}]", terms)
    return frame_1d(draft, draft.length, lines)


def table_lookup(draft: Draft) -> list[str]:
    draft.choose_element(elements.NUMBERS)
    target = f"{draft.output(draft.length)}[i]"
    if draft.chance(0.5):
        term = f"{draft.input(256)}[{draft.input(draft.length, elements.BYTE)}[i]]"
        return frame_1d(draft, draft.length, store(draft, target, [term]))
    columns = draft.pick(16, 64, 128)
    rows, width = draft.length // columns, draft.size("columns", columns)
    lines = [draft.local("row", f"i / {width}", "int"), draft.local("column", f"i % {width}", "int")]
    term = f"{draft.input(draft.length)}[{draft.indices(rows, rows)}[row] * {width} + column]"
    return frame_1d(draft, draft.length, [*lines, *store(draft, target, [term])])


def remap_2d(draft: Draft) -> list[str]:
    draft.choose_element(elements.NUMBERS)
    area = draft.area
    permuted = draft.pick("cells", "rows", "columns")
    if permuted == "cells":
        source = f"{draft.indices(area, area)}[i]"
    elif permuted == "rows":
        source = cell(draft, draft.plane, y=f"{draft.indices(draft.plane[1], draft.plane[1])}[y]")
    else:
        source = cell(draft, draft.plane, x=f"{draft.indices(draft.plane[0], draft.plane[0])}[x]")
    body = store(draft, f"{draft.output(area)}[i]", [f"{draft.input(area)}[{source}]"])
    return frame_2d(draft, draft.plane, [draft.local("i", cell(draft, draft.plane), "int"), *body])


def sparse_product(draft: Draft) -> list[str]:
    draft.choose_element(elements.REALS)
    most = draft.pick(4, 8, 16)
    entries = draft.short_length * most
    vector, columns = draft.input(draft.short_length), draft.indices(entries, draft.short_length)
    weight = f"{draft.input(entries)}[j] * " if draft.chance(0.8) else ""
    update = f"sum += {weight}{vector}[{columns}[j]];"
    if draft.chance(0.65):
        start = draft.offsets(draft.short_length, most)
        loop = draft.loop("j", f"{start}[i]", f"{start}[i + 1]", [update])
    else:
        position = draft.local("j", f"k * {draft.size('n', draft.short_length)} + i", "int")
        loop = draft.loop("k", 0, draft.size("per_row", most), [position, update])
    result = store(draft, f"{draft.output(draft.short_length)}[i]", ["sum"], operations=0)
    return frame_1d(draft, draft.short_length, [f"{draft.arithmetic} sum = {zero(draft)};", *loop, *result])


def atomic_reduction(draft: Draft) -> list[str]:
    draft.choose_element(elements.WORDS)
    terms = [f"{draft.input(draft.length)}[i]" for _ in range(draft.pick(1, 1, 2))]
    value, total = combine(draft, terms, few_operations(draft)), draft.accumulator(1)
    target = draft.pick(total, f"&{total}[0]")
    if draft.chance(0.35):
        loop = grid_stride_loop(draft, draft.length, [f"sum += {value};"])
        return [f"{draft.type} sum = {zero(draft)};", *loop, f"atomicAdd({target}, sum);"]
    function = "atomicAdd" if draft.element.is_real else draft.pick("atomicAdd", "atomicMax", "atomicMin")
    lines = [f"{function}({target}, ({draft.type})({value}));"]
    if draft.chance(0.25):
        lines = draft.nest(f"if ({terms[0]} > {middle(draft)})", lines)
    return frame_1d(draft, draft.length, lines)


def histogram(draft: Draft) -> list[str]:
    draft.choose_element(elements.WORDS)
    lines: list[str] = []
    if draft.chance(0.5):
        keys = draft.input(draft.length, draft.pick(elements.BYTE, elements.BYTE, elements.INT))
        bins, key = 256, f"{keys}[i]{draft.pick('', '', ' % 64', ' >> 2')}"
    else:
        bins = draft.pick(256, draft.length)
        key = _lookup(draft, lines, "i", bins)
    if draft.chance(0.5):
        lines.append(f"atomicAdd(&{draft.accumulator(bins, draft.pick(elements.INT, elements.UNSIGNED))}[{key}], 1);")
    else:
        lines.append(f"atomicAdd(&{draft.accumulator(bins)}[{key}], {draft.input(draft.length)}[i]);")
    return frame_1d(draft, draft.length, lines)
