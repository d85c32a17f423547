"""`generate`: counts generated kernels into the corpus."""

import hashlib
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from training.errors import TrainingError
from training.kernels.generator.families import generate
from training.kernels.probing import probe
from training.store.batches import GENERATED, digests, store_batch
from training.store.opening import connect, open_corpus

_BATCH_SIZE = 200


def count_generated(database: Path, kernels: int, seed: int, report: Callable[[str], None]) -> None:
    """The first `kernels` kernels of `seed`, apart from the batches that the corpus already has."""
    generated = list(islice(generate(seed), kernels))
    batches = {f"{start:08d}": generated[start : start + _BATCH_SIZE] for start in range(0, kernels, _BATCH_SIZE)}
    with open_corpus(database, create=True) as corpus:
        known = digests(corpus, GENERATED)
    if known.keys() - batches.keys():
        raise TrainingError(f"{database} has over {kernels} generated kernels; ask for more, or use another folder")
    for number, (key, batch) in enumerate(batches.items(), start=1):
        if known.get(key) == (digest := hashlib.sha256(repr(batch).encode()).hexdigest()):
            continue
        samples = probe(batch)
        with connect(database) as corpus:
            store_batch(corpus, GENERATED, key, digest, samples, {})
        refused = len(batch) - len(samples)
        report(f"batch {number} of {len(batches)}: counted {len(samples)} kernels; the wrapper refused {refused}")
