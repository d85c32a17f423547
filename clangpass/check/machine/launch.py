"""Runs a launch, block by block. Each thread runs until it has to meet others."""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from itertools import product
from math import prod

from clangpass.check.machine.meetings import WARP_SIZE, Lanes, expected_lanes, is_barrier, meet_in_warp, pass_barrier
from clangpass.check.machine.memory import Memory, Trace, View
from clangpass.check.machine.places import LOCAL, WINDOW_BITS
from clangpass.check.machine.printing import printed
from clangpass.check.machine.program import THREAD, Block, Op, Program, Registers, Routine, Step
from clangpass.check.machine.stops import Fault, OutOfSteps, Unsupported

Size = tuple[int, int, int]
_Meeting = tuple[Op, Registers]
_Running = Generator[_Meeting, None, Registers]
_MAX_DEPTH = 40
_FRAME_BYTES = 1 << 20
_DYNAMIC_SHARED_BYTES = 4096
_THREAD_STEPS = 20
"""What starting a thread costs, in instructions."""


class _Thread(View):
    def __init__(self, memory: Memory, of_warp: dict[int, int], specials: dict[str, int]) -> None:
        super().__init__(memory, of_warp)
        self.specials, self.sums, self.addresses = specials, memory.trace.sums, memory.trace.addresses
        self.added = memory.trace.added
        self.arguments: dict[tuple[Op, int], list[int]] = {}


class _Exit(Exception):
    pass


class Launch:
    def __init__(self, program: Program, step_of: Callable[[Op], Step], memory: Memory, steps: int) -> None:
        self._program, self._step_of, self._memory = program, step_of, memory
        self.steps_left = steps
        self._arguments: dict[tuple[Op, int], list[int]] = {}

    def run(self, grid: Size, block: Size, columns: Sequence[int] = ()) -> Trace:
        """With `columns`, only the blocks at those x run. Raises `Fault`, `OutOfSteps` and `Unsupported`."""
        sizes = {**_named("nctaid", grid), **_named("ntid", block), "%dynamic_smem_size": _DYNAMIC_SHARED_BYTES}
        indices = [_named("tid", each[::-1]) for each in product(*map(range, block[::-1]))]
        for place in product(columns or range(grid[0]), range(grid[1]), range(grid[2])):
            self._spend(_THREAD_STEPS * prod(block))
            warps: dict[int, dict[int, int]] = defaultdict(dict)
            of_block = sizes | _named("ctaid", place)
            threads = [
                _Thread(self._memory, warps[rank // WARP_SIZE], {**of_block, **index, "%laneid": rank % WARP_SIZE})
                for rank, index in enumerate(indices)
            ]
            self._memory.begin_block()
            self._run_block(threads)
            self._memory.publish(threads)
            self._memory.end_block()
        self._memory.end_launch(has_atomics=any(op.opcode in ("atom", "red") for op in self._memory.trace.addresses))
        return self._memory.trace

    def _run_block(self, threads: list[_Thread]) -> None:
        for thread in threads:
            thread.arguments = self._arguments
        running = [self._call(self._program.entry, each, [], 0) for each in threads]
        waiting: dict[int, _Meeting] = {}
        ready = list(range(len(threads)))
        while True:
            for rank in ready:
                try:
                    waiting[rank] = next(running[rank])
                except (StopIteration, _Exit):
                    waiting.pop(rank, None)
            if not waiting:
                return
            ready = self._meet_in_warps(waiting)
            if not ready:
                op = next(iter(waiting.values()))[0]
                if not is_barrier(op) or any(each is not op for each, _ in waiting.values()):
                    raise Fault("threads that wait for each other in different places")
                pass_barrier(op, [registers for _, registers in waiting.values()])
                self._memory.publish(threads)
                ready = list(waiting)
            self._spend(2 * len(ready))

    def _meet_in_warps(self, waiting: dict[int, _Meeting]) -> list[int]:
        """A lane that has ended is not waited for."""
        groups: dict[tuple[int, Op, int], Lanes] = defaultdict(dict)
        for rank, (op, registers) in waiting.items():
            if not is_barrier(op):
                groups[rank - rank % WARP_SIZE, op, expected_lanes(op, registers)][rank % WARP_SIZE] = registers
        ready = []
        for (first, op, mask), lanes in groups.items():
            if all(lane in lanes or first + lane not in waiting for lane in range(WARP_SIZE) if mask >> lane & 1):
                self._memory.trace.is_undefined |= op.opcode == "activemask"
                meet_in_warp(op, lanes)
                ready += [first + lane for lane in lanes]
        return ready

    def _call(self, routine: Routine, thread: _Thread, arguments: list[int], depth: int) -> _Running:
        r = _registers(routine, thread, arguments, depth)
        block: Block | None = routine.blocks[0]
        while block:
            if (steps := block.steps) is None:
                steps = block.steps = list(map(self._step_of, block.ops))
            self.steps_left -= len(steps) + 1
            if self.steps_left < 0:
                raise OutOfSteps
            for step in steps:
                step(r)
            end, following = block.end, block.following
            if end and (not end.guard or r[end.guard] & 1 == end.wanted):
                match end.opcode:
                    case "bra":
                        following = block.targets[0]
                    case "ret":
                        break
                    case "brx" if r[end.ins[0]] % 2**32 < len(block.targets):
                        following = block.targets[r[end.ins[0]] % 2**32]
                    case "exit":
                        raise _Exit
                    case "trap" | "brx":
                        raise Fault("a trap")
                    case "call":
                        yield from self._call_from(r, end, block.callee, depth)
                    case _:
                        yield end, r
            block = following
        return [r[each] for each in routine.results]

    def _call_from(self, r: Registers, call: Op, name: str, depth: int) -> Generator[_Meeting, None, None]:
        arguments, results = [r[each] for each in call.ins], [0]
        if depth > _MAX_DEPTH:
            raise OutOfSteps
        if name == "vprintf":
            self._memory.trace.events[printed(r[THREAD], call, *arguments)] += 1
        elif name == "__assertfail":
            raise Fault("a failed assertion")
        elif name in self._program.routines:
            results = yield from self._call(self._program.routines[name], r[THREAD], arguments, depth + 1)
        else:
            raise Unsupported(f"a call of {name or 'a pointer'}")
        for out, value in zip(call.outs, results, strict=False):
            r[out] = value

    def _spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise OutOfSteps


def _named(register: str, values: tuple[int, ...]) -> dict[str, int]:
    return {f"%{register}.{axis}": value for axis, value in zip("xyz", values, strict=True)}


def _registers(routine: Routine, thread: _Thread, arguments: list[int], depth: int) -> Registers:
    r = routine.registers.copy()
    r[THREAD] = thread
    for slot, name in routine.specials.items():
        r[slot] = thread.specials[name] if name in thread.specials else _lane_mask(name, thread.specials["%laneid"])
    address = (LOCAL << WINDOW_BITS) + (depth + 1) * _FRAME_BYTES
    for slot, size in routine.frames.items():
        thread.frames.append(range(address, address + size))
        r[slot], address = address, address + size + -size % 256
    for slot, value in zip(routine.inputs, arguments, strict=True):
        r[slot] = value
    return r


def _lane_mask(name: str, lane: int) -> int:
    own, below = 1 << lane, (1 << lane) - 1
    masks = {"eq": own, "lt": below, "le": below | own, "gt": ~(below | own), "ge": ~below}
    if (relation := name.removeprefix("%lanemask_")) not in masks:
        raise Unsupported(name)
    return masks[relation]
