"""The corpus's times as labels: measured speedups of its samples, on a GPU of the table.

Launches whose original is too noisy are dropped, as are twins whose output differed. For a measured card, estimates
remain only outside `_OBSERVED_WAVES`, and for twins that were not timed.
"""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from predictor.candidates import CANDIDATES
from predictor.gpus import GPUS, Gpu, resident_blocks
from predictor.query import Query
from training.errors import TrainingError
from training.estimate.labels import Estimator
from training.kernels.sample import Sample
from training.store.opening import Corpus
from training.store.times import Device, TimedLaunch, read_times

# A launch is left out where the time of its original is less certain than this.
_MOST_NOISE = 0.03
_OBSERVED_WAVES = (0.5, 256)


@dataclass(frozen=True)
class Observation:
    """One launch of one kernel."""

    query: Query
    original_ns: float
    speedups: tuple[float, ...]  # in the order of CANDIDATES; NaN where a twin was not timed


Observations = dict[str, list[Observation]]
"""By the name of the sample."""


def read_observations(corpus: Corpus, samples: Sequence[Sample], runs: Collection[str] | None = None) -> Observations:
    """From the runs with these keys, or else from all."""
    by_hash = {sample.hash: sample for sample in samples}
    found: Observations = {}
    for launch in read_times(corpus, "measured"):
        sample = by_hash.get(launch.kernel)
        if sample and (runs is None or launch.run in runs) and launch.original.noise <= _MOST_NOISE:
            found.setdefault(sample.name, []).append(_observation(sample, launch))
    return found


def could_be_observed(query: Query, is_2d: bool) -> bool:
    """Whether a campaign times launches like this one."""
    return (query.block[1] > 1) == is_2d and _OBSERVED_WAVES[0] <= query.waves <= _OBSERVED_WAVES[1]


def cards_in(observations: Observations) -> list[Gpu]:
    measured = {each.query.gpu for launches in observations.values() for each in launches}
    return [gpu for gpu in GPUS if gpu in measured]


def _card_of(device: Device) -> Gpu:
    """The table's card with the device's SMs and the most words of its name."""
    words = set(re.split(r"[ -]", device.name))
    alike = [gpu for gpu in GPUS if (gpu.sm, gpu.sm_count) == (device.sm, device.sm_count)]
    named = [gpu for gpu in alike if next(word for word in gpu.name.split() if word != "RTX") in words]
    if not named:
        raise TrainingError(f"{device.name} with {device.sm_count} SMs is not in predictor/gpus.py; add it there")
    return max(named, key=lambda gpu: len(words & set(gpu.name.split())))


def _observation(sample: Sample, launch: TimedLaunch) -> Observation:
    gpu, block, original = _card_of(launch.device), launch.shape.block[:2], launch.original.nanoseconds
    waves = math.prod(launch.shape.grid) / (gpu.sm_count * resident_blocks(gpu, math.prod(block)))
    return Observation(Estimator(sample).query(gpu, block, waves), original, tuple(map(launch.speedup, CANDIDATES)))
