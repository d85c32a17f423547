"""Finds launches for a file's kernels on the emulator, and stores each as soon as it is proven."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from clangpass.tools.harness.layout import Signature
from clangpass.tools.harness.side_file import Override
from clangpass.tools.harness.signatures import Declarations
from clangpass.tools.verify.building import Library
from ir_features.emulator.bench import Bench, device_code
from training.kernels.launches.side_files import given_harness
from training.kernels.launches.timing import TimingHarness, timing_harness
from training.kernels.reading.loaded import for_each_kernel
from training.kernels.reading.losses import Lost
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
        # Loading rewrites the file, which another search may be reading.
        path = Path(shutil.copy(self.library.path, self.library.path.with_name(f"{os.getpid()}.so")))
        code, gpu = device_code(path, None)
        declarations = Declarations(self.library.preprocessed, self.library.standard, list(entries.values()))

        def search(bench: Bench, entry: str) -> tuple[Signature, TimingHarness]:
            signature = declarations.signature(code.program, entry)
            given = given_harness(self.overrides, signature, code.program)
            return signature, timing_harness(bench, code.program, signature, given)

        outcomes = for_each_kernel(path, gpu, entries.values(), search, self.seconds)
        for kernel_hash, outcome in zip(entries, outcomes, strict=True):
            with connect(self.database) as corpus:
                if isinstance(outcome, Lost):
                    lose_harnesses(corpus, self.task, outcome, kernel_hash)
                else:
                    store_harness(corpus, self.task, kernel_hash, *outcome)
