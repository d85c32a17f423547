"""A corpus of samples: a folder of batches, each a JSON file that is written whole or not at all."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from clangpass.support.files import write_atomically
from ir_features.static import FEATURES_VERSION
from training.errors import TrainingError
from training.kernels.generator.families import generate
from training.kernels.generator.kernel import GeneratedKernel
from training.kernels.probing import probe
from training.kernels.sample import Sample

CORPUS_FORMAT = 3

_BATCH_SIZE = 200
BATCH_PATTERN = "batch-*.json"


def build_corpus(folder: Path, kernels: int, seed: int, report: Callable[[str], None]) -> None:
    """Counts the first `kernels` kernels of `seed`, apart from the batches that the folder already has."""
    generated = list(islice(generate(seed), kernels))
    batches = {
        folder / f"batch-{number:04d}.json": generated[start : start + _BATCH_SIZE]
        for number, start in enumerate(range(0, kernels, _BATCH_SIZE))
    }
    if extra := sorted(set(folder.glob(BATCH_PATTERN)) - set(batches)):
        raise TrainingError(f"{extra[0]} belongs to a larger corpus; ask for more kernels, or use another folder")
    for number, (path, batch) in enumerate(batches.items(), start=1):
        if path.exists() and read_batch(path)["kernels"] == _digest(batch):
            continue
        samples = probe(batch)
        write_batch(path, _digest(batch), samples)
        refused = len(batch) - len(samples)
        report(f"batch {number} of {len(batches)}: counted {len(samples)} kernels; the wrapper refused {refused}")


def load_corpus(folder: Path) -> list[Sample]:
    paths = sorted(folder.glob(BATCH_PATTERN))
    if not paths:
        raise TrainingError(f"there is no corpus in {folder}; `clangpass-train generate` makes one")
    # Several real files may have the same kernel.
    return list({sample.name: sample for path in paths for sample in read_batch(path)["samples"]}.values())


def write_batch(path: Path, digest: str, samples: Sequence[Sample], left_out: Mapping[str, str] | None = None) -> None:
    """`digest` stands for what was counted. `left_out` has the reason for each kernel that gave no sample."""
    fields = {
        "format": CORPUS_FORMAT,
        "features_version": FEATURES_VERSION,
        "labels": "estimated",
        "kernels": digest,
        "left_out": left_out or {},
        "samples": [sample.to_json() for sample in samples],
    }
    write_atomically(path, json.dumps(fields).encode())


def read_batch(path: Path) -> dict[str, Any]:
    try:
        fields = json.loads(path.read_bytes())
        for key, ours in (("format", CORPUS_FORMAT), ("features_version", FEATURES_VERSION)):
            if fields[key] != ours:
                raise TrainingError(
                    f"{path} has {key} {fields[key]}, and this clangpass reads {ours}; delete its folder"
                )
        samples = [Sample.from_json(each) for each in fields["samples"]]
        return {"kernels": fields["kernels"], "samples": samples, "left_out": dict(fields.get("left_out", {}))}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise TrainingError(f"{path} is damaged; delete it, and generate the corpus again") from None


def _digest(kernels: Sequence[GeneratedKernel]) -> str:
    return hashlib.sha256(repr(kernels).encode()).hexdigest()
