"""The times in a corpus database, as labels for the GPUs that a build asks about."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clangpass.records.variant import GENERATOR_VERSION
from predictor.candidates import CANDIDATES
from predictor.gpus import MAX_THREADS_PER_BLOCK, gpu_for, resident_blocks
from predictor.metadata import Labels
from predictor.query import Query
from training.errors import TrainingError
from training.estimate.labels import SLOWEST
from training.model.dataset import LabelledKernel, labelled
from training.store.kernels import read_kernels
from training.store.opening import open_corpus
from training.store.times import read_times

_MOST_NOISE = 0.05
_FASTEST = 16.0


@dataclass(frozen=True)
class Recorded:
    kernels: list[LabelledKernel]
    labels: Labels
    gpus: dict[int, str]
    """The card that stands for each architecture."""

    @property
    def description(self) -> str:
        launches = sum(len(each.queries) for each in self.kernels)
        return (
            f"{launches} launches of {len(self.kernels)} kernels, {self.labels} on {' and '.join(self.gpus.values())}"
        )


def read_recorded(database: Path, labels: Labels, report: Callable[[str], None]) -> Recorded:
    """A build asks about one card of each architecture, so the card with the most times stands for its own."""
    with open_corpus(database) as corpus:
        known = {each.hash: each for each in read_kernels(corpus) if each.tokens}
        current = (each for each in read_times(corpus, labels) if each.generator_version == GENERATOR_VERSION)
        timed = [(each, name) for each in current if each.kernel in known for name in each.twins if name in CANDIDATES]
    gpus: dict[int, str] = {}
    for (sm, name), count in Counter((each.device.sm, each.device.name) for each, _ in timed).most_common():
        if not gpu_for(sm) or gpus.setdefault(sm, name) != name:
            cause = f"{gpus[sm]} stands for sm_{sm}" if sm in gpus else f"predictor/gpus.py has no sm_{sm}"
            report(f"left out {count} times on {name}: {cause}")
    logs: dict[str, dict[Query, dict[str, list[float]]]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for launch, variant in timed:
        device, shape, twin = launch.device, launch.shape, launch.twins[variant]
        gpu, block = gpu_for(device.sm), (shape.block[0], shape.block[1] * shape.block[2])
        is_steady = math.hypot(twin.noise, launch.original.noise) <= _MOST_NOISE or labels == "estimated"
        if gpu and gpus[device.sm] == device.name and math.prod(block) <= MAX_THREADS_PER_BLOCK and is_steady:
            query = Query(gpu, block, math.prod(shape.grid) / device.sm_count / resident_blocks(gpu, math.prod(block)))
            logs[launch.kernel][query][variant].append(math.log(launch.speedup(variant)))
    kernels = []
    for name, launches in logs.items():
        kernel = known[name]
        means = [[np.mean(twins.get(each, math.nan)) for each in CANDIDATES] for twins in launches.values()]
        speedups = np.exp(means).clip(SLOWEST, _FASTEST)
        kernels.append(labelled(kernel.family or "", kernel.tokens, kernel.features or None, list(launches), speedups))
    if not kernels:
        other = "; --estimated takes those of a rehearsal" * (labels == "measured")
        raise TrainingError(f"{database} has no steady {labels} times of kernels whose source it has{other}")
    return Recorded(kernels, labels, gpus)
