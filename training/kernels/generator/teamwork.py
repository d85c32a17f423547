"""The parts that kernels with cooperating threads are made of. A body sees its index in the block as `t`."""

from collections.abc import Mapping
from typing import NamedTuple

from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import combine, few_operations, zero
from training.kernels.generator.frames import global_index

BARRIER = "__syncthreads();"
ALL_LANES = "0xffffffffu"
_BLOCK_SIZES = {128: 20, 256: 50, 512: 15, 1024: 15}


class Team(NamedTuple):
    threads: int
    size: str  # as the kernel spells it
    lines: list[str]


def team_1d(draft: Draft, length: int, sizes: Mapping[int, int] = _BLOCK_SIZES) -> Team:
    """Sets a launch of `length` threads, whose block the kernel depends on."""
    threads = draft.weighted(sizes)
    draft.fix_launch((length, 1), (threads, 1))
    kind = draft.weighted({"int": 70, "unsigned int": 30})
    return Team(threads, draft.pick("blockDim.x", str(threads)), [draft.local("t", "threadIdx.x", kind)])


def own_index(draft: Draft, team: Team) -> str:
    return draft.local("i", draft.pick(global_index(draft, "x"), f"blockIdx.x * {team.size} + t"), "int")


def shared_array(draft: Draft, name: str, length: int) -> str:
    if draft.shared_bytes or draft.chance(0.65):
        return f"__shared__ {draft.type} {name}[{length}];"
    draft.shared_bytes = length * draft.element.size
    return f"extern __shared__ {draft.type} {name}[];"


def loaded_value(draft: Draft, length: int, position: str = "i") -> str:
    terms = [f"{draft.input(length)}[{position}]" for _ in range(draft.pick(1, 1, 1, 2))]
    return terms[0] if len(terms) == 1 and draft.chance(0.6) else combine(draft, terms, few_operations(draft))


def load_or_zero(draft: Draft, target: str, value: str, test: str) -> list[str]:
    """`target` is a place or a declaration."""
    form = draft.weighted({"plain": 30, "select": 45, "branch": 25})
    if form == "plain":
        return [f"{target} = {value};"]
    if form == "select":
        return [f"{target} = {test} ? {value} : {zero(draft)};"]
    place = target if target.endswith("]") else target.split()[-1]
    guarded = draft.nest(f"if ({test})", [f"{place} = {value};"])
    if place == target and draft.chance(0.5):
        return [*guarded, *draft.nest("else", [f"{place} = {zero(draft)};"])]
    return [f"{target} = {zero(draft)};", *guarded]


def joined(draft: Draft, target: str, other: str, *, is_sum: bool) -> str:
    if is_sum:
        return draft.pick(f"{target} += {other};", f"{target} += {other};", f"{target} = {target} + {other};")
    return f"{target} = {f'fmax{draft.element.suffix}' if draft.element.is_real else 'max'}({target}, {other});"


def halving_tree(draft: Draft, team: Team, array: str, *, is_sum: bool, down_to: int = 0) -> list[str]:
    """Joins the elements into the first, or into twice `down_to` of them. Ends in a barrier."""

    def step(test: str, distance: object) -> list[str]:
        update = joined(draft, f"{array}[t]", f"{array}[t + {distance}]", is_sum=is_sum)
        return [*draft.nest(f"if ({test})", [update]), BARRIER]

    form = draft.weighted({"halving": 75, "unrolled": 10, "doubling": 0 if down_to else 15})
    if form == "unrolled":
        distances = [team.threads >> shift for shift in range(1, team.threads.bit_length())]
        return [line for each in distances if each > down_to for line in step(f"t < {each}", each)]
    if form == "doubling":
        return draft.nest(f"for (int s = 1; s < {team.size}; s *= 2)", step("t % (2 * s) == 0", "s"))
    kind, halve = draft.pick("int", "unsigned int"), draft.pick("s >>= 1", "s /= 2")
    return draft.nest(f"for ({kind} s = {team.size} / 2; s > {down_to}; {halve})", step("t < s", "s"))


def shuffle_tree(draft: Draft, name: str, *, is_sum: bool, for_all: bool = False) -> list[str]:
    """Joins a warp's values of the variable `name`, in lane 0 or in all."""
    shuffle = "__shfl_xor_sync" if for_all or draft.chance(0.3) else "__shfl_down_sync"
    if draft.chance(0.15):
        others = [f"{shuffle}({ALL_LANES}, {name}, {distance})" for distance in (16, 8, 4, 2, 1)]
        return [joined(draft, name, other, is_sum=is_sum) for other in others]
    head = f"for (int d = {draft.pick('16', '16', 'warpSize / 2')}; d > 0; {draft.pick('d >>= 1', 'd /= 2')})"
    loop = draft.nest(head, [joined(draft, name, f"{shuffle}({ALL_LANES}, {name}, d)", is_sum=is_sum)])
    return ["#pragma unroll", *loop] if draft.chance(0.2) else loop


def warp_total(draft: Draft, name: str, *, is_sum: bool) -> list[str]:
    if draft.chance(0.65):
        return shuffle_tree(draft, name, is_sum=is_sum)
    body = [*shuffle_tree(draft, "v", is_sum=is_sum), "return v;"]
    return [f"{name} = {draft.helper(draft.type, f'{draft.type} v', body)}({name});"]


def block_total(draft: Draft, team: Team, name: str, *, is_sum: bool, by_shuffles: bool) -> list[str]:
    """Joins a block's values of the variable `name`, and gives each thread the result."""
    in_helper, array = draft.chance(0.35), draft.fresh("partial")
    value = "v" if in_helper else name
    if by_shuffles:
        lines = [
            f"__shared__ {draft.type} {array}[32];",
            *shuffle_tree(draft, value, is_sum=is_sum),
            *draft.nest(f"if ({draft.pick('t % 32', '(t & 31)')} == 0)", [f"{array}[t / 32] = {value};"]),
            BARRIER,
        ]
        if draft.chance(0.6):
            lines.append(f"{value} = t % 32 < {team.size} / 32 ? {array}[t % 32] : {zero(draft)};")
            lines += shuffle_tree(draft, value, is_sum=is_sum, for_all=True)
        else:
            lines.append(f"{value} = {array}[0];")
            lines += draft.loop("w", 1, f"{team.size} / 32", [joined(draft, value, f"{array}[w]", is_sum=is_sum)])
    else:
        lines = [f"__shared__ {draft.type} {array}[{team.threads}];", f"{array}[t] = {value};", BARRIER]
        lines += [*halving_tree(draft, team, array, is_sum=is_sum), f"{value} = {array}[0];"]
    if not in_helper:
        return lines
    return [f"{name} = {draft.helper(draft.type, f'{draft.type} v', [*team.lines, *lines, 'return v;'])}({name});"]
