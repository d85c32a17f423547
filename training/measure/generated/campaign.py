"""Builds batches of kernels on all cores while the GPU times earlier ones, until the kernels or the seconds run out."""

import os
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from training.errors import TrainingError
from training.kernels.generator.kernel import GeneratedKernel
from training.measure.generated.building import Builder
from training.measure.generated.plan import FULL, REHEARSAL, Plan, plan
from training.measure.generated.process import Timer
from training.measure.generated.provenance import Run
from training.measure.generated.results import Campaign, KernelTimes, digest
from training.measure.generated.supervision import TimerFailed
from training.measure.generated.timing import differing_twins, time_kernel

_BATCH_SIZES = {False: 10, True: 4}  # by is_2d: a 2D kernel has twice the twins, and longer ones
_SECONDS_BETWEEN_SAVES = 10
_MOST_FAILURES_IN_A_ROW = 12


@dataclass(frozen=True)
class Request:
    kernels: Sequence[GeneratedKernel]
    seed: int
    seconds: float
    out: Path
    is_rehearsal: bool
    run: Run


@dataclass(frozen=True)
class _Batch:
    kernels: Sequence[GeneratedKernel]
    is_recheck: bool = False  # of outputs only, without fused multiply-adds


def measure(request: Request, report: Callable[[str], None]) -> Campaign:
    deadline = time.monotonic() + request.seconds
    earlier = Campaign.load(request.out, allows_rehearsal=True) if request.out.exists() else None
    with tempfile.TemporaryDirectory(prefix="clangpass-measure-") as folder:
        builder = Builder(Path(folder))
        memory = (REHEARSAL if request.is_rehearsal else FULL).memory
        with closing(Timer(builder.timer(), memory, is_emulated=request.is_rehearsal)) as timer:
            campaign = _open(request, timer, earlier)
            campaign.save(request.out)
            try:
                _Scheduler(request, campaign, builder, timer, report).run(deadline)
            finally:
                campaign.save(request.out)
    return campaign


def _open(request: Request, timer: Timer, earlier: Campaign | None) -> Campaign:
    try:
        gpu = timer.describe()
    except TimerFailed as error:
        raise TrainingError(f"{error}; without a GPU, --rehearse tries the command on the emulator") from None
    campaign = Campaign(gpu["name"], gpu["sm"], gpu["sm_count"], request.seed)
    if earlier and (earlier.gpu, earlier.seed) != (campaign.gpu, campaign.seed):
        raise TrainingError(f"{request.out} holds times of seed {earlier.seed} on {earlier.gpu}; name another file")
    campaign = earlier or campaign
    campaign.runs.append(request.run)
    return campaign


class _Scheduler:
    def __init__(
        self, request: Request, campaign: Campaign, builder: Builder, timer: Timer, report: Callable[[str], None]
    ) -> None:
        self._request, self._campaign, self._builder, self._timer = request, campaign, builder, timer
        self._report = report
        done = campaign.kernels
        unchecked = [each for each in request.kernels if each.name in done and done[each.name].awaits_recheck]
        self._waiting = deque(_batches(unchecked, is_recheck=True))
        self._waiting += _batches([each for each in request.kernels if each.name not in done], is_recheck=False)
        self._failures_in_a_row = 0

    def run(self, deadline: float) -> None:
        workers = max(1, len(os.sched_getaffinity(0)) - 1)
        building: dict[Future[tuple[Path, list[Plan]]], _Batch] = {}
        started = saved = time.monotonic()
        idle = 0.0
        pool = ThreadPoolExecutor(workers)
        try:
            while (self._waiting or building) and (now := time.monotonic()) < deadline:
                while self._waiting and len(building) < workers + 2:
                    batch = self._waiting.popleft()
                    building[pool.submit(self._build, batch)] = batch
                done, _ = wait(building, deadline - now, FIRST_COMPLETED)
                idle += time.monotonic() - now
                if future := next((each for each in building if each in done), None):
                    self._finish(building.pop(future), future, deadline)
                if now - saved > _SECONDS_BETWEEN_SAVES:
                    saved = now
                    self._campaign.save(self._request.out)
                    count = len(self._campaign.kernels)
                    self._report(f"{now - started:.0f} s: {count} kernels; {idle:.0f} s spent waiting for builds")
            self._campaign.save(self._request.out)
        finally:
            pool.shutdown(cancel_futures=True)

    def _build(self, batch: _Batch) -> tuple[Path, list[Plan]]:
        plans = [plan(each, FULL if self._campaign.kind == "measured" else REHEARSAL) for each in batch.kernels]
        compiled = [each.compiled for each in plans]
        return self._builder.library(compiled, self._campaign.sm, fuses=not batch.is_recheck), plans

    def _finish(self, batch: _Batch, built: Future[tuple[Path, list[Plan]]], deadline: float) -> None:
        try:
            library, plans = built.result()
        except TrainingError as error:
            if len(batch.kernels) == 1:
                self._fail(batch.kernels[0], error)
            else:
                self._waiting.extendleft(_Batch([each], batch.is_recheck) for each in batch.kernels)
            return
        unchecked = []
        for position, each in enumerate(plans):
            if time.monotonic() > deadline:
                break
            try:
                if self._run(library, position, each, batch.is_recheck).awaits_recheck:
                    unchecked.append(each.kernel)
                self._failures_in_a_row = 0
            except TimerFailed as error:
                self._fail(each.kernel, error)
        self._waiting.extendleft(_batches(unchecked, is_recheck=True))
        library.unlink()

    def _run(self, library: Path, position: int, plan: Plan, is_recheck: bool) -> KernelTimes:
        kernels, name = self._campaign.kernels, plan.kernel.name
        if not is_recheck:
            kernels[name] = time_kernel(self._timer, library, position, plan)
        elif twins := differing_twins(self._timer, library, position, plan, len(kernels[name].launches)):
            kernels[name].differing_unfused = twins
            self._report(f"{name}: WRONG OUTPUT from {' '.join(twins)}\n{plan.compiled.definition}")
        else:
            kernels[name].differing_unfused = []
        return kernels[name]

    def _fail(self, kernel: GeneratedKernel, error: TrainingError) -> None:
        result = self._campaign.kernels.setdefault(kernel.name, KernelTimes(kernel.name, digest(kernel.text)))
        result.failure = str(error)
        self._report(f"{kernel.name} failed: {error}")
        self._failures_in_a_row += 1
        if self._failures_in_a_row == _MOST_FAILURES_IN_A_ROW:
            raise TrainingError(f"{_MOST_FAILURES_IN_A_ROW} kernels in a row failed, the last with: {error}")


def _batches(kernels: Sequence[GeneratedKernel], *, is_recheck: bool) -> Iterator[_Batch]:
    """In about the kernels' order, so that a campaign that is cut short is still a fair sample."""
    filling: dict[bool, list[GeneratedKernel]] = {False: [], True: []}
    for kernel in kernels:
        filling[kernel.is_2d].append(kernel)
        if len(filling[kernel.is_2d]) == _BATCH_SIZES[kernel.is_2d]:
            yield _Batch(filling[kernel.is_2d], is_recheck)
            filling[kernel.is_2d] = []
    yield from (_Batch(rest, is_recheck) for rest in filling.values() if rest)
