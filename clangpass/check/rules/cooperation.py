"""Checks in PTX that a twin's threads still meet where the original's do: at barriers, and in warp operations."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from clangpass.check.rules.uniformity import PtxUniformity
from clangpass.records.form import Form, Needs
from clangpass.records.marks import BARRIER_MARK
from clangpass.records.refusals import Refusal, Refused
from clangpass.records.spread import Spread
from clangpass.records.variant import Variant
from ir_features.ptx import Function, Instruction, Module
from ir_features.ptx.operands import call_tree, callees, is_async_copy, is_barrier, is_warp_operation

_MARK_OR_BARRIER = re.compile(rf"({BARRIER_MARK})|(?<![\w.$%])bar(?:rier)?\.(?!warp)")
_LANE_REGISTERS = ("%laneid", "%lanemask")
_OPPOSITES = {"ge": "lt", "gt": "le", "ne": "eq", "hs": "lo", "hi": "ls"}
_uniformity_of = lru_cache(maxsize=8)(PtxUniformity)  # each of a kernel's twins asks about the original


def check_cooperation(module: Module, original: Function, twin: Function, variant: Variant, form: Form) -> Needs:
    """Raises `Refused`."""
    merges_threads = "thread" in variant.strategies
    _check_block(module, original, twin, merges_threads, form)
    if merges_threads and not all(_barriers_are_ours(each) for each in call_tree(module, twin) if each.has_body):
        raise Refused(Refusal("barrier", "in a helper"))
    _check_barriers_are_reached(module, twin)
    return _check_lanes(module, original, merges_threads, form)


def foresee_cooperation(
    module: Module, original: Function, variant: Variant, form: Form, *, runs_as_written: bool
) -> None:
    """Raises `Refused` where the original shows that such a twin would be."""
    merges_threads = "thread" in variant.strategies
    _check_block(module, original, original, merges_threads, form)
    if runs_as_written:
        _check_barriers_are_reached(module, original)
    _check_lanes(module, original, merges_threads, form)


def _check_lanes(module: Module, original: Function, merges_threads: bool, form: Form) -> Needs:
    body = _instructions(call_tree(module, original))
    if any("volatile" in each.modifiers for each in body) and not form.keeps_lanes_together:
        raise Refused(Refusal("volatile-access"))
    whole_warps = form.assumes_whole_warps
    if any(map(is_warp_operation, body)) and not _warps_meet(module, original, form, has_whole_rows=False):
        whole_warps = True
        if not _warps_meet(module, original, form, has_whole_rows=True):
            raise Refused(Refusal("warp-operation", "not all lanes of a warp may reach it"))
    reads_lane = any(name.startswith(_LANE_REGISTERS) for each in body for name in each.names)
    if merges_threads and (whole_warps or reads_lane or any(map(_needs_lockstep, body))):
        whole_warps = True
        if form.splits_warps:
            raise Refused(Refusal("warp-operation", "adjacent copies would split its warps"))
    return Needs(merges_threads and (whole_warps or form.separates_blocks), whole_warps, form.multiples)


def _instructions(functions: list[Function]) -> list[Instruction]:
    return [each for function in functions for each in function.instructions]


def _needs_lockstep(instruction: Instruction) -> bool:
    return is_warp_operation(instruction) or "volatile" in instruction.modifiers


def _check_block(module: Module, original: Function, twin: Function, merges_threads: bool, form: Form) -> None:
    originals, twins = call_tree(module, original), call_tree(module, twin)
    barriers = [each for each in _instructions(originals + twins) if is_barrier(each)]
    own, twin_sizes = _shared_sizes(module, originals), _shared_sizes(module, twins)
    if barriers and not form.separates_blocks:
        raise Refused(Refusal("barrier"))
    if (twin_sizes and not form.separates_blocks) or sum(twin_sizes) > sum(own):
        raise Refused(Refusal("shared-memory"))
    # A thread waits for its groups by count, which would mix those of its copies.
    if any(map(is_async_copy, _instructions(originals))) and (merges_threads or not form.awaits_async_copies):
        raise Refused(Refusal("unknown-instruction", "cp.async"))
    if named := next((each for each in barriers if not _is_of_whole_block(each)), None):
        raise Refused(Refusal("barrier", str(named)))


def _check_barriers_are_reached(module: Module, kernel: Function) -> None:
    if any(_divergent(module, kernel, is_barrier, Spread.BLOCK, has_whole_rows=False)):
        raise Refused(Refusal("divergent-barrier"))


def _shared_sizes(module: Module, functions: list[Function]) -> list[int]:
    sizes = {}
    for function in functions:
        for name in function.names:
            variable = function.variables.get(name) or module.variables.get(name)
            if variable and variable.space == "shared":
                sizes[name] = variable.size
    return list(sizes.values())


def _is_of_whole_block(barrier: Instruction) -> bool:
    if "red" in barrier.modifiers:
        return len(barrier.operands) == 3 and barrier.operands[1] == "0"
    return "sync" in barrier.modifiers and "cluster" not in barrier.modifiers and barrier.operands == ("0",)


def _barriers_are_ours(function: Function) -> bool:
    """Any other would stand once for each copy."""
    is_marked = False
    for found in _MARK_OR_BARRIER.finditer(function.text):
        if not found[1] and not is_marked:
            return False
        is_marked = bool(found[1])
    return True


def _warps_meet(module: Module, kernel: Function, form: Form, *, has_whole_rows: bool) -> bool:
    """A lane that left the original is not waited for, but in a twin it goes on to its next copy."""
    found = _divergent(module, kernel, is_warp_operation, Spread.WARP, has_whole_rows=has_whole_rows)
    return all(form.keeps_lanes_together and _names_only_present_lanes(*each) for each in found)


def _divergent(
    module: Module, kernel: Function, is_wanted: Callable[[Instruction], bool], limit: Spread, *, has_whole_rows: bool
) -> Iterator[tuple[PtxUniformity, int, Instruction]]:
    """The wanted instructions, and the calls that lead to one, on reaching which threads differ past `limit`."""
    functions = call_tree(module, kernel)
    leading = [each for each in functions if any(map(is_wanted, _instructions(call_tree(module, each))))]
    for function in leading:
        uniformity = _uniformity_of(function, has_whole_rows=has_whole_rows)
        for number, block in enumerate(uniformity.graph.blocks):
            for instruction in block:
                is_meeting = is_wanted(instruction) or any(each in leading for each in callees(module, instruction))
                if is_meeting and uniformity.reaching(number, instruction) > limit:
                    yield uniformity, number, instruction


def _names_only_present_lanes(uniformity: PtxUniformity, block: int, operation: Instruction) -> bool:
    """Whether its mask is `__activemask()`, or the ballot of the very condition that it stands under."""
    if operation.opcode == "activemask":
        return True
    makers = uniformity.definitions.get(operation.operands[-1], []) if operation.opcode != "call" else []
    if len(makers) != 1 or operation.guard:
        return False
    (maker,) = makers
    graph = uniformity.graph
    home = next(number for number, each in enumerate(graph.blocks) if any(one is maker for one in each))
    divergent = {each for each in uniformity.deciders[block] if uniformity.decision(each) > Spread.WARP}
    parting = divergent & graph.between(home, block)
    if maker.opcode == "activemask":
        return not parting
    if "ballot" not in maker.modifiers or len(parting) != 1:
        return False
    jump = graph.blocks[(decider := parting.pop())][-1]
    tested, is_negated = _condition(uniformity, jump.guard)
    voted, is_vote_negated = _condition(uniformity, maker.operands[1])
    absent = graph.successors[decider][1 if is_negated == is_vote_negated else 0]
    stays_away = decider not in uniformity.deciders[decider] and (
        absent < 0 or not graph.reaches(absent, block, decider)
    )
    return jump.opcode == "bra" and tested == voted and stays_away


def _condition(uniformity: PtxUniformity, predicate: str) -> tuple[object, bool]:
    """A comparison and its opposite are the same condition, one of them negated."""
    name, is_negated = predicate.lstrip("!"), predicate.startswith("!")
    makers = uniformity.definitions.get(name, [])
    if len(makers) != 1:
        return object(), False
    maker = makers[0]
    if maker.opcode == "not":
        return _condition(uniformity, maker.operands[1] if is_negated else f"!{maker.operands[1]}")
    is_stable = all(len(uniformity.definitions.get(each, [])) <= 1 for each in maker.operands[1:])
    if maker.opcode != "setp" or maker.modifiers[-1][0] == "f" or not is_stable:
        return name, is_negated
    comparison = maker.modifiers[0]
    key = (_OPPOSITES.get(comparison, comparison), maker.modifiers[1:], maker.operands[1:])
    return key, is_negated != (comparison in _OPPOSITES)
