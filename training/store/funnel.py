"""How many files and kernels reach each stage, and why the others do not."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from clangpass.records import refusals
from clangpass.tools.corpus.winners import Timings
from training.kernels.reading.losses import HARNESS_CAUSES, READING_CAUSES
from training.store.kernels import PROVEN
from training.store.opening import Corpus
from training.store.times import ORIGINAL


@dataclass(frozen=True)
class Loss:
    code: str
    count: int
    cause: str


@dataclass(frozen=True)
class Stage:
    name: str
    count: int
    losses: list[Loss] = field(default_factory=list)
    """Since the stage before, the largest first."""


@dataclass(frozen=True)
class Funnel:
    files: list[Stage]
    kernels: list[Stage]
    timed: list[Stage]
    """For each GPU and kind of time. Each follows the last stage of `kernels`."""


def funnel(corpus: Corpus, groups: list[Timings]) -> Funnel:
    files = corpus.execute("SELECT loss, EXISTS (SELECT 1 FROM sightings WHERE file_id = id) FROM files").fetchall()
    file_stages = [
        Stage("files", len(files)),
        _stage("read", (loss for loss, _ in files)),
        _stage("with kernels", (None if has_kernels else "no-kernels" for loss, has_kernels in files if not loss)),
    ]
    seen = [loss for (loss,) in corpus.execute("SELECT loss FROM sightings")]
    query = "SELECT id, thread_refusal, block_refusal, harness FROM kernels"
    distinct = corpus.execute(f"{query} WHERE id IN (SELECT kernel_id FROM sightings)").fetchall()
    refused = [row["thread_refusal"] and row["block_refusal"] for row in distinct]
    legal = {row["id"]: row["harness"] for row, refusal in zip(distinct, refused, strict=True) if not refusal}
    lacks = (None if harness == PROVEN else harness for harness in legal.values())
    kernel_stages = [
        Stage("kernels seen", len(seen)),
        _stage("with code", seen),
        _stage("distinct", [None] * len(distinct) + ["duplicate"] * (seen.count(None) - len(distinct))),
        _stage("legal to coarsen", refused, refusals.CAUSES),
        _stage("with a harness", lacks, {**READING_CAUSES, **HARNESS_CAUSES}),
    ]
    ready = [kernel for kernel, harness in legal.items() if harness == PROVEN]
    return Funnel(file_stages, kernel_stages, [_timed(corpus, ready, group) for group in groups])


def _timed(corpus: Corpus, ready: list[int], group: Timings) -> Stage:
    """The latest failure counts, and the original's before a twin's."""
    query = "SELECT kernel_id, loss FROM failures WHERE gpu_id = ? ORDER BY run_id, variant = ?"
    failed = dict(corpus.execute(query, (group.gpu_id, ORIGINAL)).fetchall())
    causes = dict.fromkeys(failed.values(), "a run reported this of it, or of its twins")
    fates = (None if each in group.winners else failed.get(each, "not-timed") for each in ready)
    return _stage(group.title, fates, {**causes, "not-timed": "no run has timed a twin of it"})


def _stage(name: str, fates: Iterable[str | None], causes: Mapping[str, str] = READING_CAUSES) -> Stage:
    """A fate of None passes."""
    counts = Counter(fates)
    losses = [Loss(code, count, causes.get(code, "")) for code, count in counts.items() if code]
    return Stage(name, counts[None], sorted(losses, key=lambda each: (-each.count, each.code)))
