"""Turns one subject's times into a speedup and its error for each twin.

The hook draws a new order of the variants for each round, and rotates it from run to run. A round's launches in the
runs of one rotation are a *square*. If a twin is as fast as its original, the squares' log ratios are independent and
symmetric about zero, however the clock drifts or the work varies. In a full square both have had the same launches and
the same runs, so those effects cancel too.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clangpass.records.profile import ORIGINAL, Comparison, Trial
from clangpass.tools.tune.times import Sample, Series

LEAST_ROUNDS = 5
_ROUNDS_PER_DOUBLING = 32  # mirrors runtime_hook/tuning/rota.h
_LEAST_ERROR, _ERROR_OF_TICKS = 1e-4, 4e-3
_TRIMMED_FROM = ((20, 0.2), (10, 0.1))  # so many squares, and the share cut from each end


@dataclass
class _Square:
    side: int
    stands_for: int
    """Rounds, the untimed ones after it included."""
    runs: dict[str, list[Sample]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def by_variant(self) -> dict[str, list[Sample]]:
        found = defaultdict(list)
        for samples, pace in zip(self.runs.values(), self._paces(), strict=True):
            for each in samples:
                found[each.variant].append(each._replace(nanoseconds=max(round(each.nanoseconds / pace), 1)))
        return found

    def _paces(self) -> list[float]:
        """How slow each run was in this round. That does not cancel by itself where one launch outweighs the others."""
        if len(self.runs) < self.side or any(len(each) != self.side for each in self.runs.values()):
            return [1] * len(self.runs)
        logs = np.log([[each.nanoseconds for each in sorted(samples)] for samples in self.runs.values()])
        return list(np.exp(np.median(logs - np.median(logs, axis=0), axis=1)))


def trial_of(name: str, group: Sequence[Series]) -> Trial:
    """The series are of one subject and one generator, and have samples."""
    squares = _squares(group)
    samples = [sample for series in group for sample in _warm(series)] or [each.samples[0] for each in group]
    originals = [each for each in samples if each.variant == ORIGINAL] or samples
    twins = dict.fromkeys(twin for series in group for twin in series.twins.values())
    return Trial(
        name,
        max(series.date for series in group),
        group[0].generator,
        sum(max(each.launch for each in series.samples) + 1 for series in group),
        statistics.median_low(each.blocks for each in samples),
        _rounded(statistics.fmean(each.nanoseconds for each in originals) / 1000),
        {twin: _compare(squares, twin) for twin in twins},
    )


def _warm(series: Series) -> list[Sample]:
    """The first round is a warm-up. A program with no second one always runs cold, so there only its first run is."""
    count = series.variant_count
    later = [each for each in series.samples if each.launch >= count]
    return later if len(later) >= count or series.run == 0 else series.samples


def _squares(group: Sequence[Series]) -> list[_Square]:
    squares: dict[tuple[str, int, int], _Square] = {}
    for series in group:
        count = series.variant_count
        for sample in _warm(series):
            round_number = sample.launch // count
            key = series.rota, series.run // count, round_number
            if key not in squares:
                squares[key] = _Square(count, 1 << max((round_number // _ROUNDS_PER_DOUBLING).bit_length() - 1, 0))
            squares[key].runs[series.process].append(sample)
    return list(squares.values())


class _Pair(NamedTuple):
    """A square's mean times, for as many blocks, and scaled to the rounds that it stands for."""

    original: float
    twin: float
    is_full: bool


def _compare(squares: list[_Square], twin: str) -> Comparison | None:
    pairs = []
    for square in squares:
        ours, theirs = square.by_variant.get(ORIGINAL), square.by_variant.get(twin)
        if ours and theirs:
            scale = square.stands_for * statistics.fmean(each.blocks for each in (*ours, *theirs))
            is_full = sorted(each.launch for each in ours) == sorted(each.launch for each in theirs)
            pairs.append(_Pair(scale * _per_block(ours), scale * _per_block(theirs), is_full))
    # A long time that only one side had may be a long launch. Where both had all launches, it may be a disturbance.
    found = _estimate(pairs, np.maximum), _estimate([each for each in pairs if each.is_full], np.minimum)
    return min(filter(None, found), key=lambda each: each.error, default=None)


def _estimate(pairs: list[_Pair], weigh: np.ufunc) -> Comparison | None:
    """Trimming sees through disturbances, but would also hide a real loss in a few rounds. The totals have a veto."""
    if len(pairs) < LEAST_ROUNDS:
        return None
    originals, twins, _ = np.array(pairs).T
    gain, error, rounds = _trimmed_mean(np.log(originals / twins), weigh(originals, twins))
    if not rounds:
        return None
    total = math.log(originals.sum() / twins.sum())
    total_error = float(np.linalg.norm(originals / originals.sum() - twins / twins.sum()))
    if gain > 0 and total < gain - 2 * error:
        gain, error = total, error if total > gain / 2 else max(error, total_error)
    # A clock that ticks coarsely leaves many equal times, whose trimmed spread is nil.
    error = max(error, min(total_error, _ERROR_OF_TICKS), _LEAST_ERROR)
    return Comparison(_rounded(math.exp(gain)), _rounded(error), rounds)


def _per_block(samples: list[Sample]) -> float:
    return sum(each.nanoseconds for each in samples) / sum(each.blocks for each in samples)


def _trimmed_mean(values: NDArray[np.float64], weights: NDArray[np.float64]) -> tuple[float, float, int]:
    """With Yuen's standard error, and the number of values that it is worth, or 0. scipy's takes no weights."""
    order = values.argsort()
    values, weights = values[order], weights[order] / weights.sum()
    count = 1 / float(weights @ weights)
    if round(count) < LEAST_ROUNDS:
        return 0, 0, 0
    cut = next((share for least, share in _TRIMMED_FROM if count >= least), 0.0)
    kept = np.diff(np.clip(weights.cumsum(), cut, 1 - cut), prepend=cut)
    winsorised = values.clip(*values[kept > 0][[0, -1]])
    spread = weights * (winsorised - weights @ winsorised)
    error = math.sqrt(spread @ spread * count / (count - 1)) / (1 - 2 * cut)
    return float(kept @ values / kept.sum()), error, round(count * (1 - 2 * cut))


def _rounded(number: float) -> float:
    return float(f"{number:.5g}")
