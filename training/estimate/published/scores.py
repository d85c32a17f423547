"""How near estimated speedups come to measured ones, and the margin that follows."""

from itertools import count
from typing import NamedTuple

import numpy as np

from training.estimate.cost_model import Column

MOST_ERROR = 0.15
LEAST_RIGHT = 0.9

_CLEAR = 1.10
_LOSS = 0.97
_MOST_LOSSES = 1 / 20
_LEAST_MARGIN_PERCENT = 105


class Score(NamedTuple):
    pairs: int
    median_error: float
    high_error: float  # the 90th percentile
    clear: int  # pairs whose measured times differ by over 10%
    right: int  # those of them that are estimated on the same side of 1

    @classmethod
    def of(cls, estimated: Column, measured: Column) -> "Score":
        median, high = np.quantile(np.abs(estimated / measured - 1), [0.5, 0.9])
        is_clear = np.maximum(measured, 1 / measured) > _CLEAR
        is_right = (estimated - 1) * (measured - 1) > 0
        return cls(len(measured), float(median), float(high), int(is_clear.sum()), int((is_clear & is_right).sum()))

    @property
    def meets_targets(self) -> bool:
        return self.median_error <= MOST_ERROR and self.right >= LEAST_RIGHT * self.clear


class Margin(NamedTuple):
    speedup: float
    above: int  # pairs that are estimated above it
    losses: int  # those of them with a measured loss of over 3%

    @classmethod
    def of(cls, estimated: Column, measured: Column) -> "Margin":
        """The smallest above which losses are rare enough."""

        def at(percent: int) -> Margin:
            above = measured[estimated > percent / 100]
            return cls(percent / 100, len(above), int((above < _LOSS).sum()))

        return next(each for each in map(at, count(_LEAST_MARGIN_PERCENT)) if each.losses <= _MOST_LOSSES * each.above)
