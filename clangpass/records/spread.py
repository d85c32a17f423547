"""How far a value can differ between threads, and how arithmetic carries that on.

Everything about warps assumes that the block's rows are whole warps, so that `threadIdx.x % 32` is the lane.
"""

from dataclasses import dataclass
from enum import IntEnum

WARP_SIZE = 32
_LANE_BITS = 5
_MAX_INDEX_FACTOR = 2**16
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}


class Spread(IntEnum):
    """The largest group whose threads all agree."""

    BLOCK = 0
    BLOCK_UNLESS_RACING = 1
    """From global memory that may change, such as a flag by which one block tells the others to stop."""
    WARP = 2
    THREAD = 3


@dataclass(frozen=True)
class Value:
    spread: Spread
    is_index: bool = False
    """A sum of products of built-ins and small natural numbers, taken not to overflow and so never negative."""
    is_aligned: bool = False
    """A multiple of 32 that is the same in a warp; if the spread is THREAD, plus the lane."""
    constant: int | None = None
    is_sign: bool = False
    """Of an index that counts lanes: what a signed division adds first, which is zero."""

    @property
    def counts_lanes(self) -> bool:
        return self.is_aligned and self.spread is Spread.THREAD

    @property
    def is_whole_warps(self) -> bool:
        return self.is_aligned and self.spread < Spread.THREAD


UNIFORM = Value(Spread.BLOCK)
VARYING = Value(Spread.THREAD)


def constant(number: int) -> Value:
    return Value(Spread.BLOCK, 0 <= number <= _MAX_INDEX_FACTOR, number % WARP_SIZE == 0, number)


def builtin(name: str, axis: str | None) -> Value:
    if name == "threadIdx":
        return Value(Spread.WARP if axis in ("y", "z") else Spread.THREAD, axis is not None, axis == "x")
    return Value(Spread.BLOCK, axis is not None, (name, axis) == ("blockDim", "x"))


def mix(*values: Value) -> Value:
    """Of any function of these."""
    return Value(max((each.spread for each in values), default=Spread.BLOCK))


def either(first: Value, second: Value) -> Value:
    """Of a variable that holds one of the two, by a choice that the block makes as one."""
    if first == second:
        return first
    is_aligned = first.is_aligned and second.is_aligned and first.counts_lanes == second.counts_lanes
    return Value(max(first.spread, second.spread), first.is_index and second.is_index, is_aligned)


def operate(operator: str, left: Value, right: Value) -> Value:
    """For integers of 32 bits or more."""
    spread = max(left.spread, right.spread)
    is_index = left.is_index and right.is_index
    if operator == "<<" and right.constant is not None and 0 <= right.constant < 30:
        return operate("*", left, constant(1 << right.constant))
    if operator in ("+", "|"):
        is_aligned = left.is_aligned and right.is_aligned and not (left.counts_lanes and right.counts_lanes)
        return Value(spread, is_index, is_aligned)
    if operator == "*":
        return Value(spread, is_index, spread < Spread.THREAD and (left.is_aligned or right.is_aligned))
    if right.counts_lanes and operator in _MIRRORED:
        operator, left, right = _MIRRORED[operator], right, left
    if left.counts_lanes and _ignores_lane(operator, left, right):
        return Value(Spread.WARP, left.is_index and operator in (">>", "/") and right.is_index)
    return Value(spread, is_index and operator in (">>", "/", "%", "&"))


def _ignores_lane(operator: str, left: Value, right: Value) -> bool:
    if operator == ">>":
        return right.constant is not None and right.constant >= _LANE_BITS
    if operator in (">", "<="):
        return right.constant is not None and (right.constant + 1) % WARP_SIZE == 0
    # Division rounds towards zero, which would split a warp of negative numbers.
    return right.is_whole_warps and (operator in ("<", ">=", "&") or (operator == "/" and left.is_index))
