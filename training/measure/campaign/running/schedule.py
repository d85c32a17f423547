"""Keeps the cores assembling and the GPU timing, in the bundle's order, until the kernels or the seconds run out."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path

from training.errors import TrainingError
from training.measure.campaign.bundle import Bundle
from training.measure.campaign.records import KernelTimes, Loss
from training.measure.campaign.running.compiling import CompileFailed, Compiler
from training.measure.campaign.running.deadline import Deadline
from training.measure.campaign.running.shapes import rehearsed
from training.measure.campaign.running.timer import Timer
from training.measure.campaign.running.trial import LONGEST_MICROSECONDS, Trial
from training.measure.campaign.summary import alarms

_LIBRARIES_AHEAD = 4  # for each core
_FEWEST_SECONDS_PER_KERNEL = 0.4
_SHARE_OF_THE_BUDGET = 0.8  # the rest is for loading, rechecks and restarts
_EMULATOR_SLOWDOWN = 100
_SECONDS_BETWEEN_REPORTS = 30
_MOST_FAILURES_IN_A_ROW = 12


@dataclass(frozen=True)
class Schedule:
    bundle: Bundle
    compiler: Compiler
    timer: Timer
    deadline: Deadline
    jobs: int
    is_rehearsal: bool
    keep: Callable[[KernelTimes], None]
    report: Callable[[str], None]

    def run(self, hashes: Sequence[str]) -> None:
        """Raises OutOfTime. A kernel that the deadline cuts is not kept."""
        waiting, progress = deque(hashes), _Progress(len(hashes), self.report)
        building: dict[Future[Path], Trial] = {}
        pool, recheck_pool = ThreadPoolExecutor(self.jobs), ThreadPoolExecutor(self.jobs)
        try:
            while waiting or building:
                while waiting and len(building) < _LIBRARIES_AHEAD * self.jobs:
                    trial = self._trial(waiting.popleft())
                    building[pool.submit(self._assemble, trial)] = trial
                started = time.monotonic()
                done = wait(building, self.deadline.at_most(_SECONDS_BETWEEN_REPORTS), FIRST_COMPLETED).done
                progress.idle += time.monotonic() - started
                if future := next((each for each in building if each in done), None):
                    trial = building.pop(future)
                    self._advance(trial, future, progress.total - progress.done)
                    if trial.suspects:  # ahead of the others, so that few finished times wait in memory
                        building = {recheck_pool.submit(self._assemble, trial): trial, **building}
                    else:
                        self.keep(trial.result)
                        progress.count(trial.result)
                progress.tell()
        finally:
            self.compiler.close()
            for each in (pool, recheck_pool):
                each.shutdown(cancel_futures=True)

    def _trial(self, kernel_hash: str) -> Trial:
        kernel, longest = self.bundle.kernel(kernel_hash), LONGEST_MICROSECONDS
        if self.is_rehearsal:
            kernel, longest = replace(kernel, launches=(rehearsed(kernel.launches),)), longest * _EMULATOR_SLOWDOWN
        return Trial(kernel, self.timer, longest, self.report)

    def _assemble(self, trial: Trial) -> Path:
        kernel, ptx = trial.kernel, self.bundle.ptx(trial.kernel.hash)
        return self.compiler.library(
            kernel.hash, ptx, kernel.assembler_flags, self.timer.gpu.sm, fuses=not trial.suspects
        )

    def _advance(self, trial: Trial, built: Future[Path], kernels_left: int) -> None:
        try:
            library = built.result()
        except CompileFailed as error:
            self.report(f"kernel {trial.kernel.hash}: {error}")
            trial.give_up(Loss.NO_COMPILE)
            return
        with self.timer.alone():
            if trial.suspects:
                trial.recheck(library)
            else:
                share = 0 if self.is_rehearsal else _SHARE_OF_THE_BUDGET * self.deadline.left / kernels_left
                trial.measure(library, max(share, _FEWEST_SECONDS_PER_KERNEL))
        library.unlink()


class _Progress:
    def __init__(self, total: int, report: Callable[[str], None]) -> None:
        self.total, self.done, self.idle = total, 0, 0.0
        self._report, self._failures_in_a_row = report, 0
        self._started = self._told = time.monotonic()

    def count(self, kernel: KernelTimes) -> None:
        self.done += 1
        for line in alarms(kernel):
            self._report(line)
        self._failures_in_a_row = 0 if kernel.is_final else self._failures_in_a_row + 1
        if self._failures_in_a_row == _MOST_FAILURES_IN_A_ROW:
            raise TrainingError(f"{_MOST_FAILURES_IN_A_ROW} kernels in a row failed, for the causes above")

    def tell(self) -> None:
        if (now := time.monotonic()) - self._told >= _SECONDS_BETWEEN_REPORTS:
            self._told = now
            waited = f"the GPU waited {self.idle:.0f} s for nvcc"
            self._report(f"{now - self._started:.0f} s: {self.done} of {self.total} kernels; {waited}")
