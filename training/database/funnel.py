"""How many files and kernels reach each stage, and why the others do not."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from clangpass.analysis import refusals
from training.database import losses
from training.database.kernels import PROVEN
from training.database.opening import Corpus
from training.database.winners import Timings

_CAUSES = {**refusals.CAUSES, **losses.CAUSES}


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
    query = "SELECT id, thread_refusal, block_refusal, harness, message FROM kernels"
    distinct = corpus.execute(f"{query} WHERE id IN (SELECT kernel_id FROM sightings) ORDER BY hash").fetchall()
    legal = [row for row in distinct if not (row["thread_refusal"] and row["block_refusal"])]
    examples = {row["harness"]: row["message"] for row in legal if row["message"]}
    kernel_stages = [
        Stage("kernels seen", len(seen)),
        _stage("with code", seen),
        _stage("distinct", [None] * len(distinct) + ["duplicate"] * (seen.count(None) - len(distinct))),
        _stage("legal to coarsen", (row["thread_refusal"] and row["block_refusal"] for row in distinct)),
        _stage("with a harness", (None if row["harness"] == PROVEN else row["harness"] for row in legal), examples),
    ]
    ready = [row["id"] for row in legal if row["harness"] == PROVEN]
    return Funnel(file_stages, kernel_stages, [_timed(corpus, ready, group) for group in groups])


def _timed(corpus: Corpus, ready: list[int], group: Timings) -> Stage:
    rows = corpus.execute("SELECT * FROM failures WHERE gpu_id = ? ORDER BY run_id", (group.gpu_id,)).fetchall()
    failed, examples = {row["kernel_id"]: row["loss"] for row in rows}, {row["loss"]: row["message"] for row in rows}
    fates = (None if each in group.winners else failed.get(each, "not-timed") for each in ready)
    return _stage(group.title, fates, examples, is_explained=False)


def _stage(
    name: str, fates: Iterable[str | None], examples: dict[str, str] | None = None, *, is_explained: bool = True
) -> Stage:
    """A fate of None passes. A run's codes are its own, and mean something else than ours of the same name."""
    counts = Counter(fates)
    lost = sorted(((code, count) for code, count in counts.items() if code), key=lambda each: (-each[1], each[0]))

    def cause(code: str) -> str:
        example = ((examples or {}).get(code) or "").partition("\n")[0]
        known = _CAUSES.get(code) if is_explained or not example else None
        return known or (example and f"such as: {example[:90]}")

    return Stage(name, counts[None], [Loss(code, count, cause(code)) for code, count in lost])
