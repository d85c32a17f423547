"""Adds one file, in a worker. Whatever may crash or hang runs in a further process."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from clangpass.support import processes
from training.kernels.reading.losses import Lost, guarded
from training.kernels.reading.pool import in_parallel, scratch_folder
from training.kernels.reading.source_file import Inputs, Reading, read_file
from training.store.harnesses import HarnessSearch
from training.store.kernels import PENDING
from training.store.opening import connect
from training.store.storing import IS_JOB, Task, lose_harnesses, store_loss, store_reading, wanted_kernels


@dataclass(frozen=True)
class FileAdder:
    database: Path
    """Absolute."""
    harnesses: bool
    seconds: int
    lanes: int
    """How many of one file's kernels may seek their harnesses at once."""

    def add(self, task: Task) -> tuple[Task, Lost | None]:
        with processes.supervising(), scratch_folder() as scratch:
            step = partial(read_file, task.job, scratch, partial(self._wanted, task), links=self.harnesses)
            try:
                reading = guarded(step, self.seconds)
            except Lost as lost:
                with connect(self.database) as corpus:
                    store_loss(corpus, task, lost)
                return task, lost
            with connect(self.database) as corpus:
                store_reading(corpus, task, reading)
            if self.harnesses:
                self._find_harnesses(task, reading)
        return task, None

    def _wanted(self, task: Task, inputs: Inputs, hashes: set[str]) -> set[str]:
        with connect(self.database) as corpus:
            return wanted_kernels(corpus, task, inputs, hashes, self.harnesses)

    def _find_harnesses(self, task: Task, reading: Reading) -> None:
        with connect(self.database) as corpus:
            rows = corpus.execute(f"SELECT hash FROM kernels WHERE {IS_JOB} AND harness = ?", (*task.key, PENDING))
            entries = [(each, reading.compiled[each].entry) for (each,) in rows if each in reading.compiled]
        if not entries or not reading.library:
            return
        if reading.link_error:
            losses = [Lost("does-not-link", reading.link_error)]
        else:
            search = HarnessSearch(self.database, task, reading.library, reading.overrides, self.seconds)
            shares = [dict(entries[lane :: self.lanes]) for lane in range(min(self.lanes, len(entries)))]
            losses = [each for each in in_parallel(partial(_search, search), shares, self.lanes) if each]
        if losses:
            with connect(self.database) as corpus:
                lose_harnesses(corpus, task, losses[0])


def _search(search: HarnessSearch, entries: dict[str, str]) -> Lost | None:
    try:
        guarded(partial(search.run, entries), search.seconds, "cannot-emulate")
    except Lost as lost:
        return lost
    return None
