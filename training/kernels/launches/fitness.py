"""Judges from a few of its blocks whether a launch is worth timing.

A thread is busy if it writes global memory, or is the first to read some place in it.
"""

import math
from dataclasses import dataclass, field

from clangpass.support.errors import UsageError
from clangpass.tools.harness.harness import Harness, Launch
from clangpass.tools.harness.layout import Signature
from ir_features.emulator.bench import OVER_BUDGET, Survey
from ir_features.emulator.rehearsal import Depth
from training.kernels.launches.duration import SECTOR_BYTES, estimated_ns
from training.kernels.launches.extents import buffer_bytes, room_for_places, touched_spans, with_counts
from training.kernels.launches.sampling import Sample, Sampler, scattered
from training.kernels.launches.timed import Loss

MAX_BYTES = 4 * 2**30
_LEAST_BUSY_SHARE = 1 / 3
_LEAST_PLACES_PER_BUSY_THREAD = 1 / 2
_STEPS_PER_SAMPLE = 60_000
_SAMPLED_BLOCKS = (2, 16)
_INVALID_CONFIGURATION = 9
_FAR = 100.0


@dataclass(frozen=True)
class Flaw:
    loss: Loss
    message: str
    factor: float = math.inf
    """By which the launch misses a limit."""


@dataclass(frozen=True)
class Fitness:
    flaws: list[Flaw]
    samples: list[Sample] = field(default_factory=list)
    """Blocks at random, which stand for the grid; then the first block, and the last."""
    touched_bytes: int = 0
    estimated_ns: int = 0
    places_per_thread: float = 0

    @property
    def distance(self) -> float:
        """From a launch that can be timed."""
        return sum(math.log(each.factor) for each in self.flaws)

    @property
    def busy_share(self) -> float:
        return self.samples[0].found.busy_threads / self.samples[0].threads


def fitness_of(sampler: Sampler, signature: Signature, harness: Harness, most_ns: int) -> Fitness:
    """Of the harness's first shape."""
    try:
        launch = harness.at(*harness.shapes()[0])
    except UsageError as error:
        return Fitness([Flaw(Loss.TOO_LARGE, str(error))])
    if path := _overflowing(signature, launch):
        return Fitness([Flaw(Loss.TOO_LARGE, f"{path} cannot hold {launch.values[path]}")])
    ends: list[Sample] = []
    for block in (math.prod(launch.grid) - 1, 0):
        ends.insert(0, sampler.run(launch, [block], Depth.COUNT))
        if ends[0].survey.fault:
            return Fitness([flaw_of(ends[0].survey)])
    least, most = _SAMPLED_BLOCKS
    count = min(max(_STEPS_PER_SAMPLE // max(each.steps for each in ends), least), most)
    sample = sampler.run(launch, scattered(launch.grid, count, seed=1), Depth.COUNT)
    if sample.survey.fault:
        return Fitness([flaw_of(sample.survey)])
    return _judge(sampler, [sample, *ends], most_ns)


def flaw_of(survey: Survey) -> Flaw:
    loss = {OVER_BUDGET: Loss.TOO_LONG, _INVALID_CONFIGURATION: Loss.TOO_LARGE}.get(survey.fault, Loss.FAULTS)
    return Flaw(loss, " ".join(survey.message.split()))


def memory_flaw(size: int) -> Flaw:
    return Flaw(Loss.TOO_LARGE, f"its buffers take {size / 2**30:.1f} GiB", size / MAX_BYTES)


def _overflowing(signature: Signature, launch: Launch) -> str | None:
    for path, slot in signature.slots.items():
        value = launch.values.get(path)
        if (
            "int" in slot.type
            and isinstance(value, int)
            and value >= 2 ** (8 * slot.size - slot.type.startswith("int"))
        ):
            return path
    return None


def _judge(sampler: Sampler, samples: list[Sample], most_ns: int) -> Fitness:
    sample, spans = samples[0], touched_spans(samples)
    launch, usages = sample.launch, sample.found.usages
    # Blocks that all touch the same places are told from others by the room that there is for them.
    places = sum(min(each.places * sample.weight, room_for_places(each, spans)) for each in usages)
    touched = min(
        sum(high - low for low, high in spans.values()),
        SECTOR_BYTES * sample.found.counts["distinct_sectors"] * sample.weight,
    )
    nanoseconds = estimated_ns(sample, touched)
    busy = sample.found.busy_threads / sample.threads
    flaws = [
        Flaw(Loss.IDLE, f"{busy:.0%} of its threads have work of their own", _LEAST_BUSY_SHARE / max(busy, 1 / _FAR)),
        Flaw(
            Loss.REDUNDANT,
            f"its {launch.threads} threads touch about {places:.0f} places between them",
            min(_LEAST_PLACES_PER_BUSY_THREAD * busy * launch.threads / max(places, 1), _FAR),
        ),
        Flaw(Loss.TOO_LONG, f"it would take an estimated {nanoseconds / 1e6:.1f} ms", nanoseconds / most_ns),
        memory_flaw(buffer_bytes(sampler.inputs, with_counts(sampler.inputs, samples, set()))),
    ]
    if sample.survey.printed:
        flaws.insert(0, Flaw(Loss.PRINTS, "its blocks call printf", _FAR))
    if not any(each.survey.changed_bytes for each in samples):
        flaws.append(Flaw(Loss.IDLE, "it changes no memory", _FAR))
    return Fitness(
        [each for each in flaws if each.factor > 1], samples, round(touched), nanoseconds, places / launch.threads
    )
