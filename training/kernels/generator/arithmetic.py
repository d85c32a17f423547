"""Kernels that compute far more than they move."""

from training.kernels.generator import elements
from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import coefficient, combine, literal, step, zero
from training.kernels.generator.frames import cell, frame_1d, frame_2d

# A count that the kernel does not show stands for many: a short loop would promise gains that a long one lacks.
_UNKNOWN_TRIPS = 400


def _repeat(draft: Draft, body: list[str]) -> list[str]:
    is_known = draft.chance(0.5)
    trips = draft.pick(4, 10, 20, 64, 100, 256, 500, 1000, 1000, 2000) if is_known else _UNKNOWN_TRIPS
    count = str(trips) if is_known else draft.size("steps", trips)
    if draft.chance(0.15):
        return ["int k = 0;", *draft.nest(f"while (k < {count})", [*body, "++k;"])]
    return draft.loop("k", 0, count, body)


def formula(draft: Draft) -> list[str]:
    """A long calculation without a loop."""
    draft.choose_element(elements.REALS if draft.chance(0.85) else {elements.UNSIGNED: 1})
    values = [draft.fresh("v") for _ in range(draft.pick(1, 2, 3))]
    lines = [draft.local(value, f"{draft.input(draft.short_length)}[i]") for value in values]
    for number in range(draft.pick(2, 3, 4, 6, 8)):
        terms = [values[-1], draft.pick(*values)] if number else values[:]
        values.append(draft.fresh("t"))
        lines.append(draft.local(values[-1], combine(draft, terms, draft.pick(1, 1, 2))))
    lines += [f"{draft.output(draft.short_length)}[i] = {value};" for value in values[-draft.pick(1, 1, 2) :]]
    return frame_1d(draft, draft.short_length, lines)


def iteration(draft: Draft) -> list[str]:
    """One value goes round a loop: maps, series, Newton's method."""
    draft.choose_element(elements.REALS)
    target = f"{draft.output(draft.short_length)}[i]"
    start = draft.weighted({"input": 45, "in place": 40, "index": 15})
    first = f"{draft.input(draft.short_length)}[i]" if start == "input" else target
    lines = [f"{draft.type} v = {f'i * {literal(draft)}' if start == 'index' else first};"]
    body = [f"v = {_next_value(draft)};" for _ in range(draft.pick(1, 1, 1, 2))]
    if draft.chance(0.25):
        lines.append(f"{draft.type} sum = {zero(draft)};")
        body.append(f"sum += {draft.pick('v', 'v * v', 'v * k')};")
        return frame_1d(draft, draft.short_length, [*lines, *_repeat(draft, body), f"{target} = sum;"])
    return frame_1d(draft, draft.short_length, [*lines, *_repeat(draft, body), f"{target} = v;"])


def _next_value(draft: Draft) -> str:
    form = draft.weighted({"affine": 35, "polynomial": 20, "function": 25, "functions": 20})
    if form == "affine":
        return f"v * {coefficient(draft)} + {coefficient(draft)}"
    if form == "polynomial":
        return f"{combine(draft, ['v'])} * ({combine(draft, [literal(draft), 'v'])})"
    if form == "function":
        return f"{step(draft, 'v')} + {literal(draft)}"
    return combine(draft, [step(draft, "v"), step(draft, "v")])


def hashing(draft: Draft) -> list[str]:
    draft.choose_element({elements.UNSIGNED: 1})
    rounds = ("h = h * 1664525u + 1013904223u;", "h ^= h >> 13;", "h ^= h << 5;", "h += (h << 10) | (h >> 22);")
    body = draft.random.sample(rounds, draft.pick(2, 3, 4))
    seed = f"{draft.input(draft.short_length)}[i]" if draft.chance(0.6) else f"i + {draft.scalar()}"
    mixing = _repeat(draft, body) if draft.chance(0.75) else body
    return frame_1d(
        draft, draft.short_length, [f"{draft.type} h = {seed};", *mixing, f"{draft.output(draft.short_length)}[i] = h;"]
    )


def escape_time(draft: Draft) -> list[str]:
    """Each thread iterates for as long as its own values say."""
    draft.choose_element(elements.REALS)
    suffix, (width, height) = draft.element.suffix, draft.small_plane
    lines = [
        draft.local("cx", f"x * 2.0{suffix} / {draft.size('width', width)} - 1.5{suffix}"),
        draft.local("cy", f"y * 2.0{suffix} / {draft.size('height', height)} - 1.0{suffix}"),
        f"{draft.type} re = {zero(draft)}, im = {zero(draft)};",
        "int k = 0;",
    ]
    advance = [draft.local("next", "re * re - im * im + cx"), "im = 2 * re * im + cy;", "re = next;"]
    limit = draft.size("steps", _UNKNOWN_TRIPS)
    if draft.chance(0.6):
        lines += draft.nest(f"while (k < {limit} && re * re + im * im < 4)", [*advance, "++k;"])
    else:
        lines += draft.nest(f"for (; k < {limit}; ++k)", [*advance, "if (re * re + im * im > 4) break;"])
    result = draft.output(width * height, draft.pick(elements.INT, elements.BYTE))
    return frame_2d(draft, draft.small_plane, [*lines, f"{result}[{cell(draft, draft.small_plane)}] = k;"])


def field_2d(draft: Draft) -> list[str]:
    """A function of the coordinates, parts of which depend on one of them only."""
    draft.choose_element(elements.REALS)
    lines = [draft.local(f"f{axis}", combine(draft, [f"({draft.type}){axis}"], draft.pick(0, 1, 2))) for axis in "xy"]
    lines.append(f"{draft.type} v = {combine(draft, ['fx', 'fy'], draft.pick(0, 1, 2, 4))};")
    if draft.chance(0.4):
        lines += _repeat(draft, [f"v = {_next_value(draft)} + fx * fy;"])
    target = f"{draft.output(draft.small_plane[0] * draft.small_plane[1])}[{cell(draft, draft.small_plane)}]"
    return frame_2d(draft, draft.small_plane, [*lines, f"{target} = v;"])
