"""Runs a step for each kernel of a compiled file, on the emulator."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from ir_features.emulator.bench import Bench, open_bench
from ir_features.emulator.gpus import Gpu
from training.kernels.reading.losses import Lost, guarded

T = TypeVar("T")


def for_each_kernel(
    library: Path, gpu: Gpu, entries: Iterable[str], step: Callable[[Bench, str], T], seconds: int
) -> Iterator[T | Lost]:
    """It loads the user's code, so it belongs in a process of its own. Each step gets a further one."""
    for name in ("CLANGPASS_DISABLE", "CLANGPASS_PICK"):
        os.environ.pop(name, None)
    with open_bench(library, gpu) as bench:
        handles = [(entry, bench.handle(entry)) for entry in entries]  # this loads the module, once for all
        signal.alarm(0)  # from here on, each kernel has a limit of its own
        for entry, handle in handles:
            try:
                step_here = partial(step, bench, entry)
                yield guarded(step_here, seconds, "cannot-emulate") if handle else Lost("not-registered", "")
            except Lost as lost:
                yield lost
