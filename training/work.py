"""What one logical thread does, from the emulator's counts. A twin's thread does the work of several."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple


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

    @classmethod
    def from_launch(cls, launch: Mapping[str, Any], logical_threads: int, accumulator_sectors: float) -> "Work":
        """`launch` is a record of docs/emulator.md."""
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
            load_rounds=launch["load_rounds"],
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
