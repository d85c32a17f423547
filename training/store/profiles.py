"""`corpus import`: the times in profiles of `clangpass tune`.

A profile has no source. Its kernel is one that `add` saw under the same name and digest, or else stands in for it, with
no tokens or counts, until `add` does.

Each trial is a run, whose grid and shared bytes are the lower bounds of the profile's ranges. A trial is left out if it
compared no twin, or shares a process with another that was imported.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from clangpass.records.profile import Entry, Profile, Trial
from clangpass.records.subject import KernelId
from clangpass.tools.harness.signatures import split_name
from predictor.gpus import is_emulator
from training.showing import counted, shown
from training.store.kernels import NO_SOURCE
from training.store.labels import UNKNOWN, default_origin, family_by_name
from training.store.opening import Corpus, open_corpus, printable, transaction
from training.store.times import ORIGINAL, Device, Kind, LaunchShape, Run, Sample, add_samples


@dataclass
class _Tally:
    new: dict[Kind, int] = field(default_factory=lambda: {"measured": 0, "estimated": 0})
    known: int = 0
    uncompared: int = 0
    overlapping: set[str] = field(default_factory=set)
    stand_ins: set[str] = field(default_factory=set)


def import_profiles(database: Path, paths: Sequence[Path]) -> None:
    """All of them or none."""
    profiles = {path: Profile.load(path) for path in paths}
    with open_corpus(database, create=True) as corpus, transaction(corpus):
        tallies = {path: _import(corpus, path, profile) for path, profile in profiles.items()}
    for path, tally in tallies.items():
        new = " and ".join(f"{count:,} {kind}" for kind, count in tally.new.items())
        print(shown(f"{path}: {new} samples are new, {tally.known:,} were known"))
        notes = {
            "kernel": (len(tally.stand_ins), "without source here; `corpus add` joins it to its times"),
            "entry's trial": (tally.uncompared, "left out, with too few launches to compare any twin"),
            "trial": (len(tally.overlapping), "left out, whose processes an earlier import counted in another"),
        }
        for noun, (count, note) in notes.items():
            print(f"  {counted(count, noun)} {note}\n" * bool(count), end="")


def _import(corpus: Corpus, path: Path, profile: Profile) -> _Tally:
    tally = _Tally()
    tally.overlapping = {
        trial for trial, processes in profile.processes.items() if not _claim(corpus, trial, processes)
    }
    origin = default_origin(path, str(path.absolute()))
    for entry in profile.entries.values():
        gpu = entry.subject.gpu
        kind: Kind = "estimated" if is_emulator(gpu.name) else "measured"
        for trial in (each for each in entry.trials if each.id not in tally.overlapping):
            if not any(trial.twins.values()):
                tally.uncompared += 1
                continue
            key = f"tune {trial.id} {trial.generator}"
            run = Run("clangpass tune", trial.date, UNKNOWN, UNKNOWN, trial.generator, key)
            samples = _samples(_kernel_hash(corpus, entry.subject.kernel, origin, tally), entry, trial, kind)
            added = add_samples(corpus, run, Device(gpu.name, gpu.sm, gpu.sm_count), samples)
            tally.new[kind] += added.new
            tally.known += added.known
    return tally


def _claim(corpus: Corpus, trial: str, processes: frozenset[str]) -> bool:
    """Two profiles may have grouped one process's times into different trials."""
    rows = [(printable(each), printable(trial)) for each in processes]
    if any(corpus.execute("SELECT 1 FROM processes WHERE process = ? AND trial != ?", row).fetchone() for row in rows):
        return False
    corpus.executemany("INSERT OR IGNORE INTO processes VALUES (?, ?)", rows)
    return True


def _kernel_hash(corpus: Corpus, kernel: KernelId, origin: str, tally: _Tally) -> str:
    digest, name = _alias(kernel)
    stand_in = f"profile-{_short_hash(digest, name)}"
    query = "SELECT hash FROM digests JOIN kernels ON id = kernel_id WHERE (digest, digests.name) = (?, ?)"
    if not (row := corpus.execute(query, (digest, name)).fetchone()):
        values = (stand_in, name, printable(origin), UNKNOWN, family_by_name(name), NO_SOURCE)
        statement = "INSERT INTO kernels (hash, name, origin, licence, family, harness) VALUES (?, ?, ?, ?, ?, ?)"
        corpus.execute(
            "INSERT INTO digests VALUES (?, ?, ?)", (digest, name, corpus.execute(statement, values).lastrowid)
        )
    found = row["hash"] if row else stand_in
    tally.stand_ins.update({found} & {stand_in})
    return found


def _samples(kernel_hash: str, entry: Entry, trial: Trial, kind: Kind) -> list[Sample]:
    """A profile keeps ratios, so a twin's time is the original's over its speedup, and its noise is the ratio's."""
    shape, nanoseconds = entry.subject.shape, trial.original_us * 1000
    key = f"tune-{_short_hash(*_alias(entry.subject.kernel), repr((shape.grid, shape.block, shape.shared)))}"
    launch = LaunchShape(key, shape.grid, shape.block, shape.shared)
    twins = [
        Sample(kernel_hash, launch, variant, kind, nanoseconds / each.speedup, each.error, each.rounds)
        for variant, each in trial.twins.items()
        if each
    ]
    return [Sample(kernel_hash, launch, ORIGINAL, kind, nanoseconds, None, max(each.repeats for each in twins)), *twins]


def _alias(kernel: KernelId) -> tuple[str, str]:
    return printable(kernel.digest), printable(split_name(printable(kernel.signature))[0])


def _short_hash(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]
