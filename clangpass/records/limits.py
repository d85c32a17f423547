"""What a launch's sizes must satisfy for a twin to give the original's results, such as `n <= 1024`."""

from typing import NamedTuple

MAX_SUMMANDS = 4
MAX_COEFFICIENT = 2**28


class Summand(NamedTuple):
    operand: int
    """As in a `Formula`."""
    is_signed: bool
    coefficient: int


class Limit(NamedTuple):
    """It holds if the sum is at least zero."""

    constant: int
    summands: tuple[Summand, ...]


Limits = frozenset[frozenset[Limit]]
"""Of each group, one must hold."""
