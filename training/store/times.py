"""Adds the times of one run on one GPU, and reads them back. Adding them again changes nothing."""

import hashlib
import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple

from clangpass.records.variant import GENERATOR_VERSION, Variant
from clangpass.support.errors import UsageError
from clangpass.tools.harness.harness import Dim
from predictor.gpus import is_emulator
from training.errors import TrainingError
from training.store.opening import Corpus, printable, transaction

Kind = Literal["measured", "estimated"]
ORIGINAL = "original"

_TIMES = """
    SELECT launches.*, hash, gpu_id, gpu, sm, sm_count, runs.key AS run, generator_version, variant, nanoseconds, noise
    FROM samples JOIN launches ON launches.id = launch_id JOIN kernels ON kernels.id = kernel_id
    JOIN gpus ON gpus.id = gpu_id JOIN runs ON runs.id = run_id
    WHERE kind = ? AND NOT EXISTS (
      SELECT 1 FROM failures
      WHERE (failures.kernel_id, failures.variant) = (launches.kernel_id, samples.variant)
        AND failures.variant != 'original' AND (loss IN ('differs', 'wrong') OR failures.gpu_id = samples.gpu_id))
    ORDER BY hash, run_id, gpu_id, launches.key"""


@dataclass(frozen=True)
class Device:
    name: str
    sm: int
    sm_count: int


@dataclass(frozen=True)
class Run:
    """Times are only compared within one run."""

    command: str
    date: str
    driver: str
    nvcc: str
    generator_version: int = GENERATOR_VERSION
    key: str = ""
    """What tells it from other runs, if not the fields above."""


@dataclass(frozen=True)
class LaunchShape:
    key: str
    """Tells a kernel's launches apart. That of a harness's launch hashes its arguments."""
    grid: Dim
    block: Dim
    shared_bytes: int = 0

    @classmethod
    def of(cls, row: sqlite3.Row) -> "LaunchShape":
        grid, block = ((row[f"{name}_x"], row[f"{name}_y"], row[f"{name}_z"]) for name in ("grid", "block"))
        return cls(row["key"], grid, block, row["shared_bytes"])


@dataclass(frozen=True)
class Sample:
    kernel: str
    """Its hash."""
    launch: LaunchShape
    variant: str
    """ORIGINAL, or one such as `thread:4`."""
    kind: Kind
    nanoseconds: float
    noise: float | None = None
    """The uncertainty of `nanoseconds`, as a fraction of it."""
    repeats: int = 1


@dataclass(frozen=True)
class Failure:
    """Why a kernel, or one twin of it, got no time."""

    kernel: str
    loss: str
    """A short code, such as `fault`, `hang` or `differs`."""
    message: str = ""
    variant: str = ORIGINAL


@dataclass
class Added:
    new: int = 0
    known: int = 0
    """Samples that were there already. One with more repeats replaces its earlier self."""
    unknown_kernels: set[str] = field(default_factory=set)
    """The corpus lacks these, so their samples were left out."""


class Time(NamedTuple):
    nanoseconds: float
    noise: float


class TimedLaunch(NamedTuple):
    """One launch in one run."""

    kernel: str
    shape: LaunchShape
    device: Device
    kind: Kind
    run: str
    """Its key."""
    generator_version: int
    original: Time
    twins: dict[str, Time]

    def speedup(self, variant: str) -> float:
        """NaN for a twin that has no time."""
        return self.original.nanoseconds / self.twins[variant].nanoseconds if variant in self.twins else math.nan


def read_times(corpus: Corpus, kind: Kind) -> Iterator[TimedLaunch]:
    """By kernel, run and launch. A twin whose output differed in any run, or that failed on that GPU, is left out."""
    for _, group in groupby(corpus.execute(_TIMES, (kind,)), lambda row: (row["id"], row["run"], row["gpu_id"])):
        rows = list(group)
        row, times = rows[0], {each["variant"]: Time(each["nanoseconds"], each["noise"] or 0) for each in rows}
        if original := times.pop(ORIGINAL, None):
            where = LaunchShape.of(row), Device(row["gpu"], row["sm"], row["sm_count"]), kind
            yield TimedLaunch(row["hash"], *where, row["run"], row["generator_version"], original, times)


def add_samples(
    corpus: Corpus, run: Run, device: Device, samples: Iterable[Sample], failures: Iterable[Failure] = ()
) -> Added:
    """In one transaction: a bad sample leaves the corpus as it was."""
    added = Added()
    with transaction(corpus):
        key = run.key or hashlib.sha256(json.dumps(asdict(run)).encode()).hexdigest()[:32]
        run_id = row_id(corpus, "runs", {"key": key}, asdict(run))
        gpu_id = row_id(corpus, "gpus", asdict(device), {})
        for sample in samples:
            _check(sample, device)
            if kernel_id := _kernel_id(corpus, sample.kernel, added):
                where = (launch_id(corpus, kernel_id, sample.launch), gpu_id, run_id)
                is_new = _store(corpus, where, device, sample)
                added.new, added.known = added.new + is_new, added.known + (not is_new)
        for each in failures:
            if kernel_id := _kernel_id(corpus, each.kernel, added):
                row = (kernel_id, gpu_id, run_id, _spelling(each.variant), each.loss, printable(each.message))
                corpus.execute("INSERT OR REPLACE INTO failures VALUES (?, ?, ?, ?, ?, ?)", row)
    return added


def launch_id(corpus: Corpus, kernel_id: int, shape: LaunchShape) -> int:
    """Adds the launch if it is new."""
    sizes = {f"{name}_{'xyz'[axis]}": getattr(shape, name)[axis] for name in ("grid", "block") for axis in range(3)}
    key = {"kernel_id": kernel_id, "key": shape.key}
    return row_id(corpus, "launches", key, {**sizes, "shared_bytes": shape.shared_bytes})


def row_id(corpus: Corpus, table: str, key: Mapping[str, object], rest: Mapping[str, object]) -> int:
    """Adds the row if none has that key."""
    values = {name: printable(each) if isinstance(each, str) else each for name, each in {**rest, **key}.items()}
    query = f"SELECT id FROM {table} WHERE {' AND '.join(f'{name} = :{name}' for name in key)}"
    if row := corpus.execute(query, values).fetchone():
        return int(row[0])
    statement = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join(f':{name}' for name in values)})"
    return corpus.execute(statement, values).lastrowid or 0


def _kernel_id(corpus: Corpus, kernel_hash: str, added: Added) -> int | None:
    if row := corpus.execute("SELECT id FROM kernels WHERE hash = ?", (kernel_hash,)).fetchone():
        return int(row[0])
    added.unknown_kernels.add(kernel_hash)
    return None


def _check(sample: Sample, device: Device) -> None:
    if sample.kind == "measured" and is_emulator(device.name):
        raise TrainingError(f"the times of '{device.name}' are estimates, and cannot be stored as measured")
    if not (0 < sample.nanoseconds < math.inf and 0 <= (sample.noise or 0) < math.inf and sample.repeats > 0):
        figures = f"{sample.nanoseconds} ns with a noise of {sample.noise} in {sample.repeats} repeats"
        raise TrainingError(f"{sample.variant} of kernel {sample.kernel} cannot have taken {figures}")


def _store(corpus: Corpus, where: tuple[int, int, int], device: Device, sample: Sample) -> bool:
    """Whether it is new."""
    key = (*where, sample.kind, _spelling(sample.variant))
    query = "SELECT repeats FROM samples WHERE (launch_id, gpu_id, run_id, kind, variant) = (?, ?, ?, ?, ?)"
    known = corpus.execute(query, key).fetchone()
    if not known or known["repeats"] < sample.repeats:
        corpus.execute(
            "REPLACE INTO samples (launch_id, gpu_id, run_id, kind, variant, gpu, nanoseconds, noise, repeats)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*key, printable(device.name), sample.nanoseconds, sample.noise, sample.repeats),
        )
    return not known


def _spelling(variant: str) -> str:
    try:
        return variant if variant == ORIGINAL else str(Variant.parse(variant))
    except UsageError as error:
        raise TrainingError(str(error)) from None
