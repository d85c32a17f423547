"""Reads the corpus's kernels, each with what it takes to compile and launch it again."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from clangpass.records.variant import STRATEGIES, Strategy
from clangpass.tools.compiles import Compile
from clangpass.tools.harness.layout import Signature
from training.kernels.launches.records import signature_from_json, timing_launch_from_json
from training.kernels.launches.timed import TimingLaunch
from training.store.opening import Corpus
from training.store.times import LaunchShape

# The states of a harness. Any other is the code of a loss.
PROVEN, PENDING = "proven", "pending"
NO_SOURCE = "no-source"  # only a profile knows the kernel
COUNTED = "counted"  # the kernel is a sample's, and needs none


@dataclass(frozen=True)
class Replay:
    job: Compile
    """Its folder is absolute."""
    source_hash: str
    inputs: Mapping[str, str]
    """The SHA-256 of the source and of each of the user's headers that it includes, by absolute path."""
    entry: str
    """The kernel's name in PTX."""
    instance: str | None
    """For a template that the file does not instantiate: `scale<float>`, whose address a compile must take."""


@dataclass(frozen=True)
class ProvenLaunch:
    shape: LaunchShape
    timed: TimingLaunch


@dataclass(frozen=True)
class CorpusKernel:
    hash: str
    name: str
    origin: str
    licence: str
    family: str | None
    replay: Replay | None
    """None for a kernel that `corpus add` has not read."""
    tokens: list[str]
    legal: list[Strategy]
    features: dict[str, float]
    """The model's, with `registers`. Empty if its PTX cannot be lifted."""
    signature: Signature | None
    launches: list[ProvenLaunch]


def read_kernels(corpus: Corpus, *, only_proven: bool = False) -> Iterator[CorpusKernel]:
    """In the order of their hashes. No lock is held between two of them."""
    query = "SELECT id FROM kernels WHERE harness = ? OR NOT ? ORDER BY hash"
    for (number,) in corpus.execute(query, (PROVEN, only_proven)).fetchall():
        yield _kernel(corpus, corpus.execute("SELECT * FROM kernels WHERE id = ?", (number,)).fetchall()[0])


def _kernel(corpus: Corpus, row: sqlite3.Row) -> CorpusKernel:
    features = corpus.execute("SELECT name, value FROM features WHERE kernel_id = ?", (row["id"],))
    launches = corpus.execute(
        "SELECT * FROM launches WHERE kernel_id = ? AND position IS NOT NULL ORDER BY position", (row["id"],)
    )
    return CorpusKernel(
        hash=row["hash"],
        name=row["name"],
        origin=row["origin"],
        licence=row["licence"],
        family=row["family"],
        replay=_replay(row) if row["source"] is not None else None,
        tokens=(row["tokens"] or "").split(),
        legal=[each for each in STRATEGIES if row[f"{each}_refusal"] is None],
        features=dict(features.fetchall()),
        signature=row["signature"] and signature_from_json(json.loads(row["signature"])),
        launches=[_launch(each) for each in launches],
    )


def _replay(row: sqlite3.Row) -> Replay:
    job = Compile(os.fsdecode(row["source"]), json.loads(row["flags"]), os.fsdecode(row["folder"]))
    return Replay(job, row["source_hash"], json.loads(row["inputs"]), row["entry"], row["instance"])


def _launch(row: sqlite3.Row) -> ProvenLaunch:
    return ProvenLaunch(LaunchShape.of(row), timing_launch_from_json(json.loads(row["harness"])))
