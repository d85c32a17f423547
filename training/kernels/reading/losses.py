"""Why a file or a kernel got no further, and how to run a step that may crash or hang."""

import re
import signal
from collections.abc import Callable
from typing import TypeVar

from clangpass.support.errors import UsageError
from clangpass.tools.verify.isolation import Ended, isolated
from training.kernels.launches.timed import Loss

T = TypeVar("T")

INTERRUPTED = "interrupted"
"""The machine's fault and not the file's, so the next `add` tries again."""
MAX_MESSAGE = 1000

_OF_ANY_STEP = {
    "bad-side-file": "its .harness.toml cannot be followed",
    "crash": "a process crashed on it",
    "timeout": "it took longer than --timeout",
    INTERRUPTED: "a process was killed, or memory or disk ran out; `add` tries again",
}
READING_CAUSES = {
    "missing-header": "a file that it includes is not there",
    "does-not-compile": "nvcc rejects it",
    "too-large": "it is too large once preprocessed",
    "analysis-failed": "clangpass cannot analyse it",
    **_OF_ANY_STEP,
    "no-kernels": "it defines no kernel",
    "no-code": "nvcc made no code for it, as for a template that no guess instantiates",
    "duplicate": "another kernel is the same after renaming",
}
HARNESS_CAUSES = {
    "pending": "none was sought yet; `add` does that",
    "does-not-link": "its file needs device code from another",
    "not-registered": "the host code does not register it",
    "cannot-emulate": "the emulator cannot run it",
    **_OF_ANY_STEP,
    Loss.ONE_BLOCK: "it never reads blockIdx",
    Loss.NO_HARNESS: "no launch was found that stays in bounds and writes",
    Loss.IDLE: "at timing sizes, too few of its threads have work",
    Loss.REDUNDANT: "at timing sizes, its threads repeat each other's work",
    Loss.PRINTS: "it calls printf",
    Loss.TOO_LONG: "at timing sizes, it would run too long",
    Loss.TOO_LARGE: "at timing sizes, its buffers, indices or grid would be too large",
    Loss.FAULTS: "at timing sizes, it faults",
}
# How nvcc, gcc and Python say that a signal came from outside, or that the machine is full.
_MACHINE = re.compile(
    r"^(Killed|Terminated|MemoryError)$|(Killed|Terminated|Interrupt|Hangup) signal"
    r"|(due to signal |status -)(1|2|9|15)\b|No space left on device|Disk quota exceeded|Cannot allocate memory",
    re.MULTILINE,
)


class Lost(UsageError):
    def __init__(self, code: str, message: str, inputs: dict[str, str | None] | None = None) -> None:
        super().__init__(code, message, inputs)
        self.code = INTERRUPTED if _MACHINE.search(message) else code
        self.message = message.strip()[:MAX_MESSAGE]
        self.inputs = inputs or {}
        """The files that were read by then."""

    @property
    def summary(self) -> str:
        lines = self.message.splitlines() or [""]
        return next((line for line in lines if "error" in line.lower() or "fatal" in line), lines[-1]).strip()


def guarded(step: Callable[[], T], seconds: int, otherwise: str = "crash") -> T:
    """Runs it in a process of its own, and raises nothing but Lost. `otherwise` is for one that gives up and exits."""

    def limited() -> T:
        signal.alarm(seconds)
        return step()

    try:
        return isolated(limited)
    except Lost:
        raise
    except Ended as error:
        if str(error) == signal.strsignal(signal.SIGALRM):
            raise Lost("timeout", f"it was not done after {seconds} s") from None
        is_signal = str(error) in map(signal.strsignal, signal.Signals)
        raise Lost("crash" if is_signal else otherwise, str(error)) from None
    except (UsageError, RuntimeError) as error:
        raise Lost("crash", str(error)[-MAX_MESSAGE:]) from None
