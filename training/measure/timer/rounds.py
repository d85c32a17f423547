"""Samples a launch's contenders in rounds, so that a drifting clock favours none, and sums the samples up."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from random import Random
from statistics import fmean, median, quantiles

_HOPELESS = 1.6  # a twin that takes this many times as long gets the fewest rounds


def repeats_for(microseconds: float, sample_microseconds: float, most: int) -> int:
    """Launches in one sample, so that the events around it count for little."""
    return min(math.ceil(sample_microseconds / max(microseconds, 1)), most)


def sample_rounds(
    sample: Callable[[Sequence[int]], list[float]], contenders: Iterable[int], fewest: int, most: int, seconds: float
) -> dict[int, list[float]]:
    """`sample` times some contenders once each. The original is 0. Rounds past the fewest must fit the `seconds`."""
    samples: dict[int, list[float]] = {each: [] for each in contenders}
    order, random, started = list(samples), Random(0), time.monotonic()
    for rounds in range(1, most + 1):
        random.shuffle(order)
        for each, microseconds in zip(order, sample(order), strict=True):
            samples[each].append(max(microseconds, 1e-3))
        if rounds >= fewest:
            if (time.monotonic() - started) * (rounds + 1) / rounds > seconds:
                break
            order = [each for each in order if median(samples[each]) <= _HOPELESS * median(samples[0])]
    return samples


def noise(samples: Sequence[float]) -> float:
    """The standard error of their median if they are normal, as a fraction of it."""
    middle = median(samples)
    return math.pi / 2 * fmean(abs(each - middle) for each in samples) / math.sqrt(len(samples) - 1) / middle


def spread(samples: Sequence[float]) -> float:
    """Their interquartile range, as a fraction of their median."""
    if len(samples) < 2:
        return 0
    low, middle, high = quantiles(samples, method="inclusive")
    return (high - low) / middle
