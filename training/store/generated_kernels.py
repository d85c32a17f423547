"""`generate`: counts generated kernels into the corpus."""

import hashlib
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from training.errors import TrainingError
from training.kernels.generator.families import generate
from training.kernels.generator.kernel import GeneratedKernel
from training.kernels.probing import probe
from training.kernels.reading.pool import in_parallel
from training.kernels.sample import Sample
from training.store.batches import GENERATED, digests, store_batch
from training.store.opening import connect, open_corpus

_BATCH_SIZE = 200
_Batch = tuple[str, str, list[GeneratedKernel]]
"""Its key, its digest and its kernels."""


def count_generated(database: Path, kernels: int, seed: int, jobs: int, report: Callable[[str], None]) -> None:
    """The first `kernels` kernels of `seed`, apart from the batches that the corpus already has."""
    generated = list(islice(generate(seed), kernels))
    batches = {f"{start:08d}": generated[start : start + _BATCH_SIZE] for start in range(0, kernels, _BATCH_SIZE)}
    with open_corpus(database, create=True) as corpus:
        known = digests(corpus, GENERATED)
    if known.keys() - batches.keys():
        raise TrainingError(f"{database} has over {kernels} generated kernels; ask for more, or use another folder")
    keyed = ((key, hashlib.sha256(repr(batch).encode()).hexdigest(), batch) for key, batch in batches.items())
    missing = [each for each in keyed if known.get(each[0]) != each[1]]
    for (key, digest, batch), samples in in_parallel(_probed, missing, jobs):
        with connect(database) as corpus:
            store_batch(corpus, GENERATED, key, digest, samples, {})
        number, refused = int(key) // _BATCH_SIZE + 1, len(batch) - len(samples)
        report(f"batch {number} of {len(batches)}: counted {len(samples)} kernels; the wrapper refused {refused}")


def _probed(batch: _Batch) -> tuple[_Batch, list[Sample]]:
    return batch, probe(batch[2])
