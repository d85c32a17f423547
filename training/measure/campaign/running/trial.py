"""One kernel on the GPU: compares each twin's output with the original's, and times them."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median

from training.measure.campaign.bundle import Kernel, Launch
from training.measure.campaign.records import ORIGINAL, KernelTimes, LaunchTimes, Loss, Time, Verdict
from training.measure.campaign.running.shapes import shapes_at
from training.measure.timer.process import Distance, Timer
from training.measure.timer.rounds import noise, repeats_for, sample_rounds
from training.measure.timer.supervision import TimerFailed, TimerHung

LONGEST_MICROSECONDS = 20_000
_FIRST_RUN_FACTOR = 25  # a first launch may wait for the driver
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 9
_SAMPLE_MICROSECONDS = 100
_MOST_REPEATS = 8  # a round of all contenders must fit the GPU's queue of launches


class _Lost(Exception):
    def __init__(self, loss: Loss) -> None:
        self.loss = loss


def prepare(timer: Timer, launch: Launch, entry: str) -> bool:
    """Fills the launch's memory, and enters the original. False if the GPU lacks the memory."""
    if not timer.ask("reserve", launch.memory):
        return False
    for part in launch.parts:
        if timer.ask(part.role, part.offset, part.size, part.symbol):
            for field in part.fields:
                timer.ask("field", *field[:-1], *(number for axis in field.axes for number in axis))
        elif not part.is_optional:
            raise TimerFailed("a variable that the harness sets is not in the library")
    timer.ask("enter", launch.shared_bytes, *launch.grid, *launch.block, entry)
    return True


class Trial:
    def __init__(self, kernel: Kernel, timer: Timer, longest: float, report: Callable[[str], None]) -> None:
        """An original that takes more than the `longest` microseconds is not timed."""
        self._kernel, self._timer, self._longest, self._report = kernel, timer, longest, report
        self._result = KernelTimes(kernel.hash)
        self._culprit: str | None = None

    def measure(self, library: Path, seconds: float) -> KernelTimes:
        """It aims at the `seconds`, and begins no launch after twice as many."""
        kernel, result = self._kernel, self._result
        try:
            self._timer.ask("load", library)
            entries = {ORIGINAL: kernel.entry} | {twin.variant: twin.entry for twin in kernel.twins}
            result.resources = {name: tuple(self._timer.ask("resources", entry)) for name, entry in entries.items()}
            end = time.monotonic() + seconds
            for position, launch in enumerate(kernel.launches):
                try:
                    if Loss.TOO_LONG in result.losses or (result.launches and time.monotonic() > end + seconds):
                        raise _Lost(Loss.TOO_LONG)
                    self._measure(launch, time.monotonic() + (end - time.monotonic()) / len(kernel.launches[position:]))
                except _Lost as lost:
                    result.losses.append(lost.loss)
        except TimerFailed as error:
            self._fail(error)
        return result

    def _measure(self, launch: Launch, end: float) -> None:
        microseconds, from_itself = self._expect(launch)
        tolerance = Distance.NEAR if launch.output == "float-atomics" else from_itself
        is_exact = launch.output == "exact" and not from_itself  # any difference is then the twin's doing
        names, rough = [ORIGINAL], {0: microseconds}
        for twin, (grid, block) in shapes_at(self._kernel, launch, self._timer.gpu.sm_count).items():
            self._timer.ask("enter", launch.shared_bytes, *grid, *block, twin.entry)
            names.append(twin.variant)
            self._culprit = twin.variant if is_exact or tolerance else None
            if checked := self._timer.check(index := len(names) - 1):
                rough[index], distance = checked
                if distance > tolerance:
                    self._result.judge(twin.variant, Verdict.WRONG if is_exact else Verdict.UNORDERED)
                elif distance:
                    self._result.judge(twin.variant, Verdict.ROUNDED)
            self._culprit = None
        if len(rough) == 1:
            raise _Lost(Loss.NO_TWIN)
        rough = {index: each for index, each in rough.items() if self._result.allows_label(names[index])}
        repeats = repeats_for(microseconds, _SAMPLE_MICROSECONDS, _MOST_REPEATS) if launch.can_repeat else 1
        times = {names[index]: each for index, each in self._time(rough, repeats, end).items()}
        self._result.launches.append(LaunchTimes(*launch[:4], repeats, times))

    def _expect(self, launch: Launch) -> tuple[float, Distance]:
        """The original runs twice, which shows how far it differs from itself."""
        if not prepare(self._timer, launch, self._kernel.entry):
            raise _Lost(Loss.NO_MEMORY)
        first = self._timer.expect()
        if first and first[0] > _FIRST_RUN_FACTOR * self._longest:
            raise _Lost(Loss.TOO_LONG)
        if first and not first[1]:
            raise _Lost(Loss.IDLE)
        if not first or not (second := self._timer.check(0)):
            raise _Lost(Loss.REFUSED)
        if second[0] > self._longest:
            raise _Lost(Loss.TOO_LONG)
        if second[1] is Distance.FAR:
            raise _Lost(Loss.UNSTABLE)
        return second

    def _time(self, rough: Mapping[int, float], repeats: int, end: float) -> dict[int, Time]:
        """`rough` has each contender's microseconds."""

        def sample(order: Sequence[int]) -> list[float]:
            return self._timer.time(order, repeats, repeats * sum(rough[each] for each in order) / 1e6)

        self._timer.warm_up(rough[0], repeats)
        rounds = sample_rounds(sample, rough, _FEWEST_ROUNDS, _MOST_ROUNDS, end - time.monotonic())
        return {each: Time(round(1000 * median(own)), round(noise(own), 4), len(own)) for each, own in rounds.items()}

    def _fail(self, error: TimerFailed) -> None:
        self._report(f"kernel {self._kernel.hash}: {f'{self._culprit}: ' if self._culprit else ''}{error}")
        is_fault = str(error).startswith("a kernel faulted")
        loss = Loss.HANG if isinstance(error, TimerHung) else Loss.FAULT if is_fault else Loss.FAILED
        self._result.losses.append(loss)
        if self._culprit and loss is not Loss.FAILED:
            self._result.judge(self._culprit, Verdict(loss.value))
