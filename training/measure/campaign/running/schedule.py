"""Keeps the cores assembling and the GPU timing, in the kernels' order, until the kernels or the seconds run out."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path

from training.errors import TrainingError
from training.measure.campaign.bundle import Kernel, Loader
from training.measure.campaign.records import KernelTimes
from training.measure.campaign.running.compiling import CompileFailed, Compiler
from training.measure.campaign.running.shapes import rehearsed
from training.measure.campaign.running.trial import LONGEST_MICROSECONDS, Trial
from training.measure.campaign.summary import alarms
from training.measure.timer.deadline import Deadline
from training.measure.timer.process import Timer

_LIBRARIES_AHEAD = 4  # for each core
_FEWEST_SECONDS_PER_KERNEL = 0.4
_SHARE_OF_THE_BUDGET = 0.8  # the rest is for loading and restarts
_EMULATOR_SLOWDOWN = 100
_SECONDS_BETWEEN_REPORTS = 30
_MOST_FAILURES_IN_A_ROW = 12


@dataclass(frozen=True)
class Schedule:
    load: Loader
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
        building: dict[Future[tuple[Kernel, Path]], str] = {}
        pool = ThreadPoolExecutor(self.jobs)
        try:
            while waiting or building:
                while waiting and len(building) < _LIBRARIES_AHEAD * self.jobs:
                    kernel_hash = waiting.popleft()
                    building[pool.submit(self._assemble, kernel_hash)] = kernel_hash
                started = time.monotonic()
                done = wait(building, self.deadline.at_most(_SECONDS_BETWEEN_REPORTS), FIRST_COMPLETED).done
                progress.idle += time.monotonic() - started
                if future := next((each for each in building if each in done), None):
                    result = self._measure(building.pop(future), future, progress.total - progress.done)
                    self.keep(result)
                    progress.count(result)
                progress.tell()
        finally:
            self.compiler.close()
            pool.shutdown(wait=False, cancel_futures=True)  # a thread may be waiting for `load`

    def _assemble(self, kernel_hash: str) -> tuple[Kernel, Path]:
        kernel, ptx = self.load(kernel_hash)
        return kernel, self.compiler.library(kernel_hash, ptx, kernel.assembler_flags, self.timer.gpu.sm)

    def _measure(self, kernel_hash: str, built: Future[tuple[Kernel, Path]], kernels_left: int) -> KernelTimes:
        try:
            kernel, library = built.result()
        except CompileFailed as error:
            self.report(f"kernel {kernel_hash}: {error}")
            return KernelTimes(kernel_hash, losses=[error.loss])
        longest, share = LONGEST_MICROSECONDS, _SHARE_OF_THE_BUDGET * self.deadline.left / kernels_left
        if self.is_rehearsal:
            kernel = replace(kernel, launches=(rehearsed(kernel.launches),))
            longest, share = longest * _EMULATOR_SLOWDOWN, 0
        trial = Trial(kernel, self.timer, longest, self.report)
        with self.timer.alone():
            result = trial.measure(library, max(share, _FEWEST_SECONDS_PER_KERNEL))
        library.unlink()
        return result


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
