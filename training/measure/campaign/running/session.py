"""One run on one GPU."""

import os
import secrets
import signal
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from training.errors import TrainingError
from training.measure.campaign.bundle import Bundle, Manifest, Supply
from training.measure.campaign.records import Run, kind_of
from training.measure.campaign.results import Journal, Results, appending, read_results
from training.measure.campaign.running.compiling import Compiler
from training.measure.campaign.running.schedule import Schedule
from training.measure.campaign.summary import summary
from training.measure.timer.deadline import Deadline, OutOfTime
from training.measure.timer.process import Timer
from training.measure.timer.provenance import provenance

_SECONDS_TO_STOP = 1.0
_SECONDS_TO_ASK = 20  # each of nvidia-smi and nvcc, for its version


@dataclass(frozen=True)
class Request:
    out: Path
    seconds: float
    command: Sequence[str]
    """To record."""
    emulator: Sequence[str] = ()
    """For a rehearsal: the command that runs a program on the emulator."""
    shard: tuple[int, int] = (1, 1)
    skip: Sequence[Path] = ()
    jobs: int | None = None

    @property
    def workers(self) -> int:
        return self.jobs or max(len(os.sched_getaffinity(0)) - 1, 1)


def run_bundle(path: Path, request: Request, report: Callable[[str], None]) -> Results:
    with closing(Bundle(path)) as bundle:
        return run_campaign(bundle, request, report)


def run_campaign(supply: Supply, request: Request, report: Callable[[str], None]) -> Results:
    deadline = Deadline(request.seconds - _SECONDS_TO_STOP)
    with ExitStack() as stack:
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        earlier = [read_results(path) for path in request.skip]
        stack.callback(_remove_if_empty, request.out, not request.out.exists())
        journal = stack.enter_context(appending(request.out))
        scratch = tempfile.TemporaryDirectory(prefix="clangpass-campaign-", ignore_cleanup_errors=True)
        compiler = Compiler(Path(stack.enter_context(scratch)), deadline)
        try:
            is_emulated = bool(request.emulator)
            program = compiler.timer(supply.manifest.sm, is_emulated=is_emulated)
            timer = stack.enter_context(closing(_start(request, program, deadline)))
            run = _describe(request, supply.manifest, compiler, timer, deadline)
            keep = partial(journal.add_kernel, journal.add_run(run))
            hashes = _remaining(request, supply.manifest, run, journal, earlier)
            report(f"{len(hashes)} kernels to {'rehearse' if is_emulated else 'time'} on {run.gpu}")
            with supply.loading(hashes, run.sm) as load:
                Schedule(load, compiler, timer, deadline, request.workers, is_emulated, keep, report).run(hashes)
        except OutOfTime:
            report(f"The {request.seconds:g} s are up; the same command resumes.")
        return journal.results


def conclude(results: Results, report: Callable[[str], None]) -> None:
    report(summary(results))
    if count := sum(bool(kernel.alarms) for _, kernel in results.kernels.values()):
        raise TrainingError(
            f"twins of {count} of the kernels did not do what their originals do. They "
            "have no label. The other results stand. `campaign import` names their sources"
        )


def _start(request: Request, program: Path, deadline: Deadline) -> Timer:
    try:
        return Timer([*request.emulator, str(program), str(request.shard[0] - 1)], deadline)
    except TrainingError as error:
        hint = "" if request.emulator else "; without a GPU, --rehearse tries the command on the emulator"
        raise TrainingError(f"the timer did not start: {error}{hint}") from None


def _describe(request: Request, manifest: Manifest, compiler: Compiler, timer: Timer, deadline: Deadline) -> Run:
    gpu = timer.gpu
    if request.emulator and kind_of(gpu.name) == "measured":
        raise TrainingError(f"the rehearsal reached {gpu.name}, and not the emulator")
    with timer.alone():
        empty_ns = round(1000 * timer.ask("empty"))
    return Run(
        kind=kind_of(gpu.name),
        gpu=gpu.name,
        sm=gpu.sm,
        sm_count=gpu.sm_count,
        bundle_nvcc=manifest.nvcc,
        generator=manifest.generator,
        empty_ns=empty_ns,
        nonce=secrets.token_hex(8),
        commit=manifest.commit,
        **provenance(request.command, [compiler.nvcc], deadline.at_most(_SECONDS_TO_ASK * 2) / 2),
    )


def _remaining(request: Request, manifest: Manifest, run: Run, journal: Journal, earlier: list[Results]) -> list[str]:
    """Shards take every nth kernel, so each begins with informative ones."""
    done = {kernel for results in (journal.results, *earlier) for kernel in results.done(run)}
    number, count = request.shard
    return [each for each in manifest.kernels[number - 1 :: count] if each not in done]


def _remove_if_empty(path: Path, is_ours: bool) -> None:
    if is_ours and path.is_file() and not path.stat().st_size:
        path.unlink()
