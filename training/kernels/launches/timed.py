"""A harness at timing sizes, as plain data. docs/training/harnesses.md has the method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

from clangpass.tools.harness.harness import Launch

if TYPE_CHECKING:
    from ir_features.traces.regions import Region


class Output(StrEnum):
    """Whether two runs of a launch on the same inputs leave the same memory."""

    EXACT = "exact"
    FLOAT_ATOMICS = "float-atomics"
    """But for rounding: floating-point sums are made in the order in which threads arrive."""
    ORDER_DEPENDENT = "order-dependent"
    """It differs with the order of its atomics."""
    RACE = "race"
    """A race was seen, or its blocks store more than fits the span that they store to."""
    UNINITIALISED = "uninitialised"
    """It reads shared or local memory that it never set."""
    UNKNOWN = "unknown"
    """No small launch ran whole and wrote something."""


class Loss(StrEnum):
    """Why a kernel has no launch at a timing size. `reading.losses.HARNESS_CAUSES` explains each."""

    ONE_BLOCK = "one-block"
    NO_HARNESS = "no-harness"
    IDLE = "idle"
    REDUNDANT = "redundant"
    PRINTS = "prints"
    TOO_LONG = "too-long"
    TOO_LARGE = "too-large"
    FAULTS = "faults"


@dataclass(frozen=True)
class Proof:
    blocks_run: int
    """Of the launch's own grid, with its own arguments."""
    threads_run_whole: int
    """Of a small launch from the same formulas, of which every block ran; 0 if none could."""


@dataclass(frozen=True)
class TimingLaunch:
    launch: Launch
    """It has numbers only, and a count for every buffer."""
    proof: Proof
    output: Output
    needs_fresh_inputs: bool
    """Repeated on the memory that it changed, it may do other work, leave its buffers or never end."""
    written: tuple[str, ...]
    """The paths of the buffers that it was seen to store to."""
    touched_bytes: int
    estimated_ns: int
    """On an H100, from counts. It serves to plan with, and is no measurement."""


@dataclass(frozen=True)
class TimingHarness:
    """It has launches, or else a loss."""

    launches: tuple[TimingLaunch, ...] = ()
    operation_counts: Mapping[str, int] = field(default_factory=dict)
    """The PTX instructions that the first launch runs, by operation and type, such as `fma.f32`."""
    regions: "Sequence[Region]" = ()
    """The hot regions of the same blocks."""
    loss: Loss | None = None
    message: str = ""
