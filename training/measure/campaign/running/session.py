"""One run of a bundle on one GPU."""

import os
import secrets
import signal
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from training.errors import TrainingError
from training.measure.campaign.bundle import Bundle
from training.measure.campaign.records import Run, kind_of
from training.measure.campaign.results import Journal, Results, appending, read_results
from training.measure.campaign.running.compiling import Compiler
from training.measure.campaign.running.deadline import Deadline, OutOfTime
from training.measure.campaign.running.schedule import Schedule
from training.measure.campaign.running.timer import Timer
from training.measure.campaign.summary import summary
from training.measure.generated.provenance import run_of

_SECONDS_TO_STOP = 1.0
_SECONDS_TO_ASK = 20  # each of nvidia-smi and nvcc, for its version


@dataclass(frozen=True)
class Request:
    bundle: Path
    out: Path
    seconds: float
    command: Sequence[str]
    """To record."""
    emulator: Sequence[str] = ()
    """For a rehearsal: the command that runs a program on the emulator."""
    shard: tuple[int, int] = (1, 1)
    skip: Sequence[Path] = ()
    jobs: int | None = None


def run_bundle(request: Request, report: Callable[[str], None]) -> Results:
    deadline = Deadline(request.seconds - _SECONDS_TO_STOP)
    with ExitStack() as stack:
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        bundle = stack.enter_context(closing(Bundle(request.bundle)))
        earlier = [read_results(path) for path in request.skip]
        stack.callback(_remove_if_empty, request.out, not request.out.exists())
        journal = stack.enter_context(appending(request.out))
        scratch = tempfile.TemporaryDirectory(prefix="clangpass-campaign-", ignore_cleanup_errors=True)
        compiler = Compiler(Path(stack.enter_context(scratch)), deadline)
        try:
            is_emulated = bool(request.emulator)
            program = compiler.timer(bundle.manifest.sm, is_emulated=is_emulated)
            command = [*request.emulator, str(program), str(request.shard[0] - 1)]
            timer = stack.enter_context(closing(Timer(command, deadline, is_emulated=is_emulated)))
            run = _describe(request, bundle, compiler, timer, deadline)
            keep = partial(journal.add_kernel, journal.add_run(run))
            hashes = _remaining(request, bundle, run, journal, earlier)
            report(f"{len(hashes)} kernels to {'rehearse' if is_emulated else 'time'} on {run.gpu}")
            jobs = request.jobs or max(len(os.sched_getaffinity(0)) - 1, 1)
            Schedule(bundle, compiler, timer, deadline, jobs, is_emulated, keep, report).run(hashes)
        except OutOfTime:
            report(f"The {request.seconds:g} s are up; the same command resumes.")
        return journal.results


def conclude(results: Results, report: Callable[[str], None]) -> None:
    report(summary(results))
    if count := sum(bool(kernel.alarms) for _, kernel in results.kernels.values()):
        raise TrainingError(
            f"twins of {count} of the kernels did not do what their originals do. Unless they only round otherwise, "
            "they have no label. The other results stand. `campaign import` names their sources"
        )


def _describe(request: Request, bundle: Bundle, compiler: Compiler, timer: Timer, deadline: Deadline) -> Run:
    gpu, manifest = timer.start(), bundle.manifest
    if gpu.sm < manifest.sm:
        raise TrainingError(f"{bundle.path} is for sm_{manifest.sm} or later; build it with --arch sm_{gpu.sm}")
    if request.emulator and kind_of(gpu.name) == "measured":
        raise TrainingError(f"the rehearsal reached {gpu.name}, and not the emulator")
    with timer.alone():
        empty_ns = round(1000 * timer.empty())
    provenance = asdict(
        run_of(request.command, [compiler.nvcc], manifest.commit, deadline.at_most(_SECONDS_TO_ASK * 2) / 2)
    )
    return Run(
        kind=kind_of(gpu.name),
        gpu=gpu.name,
        sm=gpu.sm,
        sm_count=gpu.sm_count,
        bundle_nvcc=manifest.nvcc,
        generator=manifest.generator,
        empty_ns=empty_ns,
        nonce=secrets.token_hex(8),
        **provenance,
    )


def _remaining(request: Request, bundle: Bundle, run: Run, journal: Journal, earlier: list[Results]) -> list[str]:
    """Shards take every nth kernel, so each begins with informative ones."""
    done = {kernel for results in (journal.results, *earlier) for kernel in results.done(run)}
    number, count = request.shard
    return [each for each in bundle.manifest.kernels[number - 1 :: count] if each not in done]


def _remove_if_empty(path: Path, is_ours: bool) -> None:
    if is_ours and path.is_file() and not path.stat().st_size:
        path.unlink()
