"""Kernels that stage their data in shared memory."""

from training.kernels.generator import elements
from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import literal, store, zero
from training.kernels.generator.frames import shifted
from training.kernels.generator.teamwork import BARRIER, load_or_zero, own_index, shared_array, team_1d


def _tile_frame(draft: Draft, side: int, rows: int | None = None) -> tuple[int, str, str, list[str]]:
    """Sets a launch on a square of tiles. Gives its side, the place in a tile, and lines that define x and y."""
    extent = draft.plane[0] * side // 32
    draft.fix_launch((extent, extent * (rows or side) // side), (side, rows or side))
    tx, ty = draft.pick(("tx", "ty"), ("threadIdx.x", "threadIdx.y"))
    lines = [draft.local(f"t{axis}", f"threadIdx.{axis}", "int") for axis in "xy" if tx == "tx"]
    is_spelled = bool(rows) or draft.chance(0.7)
    for axis, own in draft.random.sample((("x", tx), ("y", ty)), 2):
        lines.append(
            draft.local(axis, f"blockIdx.{axis} * {side if is_spelled else f'blockDim.{axis}'} + {own}", "int")
        )
    return extent, tx, ty, lines


def _guarded(draft: Draft, test: str, body: list[str], *, is_needed: bool) -> list[str]:
    return draft.nest(f"if ({test})", body) if is_needed else body


def tiled_product(draft: Draft) -> list[str]:
    draft.choose_element({elements.FLOAT: 75, elements.DOUBLE: 15, elements.INT: 10})
    side, depth = draft.pick(16, 16, 32), 128
    extent, tx, ty, lines = _tile_frame(draft, side)
    size, count, has_guards = draft.size("n", extent), draft.size("depth", depth), draft.chance(0.55)
    tiles = draft.pick(f"{count} / {side}", f"({count} + {side} - 1) / {side}")
    head, start = draft.pick(
        (f"for (int m = 0; m < {tiles}; ++m)", f"m * {side}"), (f"for (int m = 0; m < {count}; m += {side})", "m")
    )
    loads = {
        "left": (f"y * {count} + {start} + {tx}", f"y < {size} && {start} + {tx} < {count}"),
        "right": (f"({start} + {ty}) * {size} + x", f"x < {size} && {start} + {ty} < {count}"),
    }
    body = []
    for name, (position, test) in loads.items():
        target, value = f"{name}[{ty}][{tx}]", f"{draft.input(extent * depth)}[{position}]"
        body += load_or_zero(draft, target, value, test) if has_guards else [f"{target} = {value};"]
    inner = draft.loop("k", 0, side, [f"sum += left[{ty}][k] * right[k][{tx}];"])
    body += [BARRIER, *(["#pragma unroll"] if draft.chance(0.3) else []), *inner, BARRIER]
    result = store(draft, f"{draft.output(extent * extent)}[y * {size} + x]", ["sum"], draft.pick(0, 0, 0, 1))
    return [
        *(f"__shared__ {draft.type} {name}[{side}][{side}];" for name in loads),
        *lines,
        f"{draft.type} sum = {zero(draft)};",
        *draft.nest(head, body),
        *_guarded(draft, f"y < {size} && x < {size}", result, is_needed=has_guards),
    ]


def tiled_transpose(draft: Draft) -> list[str]:
    draft.choose_element({elements.FLOAT: 65, elements.DOUBLE: 15, elements.INT: 15, elements.SHORT: 5})
    side, rows = draft.pick((16, None), (32, None), (32, 8))
    extent, tx, ty, lines = _tile_frame(draft, side, rows)
    width, height, has_guards = draft.size("width", extent), draft.size("height", extent), draft.chance(0.65)
    down = " + j" if rows else ""

    def moved(statement: str, test: str) -> list[str]:
        guarded = _guarded(draft, test, [statement], is_needed=has_guards)
        return draft.nest(f"for (int j = 0; j < {side}; j += {rows})", guarded) if rows else guarded

    source, target = draft.input(extent * extent), draft.output(extent * extent)
    return [
        f"__shared__ {draft.type} tile[{side}][{side}{draft.pick(' + 1', ' + 1', '')}];",
        *lines,
        *moved(f"tile[{ty}{down}][{tx}] = {source}[(y{down}) * {width} + x];", f"x < {width} && y{down} < {height}"),
        BARRIER,
        draft.local("u", f"blockIdx.y * {side} + {tx}", "int"),
        draft.local("v", f"blockIdx.x * {side} + {ty}", "int"),
        *moved(f"{target}[(v{down}) * {height} + u] = tile[{tx}][{ty}{down}];", f"u < {height} && v{down} < {width}"),
    ]


def tiled_stencil_1d(draft: Draft) -> list[str]:
    draft.choose_element(elements.WORDS)
    team, radius = team_1d(draft, draft.length), draft.pick(1, 2, 3, 4, 8)
    source, taps = draft.input(draft.length + 2 * radius), 2 * radius + 1
    lines = [shared_array(draft, "tile", team.threads + 2 * radius), *team.lines, own_index(draft, team)]
    if draft.chance(0.6):
        halo = [f"tile[t] = {source}[i];", f"tile[t + {team.size} + {radius}] = {source}[i + {team.size} + {radius}];"]
        lines += [f"tile[t + {radius}] = {source}[i + {radius}];", *draft.nest(f"if (t < {radius})", halo)]
    else:
        head = f"for (int j = t; j < {team.size} + 2 * {radius}; j += {team.size})"
        lines += draft.nest(head, [f"tile[j] = {source}[blockIdx.x * {team.size} + j];"])
    weight = f" * {draft.input(taps)}[k]" if draft.chance(0.5) else ""
    body = [f"{draft.type} sum = {zero(draft)};", *draft.loop("k", 0, taps, [f"sum += tile[t + k]{weight};"])]
    body += store(draft, f"{draft.output(draft.length)}[i]", ["sum"])
    return [
        *lines,
        BARRIER,
        *(draft.nest(f"if (i < {draft.size('n', draft.length)})", body) if draft.chance(0.6) else body),
    ]


def tiled_stencil_2d(draft: Draft) -> list[str]:
    draft.choose_element(elements.REALS)
    side = draft.pick(16, 16, 32)
    extent, tx, ty, lines = _tile_frame(draft, side)
    width, height = draft.size("width", extent), draft.size("height", extent)
    source, offsets = draft.input(extent * extent), [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]
    lines += [f"__shared__ {draft.type} tile[{side} + 2][{side} + 2];", draft.local("i", f"y * {width} + x", "int")]
    if draft.chance(0.5):
        lines.append(f"tile[{ty} + 1][{tx} + 1] = {source}[i];")
        for test, place, inside, position in (
            (f"{tx} == 0", f"[{ty} + 1][0]", "x > 0", "i - 1"),
            (f"{tx} == {side} - 1", f"[{ty} + 1][{side} + 1]", f"x < {width} - 1", "i + 1"),
            (f"{ty} == 0", f"[0][{tx} + 1]", "y > 0", f"i - {width}"),
            (f"{ty} == {side} - 1", f"[{side} + 1][{tx} + 1]", f"y < {height} - 1", f"i + {width}"),
        ):
            lines += draft.nest(f"if ({test})", [f"tile{place} = {inside} ? {source}[{position}] : {zero(draft)};"])
    else:
        fill = [
            draft.local("u", f"min(max((int)(blockIdx.x * {side}) + column - 1, 0), (int){width} - 1)", "int"),
            draft.local("v", f"min(max((int)(blockIdx.y * {side}) + row - 1, 0), (int){height} - 1)", "int"),
            f"tile[row][column] = {source}[v * {width} + u];",
        ]
        fill = draft.nest(f"for (int column = {tx}; column < {side} + 2; column += {side})", fill)
        lines += draft.nest(f"for (int row = {ty}; row < {side} + 2; row += {side})", fill)
        offsets += [(-1, -1), (-1, 1), (1, -1), (1, 1)] if draft.chance(0.6) else []
    terms = [f"tile[{shifted(ty, 1 + dy)}][{shifted(tx, 1 + dx)}]" for dx, dy in offsets]
    result = store(draft, f"{draft.output(extent * extent)}[i]", terms)
    return [*lines, BARRIER, *_guarded(draft, f"x < {width} && y < {height}", result, is_needed=draft.chance(0.6))]


def tiled_pairs(draft: Draft) -> list[str]:
    """All pairs, with the others' points brought in a block's worth at a time."""
    draft.choose_element({elements.FLOAT: 85, elements.DOUBLE: 15})
    length, points, suffix = draft.short_length, 256, draft.element.suffix
    team = team_1d(draft, length, {128: 1, 256: 1})
    axes = "xyz"[: draft.pick(1, 2, 3, 3)]
    lines = [
        *(f"__shared__ {draft.type} {axis}s[{team.threads}];" for axis in axes),
        *team.lines,
        own_index(draft, team),
    ]
    lines += [draft.local(f"p{axis}", f"{draft.input(length)}[i]") for axis in axes]
    pair = [draft.local(f"d{axis}", f"{axis}s[k] - p{axis}") for axis in axes]
    pair.append(draft.local("square", " + ".join([*(f"d{axis} * d{axis}" for axis in axes), literal(draft)])))
    pair.append(draft.local("pull", draft.pick(f"rsqrt{suffix}(square)", f"exp{suffix}(-square)", "1 / square")))
    sums = {f"f{axis}": f"d{axis} * pull" for axis in axes} if draft.chance(0.6) else {"sum": "pull"}
    pair += [f"{name} += {term};" for name, term in sums.items()]
    body = [f"{axis}s[t] = {draft.input(points)}[first + t];" for axis in axes]
    body += [BARRIER, *draft.loop("k", 0, team.size, pair), BARRIER]
    lines += [f"{draft.type} {name} = {zero(draft)};" for name in sums]
    lines += draft.nest(f"for (int first = 0; first < {draft.size('points', points)}; first += {team.size})", body)
    return [*lines, *(f"{draft.output(length)}[i] = {name};" for name in sums)]


def staged(draft: Draft) -> list[str]:
    """Streaming by way of shared memory: a reordered block, a table, or a value that one thread fetches for all."""
    draft.choose_element(elements.NUMBERS)
    team, form = team_1d(draft, draft.length), draft.pick("reordered", "table", "value")
    lines, own = [*team.lines, own_index(draft, team)], f"{draft.input(draft.length)}[i]"
    if form == "reordered":
        lines += [shared_array(draft, "stage", team.threads), f"stage[t] = {own};"]
        terms = [f"stage[{draft.pick(f'{team.size} - 1 - t', 't ^ 1', f'(t + 1) % {team.size}', 't')}]"]
    elif form == "table":
        lines += [shared_array(draft, "stage", 64), *draft.nest("if (t < 64)", [f"stage[t] = {draft.input(64)}[t];"])]
        terms = [own, f"stage[{draft.pick('i % 64', f'{draft.input(draft.length, elements.INT)}[i] & 63')}]"]
    else:
        fetch = f"stage = {draft.input(draft.length // 32)}[{draft.pick('0', 'blockIdx.x')}];"
        lines += [f"__shared__ {draft.type} stage;", *draft.nest("if (t == 0)", [fetch])]
        terms = [own, "stage"]
    body = store(draft, f"{draft.output(draft.length)}[i]", terms)
    return [
        *lines,
        BARRIER,
        *(draft.nest(f"if (i < {draft.size('n', draft.length)})", body) if draft.chance(0.6) else body),
    ]
