"""Makes a corpus of real files: a batch for each, which is kept until the file's preprocessed text changes."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Sequence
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
from training.store.batches import BATCH_PATTERN, read_batch, write_batch

_PREFIX = "batch-real-"


def build_samples(
    folder: Path, paths: Sequence[Path], flags: list[str], report: Callable[[str], None], jobs: int | None = None
) -> None:
    """`paths` are files, folders or compilation databases. Batches of other files stay in the folder."""
    folder = folder.absolute()
    if other := [each for each in sorted(folder.glob(BATCH_PATTERN)) if not each.name.startswith(_PREFIX)]:
        raise TrainingError(f"{other[0]} holds generated kernels; real ones need a folder of their own")
    if jobs is not None and jobs < 1:
        raise TrainingError(f"the number of jobs must be at least 1, not {jobs}")
    try:
        found = [replayable(_for_counting(each)) for path in paths for each in compiles_for(path, flags)]
        runtime_library()
    except (UsageError, CannotEmulate) as error:
        raise TrainingError(str(error)) from None
    compiles = list({_batch_of(folder, each): each for each in found}.values())
    lost_files: Counter[str] = Counter()
    done = in_parallel(partial(_update, folder), compiles, jobs or len(os.sched_getaffinity(0)))
    for number, (job, outcome) in enumerate(done, 1):
        if isinstance(outcome, Lost):
            lost_files[outcome.code] += 1
        text = f"left out: {shown(outcome.summary)} [{outcome.code}]" if isinstance(outcome, Lost) else outcome
        report(f"file {number} of {len(compiles)}, {shown(job.source)}: {text}")
    _summarise(sorted(folder.glob(BATCH_PATTERN)), lost_files, report)


def _for_counting(job: Compile) -> Compile:
    return replace(job, flags=[*job.flags, f"-arch={ARCHITECTURE}"])


def _batch_of(folder: Path, job: Compile) -> Path:
    return folder / f"{_PREFIX}{hashlib.sha256(repr(job).encode()).hexdigest()[:16]}.json"


def _update(folder: Path, job: Compile) -> tuple[Compile, str | Lost]:
    """A file that is lost has no batch, so the next run tries it again."""
    path = _batch_of(folder, job)
    known = read_batch(path)["kernels"] if path.exists() else None
    with processes.supervising(), scratch_folder() as scratch:
        try:
            return job, guarded(partial(_count, job, scratch, path, known), SECONDS_PER_FILE)
        except Lost as lost:
            if lost.code != INTERRUPTED:
                path.unlink(missing_ok=True)
            return job, lost


def _count(job: Compile, scratch: Path, path: Path, known: str | None) -> str:
    file = SourceFile(job, scratch)
    if file.digest == known:
        return "counted before"
    samples, left_out = file.sample()
    write_batch(path, file.digest, samples, left_out)
    return f"counted {len(samples)} of {counted(len(samples) + len(left_out), 'kernel')}"


def _summarise(paths: list[Path], lost_files: Counter[str], report: Callable[[str], None]) -> None:
    batches = [read_batch(path) for path in paths]
    names = {sample.name for batch in batches for sample in batch["samples"]}
    reasons = Counter({name: code for batch in batches for name, code in batch["left_out"].items()}.values())
    for subject, codes in (("files", lost_files), ("kernels", reasons)):
        if codes:
            report(f"{subject} left out: {', '.join(f'{count} {code}' for code, count in codes.most_common())}")
    if not names:
        raise TrainingError("no kernel could be counted")
    report(f"estimated labels for {len(names)} of {counted(len(names) + reasons.total(), 'distinct kernel')}")
