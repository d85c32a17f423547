"""The corpus's samples: kernels with the counts of their twins. They are stored by batches, each whole or not at all.

A batch is what is counted in one go: 200 generated kernels, or a real file. It belongs to a named collection.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ir_features.static import FEATURES_VERSION
from training.decoding import decoded
from training.errors import TrainingError
from training.kernels.sample import Sample
from training.store.kernels import COUNTED
from training.store.labels import UNKNOWN
from training.store.opening import Corpus, open_corpus, printable, transaction
from training.store.times import row_id

GENERATED = "generated"
_RECORD_FORMAT = 4
_VERSION = f"{_RECORD_FORMAT}.{FEATURES_VERSION}"


def digests(corpus: Corpus, collection: str) -> dict[str, str | None]:
    """What each batch was counted from, by its key. None where it must be counted again, whatever from."""
    rows = corpus.execute("SELECT * FROM batches WHERE collection = ?", (collection,))
    return {row["key"]: row["digest"] if row["version"] == _VERSION else None for row in rows}


def store_batch(
    corpus: Corpus, collection: str, key: str, digest: str, samples: Sequence[Sample], left_out: Mapping[str, str]
) -> None:
    """It replaces the batch of that key. `left_out` has the reason for each kernel that gave no sample."""
    with transaction(corpus):
        remove_batch(corpus, collection, key)
        values = (collection, key, digest, _VERSION, json.dumps(left_out))
        batch = corpus.execute("INSERT INTO batches VALUES (NULL, ?, ?, ?, ?, ?)", values).lastrowid
        for position, each in enumerate(samples):
            labels = {"name": each.name, "origin": collection, "licence": UNKNOWN, "family": each.family}
            kernel = row_id(corpus, "kernels", {"hash": printable(each.hash)}, {**labels, "harness": COUNTED})
            row = (batch, position, kernel, json.dumps(each, default=vars))
            corpus.execute("INSERT INTO counted VALUES (?, ?, ?, ?)", row)


def remove_batch(corpus: Corpus, collection: str, key: str) -> None:
    """Its kernels stay, with their times."""
    corpus.execute("DELETE FROM batches WHERE (collection, key) = (?, ?)", (collection, key))


def left_out_of(corpus: Corpus, collection: str) -> dict[str, str]:
    rows = corpus.execute("SELECT left_out FROM batches WHERE collection = ? ORDER BY key", (collection,))
    return {name: reason for (text,) in rows for name, reason in json.loads(text).items()}


def load_samples(database: Path, collection: str = GENERATED) -> list[Sample]:
    """The list is empty if there is no such corpus or collection."""
    if not database.exists():
        return []
    with open_corpus(database) as corpus:
        if not corpus.execute("SELECT 1 FROM sqlite_master WHERE name = 'counted'").fetchone():
            return []
        query = "SELECT version, record FROM counted JOIN batches ON id = batch_id WHERE collection = ?"
        rows = corpus.execute(f"{query} ORDER BY key, position", (collection,)).fetchall()
    if other := {row["version"] for row in rows} - {_VERSION}:
        cause = f"has counts of version {min(other)}, and this clangpass reads {_VERSION}"
        raise TrainingError(f"{database} {cause}; count the {collection} kernels again")
    try:
        samples = [decoded(Sample, json.loads(row["record"])) for row in rows]
    except ValueError:
        raise TrainingError(f"{database} is damaged: a row of `counted` was altered") from None
    # Several real files may have the same kernel.
    return list({sample.name: sample for sample in samples}.values())
