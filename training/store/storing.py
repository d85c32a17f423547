"""Writes what `add` finds. Each function is one transaction that decides anew, as another process may have written."""

import functools
import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass

from clangpass.tools.compiles import Compile
from clangpass.tools.harness.layout import Signature
from ir_features.traces.regions import Region
from training.kernels.launches.timed import TimingHarness
from training.kernels.reading.hashes import file_hash
from training.kernels.reading.losses import Lost
from training.kernels.reading.sightings import Sighting
from training.kernels.reading.source_file import Inputs, Reading, first_inputs
from training.store.kernels import PENDING, PROVEN
from training.store.labels import Labels
from training.store.opening import Corpus, path_value, printable, transaction
from training.store.times import LaunchShape, launch_id

IS_JOB = "(folder, source, flags) = (?, ?, ?)"


@dataclass(frozen=True)
class Task:
    job: Compile
    origin: str
    labels: Labels

    @property
    def key(self) -> tuple[str | bytes, str | bytes, str]:
        """For IS_JOB."""
        return path_value(self.job.folder), path_value(self.job.source), json.dumps(self.job.flags)


def wanted_kernels(corpus: Corpus, task: Task, inputs: Inputs, hashes: Iterable[str], harnesses: bool) -> set[str]:
    """Those that are new, whose own file is gone or has changed, or that wait for a harness from this file."""
    hash_now = functools.cache(file_hash)

    def is_wanted(kernel_hash: str) -> bool:
        query = f"SELECT inputs, harness, {IS_JOB} AS is_own FROM kernels WHERE hash = ?"
        row = corpus.execute(query, (*task.key, kernel_hash)).fetchone()
        if row and row["is_own"]:
            return json.loads(row["inputs"]) != _present(inputs) or (harnesses and row["harness"] == PENDING)
        return not row or is_stale(row["inputs"], hash_now)

    return set(filter(is_wanted, hashes))


def is_stale(inputs: str, hash_now: Callable[[str], str | None]) -> bool:
    return any(hash_now(path) != digest for path, digest in json.loads(inputs).items())


def store_reading(corpus: Corpus, task: Task, reading: Reading) -> None:
    """It replaces what was known of the file."""
    with transaction(corpus):
        file_id = _replace_file(corpus, task, reading.inputs, None)
        wanted = wanted_kernels(corpus, task, reading.inputs, reading.compiled, harnesses=False)
        for position, each in enumerate(reading.sightings):
            if each.hash in wanted:
                wanted.remove(each.hash)
                _store_kernel(corpus, task, each, reading)
            kernel_id = each.hash and _kernel_of(corpus, task, each)
            place = (file_id, position, printable(each.name), path_value(each.path), each.line)
            loss = None if kernel_id else "no-code"
            corpus.execute("INSERT INTO sightings VALUES (?, ?, ?, ?, ?, ?, ?)", (*place, kernel_id, loss))


def store_loss(corpus: Corpus, task: Task, lost: Lost) -> None:
    """A file that was read before, and is still the same, only loses the harnesses that it was compiled for."""
    with transaction(corpus):
        known = corpus.execute(f"SELECT inputs FROM files WHERE {IS_JOB} AND loss IS NULL", task.key).fetchone()
        if known and not is_stale(known["inputs"], file_hash):
            lose_harnesses(corpus, task, lost)
        else:
            _replace_file(corpus, task, first_inputs(task.job) | lost.inputs, lost)


def lose_harnesses(corpus: Corpus, task: Task, lost: Lost, kernel_hash: str | None = None) -> None:
    """That of one kernel, or all that the file still owes."""
    condition = f"{IS_JOB} AND harness = ? AND hash = coalesce(?, hash)"
    values = (lost.code, printable(lost.message), *task.key, PENDING, kernel_hash)
    corpus.execute(f"UPDATE kernels SET harness = ?, message = ? WHERE {condition}", values)


def store_harness(corpus: Corpus, task: Task, kernel_hash: str, signature: Signature, harness: TimingHarness) -> None:
    with transaction(corpus):
        query = f"SELECT id FROM kernels WHERE hash = ? AND harness = ? AND {IS_JOB}"
        if not (row := corpus.execute(query, (kernel_hash, PENDING, *task.key)).fetchone()):
            return
        state = (str(harness.loss or PROVEN), printable(harness.message) or None, _json(asdict(signature)))
        corpus.execute("UPDATE kernels SET harness = ?, message = ?, signature = ? WHERE id = ?", (*state, row["id"]))
        _store_counts(corpus, row["id"], "dynamic", harness.operation_counts)
        _store_regions(corpus, row["id"], harness.regions)
        for position, timed in enumerate(harness.launches):
            launch = timed.launch
            key = hashlib.sha256(_json(asdict(launch)).encode()).hexdigest()[:16]
            number = launch_id(corpus, row["id"], LaunchShape(key, launch.grid, launch.block, launch.shared_bytes))
            values = (position, _json(asdict(timed)), number)
            corpus.execute("UPDATE launches SET position = ?, harness = ? WHERE id = ?", values)


def relabel(corpus: Corpus, task: Task) -> None:
    """What the user names now holds for a file that was read before, and for the kernels that were taken from it."""
    labels = task.labels
    with transaction(corpus):
        if labels.origin:
            for table in ("files", "kernels"):
                corpus.execute(f"UPDATE {table} SET origin = ? WHERE {IS_JOB}", (printable(labels.origin), *task.key))
        if labels.licence:
            corpus.execute(f"UPDATE kernels SET licence = ? WHERE {IS_JOB}", (printable(labels.licence), *task.key))
        if labels.family or labels.has_family_folders:
            query = f"SELECT * FROM sightings WHERE file_id = (SELECT id FROM files WHERE {IS_JOB})"
            for each in corpus.execute(query, task.key).fetchall():
                family = printable(labels.family_of(each["name"], os.fsdecode(each["path"])) or "")
                values = (family, each["kernel_id"], *task.key)
                corpus.execute(f"UPDATE kernels SET family = ? WHERE id = ? AND {IS_JOB}", values)


def _replace_file(corpus: Corpus, task: Task, inputs: Inputs, lost: Lost | None) -> int | None:
    corpus.execute(f"DELETE FROM files WHERE {IS_JOB}", task.key)
    values = (*task.key, _json(inputs), printable(task.origin), lost and lost.code, lost and printable(lost.message))
    return corpus.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid


def _store_kernel(corpus: Corpus, task: Task, sighting: Sighting, reading: Reading) -> None:
    """One that was known keeps its times. It needs a harness anew, since its parameters may have other names."""
    compiled = reading.compiled[sighting.hash or ""]
    values = {
        "hash": sighting.hash,
        "name": printable(sighting.name),
        "origin": printable(task.origin),
        "licence": printable(task.labels.licence_of(sighting.path)),
        **dict(zip(("folder", "source", "flags"), task.key, strict=True)),
        "source_hash": reading.inputs[task.job.source],
        "inputs": _json(_present(reading.inputs)),
        "instance": compiled.instance,
        "entry": compiled.entry,
        "tokens": " ".join(compiled.tokens) or None,
        "thread_refusal": compiled.refusals.get("thread"),
        "block_refusal": compiled.refusals.get("block"),
        "harness": PENDING,
        "message": None,
        "signature": None,
    }
    corpus.execute(
        f"INSERT INTO kernels ({', '.join(values)}) VALUES ({', '.join(f':{name}' for name in values)})"
        f" ON CONFLICT (hash) DO UPDATE SET {', '.join(f'{name} = :{name}' for name in values)}",
        values,
    )
    kernel_id = _row_of(corpus, sighting)["id"]
    for table in ("features", "counts"):
        corpus.execute(f"DELETE FROM {table} WHERE kernel_id = ?", (kernel_id,))
    _store_regions(corpus, kernel_id, ())
    corpus.execute("UPDATE launches SET position = NULL WHERE kernel_id = ?", (kernel_id,))
    corpus.executemany(
        "INSERT INTO features VALUES (?, ?, ?)", [(kernel_id, *each) for each in compiled.features.items()]
    )
    _store_counts(corpus, kernel_id, "static", compiled.counts)


def _kernel_of(corpus: Corpus, task: Task, sighting: Sighting) -> int:
    """It learns from each sighting a family, if it has none, and the digest by which profiles know it."""
    row, family = _row_of(corpus, sighting), task.labels.family_of(sighting.name, sighting.path)
    if family and not row["family"]:
        corpus.execute("UPDATE kernels SET family = ? WHERE id = ?", (printable(family), row["id"]))
    alias = (sighting.digest, printable(sighting.name))
    query = (
        "SELECT id FROM digests JOIN kernels ON id = kernel_id WHERE (digest, digests.name) = (?, ?) AND source IS NULL"
    )
    if stand_in := corpus.execute(query, alias).fetchone():  # a profile came before the source
        corpus.execute("DELETE FROM digests WHERE (digest, name) = (?, ?)", alias)
        corpus.execute("UPDATE launches SET kernel_id = ? WHERE kernel_id = ?", (row["id"], stand_in["id"]))
        corpus.execute("DELETE FROM kernels WHERE id = ?", (stand_in["id"],))
    corpus.execute("INSERT OR IGNORE INTO digests VALUES (?, ?, ?)", (*alias, row["id"]))
    return int(row["id"])


def _row_of(corpus: Corpus, sighting: Sighting) -> sqlite3.Row:
    row: sqlite3.Row = corpus.execute("SELECT id, family FROM kernels WHERE hash = ?", (sighting.hash,)).fetchone()
    return row


def _store_counts(corpus: Corpus, kernel_id: int, kind: str, counts: Mapping[str, int]) -> None:
    rows = [(kernel_id, kind, name, count) for name, count in counts.items() if count]
    corpus.executemany("REPLACE INTO counts VALUES (?, ?, ?, ?)", rows)


def _store_regions(corpus: Corpus, kernel_id: int, regions: Sequence[Region]) -> None:
    corpus.execute("DELETE FROM regions WHERE kernel_id = ?", (kernel_id,))
    for position, each in enumerate(regions):
        lines = sorted([file, line, round(share, 4)] for (file, line), share in each.places.items() if line)
        row = (kernel_id, position, each.depth, each.share, each.turns, json.dumps(each.mix), json.dumps(lines))
        corpus.execute("INSERT INTO regions VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def _present(inputs: Inputs) -> dict[str, str]:
    return {path: digest for path, digest in inputs.items() if digest}


def _json(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))
