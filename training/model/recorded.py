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
from training.store.samples import ORIGINAL

_MOST_NOISE = 0.05
_FASTEST = 16.0
_PAIRS = f"""
    SELECT hash, launches.*, gpus.name AS gpu, sm, sm_count, twin.variant, twin.noise, original.noise AS original_noise,
           original.nanoseconds / twin.nanoseconds AS speedup
    FROM samples AS twin JOIN samples AS original USING (launch_id, gpu_id, run_id, kind)
    JOIN launches ON launches.id = launch_id JOIN kernels ON kernels.id = kernel_id
    JOIN gpus ON gpus.id = gpu_id JOIN runs ON runs.id = run_id
    WHERE kind = ? AND generator_version = ? AND original.variant = '{ORIGINAL}' AND twin.variant != '{ORIGINAL}'
      AND tokens IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM failures
        WHERE (failures.kernel_id, failures.variant, loss) = (launches.kernel_id, twin.variant, 'differs'))
    ORDER BY hash, launches.key, gpus.name
"""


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
        rows = [row for row in corpus.execute(_PAIRS, (labels, GENERATOR_VERSION)) if row["variant"] in CANDIDATES]
        known = {each.hash: each for each in read_kernels(corpus)}
    gpus: dict[int, str] = {}
    for (sm, name), count in Counter((row["sm"], row["gpu"]) for row in rows).most_common():
        if not gpu_for(sm) or gpus.setdefault(sm, name) != name:
            cause = f"{gpus[sm]} stands for sm_{sm}" if sm in gpus else f"predictor/gpus.py has no sm_{sm}"
            report(f"left out {count} times on {name}: {cause}")
    logs: dict[str, dict[Query, dict[str, list[float]]]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for row in (each for each in rows if gpus.get(each["sm"]) == each["gpu"]):
        gpu, block = gpu_for(row["sm"]), (row["block_x"], row["block_y"] * row["block_z"])
        noise = math.hypot(row["noise"] or 0, row["original_noise"] or 0)
        if gpu and math.prod(block) <= MAX_THREADS_PER_BLOCK and (noise <= _MOST_NOISE or labels == "estimated"):
            blocks = row["grid_x"] * row["grid_y"] * row["grid_z"]
            query = Query(gpu, block, blocks / row["sm_count"] / resident_blocks(gpu, math.prod(block)))
            logs[row["hash"]][query][row["variant"]].append(math.log(row["speedup"]))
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
