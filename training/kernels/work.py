"""What one logical thread does, from the emulator's counts. A twin's thread does the work of several."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

SECTOR_BYTES = 32


class Work(NamedTuple):
    instructions: float = 0  # apart from moves and parameter loads, which ptxas mostly removes
    branches: float = 0
    float32: float = 0
    float64: float = 0
    special: float = 0
    global_loads: float = 0
    other_accesses: float = 0  # global stores, and accesses to local memory
    atomics: float = 0  # in global memory
    queued_atomics: float = 0  # a warp's visits to a sector by atomics, over the sectors that they spread over
    shared_accesses: float = 0
    shared_atomics: float = 0
    shared_bytes: float = 0
    barriers: float = 0
    warp_operations: float = 0
    load_sectors: float = 0
    store_sectors: float = 0  # those of atomics too
    distinct_sectors: float = 0
    load_rounds: float = 0
    load_requests: float = 0  # warp-level accesses, so 1/32 of the loads where all lanes take part
    store_requests: float = 0  # these two count atomics too
    store_lines: float = 0
    load_lines: float = 0
    shared_passes: float = 0
    block_load_sectors: float = 0  # what the L1 must fetch if it keeps all that a block loads

    @classmethod
    def from_launch(cls, launch: Mapping[str, Any], logical_threads: int, accumulator_sectors: float) -> "Work":
        """`launch` is a record of docs/reference/emulator.md."""
        typed = launch["typed"]
        others = ("global_stores", "local_loads", "local_stores")
        totals = cls(
            instructions=launch["instructions"] - typed["move"] - typed["parameter"],
            branches=typed["branch"],
            float32=typed["float32"] + typed["float16"],
            float64=typed["float64"],
            special=typed["special"],
            global_loads=launch["global_loads"],
            other_accesses=sum(launch[key] for key in others),
            atomics=launch["atomics"] - launch["shared_atomics"],
            queued_atomics=launch["atomic_sectors"] / accumulator_sectors,
            shared_accesses=launch["shared_loads"] + launch["shared_stores"],
            shared_atomics=launch["shared_atomics"],
            shared_bytes=launch["shared_bytes"] * math.prod(launch["grid"]),
            barriers=launch["barriers"],
            warp_operations=typed["warp"],
            load_sectors=launch["load_sectors"],
            store_sectors=launch["store_sectors"] + launch["atomic_sectors"],
            distinct_sectors=launch["distinct_sectors"],
            **{key: launch[key] for key in cls._fields[cls._fields.index("load_rounds") :]},
        )
        return cls(*(round(total / logical_threads, 6) for total in totals))

    @property
    def sectors(self) -> float:
        return self.load_sectors + self.store_sectors

    @property
    def shares_with_block(self) -> bool:
        return bool(self.barriers or self.shared_bytes)


class Counts(NamedTuple):
    """Of an original or of a twin."""

    work: Work
    registers: int

    @classmethod
    def of(cls, launch: Mapping[str, Any], footprint: "Footprint") -> "Counts":
        """For each physical thread of a record of docs/reference/emulator.md."""
        accumulators = max(footprint.written_bytes / SECTOR_BYTES, 1)
        return cls(Work.from_launch(launch, launch["threads"], accumulators), launch["registers"])


class Footprint(NamedTuple):
    """The global memory that a whole launch touches. A twin's is its original's."""

    bytes: float
    read_bytes: float
    written_bytes: float
    reread_bytes: float  # read by every row of blocks, or in a grid of one row by every block

    @classmethod
    def of(cls, launch: Mapping[str, Any]) -> "Footprint":
        reach = launch["reach"]
        return cls(*(min(each, reach["allocated"]) for each in Reach.of(reach).over(launch["grid"])))


class Growth(NamedTuple):
    """The bytes that a grid touches, by what shares them."""

    by_all: float
    by_column: float
    by_row: float
    by_none: float

    @classmethod
    def of(cls, patch: Sequence[float]) -> "Growth":
        """From the bytes of one block, of two in a row, of two in a column and of all four."""
        corner, row, column, square = patch
        by_none = max(square - row - column + corner, 0)
        by_column, by_row = max(row - corner - by_none, 0), max(column - corner - by_none, 0)
        return cls(max(corner - by_column - by_row - by_none, 0), by_column, by_row, by_none)

    def over(self, grid: Sequence[float]) -> float:
        x, y, z = grid
        return (self.by_all + self.by_column * x + self.by_row * y + self.by_none * x * y) * z


class Reach(NamedTuple):
    """Gives the footprint of any grid."""

    either: Growth
    read: Growth
    written: Growth

    @classmethod
    def of(cls, reach: Mapping[str, Any]) -> "Reach":
        return cls(*(Growth.of(reach[key]) for key in cls._fields))

    @classmethod
    def by_threads(cls, launch: Mapping[str, Any]) -> "Reach":
        """For a grid of single threads, so that it serves any block."""
        reach, (width, height, _) = cls.of(launch["reach"]), launch["block"]
        share = min(launch["reach"]["allocated"] / max(reach.over(launch["grid"]).bytes, 1), 1)
        threads = (1, width, height, width * height)
        return cls(*(Growth(*(share * size / by for size, by in zip(each, threads, strict=True))) for each in reach))

    def over(self, grid: Sequence[float]) -> Footprint:
        reread = self.read.by_all + self.read.by_column * grid[0] * (grid[1] > 1)
        return Footprint(self.either.over(grid), self.read.over(grid), self.written.over(grid), reread)
