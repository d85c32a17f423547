"""Finds loops that may wait for another thread: a lock deadlocks when interleaved, and a flag when sequential."""

from collections.abc import Callable
from functools import lru_cache

from clangpass.check.rules.loops import Graph, Loop
from ir_features.graphs import cycles, postorder
from ir_features.ptx import Function, Instruction
from ir_features.ptx.operands import inputs, is_barrier, results
from ir_features.ptx.syntax import names_in

_FRESH_LOADS = {"volatile", "relaxed", "acquire", "mmio", "cv", "cg", "lu"}
_LOADS = ("ld", "ldu", "suld")
_STORES = ("st", "sust", "red", "sured", "atom", "call")


@lru_cache(maxsize=1)  # each of a kernel's twins asks
def may_wait(*functions: Function) -> bool:
    """`functions` are a kernel and all that it calls."""
    defined = {each.name: each for each in functions if each.has_body}
    calls = {
        name: [
            callee
            for each in caller.instructions
            if each.opcode == "call"
            for callee in inputs(each)
            if callee in defined
        ]
        for name, caller in defined.items()
    }
    direct = {
        name for name, own in defined.items() if any(_observes(each) or _is_fence(each) for each in own.instructions)
    }
    observers = {name for name in defined if direct & {*postorder(name, calls.__getitem__, set[str]())}}
    if any(observers & recursion for recursion in cycles(calls)):
        return True
    loops = (loop for function in defined.values() for loop in Graph.of(function).loops())
    return any(_is_wait(loop, observers) and not _is_lock_free_retry(loop) for loop in loops)


def _observes(instruction: Instruction) -> bool:
    """Whether it is a way to see what other threads are doing."""
    return instruction.opcode == "atom" or (
        instruction.opcode in _LOADS and bool(_FRESH_LOADS.intersection(instruction.modifiers))
    )


def _is_fence(instruction: Instruction) -> bool:
    return instruction.opcode in ("membar", "fence")


def _reads_memory(instruction: Instruction) -> bool:
    return instruction.opcode in _LOADS and not {"param", "const"}.intersection(instruction.modifiers)


def _is_wait(loop: Loop, observers: set[str]) -> bool:
    body = [instruction for _, instruction in loop.instructions()]
    exits = loop.exits()
    calls_observer = [each for each in body if each.opcode == "call" and observers.intersection(inputs(each))]
    is_fenced = bool(calls_observer) or any(_is_fence(each) for each in body)

    def observes(each: Instruction) -> bool:
        return _observes(each) or each in calls_observer or (is_fenced and _reads_memory(each))

    if not exits or _deciding_blocks(loop, observes).intersection(exits):
        return True
    # The block's threads take turns, so they can end the loop themselves.
    if any(map(is_barrier, body)) and any(each.opcode in _STORES and "param" not in each.modifiers for each in body):
        return False
    # With no counter behind any exit, only a change in memory could end the loop.
    carried = _carried_registers(body)
    progresses = _deciding_blocks(loop, lambda each: bool(carried.intersection(results(each))), through_memory=False)
    keeps_local_state = any(each.opcode == "st" and "local" in each.modifiers for each in body)
    return not progresses.intersection(exits) and not keeps_local_state


def _carried_registers(body: list[Instruction]) -> set[str]:
    """Those that an iteration may read before it writes them."""
    written: set[str] = set()
    read_first: set[str] = set()
    for instruction in body:
        read_first.update(name for name in inputs(instruction) if name not in written)
        written.update(results(instruction))
    return read_first & written


def _deciding_blocks(loop: Loop, is_source: Callable[[Instruction], bool], *, through_memory: bool = True) -> set[int]:
    """The blocks whose final jump depends on a source, by data or by control."""
    body = loop.instructions()
    tainted: set[str] = set()
    deciding: set[int] = set()
    optional: set[int] | None = None
    memory_is_tainted = False
    while True:
        before = (len(tainted), len(deciding), memory_is_tainted)
        for block, instruction in body:
            depends = (
                bool(tainted.intersection(inputs(instruction)))
                or (memory_is_tainted and (_reads_memory(instruction) or instruction.opcode == "call"))
                or (optional is not None and block in optional)
            )
            if depends or is_source(instruction):
                tainted.update(results(instruction))
                may_store = instruction.opcode in _STORES and "param" not in instruction.modifiers
                memory_is_tainted |= through_memory and may_store and (depends or instruction.opcode == "call")
                if instruction is loop.graph.blocks[block][-1] and len(loop.graph.successors[block]) > 1:
                    deciding.add(block)
        if optional is None and any(len(loop.edges[block]) > 1 for block in deciding):
            optional = {block for block in loop.members if loop.can_skip(block)}
        elif before == (len(tainted), len(deciding), memory_is_tainted):
            return deciding


def _is_lock_free_retry(loop: Loop) -> bool:
    """Whether it repeats only after a failed compare-and-swap, and then expects the value just seen.

    Such a try fails again only if another thread has made progress, so it cannot be a wait.
    """
    body = loop.instructions()
    swaps = [(block, each) for block, each in body if _observes(each) or each.opcode == "call"]
    if len(swaps) != 1 or "cas" not in swaps[0][1].modifiers or swaps[0][1].guard:
        return False
    block, swap = swaps[0]
    seen, address, expected = swap.operands[:3]
    watched = {seen, expected, *names_in(address)}
    writers = [(where, each) for where, each in body if each is not swap and watched.intersection(results(each))]
    if len(writers) != 1 or results(writers[0][1]) != (expected,) or not _is_copy(writers[0][1], seen):
        return False
    failure = _after_failure(loop.graph, block, swap, writers[0][1])
    return loop.edges[block] == [failure] and not loop.can_skip(block) and not loop.can_skip(writers[0][0])


def _is_copy(instruction: Instruction, register: str) -> bool:
    return instruction.opcode == "mov" and not instruction.guard and instruction.operands[1] == register


def _after_failure(graph: Graph, block: int, swap: Instruction, update: Instruction) -> int | None:
    """The block that runs exactly when the swap has failed."""
    instructions = graph.blocks[block]
    jump = instructions[-1]
    after = next(index for index, each in enumerate(instructions) if each is swap)
    for test in instructions[after:]:
        if test is update:
            return None
        if test.opcode == "setp" and sorted(test.operands[1:]) == sorted((swap.operands[0], swap.operands[2])):
            if (
                jump.opcode != "bra"
                or jump.guard.lstrip("!") != test.operands[0]
                or test.modifiers[0] not in ("eq", "ne")
            ):
                return None
            jumps_on_failure = (test.modifiers[0] == "ne") != jump.guard.startswith("!")
            return graph.successors[block][0 if jumps_on_failure else 1]
    return None
