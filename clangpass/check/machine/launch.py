"""Runs a launch, block by block. Each thread runs until it has to meet others."""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from functools import lru_cache
from itertools import product

from clangpass.check.machine.meetings import WARP_SIZE, Lanes, expected_lanes, meet_in_warp, pass_barrier
from clangpass.check.machine.memory import Memory, Trace, View
from clangpass.check.machine.places import LOCAL, WINDOW_BITS
from clangpass.check.machine.printing import printed
from clangpass.check.machine.program import THREAD, Block, Op, Program, Registers, Routine, Step
from clangpass.check.machine.stops import Fault, OutOfSteps, Unsupported
from ir_features.ptx.operands import is_barrier

Size = tuple[int, int, int]
_Meeting = tuple[Op, Registers]
_Running = Generator[_Meeting, None, Registers | None]
_LANES = frozenset(range(WARP_SIZE))
_MAX_DEPTH = 40
_FRAME_BYTES = 1 << 20
_DYNAMIC_SHARED_BYTES = 4096
_THREAD_STEPS = 20
"""What starting a thread costs, in instructions."""


class _Exit(Exception):
    pass


class Launch:
    def __init__(self, program: Program, step_of: Callable[[Op], Step], memory: Memory, steps: int) -> None:
        self._program, self._step_of, self._memory = program, step_of, memory
        self.steps_left = steps

    def run(self, grid: Size, block: Size, columns: Sequence[int] = ()) -> Trace:
        """With `columns`, only the blocks at those x run. Raises `Fault`, `OutOfSteps` and `Unsupported`."""
        memory, of_threads = self._memory, _thread_specials(block)
        for place in product(columns or range(grid[0]), range(grid[1]), range(grid[2])):
            self._spend(_THREAD_STEPS * len(of_threads))
            of_block = (*place, *block, *grid, _DYNAMIC_SHARED_BYTES)
            threads = [View(memory, rank // WARP_SIZE, own + of_block) for rank, own in enumerate(of_threads)]
            memory.begin_block()
            self._run_block(threads)
            memory.publish(threads)
        memory.end_launch()
        return memory.trace

    def _run_block(self, threads: list[View]) -> None:
        running = [self._call(self._program.entry, each, [], 0) for each in threads]
        waiting: dict[int, _Meeting] = {}
        ready: Sequence[int] = range(len(threads))
        while True:
            for rank in ready:
                try:
                    meeting = next(running[rank], None)
                except _Exit:
                    meeting = None
                if meeting:
                    waiting[rank] = meeting
                elif waiting:
                    waiting.pop(rank, None)
            if not waiting:
                return
            ready = self._meet_in_warps(waiting)
            if not ready:
                op = next(iter(waiting.values()))[0]
                if not is_barrier(op.source) or any(each is not op for each, _ in waiting.values()):
                    raise Fault("threads that wait for each other in different places")
                pass_barrier(op, [registers for _, registers in waiting.values()])
                self._memory.publish(threads)
                for thread in threads:
                    thread.own, thread.loaded = {}, []
                ready = list(waiting)
            self._spend(2 * len(ready))

    def _meet_in_warps(self, waiting: dict[int, _Meeting]) -> list[int]:
        """A lane that has ended is not waited for."""
        groups: dict[tuple[int, Op, int], Lanes] = defaultdict(dict)
        barrier = None
        for rank, (op, registers) in waiting.items():
            if op is not barrier and not is_barrier(op.source):
                groups[rank - rank % WARP_SIZE, op, expected_lanes(op, registers)][rank % WARP_SIZE] = registers
            else:
                barrier = op
        ready = []
        for (first, op, mask), lanes in groups.items():
            if not any(mask >> lane & 1 and first + lane in waiting for lane in _LANES.difference(lanes)):
                self._memory.trace.is_undefined |= op.opcode == "activemask"
                meet_in_warp(op, lanes)
                ready += [first + lane for lane in lanes]
        return ready

    def _call(self, routine: Routine, thread: View, arguments: list[int], depth: int) -> _Running:
        r, specials = routine.registers.copy(), thread.specials
        r[THREAD] = thread
        for slot, place in routine.special_places:
            r[slot] = specials[place]
        if depth or routine.frames:
            _enter(routine, r, arguments, depth)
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
        return [r[each] for each in routine.results] if depth else None

    def _call_from(self, r: Registers, call: Op, name: str, depth: int) -> Generator[_Meeting, None, None]:
        arguments = [r[each] for each in call.ins]
        results: Registers | None = [0]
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
        for out, value in zip(call.outs, results or (), strict=False):
            r[out] = value

    def _spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise OutOfSteps


@lru_cache(maxsize=64)
def _thread_specials(block: Size) -> list[tuple[int, ...]]:
    """The first of `SPECIALS`, for each thread."""
    found: list[tuple[int, ...]] = []
    for rank, index in enumerate(product(*map(range, block[::-1]))):
        own = 1 << rank % WARP_SIZE
        found.append((*index[::-1], rank % WARP_SIZE, own, own - 1, 2 * own - 1, -2 * own, -own))
    return found


def _enter(routine: Routine, r: Registers, arguments: list[int], depth: int) -> None:
    address = (LOCAL << WINDOW_BITS) + (depth + 1) * _FRAME_BYTES
    for slot, size in routine.frames.items():
        r[THREAD].frames.append(range(address, address + size))
        r[slot], address = address, address + size + -size % 256
    for slot, value in zip(routine.inputs, arguments, strict=True):
        r[slot] = value
