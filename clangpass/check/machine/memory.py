"""Memory in which no result depends on the order of threads.

A thread sees its own stores at once, its warp's after `__syncwarp`, its block's after a barrier, and no other block's.
A twin's thread stands for several, so it would see too much where they race. Its own stores to such cells are
therefore hidden from it, and from the original's threads too.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from clangpass.check.machine.places import LOCAL, PARAMETERS, SHARED, WINDOW_BITS
from clangpass.check.machine.program import Op

Sum = tuple[int, int, str, str, str]
"""Its terms' magnitudes, the lesser first, how each is fused, and their type."""
Stored = dict[int, int | frozenset[int]]
"""By cell: its value, or the several that racing stores may leave."""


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
    stored: Stored = field(default_factory=dict)
    """What global memory holds in the end."""
    events: Counter[Hashable] = field(default_factory=Counter)
    """Atomic updates, `printf` and the like, whose order is open."""
    sums: set[Sum] = field(default_factory=set)
    contested: Contested = field(default_factory=Contested)
    reads_contested: bool = False
    is_undefined: bool = False
    """What it does on a GPU depends on the order of threads, or on memory that is unset or out of bounds."""
    races_in_block: bool = False
    """One thread loads what another of its block stores, with no barrier between."""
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
        self.cell_mask = (1 << 8 * cell_bytes) - 1
        self.trace = Trace()
        self.loaded_arguments: dict[tuple[Op, int], int] = {}
        """By the load and its address."""
        self.read_unwritten: set[int] = set()
        """In shared memory."""
        self._blocks: list[tuple[set[int], set[int], Stored]] = []
        """The cells that each reads and writes, and what it leaves."""
        # Of the running block.
        self.published: dict[int, int] = {}
        self.warps: dict[int, dict[int, int]] = defaultdict(dict)
        # Since its last barrier.
        self.readers: dict[int, View | None] = {}
        """None where there are several."""
        self.writers: dict[int, View] = {}
        self.clashing: set[int] = set()
        """The cells that have several writers."""
        self.updated: set[int] = set()
        self.deferred: list[tuple[int, int, tuple[int, ...], Callable[..., int]]] = []

    def initial(self, cell: int) -> int:
        if cell not in self.contents.cells:
            self.fill(cell, self.cell_bytes, None, 0)
        return self.contents.cells[cell]

    def fill(self, address: int, size: int, load: Op | None, lane: int) -> None:
        value = self.contents.datum(address, size, load, lane)
        for offset in range(0, size, self.cell_bytes):
            self.contents.cells.setdefault(address + offset, value >> 8 * offset & self.cell_mask)

    def begin_block(self) -> None:
        self.published.clear()
        self._blocks.append((set(), set(), {}))

    def publish(self, threads: Sequence["View"]) -> None:
        """At a barrier, and at the block's end."""
        trace, readers, writers = self.trace, self.readers, self.writers
        read, written, stored = self._blocks[-1]
        read.update(readers)
        if trace.has_clashing_stores and any(isinstance(stored.get(each), frozenset) for each in readers):
            trace.is_undefined = True
        if writers:
            written.update(writers)
            self._note_races()
            if not trace.store_and_load and not all(map(_is_shared, writers)):
                trace.store_and_load = next(filter(None, (each.store_and_load() for each in threads)), None)
            self._gather_stores(threads, stored)
            writers.clear()
        readers.clear()

    def _note_races(self) -> None:
        trace, readers, clashing = self.trace, self.readers, self.clashing
        for cell, writer in self.writers.items():
            is_raced = cell in readers and (readers[cell] is not writer or cell in clashing)
            if is_raced or cell in clashing:
                trace.contested.anywhere.add(cell)
                trace.reads_contested |= is_raced or cell in self.updated
                trace.is_undefined |= is_raced
                trace.races_in_block |= is_raced
        self.updated.clear()

    def _gather_stores(self, threads: Sequence["View"], stored: Stored) -> None:
        values: dict[int, int] = {}
        for warp in reversed(self.warps.values()):
            values |= warp
            warp.clear()
        for thread in threads:
            values |= thread.own
        stored |= values
        self.published |= values
        if self.clashing:
            for cell, rivals in _rivals(self.clashing, [each.own for each in threads]).items():
                stored[cell], self.published[cell] = rivals, min(rivals)
                self.trace.has_clashing_stores = True
            self.clashing.clear()
        if self.deferred:
            self._apply_updates()

    def _apply_updates(self) -> None:
        for cell, size, operands, update in sorted(self.deferred, key=lambda each: each[:3]):
            cells, bits = range(cell, cell + size, self.cell_bytes), 8 * self.cell_bytes
            old = sum(self.published.get(each, self.initial(each)) << bits * k for k, each in enumerate(cells))
            new = update(old, *operands)
            self.published.update((each, new >> bits * k & self.cell_mask) for k, each in enumerate(cells))
        self.deferred.clear()

    def end_launch(self) -> None:
        trace = self.trace
        all_read, all_written, clashing, read_only = set[int](), set[int](), set[int](), set[int]()
        for read, written, stored in self._blocks:
            all_read |= read
            read_only |= read - written
            clashing |= all_written & written
            all_written |= written
            trace.stored |= stored
        shared = {each for each in all_written if each >> WINDOW_BITS == SHARED}
        for cell in shared:
            trace.stored.pop(cell, None)
        clashing -= shared
        raced = read_only & all_written - shared | all_read & clashing
        if contested := clashing | raced:
            trace.stored |= _rivals(clashing, [stored for _, _, stored in self._blocks])
            trace.contested.between_blocks = contested
            trace.contested.anywhere |= contested
            trace.reads_contested |= bool(raced) or any(op.opcode in ("atom", "red") for op in trace.addresses)
            trace.has_clashing_stores |= any(isinstance(trace.stored.get(each), frozenset) for each in contested)
        # A block finds in shared memory what the one before it left.
        trace.is_undefined |= bool(raced) or not self.read_unwritten.isdisjoint(shared)


class View:
    """Memory as one thread sees it."""

    __slots__ = ("_local", "frames", "loaded", "memory", "of_warp", "own", "specials", "trace")

    def __init__(self, memory: Memory, warp: int, specials: tuple[int, ...]) -> None:
        self.memory, self.trace, self.of_warp, self.specials = memory, memory.trace, memory.warps[warp], specials
        self._local: dict[int, int] = {}
        self.frames: list[range] = []
        # Since the last barrier.
        self.own: dict[int, int] = {}
        self.loaded: list[int] = []

    def load(self, address: int, size: int, op: Op, lane: int) -> int:
        memory, window = self.memory, address >> WINDOW_BITS
        if window == PARAMETERS:
            return self._argument(address, size, op, lane)
        value, cell, initial = 0, address, memory.contents.cells
        while cell < address + size:
            if window == LOCAL:
                self.trace.is_undefined |= cell not in self._local
                part = self._local.get(cell, 0)
            else:
                self.loaded.append(cell)
                if memory.readers.setdefault(cell, self) is not self:
                    memory.readers[cell] = None
                if cell in self.own and not self._misses_own_store(cell):
                    part = self.own[cell]
                elif cell in self.of_warp:
                    part = self.of_warp[cell]
                elif cell in memory.published and cell not in memory.hidden.between_blocks:
                    part = memory.published[cell]
                else:
                    if cell not in initial:
                        memory.fill(address, size, op, lane)
                    if window == SHARED:
                        memory.read_unwritten.add(cell)
                    part = initial[cell]
            value |= part << 8 * (cell - address)
            cell += memory.cell_bytes
        return value

    def store(self, address: int, size: int, value: int) -> None:
        memory, window, cell = self.memory, address >> WINDOW_BITS, address
        while cell < address + size:
            part = value >> 8 * (cell - address) & memory.cell_mask
            if window == LOCAL:
                self.trace.is_undefined |= not any(cell in each for each in self.frames)
                self._local[cell] = part
            else:
                # Of racing stores the least wins, whichever thread made them.
                is_race = window == SHARED and cell in self.own and cell in memory.hidden.anywhere
                self.own[cell] = min(part, self.own[cell]) if is_race else part
                if memory.writers.setdefault(cell, self) is not self:
                    memory.clashing.add(cell)
            cell += memory.cell_bytes

    def update(self, address: int, size: int, op: Op, operands: tuple[int, ...], update: Callable[..., int]) -> int:
        """Among racing updates, each finds the value that was there before all of them. Its load counts as a write."""
        memory = self.memory
        readers, loaded, memory.readers, self.loaded = memory.readers, self.loaded, {}, []
        old = self.load(address, size, op, 0)
        memory.updated.update(self.loaded)
        memory.clashing.update(each for each in self.loaded if memory.writers.setdefault(each, self) is not self)
        memory.readers, self.loaded = readers, loaded
        if not _is_shared(address):
            self.trace.events[address, op.modifiers[-2:], operands] += 1
        if address in memory.hidden.anywhere:
            memory.deferred.append((address, size, operands, update))
        else:
            self.store(address, size, update(old, *operands))
        return old

    def show_to_warp(self) -> None:
        self.of_warp |= self.own
        self.own = {}

    def store_and_load(self) -> tuple[int, int] | None:
        first = next((each for each in self.own if not _is_shared(each)), None)
        last = first and next((each for each in reversed(dict.fromkeys(self.loaded)) if not _is_shared(each)), None)
        return (first, last) if first and last else None

    def _misses_own_store(self, cell: int) -> bool:
        is_hidden = cell in self.memory.hidden.anywhere
        self.trace.missed_own_store |= is_hidden
        return is_hidden

    def _argument(self, address: int, size: int, op: Op, lane: int) -> int:
        known, places = self.memory.contents.arguments, range(address, address + size)
        if not all(map(known.__contains__, places)):
            value = self.memory.contents.argument(address, size, op, lane) % (1 << 8 * size)
            known |= dict(zip(places, value.to_bytes(size, "little"), strict=True)) | known
        return int.from_bytes(bytes(map(known.__getitem__, places)), "little")


def values_in(stored: int | frozenset[int]) -> frozenset[int]:
    return stored if isinstance(stored, frozenset) else frozenset((stored,))


def _is_shared(address: int) -> bool:
    return address >> WINDOW_BITS == SHARED


def _rivals(cells: set[int], parties: Sequence[Stored | dict[int, int]]) -> dict[int, frozenset[int]]:
    """Those of the cells in which the parties leave different values."""
    found: dict[int, set[int]] = defaultdict(set)
    for stored in parties:
        for cell in cells.intersection(stored):
            found[cell] |= values_in(stored[cell])
    return {cell: frozenset(values) for cell, values in found.items() if len(values) > 1}
