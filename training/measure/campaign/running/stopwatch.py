"""Times a launch's contenders in rounds, so that a drifting clock favours none."""

import math
import time
from collections.abc import Mapping
from random import Random
from statistics import fmean, median

from training.measure.campaign.records import Time
from training.measure.campaign.running.timer import Timer

FEWEST_ROUNDS = 3
_MOST_ROUNDS = 9
_HOPELESS = 1.6  # a twin that takes this many times as long gets the fewest rounds
_SAMPLE_MICROSECONDS = 100
_MOST_REPEATS = 8  # a round of 25 contenders must fit the GPU's queue of launches


def repeats_for(microseconds: float) -> int:
    """Launches in one sample, so that the events around it count for little."""
    return min(math.ceil(_SAMPLE_MICROSECONDS / max(microseconds, 1)), _MOST_REPEATS)


def time_rounds(timer: Timer, rough: Mapping[int, float], repeats: int, seconds: float) -> dict[int, Time]:
    """`rough` has each contender's microseconds; the original is 0. Rounds past the fewest must fit the `seconds`."""
    samples: dict[int, list[float]] = {each: [] for each in rough}
    order, random, started = list(rough), Random(0), time.monotonic()
    for rounds in range(1, _MOST_ROUNDS + 1):
        random.shuffle(order)
        expected = repeats * sum(rough[each] for each in order) / 1e6
        for each, sample in zip(order, timer.time(order, repeats, expected), strict=True):
            samples[each].append(sample)
        if rounds >= FEWEST_ROUNDS:
            if (time.monotonic() - started) * (rounds + 1) / rounds > seconds:
                break
            order = [each for each in order if median(samples[each]) <= _HOPELESS * median(samples[0])]
    return {each: _summarised(values) for each, values in samples.items()}


def _summarised(microseconds: list[float]) -> Time:
    """The median, and its standard error if the samples are normal."""
    middle = max(median(microseconds), 1e-3)
    deviation = fmean(abs(each - middle) for each in microseconds)
    error = math.pi / 2 * deviation / math.sqrt(len(microseconds) - 1)
    return Time(round(1000 * middle), round(error / middle, 4), len(microseconds))
