"""Analysis runs in a process of its own, under an alarm, so that a crash or hang in libclang cannot end the build."""

import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from clangpass.pipeline.analysis import Analysis
from clangpass.records.decision import KernelKey
from clangpass.records.outcome import Outcome
from clangpass.settings.environment import Settings, step_seconds
from clangpass.support import processes
from clangpass.support.errors import UsageError
from clangpass.support.terminal import show_progress
from predictor.errors import ModelError


class Watch:
    def __init__(self, folder: Path, settings: Settings, failed: frozenset[KernelKey]) -> None:
        self._folder, self._settings, self._failed = folder, settings, failed
        self._seconds = step_seconds()
        self.outcome = Outcome()

    def fork(self, work: Callable[[], int | None]) -> int:
        """The process, which exits with what `work` returns."""
        if child := os.fork():
            return child
        status = None
        try:
            processes.become_helper()
            tempfile.tempdir = str(self._folder)
            os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # `make -j` counts us as one job
            status = work()
        except BaseException as error:
            Outcome(error=f"{type(error).__name__}: {error}").save(self._folder)
        finally:
            os._exit(1 if status is None else status)

    def analysis(self, source: str, standard: str) -> Analysis:
        return Analysis(source, self._settings, standard, self._failed, self.outcome, self._advance)

    @contextmanager
    def step(self) -> Iterator[None]:
        """Its error goes into the outcome."""
        outcome = self.outcome
        signal.alarm(self._seconds)
        try:
            yield
        except (UsageError, ModelError) as error:
            outcome.error = str(error)
        except Exception as error:
            import traceback

            outcome.error, outcome.traceback = f"{type(error).__name__}: {error}", traceback.format_exc()
        signal.alarm(0)
        outcome.save(self._folder)

    def result(self, early_end: int | None) -> Outcome:
        """In the parent. `early_end` is the wait status of a process that ended before its work did."""
        outcome = Outcome.load(self._folder)
        if early_end is not None and not outcome.error:
            outcome.error = "the analysis took too long" if early_end == signal.SIGALRM else "the analysis crashed"
        return outcome

    def _advance(self, step: str) -> None:
        signal.alarm(self._seconds)
        if title := self._settings.progress_title:
            show_progress(f"{title}: {step}")
