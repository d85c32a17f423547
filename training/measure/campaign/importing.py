"""`campaign import`: adds files of results to the corpus, all or none."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from training.errors import TrainingError
from training.measure.campaign.records import ORIGINAL, KernelTimes, Run
from training.measure.campaign.results import Results, read_results
from training.measure.campaign.summary import alarms
from training.store import times
from training.store.opening import Corpus, open_corpus, transaction
from training.store.times import Added, Device, Failure, LaunchShape, Sample, add_samples


def import_results(database: Path, paths: Sequence[Path], report: Callable[[str], None]) -> None:
    files = {path: read_results(path) for path in paths}
    with open_corpus(database) as corpus, transaction(corpus):
        lines = [line for path, results in files.items() for line in _import(corpus, path, results)]
    report("\n".join(lines))


def import_measurements(corpus: Corpus, paths: Sequence[Path]) -> set[str]:
    """For training, which takes no rehearsal. It returns the keys of the files' runs."""
    keys: set[str] = set()
    for path in paths:
        results = read_results(path)
        if any(run.kind != "measured" for run in results.runs.values()):
            raise TrainingError(f"{path} is a rehearsal: its times are the emulator's, and no GPU's")
        _add(corpus, results)
        keys.update(map(_key_of, results.runs))
    return keys


def _key_of(check: str) -> str:
    return f"campaign-{check}"


def _import(corpus: Corpus, path: Path, results: Results) -> Iterator[str]:
    if not results.kernels:
        yield f"{path} holds no results"
        return
    total = _add(corpus, results)
    kinds = " and ".join(sorted({run.kind for run in results.runs.values()}))
    hashes = {kernel.hash for _, kernel in results.kernels.values()}
    yield (
        f"{path}: {total.new} new {kinds} samples, and {total.known} that were there already; "
        f"the corpus lacks {len(total.unknown_kernels)} of its {len(hashes)} kernels"
    )
    if results.cut_bytes:
        yield f"{path}: its last line is unfinished, and was left out"
    for _, kernel in results.kernels.values():
        yield from (f"{line}{_whereabouts(corpus, kernel.hash)}" for line in alarms(kernel))


def _add(corpus: Corpus, results: Results) -> Added:
    total = Added()
    for check, run in results.runs.items():
        kernels = [kernel for owner, kernel in results.kernels.values() if owner == check]
        nvcc = run.nvcc if run.nvcc == run.bundle_nvcc else f"{run.bundle_nvcc}, assembled by {run.nvcc}"
        added = add_samples(
            corpus,
            times.Run(run.command, run.date, run.driver, nvcc, run.generator, _key_of(check)),
            Device(run.gpu, run.sm, run.sm_count),
            (sample for kernel in kernels for sample in _samples(kernel, run)),
            (failure for kernel in kernels for failure in _failures(kernel)),
        )
        total = Added(total.new + added.new, total.known + added.known, total.unknown_kernels | added.unknown_kernels)
    return total


def _samples(kernel: KernelTimes, run: Run) -> Iterator[Sample]:
    for launch in kernel.launches:
        shape = LaunchShape(launch.key, launch.grid, launch.block, launch.shared_bytes)
        for variant, time in launch.times.items():
            yield Sample(kernel.hash, shape, variant, run.kind, time.ns, time.noise, time.samples * launch.repeats)


def _failures(kernel: KernelTimes) -> Iterator[Failure]:
    if kernel.losses and not kernel.launches:
        yield Failure(kernel.hash, kernel.losses[0].value, variant=ORIGINAL)
    for variant, verdict in kernel.verdicts.items():
        if not verdict.allows_label:
            yield Failure(kernel.hash, verdict.value, variant=variant)


def _whereabouts(corpus: Corpus, kernel_hash: str) -> str:
    row = corpus.execute("SELECT name, folder, source FROM kernels WHERE hash = ?", (kernel_hash,)).fetchone()
    if not row or row["source"] is None:
        return ""
    return f"; it is '{row['name']}' in {Path(os.fsdecode(row['folder']), os.fsdecode(row['source']))}"
