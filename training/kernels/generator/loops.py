"""Kernels whose threads each work through a row, a segment or a table, often more than once."""

from training.kernels.generator import elements
from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import combine, middle, step, store, zero
from training.kernels.generator.frames import frame_1d, global_index


def along_axis(draft: Draft) -> list[str]:
    """Passes over a thread's own row or column of a matrix."""
    draft.choose_element({elements.FLOAT: 70, elements.DOUBLE: 30})
    length, trips = draft.short_length, draft.pick(4, 8, 16, 32)
    count, source = draft.size("count", trips), draft.input(length * trips)
    place = draft.pick(f"i * {count} + k", f"k * {draft.size('n', length)} + i")
    value, lines = f"{source}[{place}]", []
    found: list[str] = []
    kinds = draft.random.sample(("sum", "most", "where", "count", "first", "spread"), draft.pick(0, 1, 1, 1, 2, 3))
    for kind in kinds:
        name = draft.fresh(kind)
        lines.append(f"{'int' if kind in ('where', 'count', 'first') else draft.arithmetic} {name} = 0;")
        centred = f"({value} - {found[-1]})" if found else value
        bodies = {
            "sum": [f"{name} += {step(draft, centred) if draft.chance(0.4) else centred};"],
            "most": [f"{name} = {value} > {name} ? {value} : {name};"],
            "where": [f"if ({value} > {source}[{place.replace('k', name)}]) {name} = k;"],
            "count": [f"if ({value} >= {middle(draft)}) ++{name};"],
            "first": [f"if ({value} > 0.9) {{", f"  {name} = k;", "  break;", "}"],
            "spread": [f"{name} += {centred} * {centred};"],
        }
        lines += _pass(draft, count, bodies[kind])
        found.append(name)
    if found and draft.chance(0.55):
        results = [f"({draft.arithmetic}){name}" for name in found]
        return frame_1d(draft, length, [*lines, *store(draft, f"{draft.output(length)}[i]", results)])
    body = [f"{draft.output(length * trips)}[{place}] = {combine(draft, [value, *found])};"]
    if draft.chance(0.25):
        lines.append(f"{draft.arithmetic} running = {zero(draft)};")
        body += [f"running += {value};", f"{draft.output(length * trips)}[{place}] = running;"]
    return frame_1d(draft, length, [*lines, *_pass(draft, count, body)])


def _pass(draft: Draft, count: str, body: list[str]) -> list[str]:
    form = draft.weighted({"up": 82, "down": 8, "while": 10})
    if form == "down":
        return draft.nest(f"for (int k = {count} - 1; k >= 0; --k)", body)
    if form == "while":
        return [
            "{",
            "  int k = 0;",
            *(f"  {line}" for line in draft.nest(f"while (k != {count})", [*body, "k++;"])),
            "}",
        ]
    return draft.loop("k", 0, count, body)


def segments(draft: Draft) -> list[str]:
    """Fills, copies or searches a run of elements, whose ends are in memory."""
    draft.choose_element(elements.WORDS)
    length, most = draft.short_length, draft.pick(4, 8, 16)
    starts, kind = draft.offsets(length, most), draft.pick("fill", "copy", "neighbours")
    lines = [draft.local("begin", f"{starts}[i]", "int"), draft.local("end", f"{starts}[i + 1]", "int")]
    if kind == "neighbours":
        edges, marks = draft.indices(length * most, length), draft.input(length)
        body = [draft.local("other", f"{edges}[k]", "int")]
        body += draft.nest(
            f"if (other != i && {marks}[other] > {middle(draft)})", [f"total += {draft.input(length)}[other];"]
        )
        lines += [f"{draft.arithmetic} total = 0;", *draft.loop("k", "begin", "end", body)]
        lines.append(f"{draft.output(length)}[i] = total;")
    else:
        terms = [f"{draft.input(length)}[i]"] + [f"{draft.input(length * most)}[k]" for _ in range(kind == "copy")]
        body = store(draft, f"{draft.output(length * most)}[k]", terms, 0)
        body += [f"{draft.output(length * most, elements.INT)}[k] = i;" for _ in range(draft.pick(0, 1))]
        lines += draft.loop("k", "begin", "end", body)
    if draft.chance(0.4):
        lines = draft.nest(f"if ({draft.input(length, elements.BYTE)}[i] {draft.pick('!= 0', '& 1')})", lines)
    return frame_1d(draft, length, lines)


def nearest(draft: Draft) -> list[str]:
    """The nearest of a few centres, in a loop over them and one over the dimensions."""
    draft.choose_element(elements.REALS)
    length, centres, dimensions = draft.short_length, draft.pick(4, 8), draft.pick(2, 3, 8)
    count, width = draft.size("centres", centres), draft.size("dimensions", dimensions)
    place = draft.pick(f"i * {width} + d", f"d * {draft.size('n', length)} + i")
    point, start = f"{draft.input(length * dimensions)}[{place}]", []
    if draft.chance(0.3):
        start = [f"{draft.type} own[8];", *draft.loop("d", 0, width, [f"own[d] = {point};"])]
        point = "own[d]"
    gap = draft.local("gap", f"{point} - {draft.input(centres * dimensions)}[c * {width} + d]")
    term = draft.pick("gap * gap", "gap * gap", "fabs(gap)", "pow(gap, 2)")
    body = [f"{draft.arithmetic} distance = 0;", *draft.loop("d", 0, width, [gap, f"distance += {term};"])]
    body += ["distance = sqrt(distance);"] * draft.pick(0, 1)
    body += draft.nest("if (distance < least)", ["least = distance;", "chosen = c;"])
    ending = [f"{draft.output(length, elements.INT)}[i] = chosen;"]
    ending += [f"{draft.output(length)}[i] = least;" for _ in range(draft.pick(0, 1))]
    start += [f"{draft.arithmetic} least = 1e30;", "int chosen = -1;"]
    return frame_1d(draft, length, [*start, *draft.loop("c", 0, count, body), *ending])


def shared_table(draft: Draft) -> list[str]:
    """A block copies a table into shared memory, and its threads look several values up there."""
    draft.choose_element({elements.FLOAT: 60, elements.INT: 40})
    entries, lookups = draft.pick(128, 256, 1024, 4096, 11264), draft.pick(1, 2, 4, 16, 64)
    draft.fix_launch((draft.length, 1), (256, 1))
    copy = [f"table[k] = {draft.input(entries)}[k];"]
    lines = [f"{draft.pick('', '', 'volatile ')}__shared__ {draft.type} table[{entries}];"]
    lines += [*draft.nest(f"for (int k = threadIdx.x; k < {entries}; k += blockDim.x)", copy), "__syncthreads();"]
    body = [draft.local("key", f"{draft.input(draft.length, elements.BYTE)}[i]", "int"), f"{draft.arithmetic} sum = 0;"]
    body += ["#pragma unroll", *draft.loop("k", 0, lookups, [f"sum += table[(key + k) % {entries}];"])]
    body += store(draft, f"{draft.output(draft.length)}[i]", ["sum"])
    guarded = draft.nest(f"if (i < {draft.size('n', draft.length)})", body)
    return [*lines, draft.local("i", global_index(draft, "x"), "int"), *guarded]
