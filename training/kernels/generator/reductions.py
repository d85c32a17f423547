"""Kernels whose warps or blocks join their values: sums, votes, scans, histograms and statistics of rows."""

from training.kernels.generator import elements
from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import literal, middle, store, zero
from training.kernels.generator.frames import global_index
from training.kernels.generator.teamwork import (
    ALL_LANES,
    BARRIER,
    Team,
    block_total,
    halving_tree,
    joined,
    load_or_zero,
    loaded_value,
    own_index,
    shared_array,
    team_1d,
    warp_total,
)

_TRIPS = 4
_GRID_STRIDE = "for (int j = i; j < {size}; j += blockDim.x * gridDim.x)"


def _own_share(draft: Draft, team: Team, target: str, *, is_sum: bool) -> list[str]:
    """Puts into `target`, a place or the declaration of `v`, what the thread brings to a reduction."""
    each = draft.weighted({1: 68, 2: 10, _TRIPS: 22})
    length, start = draft.length * each, [*team.lines, own_index(draft, team)]
    if each == 1:
        return [*start, *load_or_zero(draft, target, loaded_value(draft, length), _inside(draft, length))]
    if each == 2:
        source = draft.input(length)
        lines = [*team.lines, draft.local("i", f"blockIdx.x * {team.size} * 2 + t", "int")]
        lines += [f"{draft.type} v = {source}[i];", joined(draft, "v", f"{source}[i + {team.size}]", is_sum=is_sum)]
    else:
        update = joined(draft, "v", f"({draft.type})({loaded_value(draft, length, 'j')})", is_sum=is_sum)
        loop = draft.nest(_GRID_STRIDE.format(size=draft.size("n", length)), [update])
        lines = [*start, f"{draft.type} v = {zero(draft)};", *loop]
    return [*lines, f"{target} = v;"] if target.endswith("]") else lines


def _inside(draft: Draft, length: int) -> str:
    return f"i < {draft.size('n', length)}"


def _hand_in(draft: Draft, leader: str, position: str, value: str, *, is_sum: bool) -> list[str]:
    if is_sum and draft.chance(0.4):
        return draft.nest(f"if ({leader})", [f"atomicAdd({draft.accumulator(1)}, {value});"])
    return draft.nest(f"if ({leader})", [f"{draft.output(draft.length // 32)}[{position}] = {value};"])


def tree_reduction(draft: Draft) -> list[str]:
    draft.choose_element(elements.WORDS)
    team, is_sum = team_1d(draft, draft.length), draft.chance(0.8)
    lines = [
        shared_array(draft, "partial", team.threads),
        *_own_share(draft, team, "partial[t]", is_sum=is_sum),
        BARRIER,
    ]
    if draft.chance(0.1):
        update = joined(draft, "total", "partial[k]", is_sum=is_sum)
        alone = [f"{draft.type} total = {zero(draft)};", *draft.loop("k", 0, team.size, [update])]
        return [
            *lines,
            *draft.nest("if (t == 0)", [*alone, f"{draft.output(draft.length // 32)}[blockIdx.x] = total;"]),
        ]
    if draft.chance(0.8):
        lines += halving_tree(draft, team, "partial", is_sum=is_sum)
        return [*lines, *_hand_in(draft, "t == 0", "blockIdx.x", "partial[0]", is_sum=is_sum)]
    last_warp = [f"{draft.type} last = partial[t];", joined(draft, "last", "partial[t + 32]", is_sum=is_sum)]
    last_warp += warp_total(draft, "last", is_sum=is_sum)
    last_warp += _hand_in(draft, "t == 0", "blockIdx.x", "last", is_sum=is_sum)
    lines += halving_tree(draft, team, "partial", is_sum=is_sum, down_to=32)
    return [*lines, *draft.nest("if (t < 32)", last_warp)]


def shuffle_reduction(draft: Draft) -> list[str]:
    """For each warp, or for the block."""
    draft.choose_element(elements.WORDS)
    team, is_sum = team_1d(draft, draft.length), draft.chance(0.8)
    lines = _own_share(draft, team, f"{draft.type} v", is_sum=is_sum)
    if draft.chance(0.45):
        lines += block_total(draft, team, "v", is_sum=is_sum, by_shuffles=True)
        return [*lines, *_hand_in(draft, "t == 0", "blockIdx.x", "v", is_sum=is_sum)]
    leader, warp = draft.pick("t % 32 == 0", "(t & 31) == 0"), f"({global_index(draft, 'x')}) / 32"
    return [*lines, *warp_total(draft, "v", is_sum=is_sum), *_hand_in(draft, leader, warp, "v", is_sum=is_sum)]


def warp_per_row(draft: Draft) -> list[str]:
    """A product with a vector, dense or sparse, in which a warp's lanes share a row."""
    draft.choose_element(elements.REALS)
    team, rows, columns = team_1d(draft, draft.length), draft.length // 32, 256
    lines = [*team.lines, draft.local("row", f"({global_index(draft, 'x')}) / 32", "int")]
    lines += [draft.local("lane", draft.pick("t % 32", "t & 31"), "int"), f"{draft.type} v = {zero(draft)};"]
    if draft.chance(0.35):
        start, entries = draft.offsets(rows, 64), rows * 64
        head = f"for (int k = {start}[row] + lane; k < {start}[row + 1]; k += 32)"
        term = f"{draft.input(entries)}[k] * {draft.input(rows)}[{draft.indices(entries, rows)}[k]]"
    else:
        width = draft.size("columns", columns)
        head, term = f"for (int k = lane; k < {width}; k += 32)", f"{draft.input(rows * columns)}[row * {width} + k]"
        term += f" * {draft.input(columns)}[k]" if draft.chance(0.6) else ""
    lines += [*draft.nest(head, [f"v += {term};"]), *warp_total(draft, "v", is_sum=True)]
    return [*lines, *draft.nest("if (lane == 0)", [f"{draft.output(rows)}[row] = v;"])]


def vote(draft: Draft) -> list[str]:
    draft.choose_element(elements.NUMBERS)
    team = team_1d(draft, draft.length)
    test = f"{draft.input(draft.length)}[i] {draft.pick('>', '<')} {middle(draft)}"
    test = f"{_inside(draft, draft.length)} && {test}" if draft.chance(0.6) else test
    lines, results = [*team.lines, own_index(draft, team)], draft.output(draft.length // 32, elements.UNSIGNED)
    if draft.chance(0.3):
        lines.append(draft.local("count", f"__syncthreads_count({test})", "int"))
        return [*lines, *draft.nest("if (t == 0)", [f"{results}[blockIdx.x] = count;"])]
    lines.append(draft.local("mask", f"__ballot_sync({ALL_LANES}, {test})", "unsigned int"))
    return [*lines, *draft.nest("if (t % 32 == 0)", [f"{results}[i / 32] = {draft.pick('mask', '__popc(mask)')};"])]


def scan(draft: Draft) -> list[str]:
    draft.choose_element({elements.INT: 45, elements.UNSIGNED: 15, elements.FLOAT: 35, elements.DOUBLE: 5})
    team = team_1d(draft, draft.length)
    lines, source = [*team.lines, own_index(draft, team)], f"{draft.input(draft.length)}[i]"
    if draft.chance(0.55):
        lines += [shared_array(draft, "sums", team.threads)]
        lines += [*load_or_zero(draft, "sums[t]", source, _inside(draft, draft.length)), BARRIER]
        fetch = [f"{draft.type} before = {zero(draft)};", *draft.nest("if (t >= d)", ["before = sums[t - d];"])]
        fetch = [draft.local("before", f"t < d ? {zero(draft)} : sums[t - d]")] if draft.chance(0.5) else fetch
        head = f"for (int d = 1; d < {team.size}; {draft.pick('d <<= 1', 'd *= 2')})"
        lines += draft.nest(head, [*fetch, BARRIER, "sums[t] += before;", BARRIER])
        result = draft.pick("sums[t]", "sums[t]", f"t > 0 ? sums[t - 1] : {zero(draft)}")
    else:
        lines += load_or_zero(draft, f"{draft.type} v", source, _inside(draft, draft.length))
        step = [draft.local("before", f"__shfl_up_sync({ALL_LANES}, v, d)"), "if (t % 32 >= d) v += before;"]
        lines += draft.nest("for (int d = 1; d < 32; d <<= 1)", step)
        if draft.chance(0.6):
            lines += [f"__shared__ {draft.type} ends[32];", "if (t % 32 == 31) ends[t / 32] = v;", BARRIER]
            lines += draft.loop("w", 0, "t / 32", ["v += ends[w];"])
        result = "v"
    ending = [f"{draft.output(draft.length)}[i] = {result};"]
    lines += draft.nest(f"if ({_inside(draft, draft.length)})", ending) if draft.chance(0.6) else ending
    if draft.chance(0.3):
        lines += draft.nest(
            f"if (t == {team.size} - 1)", [f"{draft.output(draft.length // 32)}[blockIdx.x] = {result};"]
        )
    return lines


def shared_histogram(draft: Draft) -> list[str]:
    draft.choose_element({elements.UNSIGNED: 60, elements.INT: 40})
    team, bins, each = team_1d(draft, draft.length), draft.pick(8, 32, 64, 128, 256, 256), draft.pick(1, 1, _TRIPS)
    keys = draft.input(draft.length * each, draft.pick(elements.BYTE, elements.INT, elements.UNSIGNED))
    size, is_looped = draft.size("n", draft.length * each), bins > team.threads or draft.chance(0.4)

    def for_each_bin(statement: str) -> list[str]:
        if is_looped:
            return draft.nest(f"for (int b = t; b < {bins}; b += {team.size})", [statement.replace("@", "b")])
        return draft.nest(f"if (t < {bins})", [statement.replace("@", "t")])

    key = draft.pick("", f" % {bins}") if bins > 100 else draft.pick(f" % {bins}", f" & {bins - 1}")
    head, position = (f"if (i < {size})", "i") if each == 1 else (_GRID_STRIDE.format(size=size), "j")
    return [
        shared_array(draft, "counts", bins),
        *team.lines,
        own_index(draft, team),
        *for_each_bin("counts[@] = 0;"),
        BARRIER,
        *draft.nest(head, [f"atomicAdd(&counts[{keys}[{position}]{key}], 1);"]),
        BARRIER,
        *for_each_bin(f"atomicAdd(&{draft.accumulator(bins)}[@], counts[@]);"),
    ]


def row_statistics(draft: Draft) -> list[str]:
    """A block scales its row by what it finds in it: norms, means and variances, softmax."""
    draft.choose_element({elements.FLOAT: 85, elements.DOUBLE: 15})
    team, each, suffix = team_1d(draft, draft.length), draft.pick(1, _TRIPS), draft.element.suffix
    length, by_shuffles = draft.length * each, draft.chance(0.55)
    width = team.size if each == 1 else draft.size("columns", team.threads * each)
    source, lines = draft.input(length), [*team.lines, draft.local("start", f"blockIdx.x * {width}", "int")]
    column, element = ("t", "x") if each == 1 else ("c", f"{source}[start + c]")
    lines += [draft.local("x", f"{source}[start + t]")] if each == 1 else []

    def over_row(body: list[str]) -> list[str]:
        return body if each == 1 else draft.nest(f"for (int c = t; c < {width}; c += {team.size})", body)

    exponential = f"{draft.pick('exp', '__exp') if suffix else 'exp'}{suffix}(@ - first)"
    spread = f"rsqrt{suffix}(second / {width} + {literal(draft)})"
    terms, result = draft.pick(
        (["@ * @"], f"@ * rsqrt{suffix}(first / {width} + {literal(draft)})"),
        (["@"], draft.pick("@ / first", f"@ - first / {width}")),
        (["@", f"(@ - first / {width}) * (@ - first / {width})"], f"(@ - first / {width}) * {spread}"),
        (["@", exponential], f"{exponential} / second"),
    )
    for name, term in zip(("first", "second"), terms, strict=False):
        is_sum, value = not (name == "first" and exponential in terms), term.replace("@", element)
        lines.append(f"{draft.type} {name} = {value if each == 1 else zero(draft)};")
        lines += [] if each == 1 else over_row([joined(draft, name, value, is_sum=is_sum)])
        lines += block_total(draft, team, name, is_sum=is_sum, by_shuffles=by_shuffles)
    factors = [f"({result.replace('@', element)})"]
    factors += [f"{draft.input(team.threads * each)}[{column}]" for _ in range(draft.pick(0, 0, 1, 2))]
    return [*lines, *over_row(store(draft, f"{draft.output(length)}[start + {column}]", factors, operations=0))]
