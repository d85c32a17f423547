"""Finds launches for a file's kernels on the emulator, and stores each as soon as it is proven."""

import os
import shutil
import signal
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from clangpass.tools.harness.layout import Signature
from clangpass.tools.harness.side_file import Override
from clangpass.tools.harness.signatures import Declarations
from clangpass.tools.verify.building import Library
from ir_features.emulator.bench import Bench, device_code, open_bench
from ir_features.lift.program import Program
from training.kernels.launches.side_files import given_harness
from training.kernels.launches.timing import TimingHarness, timing_harness
from training.kernels.reading.losses import Lost, guarded
from training.store.opening import connect
from training.store.storing import Task, lose_harnesses, store_harness


@dataclass(frozen=True)
class HarnessSearch:
    database: Path
    task: Task
    library: Library
    overrides: list[Override]
    seconds: int

    def run(self, entries: dict[str, str]) -> None:
        """`entries` are by hash. It loads the user's code, so it belongs in a process of its own."""
        for name in ("CLANGPASS_DISABLE", "CLANGPASS_PICK"):
            os.environ.pop(name, None)
        # Loading rewrites the file, which another search may be reading.
        path = Path(shutil.copy(self.library.path, self.library.path.with_name(f"{os.getpid()}.so")))
        code, gpu = device_code(path, None)
        declarations = Declarations(self.library.preprocessed, self.library.standard, list(entries.values()))
        with open_bench(path, gpu) as bench:
            handles = {entry: bench.handle(entry) for entry in entries.values()}  # this loads the module, once for all
            signal.alarm(0)  # from here on, each kernel has a limit of its own
            for kernel_hash, entry in entries.items():
                try:
                    if not handles[entry]:
                        raise Lost("not-registered", "")
                    step = partial(self._search, bench, code.program, declarations, entry)
                    signature, harness = guarded(step, self.seconds, "cannot-emulate")
                except Lost as lost:
                    with connect(self.database) as corpus:
                        lose_harnesses(corpus, self.task, lost, kernel_hash)
                else:
                    with connect(self.database) as corpus:
                        store_harness(corpus, self.task, kernel_hash, signature, harness)

    def _search(
        self, bench: Bench, program: Program, declarations: Declarations, entry: str
    ) -> tuple[Signature, TimingHarness]:
        signature = declarations.signature(program, entry)
        return signature, timing_harness(bench, program, signature, given_harness(self.overrides, signature, program))
