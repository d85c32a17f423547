"""The timer's process. timer/main.cu lists its commands."""

import fcntl
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from predictor.gpus import is_emulator
from training.errors import TrainingError
from training.kernels.compiler import environment
from training.measure.campaign.bundle import Dim, Launch
from training.measure.campaign.running.deadline import Deadline
from training.measure.generated.supervision import Supervised, TimerFailed

LOCKS = Path("/tmp")
"""Not TMPDIR, which a scheduler gives each job its own of."""

_LAUNCH_PATIENCE_SECONDS = 5.0
_OTHER_PATIENCE_SECONDS = 120.0
_SECONDS_BETWEEN_TRIES = 0.005
# A GPU that admits one process at a time is busy until the driver has cleared the last one away.
_RESTARTS, _SECONDS_BETWEEN_RESTARTS = 20, 0.5


class Distance(IntEnum):
    """Between two outputs, as in timer/fields.cuh."""

    SAME = 0
    NEAR = 1
    FAR = 2


class Gpu(NamedTuple):
    name: str
    sm: int
    sm_count: int
    uuid: str


class Timer:
    def __init__(self, command: Sequence[str], deadline: Deadline, *, is_emulated: bool) -> None:
        self._command, self._deadline, self._is_emulated = command, deadline, is_emulated
        self.patience = _OTHER_PATIENCE_SECONDS if is_emulated else _LAUNCH_PATIENCE_SECONDS
        """For one launch."""
        self._process: Supervised | None = None
        self._has_started = False

    def start(self) -> Gpu:
        """Anew, after a fault or a hang. Its errors are not those of any kernel."""
        attempts = _RESTARTS if self._has_started else 1
        while self._process is None:
            self._process = Supervised(self._command, environment({}))
            try:
                found = self._ask("describe")
                self.gpu, self._has_started = Gpu(found["name"], found["sm"], found["sm_count"], found["uuid"]), True
            except TimerFailed as error:
                if not (attempts := attempts - 1):
                    can_rehearse = not (self._is_emulated or self._has_started)
                    hint = "; without a GPU, --rehearse tries the bundle on the emulator" * can_rehearse
                    raise TrainingError(f"the timer did not start: {error}{hint}") from None
                time.sleep(self._deadline.at_most(_SECONDS_BETWEEN_RESTARTS))
        return self.gpu

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Runs that share a GPU take turns, since they would spoil each other's times."""
        gpu = self.start()
        if is_emulator(gpu.name):
            yield
            return
        lock = _open_lock(LOCKS / f"clangpass-gpu-{gpu.uuid}.lock")
        try:
            while not _take(lock):
                time.sleep(self._deadline.at_most(_SECONDS_BETWEEN_TRIES))
            yield
        finally:
            os.close(lock)

    def empty(self) -> float:
        return float(self._ask("empty"))

    def load(self, library: Path) -> None:
        self._ask("load", library)

    def resources(self, entry: str) -> tuple[int, int]:
        registers, local_bytes = self._ask("resources", entry)
        return registers, local_bytes

    def prepare(self, launch: Launch, entry: str) -> bool:
        """The original is contender 0. False if the GPU lacks the memory."""
        if not self._ask("reserve", launch.memory):
            return False
        for part in launch.parts:
            if self._ask(part.role, part.offset, part.size, part.symbol):
                for field in part.fields:
                    self._ask("field", *field[:-1], *(number for axis in field.axes for number in axis))
            elif not part.is_optional:
                raise TimerFailed("a variable that the harness sets is not in the library")
        self.enter(entry, launch.grid, launch.block, launch.shared_bytes)
        return True

    def enter(self, entry: str, grid: Dim, block: Dim, shared_bytes: int) -> None:
        self._ask("enter", shared_bytes, *grid, *block, entry)

    def expect(self) -> tuple[float, int] | None:
        reply = self._ask("expect", patience=self.patience)
        return None if reply is None else (reply[0], reply[1])

    def check(self, contender: int) -> tuple[float, Distance] | None:
        reply = self._ask("check", contender, patience=self.patience)
        return None if reply is None else (reply[0], Distance(reply[1]))

    def time(self, contenders: Sequence[int], repeats: int, expected_seconds: float) -> list[float]:
        return list(self._ask("time", repeats, *contenders, patience=self.patience + 4 * expected_seconds))

    def inputs(self, offset: int, size: int) -> tuple[int, bytes]:
        address, text = self._ask("inputs", offset, size)
        return address, bytes.fromhex(text)

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def _ask(self, *words: object, patience: float = _OTHER_PATIENCE_SECONDS) -> Any:
        assert self._process
        try:
            return self._process.exchange(" ".join(map(str, words)), self._deadline.at_most(patience))
        except TimerFailed:
            self.close()
            self._deadline.check()
            raise


def _open_lock(path: Path) -> int:
    """Linux refuses O_CREAT on another user's file in a shared folder."""
    try:
        lock = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
    except FileExistsError:
        return os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    os.fchmod(lock, 0o444)
    return lock


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
