"""Kernels that read their neighbours."""

from training.kernels.generator import elements
from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import store, zero
from training.kernels.generator.frames import cell, frame_1d, frame_2d, global_index, shifted

_CROSS = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))
_NEIGHBOURHOODS = {
    _CROSS: 35,
    _CROSS[1:]: 15,
    tuple((dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1)): 15,
    (*_CROSS, (-2, 0), (2, 0), (0, -2), (0, 2)): 5,
    ((0, 0), (1, 0), (0, 1)): 10,
    ((0, 0), (0, -1)): 8,
    ((0, 0), (-1, 0)): 8,
    ((0, -1), (0, 0), (0, 1)): 4,
}


def stencil_1d(draft: Draft) -> list[str]:
    draft.choose_element(elements.NUMBERS)
    offsets = draft.pick((-1, 0, 1), (-1, 0, 1), (1, 0), (1, -1), (-2, -1, 0, 1, 2), tuple(range(-3, 4)))
    source = draft.input(draft.length)
    terms = [f"{source}[{shifted('i', offset)}]" for offset in offsets]
    if draft.chance(0.3):
        terms.append(f"{draft.input(draft.length)}[i]")
    body = store(draft, f"{draft.output(draft.length)}[i]", terms)
    return frame_1d(draft, draft.length, body, margin=max(map(abs, offsets)))


def convolution_1d(draft: Draft) -> list[str]:
    draft.choose_element(elements.WORDS)
    taps = draft.pick(3, 5, 7, 9, 17)
    count = draft.size("taps", taps) if draft.chance(0.5) else str(taps)
    weight = f" * {draft.input(taps)}[k]" if draft.chance(0.75) else ""
    if draft.chance(0.5):
        body = [f"sum += {draft.input(draft.length + taps)}[i + k]{weight};"]
    else:
        update = [f"sum += {draft.input(draft.length)}[j]{weight};"]
        test = f"if (j >= 0 && j < {draft.size('n', draft.length)})"
        body = [draft.local("j", f"i + k - {count} / 2", "int"), *draft.nest(test, update)]
    result = store(draft, f"{draft.output(draft.length)}[i]", ["sum"])
    return frame_1d(
        draft, draft.length, [f"{draft.arithmetic} sum = {zero(draft)};", *draft.loop("k", 0, count, body), *result]
    )


def stencil_2d(draft: Draft) -> list[str]:
    draft.choose_element(elements.NUMBERS if draft.chance(0.3) else elements.REALS)
    area, width = draft.wide_plane[0] * draft.wide_plane[1], draft.size("width", draft.wide_plane[0])
    neighbours = draft.weighted(_NEIGHBOURHOODS)
    margin = max(abs(offset) for pair in neighbours for offset in pair)
    lines = [draft.local("i", cell(draft, draft.wide_plane), "int")]
    form = draft.weighted({"offsets": 45, "coordinates": 35, "clamped": 20})
    if form == "offsets":
        rows = {0: "", 1: f" + {width}", -1: f" - {width}", 2: f" + 2 * {width}", -2: f" - 2 * {width}"}
        positions = [shifted("i" + rows[dy], dx) for dx, dy in neighbours]
    elif form == "coordinates":
        positions = [cell(draft, draft.wide_plane, shifted("x", dx), shifted("y", dy)) for dx, dy in neighbours]
    else:
        height, margin = draft.size("height", draft.wide_plane[1]), 0
        positions = [
            cell(draft, draft.wide_plane, _clamped("x", dx, width), _clamped("y", dy, height)) for dx, dy in neighbours
        ]
    source = draft.input(area)
    terms = [f"{source}[{position}]" for position in positions]
    terms += [f"{draft.input(area)}[i]" for _ in range(draft.weighted({0: 65, 1: 25, 2: 10}))]
    return frame_2d(draft, draft.wide_plane, [*lines, *store(draft, f"{draft.output(area)}[i]", terms)], margin)


def _clamped(name: str, offset: int, size: str) -> str:
    if offset < 0:
        return f"max((int){shifted(name, offset)}, 0)"
    return f"min((int){shifted(name, offset)}, (int){size} - 1)" if offset else name


def convolution_2d(draft: Draft) -> list[str]:
    draft.choose_element({elements.FLOAT: 65, elements.DOUBLE: 10, elements.BYTE: 20, elements.INT: 5})
    plane = (draft.small_plane[0], 2 * draft.small_plane[1])
    side = draft.pick(3, 3, 5)
    count = draft.size("side", side) if draft.chance(0.5) else str(side)
    weight = f" * {draft.input(side * side)}[dy * {count} + dx]" if draft.chance(0.7) else ""
    source = draft.input((plane[1] + side) * plane[0] + side)
    if draft.chance(0.35):
        body = [f"sum += {source}[{cell(draft, plane, 'x + dx', 'y + dy')}]{weight};"]
    else:
        width, height = draft.size("width", plane[0]), draft.size("height", plane[1])
        body = [draft.local("u", f"x + dx - {count} / 2", "int"), draft.local("v", f"y + dy - {count} / 2", "int")]
        update = f"sum += {source}[{cell(draft, plane, 'u', 'v')}]{weight};"
        if draft.chance(0.65):
            body += draft.nest(f"if (u >= 0 && u < {width} && v >= 0 && v < {height})", [update])
        else:
            body += [f"if (u < 0 || v < 0 || u >= {width} || v >= {height}) continue;", update]
    loops = draft.loop("dy", 0, count, draft.loop("dx", 0, count, body))
    result = store(draft, f"{draft.output(plane[0] * plane[1])}[{cell(draft, plane)}]", ["sum"])
    return frame_2d(draft, plane, [f"{draft.arithmetic} sum = {zero(draft)};", *loops, *result])


def stencil_3d(draft: Draft) -> list[str]:
    """Each thread marches along z, or the launch has a third dimension, of which one layer is counted."""
    draft.choose_element(elements.REALS)
    marches = draft.chance(0.5)
    plane, depth = ((draft.small_plane[0], 2 * draft.small_plane[1]), 8) if marches else (draft.wide_plane, 3)
    volume = plane[0] * plane[1] * depth
    width, height = draft.size("width", plane[0]), draft.size("height", plane[1])
    source = draft.input(volume)
    distances = ["1", width, f"{width} * {height}"]
    terms = [f"{source}[i]", *(f"{source}[i {sign} {distance}]" for distance in distances for sign in "-+")]
    body = [
        draft.local("i", f"(z * {height} + y) * {width} + x", "int"),
        *store(draft, f"{draft.output(volume)}[i]", terms),
    ]
    end = f"{draft.size('depth', depth)} - 1"
    if marches:
        return frame_2d(draft, plane, draft.loop("z", 1, end, body), margin=1)
    layer = draft.local("z", f"{global_index(draft, 'z')} + 1", "int")
    return [layer, *frame_2d(draft, plane, draft.nest(f"if (z < {end})", body), margin=1)]
