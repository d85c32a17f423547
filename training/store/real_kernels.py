"""`evaluate-real`: counts real files into the corpus. A file's batch is kept until its preprocessed text changes."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from clangpass.support import processes
from clangpass.support.errors import UsageError
from clangpass.tools.compiles import Compile, compiles_for
from ir_features.emulator.runtime_build import runtime_library
from ir_features.errors import CannotEmulate
from training.errors import TrainingError
from training.kernels.counting import ARCHITECTURE
from training.kernels.reading.jobs import replayable
from training.kernels.reading.losses import INTERRUPTED, Lost, guarded
from training.kernels.reading.pool import in_parallel, scratch_folder
from training.kernels.real.one_file import SECONDS_PER_FILE, SourceFile
from training.showing import counted, shown
from training.store.batches import digests, left_out_of, load_samples, remove_batch, store_batch
from training.store.opening import connect, open_corpus


def count_real(
    database: Path, collection: str, paths: Sequence[Path], flags: list[str], report: Callable[[str], None]
) -> None:
    """`paths` are files, folders or compilation databases. Batches of other files stay in the collection."""
    try:
        found = [replayable(_for_counting(each)) for path in paths for each in compiles_for(path, flags)]
        runtime_library()
    except (UsageError, CannotEmulate) as error:
        raise TrainingError(str(error)) from None
    compiles = list({_key_of(each): each for each in found}.values())
    with open_corpus(database, create=True) as corpus:
        update = partial(_update, database.absolute(), collection, digests(corpus, collection))
    lost_files: Counter[str] = Counter()
    done = in_parallel(update, compiles, len(os.sched_getaffinity(0)))
    for number, (job, outcome) in enumerate(done, 1):
        if isinstance(outcome, Lost):
            lost_files[outcome.code] += 1
        text = f"left out: {shown(outcome.summary)} [{outcome.code}]" if isinstance(outcome, Lost) else outcome
        report(f"file {number} of {len(compiles)}, {shown(job.source)}: {text}")
    _summarise(database, collection, lost_files, report)


def _for_counting(job: Compile) -> Compile:
    return replace(job, flags=[*job.flags, f"-arch={ARCHITECTURE}"])


def _key_of(job: Compile) -> str:
    return hashlib.sha256(repr(job).encode()).hexdigest()[:16]


def _update(
    database: Path, collection: str, known: Mapping[str, str | None], job: Compile
) -> tuple[Compile, str | Lost]:
    """A file that is lost has no batch, so the next run tries it again."""
    key = _key_of(job)

    def count(scratch: Path) -> str:
        file = SourceFile(job, scratch)
        if file.digest == known.get(key):
            return "counted before"
        samples, left_out = file.sample()
        with connect(database) as corpus:
            store_batch(corpus, collection, key, file.digest, samples, left_out)
        return f"counted {len(samples)} of {counted(len(samples) + len(left_out), 'kernel')}"

    with processes.supervising(), scratch_folder() as scratch:
        try:
            return job, guarded(partial(count, scratch), SECONDS_PER_FILE)
        except Lost as lost:
            if lost.code != INTERRUPTED:
                with connect(database) as corpus:
                    remove_batch(corpus, collection, key)
            return job, lost


def _summarise(database: Path, collection: str, lost_files: Counter[str], report: Callable[[str], None]) -> None:
    names = {sample.name for sample in load_samples(database, collection)}
    with connect(database) as corpus:
        reasons = Counter(left_out_of(corpus, collection).values())
    for subject, codes in (("files", lost_files), ("kernels", reasons)):
        if codes:
            report(f"{subject} left out: {', '.join(f'{count} {code}' for code, count in codes.most_common())}")
    if not names:
        raise TrainingError("no kernel could be counted")
    report(f"estimated labels for {len(names)} of {counted(len(names) + reasons.total(), 'distinct kernel')}")
