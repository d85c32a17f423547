"""Memory in which no result depends on the order of threads.

A thread sees its own stores at once, its warp's after `__syncwarp`, its block's after a barrier, and no other block's.
A twin's thread stands for several, so it would see too much where they race. Its own stores to such cells are
therefore hidden from it, and from the original's threads too.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from clangpass.check.machine.places import LOCAL, PARAMETERS, SHARED, WINDOW_BITS
from clangpass.check.machine.program import Op
from clangpass.check.machine.stops import Fault

Sum = tuple[int, int, str, str, str]
"""Its terms' magnitudes, the lesser first, how each is fused, and their type."""


class Contents(Protocol):
    """What memory holds as the launch begins."""

    cells: dict[int, int]
    arguments: dict[int, int]

    def argument(self, address: int, size: int, load: Op, lane: int) -> int: ...

    def datum(self, address: int, size: int, load: Op | None, lane: int) -> int: ...


@dataclass
class Contested:
    """Cells that one thread writes and another touches, with nothing to order the two."""

    anywhere: set[int] = field(default_factory=set)
    between_blocks: set[int] = field(default_factory=set)


@dataclass
class Trace:
    stored: dict[int, set[int]] = field(default_factory=dict)
    """What each cell of global memory may hold in the end."""
    events: Counter[Hashable] = field(default_factory=Counter)
    """Atomic updates, `printf` and the like, whose order is open."""
    sums: set[Sum] = field(default_factory=set)
    contested: Contested = field(default_factory=Contested)
    reads_contested: bool = False
    is_undefined: bool = False
    """What it does on a GPU depends on the order of threads, or on memory that is unset or out of bounds."""
    missed_own_store: bool = False
    has_clashing_stores: bool = False
    """Threads store different values to one cell."""
    added: set[Op] = field(default_factory=set)
    """The sums that ran. With a term of zero, one shows nothing of how it is fused."""
    addresses: dict[Op, int] = field(default_factory=dict)
    """The last that each access had."""
    store_and_load: tuple[int, int] | None = None
    """One thread's first store to global memory, and its last load."""


class Memory:
    def __init__(self, contents: Contents, cell_bytes: int, hidden: Contested) -> None:
        self.contents, self.cell_bytes, self.hidden = contents, cell_bytes, hidden
        self.trace = Trace()
        self.published: dict[int, int] = {}
        """In the running block."""
        self._candidates: dict[int, set[int]] = {}
        self._blocks: list[tuple[set[int], set[int]]] = []
        self.read_unwritten: set[int] = set()
        """In shared memory."""
        self._written_shared: set[int] = set()

    def hides(self, own_store: int) -> bool:
        is_hidden = own_store in self.hidden.anywhere
        self.trace.missed_own_store |= is_hidden
        return is_hidden

    def initial(self, cell: int) -> int:
        if cell not in self.contents.cells:
            self.fill(cell, self.cell_bytes, None, 0)
        return self.contents.cells[cell]

    def fill(self, address: int, size: int, load: Op | None, lane: int) -> None:
        value, step = self.contents.datum(address, size, load, lane), self.cell_bytes
        for offset in range(0, size, step):
            self.contents.cells.setdefault(address + offset, value >> 8 * offset & (1 << 8 * step) - 1)

    def begin_block(self) -> None:
        self.published.clear()
        self._candidates = {}
        self._blocks.append((set(), set()))

    def publish(self, threads: Sequence["View"]) -> None:
        """At a barrier, and at the block's end."""
        trace = self.trace
        contested, raced = _conflicts([(each.read, each.written) for each in threads])
        read, written = set().union(*(each.read for each in threads)), set().union(*(each.written for each in threads))
        trace.contested.anywhere |= contested
        trace.reads_contested |= bool(raced) or any(not contested.isdisjoint(each.updated) for each in threads)
        trace.is_undefined |= bool(raced) or any(
            len(self._candidates[each]) > 1 for each in read & self._candidates.keys()
        )
        self._blocks[-1][0].update(read)
        self._blocks[-1][1].update(written)
        values: dict[int, set[int]] = {}
        for thread in threads:
            for cell, value in thread.own.items():
                values.setdefault(cell, set()).add(value)
        for warp in {id(each.of_warp): each.of_warp for each in threads}.values():
            values = {cell: {value} for cell, value in warp.items()} | values
            warp.clear()
        self._candidates |= values
        trace.has_clashing_stores |= any(len(values.get(each, ())) > 1 for each in contested)
        self.published.update((cell, min(each)) for cell, each in values.items())
        for cell, size, operands, update in sorted((one for each in threads for one in each.deferred), key=_by_value):
            cells, bits = range(cell, cell + size, self.cell_bytes), 8 * self.cell_bytes
            old = sum(self.published.get(each, self.initial(each)) << bits * k for k, each in enumerate(cells))
            new = update(old, *operands)
            self.published.update((each, new >> bits * k & (1 << bits) - 1) for k, each in enumerate(cells))
        for thread in threads:
            trace.store_and_load = trace.store_and_load or thread.store_and_load()
            thread.forget()

    def end_block(self) -> None:
        read, written = self._blocks[-1]
        self._written_shared.update(filter(_is_shared, written))
        self._blocks[-1] = (read, written - self._written_shared)
        for cell, values in self._candidates.items():
            if not _is_shared(cell):
                self.trace.stored.setdefault(cell, set()).update(values)

    def end_launch(self, *, has_atomics: bool) -> None:
        trace = self.trace
        contested, raced = _conflicts(self._blocks)
        trace.contested.between_blocks = contested
        trace.contested.anywhere |= contested
        trace.reads_contested |= bool(raced) or (has_atomics and bool(contested))
        trace.has_clashing_stores |= any(len(trace.stored.get(each, ())) > 1 for each in contested)
        # A block finds in shared memory what the one before it left.
        trace.is_undefined |= bool(raced) or not self.read_unwritten.isdisjoint(self._written_shared)


class View:
    """Memory as one thread sees it."""

    def __init__(self, memory: Memory, of_warp: dict[int, int]) -> None:
        self.memory, self.of_warp = memory, of_warp
        self._local: dict[int, int] = {}
        self.frames: list[range] = []
        self.forget()

    def forget(self) -> None:
        self.own: dict[int, int] = {}
        self.read: dict[int, None] = {}
        self.written: set[int] = set()
        self.updated: set[int] = set()
        self.deferred: list[tuple[int, int, tuple[int, ...], Callable[..., int]]] = []

    def load(self, address: int, size: int, op: Op, lane: int) -> int:
        memory, window = self.memory, address >> WINDOW_BITS
        if window == PARAMETERS:
            return self._argument(address, size, op, lane)
        value = 0
        for cell in (address,) if size == memory.cell_bytes else range(address, address + size, memory.cell_bytes):
            if window == LOCAL:
                memory.trace.is_undefined |= cell not in self._local
                part = self._local.get(cell, 0)
            else:
                self.read[cell] = None
                if cell in self.own and not memory.hides(cell):
                    part = self.own[cell]
                elif cell in self.of_warp:
                    part = self.of_warp[cell]
                elif cell in memory.published and cell not in memory.hidden.between_blocks:
                    part = memory.published[cell]
                else:
                    if cell not in memory.contents.cells:
                        memory.fill(address, size, op, lane)
                    if window == SHARED:
                        memory.read_unwritten.add(cell)
                    part = memory.contents.cells[cell]
            value |= part << 8 * (cell - address)
        return value

    def store(self, address: int, size: int, value: int) -> None:
        step, window = self.memory.cell_bytes, address >> WINDOW_BITS
        for cell in range(address, address + size, step):
            part = value >> 8 * (cell - address) & (1 << 8 * step) - 1
            if window == LOCAL:
                self.memory.trace.is_undefined |= not any(cell in each for each in self.frames)
                self._local[cell] = part
                continue
            # Of racing stores the least wins, whichever thread made them.
            is_race = window == SHARED and cell in self.own and cell in self.memory.hidden.anywhere
            self.own[cell] = min(part, self.own[cell]) if is_race else part
            self.written.add(cell)

    def update(self, address: int, size: int, op: Op, operands: tuple[int, ...], update: Callable[..., int]) -> int:
        """Among racing updates, each finds the value that was there before all of them."""
        read, self.read = self.read, {}
        old = self.load(address, size, op, 0)
        self.updated.update(self.read)
        self.written.update(self.read)
        self.read = read
        if not _is_shared(address):
            self.memory.trace.events[address, op.modifiers[-2:], operands] += 1
        if address in self.memory.hidden.anywhere:
            self.deferred.append((address, size, operands, update))
        else:
            self.store(address, size, update(old, *operands))
        return old

    def show_to_warp(self) -> None:
        self.of_warp |= self.own
        self.own = {}

    def store_and_load(self) -> tuple[int, int] | None:
        first = next((each for each in self.own if not _is_shared(each)), None)
        last = next((each for each in reversed(self.read) if not _is_shared(each)), None)
        return (first, last) if first and last else None

    def _argument(self, address: int, size: int, op: Op, lane: int) -> int:
        contents, places = self.memory.contents, range(address, address + size)
        if not all(each in contents.arguments for each in places):
            value = contents.argument(address, size, op, lane)
            for each in places:
                contents.arguments.setdefault(each, value >> 8 * (each - address) & 255)
        return int.from_bytes(bytes(map(contents.arguments.__getitem__, places)), "little")


def check_alignment(address: int, size: int) -> None:
    if address % size:
        raise Fault(f"a misaligned access of {size} bytes")


def _is_shared(address: int) -> bool:
    return address >> WINDOW_BITS == SHARED


def _by_value(update: tuple[int, int, tuple[int, ...], object]) -> tuple[int, int, tuple[int, ...]]:
    return update[:3]


def _conflicts(parties: Sequence[tuple[Collection[int], set[int]]]) -> tuple[set[int], set[int]]:
    """From what each reads and writes: the contested cells, and those of them that are read."""
    written: set[int] = set()
    clashing: set[int] = set()
    for _, own in parties:
        clashing |= written & own
        written |= own
    raced = {
        cell for read, own in parties for cell in written.intersection(read) if cell in clashing or cell not in own
    }
    return clashing | raced, raced
