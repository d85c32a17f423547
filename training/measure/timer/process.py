"""The timer's process. cuda/timer.cuh lists its commands."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from enum import IntEnum
from pathlib import Path
from typing import IO, Any, NamedTuple

from ir_features.files import locked
from predictor.gpus import is_emulator
from training.errors import TrainingError
from training.measure.timer.deadline import Deadline, OutOfTime
from training.measure.timer.supervision import Supervised, TimerFailed

LOCKS = Path("/tmp")
"""Not TMPDIR, which a scheduler gives each job its own of."""

_LAUNCH_PATIENCE_SECONDS = 5.0
_OTHER_PATIENCE_SECONDS = 120.0
_WARM_UP_MICROSECONDS, _SECONDS_TO_COOL = 100e3, 1.0
_MOST_WARMING_LAUNCHES = 64
# A GPU that admits one process at a time is busy until the driver has cleared the last one away.
_RESTARTS, _SECONDS_BETWEEN_RESTARTS = 20, 0.5


class Distance(IntEnum):
    """Between two outputs, as in cuda/fields.cuh."""

    SAME = 0
    NEAR = 1
    FAR = 2


class Gpu(NamedTuple):
    name: str
    sm: int
    sm_count: int
    uuid: str
    l2_bytes: int
    driver_cuda: int
    """As CUDA numbers its versions: 13010 is 13.1."""
    runtime_cuda: int


class Timer:
    def __init__(self, command: Sequence[str], deadline: Deadline, errors: IO[str] | None = None) -> None:
        """What the process says besides its answers goes to `errors`."""
        self._command, self._deadline, self._errors = command, deadline, errors
        self._process: Supervised | None = None
        self._warm_at = -math.inf
        self.gpu = self._start(attempts=1)
        self.patience = _OTHER_PATIENCE_SECONDS if is_emulator(self.gpu.name) else _LAUNCH_PATIENCE_SECONDS
        """For one launch."""

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Runs that share a GPU take turns, since they would spoil each other's times."""
        if self._process is None:  # after a fault or a hang
            self._start(_RESTARTS)
        if is_emulator(self.gpu.name):
            yield
            return
        # A folder, since any user can lock one that another has made.
        folder = LOCKS / f"clangpass-gpu-{self.gpu.uuid}"
        with suppress(FileExistsError):
            folder.mkdir()
            folder.chmod(0o755)
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(folder, self._deadline.left))
            except TimeoutError:
                raise OutOfTime from None
            yield

    def expect(self) -> tuple[float, int] | None:
        reply = self.ask("expect", patience=self.patience)
        return None if reply is None else (reply[0], reply[1])

    def check(self, contender: int) -> tuple[float, Distance] | None:
        reply = self.ask("check", contender, patience=self.patience)
        return None if reply is None else (reply[0], Distance(reply[1]))

    def time(self, contenders: Sequence[int], repeats: int, expected_seconds: float) -> list[float]:
        return list(self.ask("time", repeats, *contenders, patience=self.patience + 4 * expected_seconds))

    def warm_up(self, microseconds: float, repeats: int) -> None:
        """Runs the original, which takes about so long, until the GPU's clocks have risen, unless they just did."""
        left = _WARM_UP_MICROSECONDS if time.monotonic() - self._warm_at > _SECONDS_TO_COOL else 0
        while left > 0:
            count = min(math.ceil(left / max(repeats * microseconds, 1)), _MOST_WARMING_LAUNCHES // repeats or 1)
            left -= max(repeats * sum(self.time([0] * count, repeats, left / 1e6)), count)
        self._warm_at = time.monotonic()

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def ask(self, *words: object, patience: float = _OTHER_PATIENCE_SECONDS) -> Any:
        assert self._process
        try:
            return self._process.exchange(" ".join(map(str, words)), self._deadline.at_most(patience))
        except TimerFailed:
            self.close()
            self._deadline.check()
            raise

    def _start(self, attempts: int) -> Gpu:
        """Its errors are not those of any kernel."""
        while True:
            self._process = Supervised(self._command, self._errors)
            try:
                return Gpu(**self.ask("describe"))
            except TimerFailed as error:
                if not (attempts := attempts - 1):
                    raise TrainingError(str(error)) from None
                time.sleep(self._deadline.at_most(_SECONDS_BETWEEN_RESTARTS))
