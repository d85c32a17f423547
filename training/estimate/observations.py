"""A campaign's times as labels: measured speedups of the corpus's kernels, on a GPU of the table."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from predictor.candidates import CANDIDATES
from predictor.gpus import GPUS, Gpu, resident_blocks
from predictor.query import Query
from training.errors import TrainingError
from training.estimate.labels import Estimator
from training.kernels.sample import Sample
from training.measure.generated.results import Campaign, LaunchTimes, digest

# A launch is left out where two timings of its original differ by more than this.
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


def load_observations(paths: Sequence[Path], samples: Sequence[Sample]) -> Observations:
    """Those of kernels that the corpus has, with the same text, and whose twins gave the right outputs."""
    found: Observations = {}
    for path in paths:
        campaign = Campaign.load(path)
        gpu = card_of(campaign)
        for sample in samples:
            kernel = campaign.kernels.get(sample.name)
            if kernel and kernel.is_sound and kernel.digest == digest(sample.source):
                for launch in filter(_is_steady, kernel.launches):
                    found.setdefault(sample.name, []).append(_observation(sample, gpu, launch))
    return found


def could_be_observed(query: Query, is_2d: bool) -> bool:
    """Whether a campaign times launches like this one."""
    return (query.block[1] > 1) == is_2d and _OBSERVED_WAVES[0] <= query.waves <= _OBSERVED_WAVES[1]


def cards_in(observations: Observations) -> list[Gpu]:
    measured = {each.query.gpu for launches in observations.values() for each in launches}
    return [gpu for gpu in GPUS if gpu in measured]


def card_of(campaign: Campaign) -> Gpu:
    """The table's card with the campaign's SMs and the most words of its name."""
    words = set(re.split(r"[ -]", campaign.gpu))
    alike = [gpu for gpu in GPUS if (gpu.sm, gpu.sm_count) == (campaign.sm, campaign.sm_count)]
    named = [gpu for gpu in alike if next(word for word in gpu.name.split() if word != "RTX") in words]
    if not named:
        raise TrainingError(f"{campaign.gpu} with {campaign.sm_count} SMs is not in predictor/gpus.py; add it there")
    return max(named, key=lambda gpu: len(words & set(gpu.name.split())))


def _is_steady(launch: LaunchTimes) -> bool:
    return abs(launch.original_again_ns / launch.original_ns - 1) <= _MOST_NOISE


def _observation(sample: Sample, gpu: Gpu, launch: LaunchTimes) -> Observation:
    waves = math.prod(launch.grid) / (gpu.sm_count * resident_blocks(gpu, math.prod(launch.block)))
    original = (launch.original_ns + launch.original_again_ns) / 2
    return Observation(
        Estimator(sample).query(gpu, launch.block, waves),
        original,
        tuple(original / launch.twins_ns.get(name, math.nan) for name in CANDIDATES),
    )
