"""Checks and times a benchmark's variants. A fault or a hang costs only its variant, or at worst its kernel."""

import math
import re
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import IO

from benchmarks.runner.manifest import LAUNCH, WRAPPED, Benchmark, Entry
from benchmarks.runner.results import DIFFERS, Record, Result
from training.measure.timer.process import Distance, Timer
from training.measure.timer.rounds import repeats_for, sample_rounds
from training.measure.timer.supervision import TimerFailed

_MOST_FAULTS = 3  # each costs a new process, and a new start of the kernel
_SAMPLE_MICROSECONDS, _MOST_REPEATS = 3000, 64
# The differences sought between empty launches are a few percent, so there are many short samples.
_LAUNCHES_PER_LOOP, _SMALL_LAUNCHES_PER_LOOP, _LOOPS_PER_REPEAT = 1000, 10, 20
_OUTCOME = re.compile(r"clangpass: .*>>> ran (?:(the original: .*?)(?:; with this block.*)?$|(\S+): .*)")
_SUMMARY = "clangpass: summary: "
_COPY = Entry("copy", "copy", "")


@dataclass(frozen=True)
class Method:
    is_small: bool
    repeats: int
    """With 0, outputs are only checked."""
    finds_pick: bool
    """Of the default build, at the full size."""
    last_start: float


class Measurer:
    def __init__(self, timer: Timer, log: IO[str], folder: Path, scratch: Path, method: Method) -> None:
        """`log` has what the timer's process says, and so what the hook does."""
        self._timer, self._log, self._folder, self._scratch, self._method = timer, log, folder, scratch, method
        self._copies = count()
        self._running = ""

    def measure(self, name: str, benchmark: Benchmark) -> Record:
        """A kernel that was lost has no variants, and its failures say why."""
        failed = dict(benchmark.failed)
        kernel: Record = {"name": name, "bytes": 0, "streamed_bytes": 0, "model_choice": benchmark.model_choice}
        kernel |= {"full_size_pick": None, "refused": benchmark.refused, "failed": failed, "variants": []}
        for faults in count():
            if time.monotonic() > self._method.last_start:
                failed.setdefault("original", "the time limit had passed")
            if "original" in failed:
                break
            if faults == _MOST_FAULTS:
                rest = (each.name for each in benchmark.entries if each.role not in ("original", "default"))
                failed |= {each: "it was left out, after too many faults" for each in rest if each not in failed}
            entries, self._running = [each for each in benchmark.entries if each.name not in failed], "original"
            try:
                with self._timer.alone():
                    self._timer.ask("begin")
                    results = (self._launches if name == LAUNCH else self._kernel)(entries, kernel)
            except (TimerFailed, OSError) as error:
                print(f"bench: error: {name}: {error}", file=sys.stderr)
                failed[self._running] = str(error)
                self._outcomes()
            else:
                kernel["variants"] = [each.record(results[0], is_launch=name == LAUNCH) for each in results]
                break
        return kernel

    def _kernel(self, entries: Sequence[Entry], kernel: Record) -> list[Result]:
        results = []
        for index, entry in enumerate(entries):
            sizes = self._enter(entry)
            if not index:
                kernel["bytes"], kernel["streamed_bytes"] = sizes
            results.append(Result(entry, self._output(index, entry), self._outcomes()))
            if entry.role == "default" and self._method.finds_pick:
                self._timer.ask("capture", self._private_copy(entry))
                kernel["full_size_pick"] = Result(entry, outcomes=self._outcomes()).ran
        if self._method.repeats:
            if kernel["streamed_bytes"] and _COPY.name not in kernel["failed"]:
                self._running = _COPY.name
                self._timer.ask("copy", kernel["streamed_bytes"] // 2)  # it reads half, and writes the other half
                results.append(Result(_COPY))
            self._time(results)
        return results

    def _output(self, index: int, entry: Entry) -> str:
        if not (reply := self._timer.check(index) if index else self._timer.expect()):
            raise TimerFailed("the GPU refused its launch")
        if not index and not reply[1]:
            raise TimerFailed("the original changes no array, so there is nothing to check")
        if not index or reply[1] is Distance.SAME:
            return "identical"
        return "rounding" if reply[1] is Distance.NEAR and entry.role not in WRAPPED else DIFFERS

    def _time(self, results: list[Result]) -> None:
        for index, result in enumerate(results):
            if result.is_valid:
                self._running = result.entry.name
                (rough,) = self._timer.time([index], 1, 0)
                result.launches_per_sample = repeats_for(rough, _SAMPLE_MICROSECONDS, _MOST_REPEATS)
                if not index:
                    self._timer.warm_up(rough, result.launches_per_sample)
                result.outcomes += self._outcomes()
        self._sample(results, self._method.repeats, lambda index, launches: self._timer.time([index], launches, 0)[0])

    def _launches(self, entries: Sequence[Entry], kernel: Record) -> list[Result]:
        launches = _SMALL_LAUNCHES_PER_LOOP if self._method.is_small else _LAUNCHES_PER_LOOP
        # A second copy of the plain build shows how much of a ratio is noise.
        control = [] if "control" in kernel["failed"] else [Entry("original", "control", entries[0].library)]
        results = []
        for index, entry in enumerate([*entries, *control]):
            # One copy of the library is timed, with the log off as users have it. Another tells what runs.
            for place, logs in ((2 * index, False), (2 * index + 1, True)):
                self._enter(entry, logs=logs)
                self._timer.ask("loop", place, 1 if logs else launches)
            results.append(Result(entry, outcomes=self._outcomes(), launches_per_sample=launches))
        rounds = _LOOPS_PER_REPEAT * self._method.repeats
        self._sample(results, rounds, lambda index, launches: self._timer.ask("loop", 2 * index, launches))
        return results

    def _sample(self, results: list[Result], rounds: int, microseconds: Callable[[int, int], float]) -> None:
        """One variant at a time, so that a fault and the hook's words can be put down to it."""

        def sample(index: int) -> float:
            self._running = results[index].entry.name
            taken = microseconds(index, results[index].launches_per_sample)
            results[index].outcomes += self._outcomes()
            return taken

        timed = (index for index, each in enumerate(results) if each.launches_per_sample)
        samples = sample_rounds(lambda order: list(map(sample, order)), timed, rounds, rounds, math.inf)
        for index, own in samples.items():
            results[index].samples = own

    def _enter(self, entry: Entry, *, logs: bool = True) -> list[int]:
        self._running = entry.name
        library = self._private_copy(entry)
        try:
            return list(self._timer.ask("enter", int(self._method.is_small), entry.pick, int(logs), library))
        finally:
            library.unlink()

    def _private_copy(self, entry: Entry) -> Path:
        return shutil.copyfile(self._folder / entry.library, self._scratch / f"{next(self._copies)}.so")

    def _outcomes(self) -> list[str]:
        """The hook's new ones. Lines of other origin go on to the standard error."""
        lines = [(line, _OUTCOME.match(line)) for line in self._log.readlines()]
        sys.stderr.writelines(line for line, outcome in lines if not outcome and not line.startswith(_SUMMARY))
        return [outcome[1] or outcome[2] for _, outcome in lines if outcome]
