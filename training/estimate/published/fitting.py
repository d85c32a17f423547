"""Fits the cost model's constants to the published times.

It minimises the error in the pairs' log speedups, and with less weight in the times. A source weighs as the root of its
number of pairs, and each constant is pulled towards its starting value.
"""

from collections import Counter

import numpy as np
from scipy.optimize import least_squares

from training.estimate.constants import ASSUMED, STARTING, Constants
from training.estimate.cost_model import Column
from training.estimate.published.pairs import Pairs

_FREE = [name for name in Constants._fields if name not in ASSUMED]
# How far a constant is expected to lie from its start, as a logarithm.
_USUAL_SPREAD = 0.7
_SPREADS = {"dram_efficiency": 0.05, "dispatch_rate": 0.1} | dict.fromkeys(
    ("turnover_ns", "dram_latency", "l2_share", "unit_blend", "overlap"), 0.3
)
_PULL = 0.03
_TIME_WEIGHT = 0.3  # against speedups, which are what the labels are
_OVERESTIMATE_WEIGHT = 1.5  # a false gain is worse than a missed one
_SMALL_ERROR = 0.03  # larger errors count by their size, not by its square
_DIGITS = 3


def fit(pairs: Pairs, without: str | None = None) -> Constants:
    """The times of the source `without` have no weight."""
    # A source's weight grows with the root of its pairs, since its errors go together.
    sizes = Counter(pairs.sources)
    weights = np.array([(time.source != without) / np.sqrt(sizes[time.source]) for time in pairs.times])
    weights /= weights[pairs.after].sum()
    spreads = np.array([_SPREADS.get(name, _USUAL_SPREAD) for name in _FREE])

    def residuals(logs: Column) -> Column:
        ratios = pairs.estimated_ns(_moved(logs)) / pairs.ns
        speedups = np.log(pairs.speedups(ratios))
        by_pair = weights[pairs.after] * np.where(speedups > 0, _OVERESTIMATE_WEIGHT, 1)
        by_time = weights * _TIME_WEIGHT
        return np.concatenate([_robust(speedups, by_pair), _robust(np.log(ratios), by_time), _PULL * logs / spreads])

    fitted = _moved(least_squares(residuals, np.zeros(len(_FREE)), ftol=1e-7).x)
    return Constants(*(float(f"{each:.{_DIGITS}g}") for each in fitted))


def left_out_speedups(pairs: Pairs) -> Column:
    """Each pair's estimated speedup, by constants that were fitted to the other sources."""
    sources, speedups = pairs.sources, np.zeros(len(pairs.after))
    for source in set(sources):
        speedups[sources == source] = pairs.speedups(pairs.estimated_ns(fit(pairs, source)))[sources == source]
    return speedups


def _moved(logs: Column) -> Constants:
    values = {name: getattr(STARTING, name) * float(factor) for name, factor in zip(_FREE, np.exp(logs), strict=True)}
    return STARTING._replace(**values)


def _robust(errors: Column, weights: Column) -> Column:
    """Residuals whose squares add up to the weighted sizes of the errors, smoothed near zero."""
    return np.asarray(errors * np.sqrt(weights / (np.hypot(errors, _SMALL_ERROR) + _SMALL_ERROR)))
