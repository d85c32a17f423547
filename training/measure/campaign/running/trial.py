"""One kernel on the GPU: compares each twin's output with the original's, and times them."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from training.measure.campaign.bundle import Kernel, Launch
from training.measure.campaign.records import ORIGINAL, KernelTimes, LaunchTimes, Loss, Verdict
from training.measure.campaign.running.shapes import shapes_at
from training.measure.campaign.running.stopwatch import repeats_for, time_rounds
from training.measure.campaign.running.timer import Distance, Timer
from training.measure.generated.supervision import TimerFailed, TimerHung

LONGEST_MICROSECONDS = 20_000
_FIRST_RUN_FACTOR = 25  # a first launch may wait for the driver


class _Lost(Exception):
    def __init__(self, loss: Loss) -> None:
        self.loss = loss


@dataclass
class _Compared:
    tolerance: Distance
    is_exact: bool
    """Any difference is the twin's doing."""
    contenders: list[str] = field(default_factory=lambda: [ORIGINAL])
    rough: dict[int, float] = field(default_factory=dict)
    """The microseconds of those that ran."""
    distances: dict[str, Distance] = field(default_factory=dict)


class Trial:
    def __init__(self, kernel: Kernel, timer: Timer, longest: float, report: Callable[[str], None]) -> None:
        """An original that takes more than the `longest` microseconds is not timed."""
        self.kernel, self._timer, self._longest, self._report = kernel, timer, longest, report
        self.result = KernelTimes(kernel.hash)
        self.suspects: dict[Launch, list[str]] = {}
        """Twins that differed. The result is not to be kept until `recheck` or `give_up` has judged them."""
        self._culprit: str | None = None

    def measure(self, library: Path, seconds: float) -> None:
        """It aims at the `seconds`, and begins no launch after twice as many."""
        try:
            self._timer.load(library)
            entries = {ORIGINAL: self.kernel.entry} | {twin.variant: twin.entry for twin in self.kernel.twins}
            self.result.resources = {name: self._timer.resources(entry) for name, entry in entries.items()}
            end = time.monotonic() + seconds
            for position, launch in enumerate(self.kernel.launches):
                if Loss.TOO_LONG in self.result.losses or (self.result.launches and time.monotonic() > end + seconds):
                    self.result.losses.append(Loss.TOO_LONG)
                    continue
                try:
                    self._measure(launch, (end - time.monotonic()) / (len(self.kernel.launches) - position))
                except _Lost as lost:
                    self.result.losses.append(lost.loss)
        except TimerFailed as error:
            self._fail(error)

    def recheck(self, unfused_library: Path) -> None:
        try:
            self._timer.load(unfused_library)
            for launch, variants in self.suspects.items():
                compared = self._compare(launch, variants)
                for variant in variants:
                    is_same = compared.distances.get(variant, Distance.FAR) <= compared.tolerance
                    otherwise = (
                        Verdict.WRONG if compared.is_exact and variant in compared.distances else Verdict.UNORDERED
                    )
                    self.result.judge(variant, Verdict.FUSED if is_same else otherwise)
        except _Lost as lost:
            self.give_up(lost.loss)
        except TimerFailed as error:
            self._culprit = None  # this code is not quite the twin's
            self._fail(error)
            self.give_up(self.result.losses.pop())
        self.suspects = {}

    def give_up(self, loss: Loss) -> None:
        self.result.losses.append(loss)
        for variant in {variant for variants in self.suspects.values() for variant in variants}:
            self.result.judge(variant, Verdict.UNEXPLAINED)
        self.suspects = {}

    def _measure(self, launch: Launch, seconds: float) -> None:
        started = time.monotonic()
        compared = self._compare(launch, self.result.resources)
        for variant, distance in compared.distances.items():
            if distance > compared.tolerance:
                self.suspects.setdefault(launch, []).append(variant)
            elif distance:
                self.result.judge(variant, Verdict.ROUNDED)
        if not compared.distances:
            raise _Lost(Loss.NO_TWIN)
        repeats = repeats_for(compared.rough[0]) if launch.can_repeat else 1
        timed = time_rounds(self._timer, compared.rough, repeats, seconds - (time.monotonic() - started))
        times = {compared.contenders[index]: each for index, each in timed.items()}
        self.result.launches.append(LaunchTimes(*launch[:4], repeats, times))

    def _compare(self, launch: Launch, variants: Collection[str]) -> _Compared:
        compared = self._expect(launch)
        for twin, (grid, block) in shapes_at(self.kernel, launch).items():
            if twin.variant not in variants:
                continue
            self._timer.enter(twin.entry, grid, block, launch.shared_bytes)
            compared.contenders.append(twin.variant)
            self._culprit = twin.variant if compared.is_exact or compared.tolerance else None
            if checked := self._timer.check(index := len(compared.contenders) - 1):
                compared.rough[index], compared.distances[twin.variant] = checked
            self._culprit = None
        return compared

    def _expect(self, launch: Launch) -> _Compared:
        """The original runs twice, which shows how far it differs from itself."""
        if not self._timer.prepare(launch, self.kernel.entry):
            raise _Lost(Loss.NO_MEMORY)
        first = self._timer.expect()
        if first and first[0] > _FIRST_RUN_FACTOR * self._longest:
            raise _Lost(Loss.TOO_LONG)
        if first and not first[1]:
            raise _Lost(Loss.IDLE)
        if not first or not (second := self._timer.check(0)):
            raise _Lost(Loss.REFUSED)
        microseconds, distance = second
        if microseconds > self._longest:
            raise _Lost(Loss.TOO_LONG)
        if distance is Distance.FAR:
            raise _Lost(Loss.UNSTABLE)
        tolerance = Distance.NEAR if launch.output == "float-atomics" else distance
        return _Compared(tolerance, launch.output == "exact" and not distance, rough={0: microseconds})

    def _fail(self, error: TimerFailed) -> None:
        self._report(f"kernel {self.kernel.hash}: {f'{self._culprit}: ' if self._culprit else ''}{error}")
        is_fault = str(error).startswith("a kernel faulted")
        loss = Loss.HANG if isinstance(error, TimerHung) else Loss.FAULT if is_fault else Loss.FAILED
        self.result.losses.append(loss)
        if self._culprit and loss is not Loss.FAILED:
            self.result.judge(self._culprit, Verdict(loss.value))
        self._culprit = None
