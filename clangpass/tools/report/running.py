"""Runs the user's program on the emulator."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clangpass.support import processes
from clangpass.tools.verify.findings import one_line
from ir_features.emulator.inspection import binaries_of, find_program
from ir_features.emulator.run import Tracing, emulation
from ir_features.errors import CannotEmulate, InvalidBinary


@dataclass(frozen=True)
class Program:
    command: list[str]
    gpu: str | None
    seconds: int

    def binaries(self) -> list[Path]:
        try:
            return binaries_of(find_program(self.command[0], os.environ, Path.cwd()), os.environ, Path.cwd())
        except (CannotEmulate, InvalidBinary, OSError):  # it removed or replaced itself
            return []

    def run(self, take: Callable[[Any], None], tracing: Tracing, *, has_twins: bool) -> str | None:
        """Hands over each launch. Returns what went wrong with the program, if anything."""
        name, variables = self.command[0], {**os.environ, "CLANGPASS_DISABLE": "" if has_twins else "1"}
        with ExitStack() as stack:
            processes.rewind_input_afterwards(stack)
            prepared = stack.enter_context(
                emulation(self.command, gpu=self.gpu, count=True, tracing=tracing, env=variables)
            )
            status, fault = prepared.follow(take, self.seconds, sys.stderr), prepared.fault()
        if fault:
            return f"{name} had a fault on the emulator: {one_line(fault)}"
        if status is None:
            return f"{name} was stopped after {self.seconds} s, and --seconds allows more"
        if status < 0:
            return f"{name} ended with: {signal.strsignal(-status)}"
        return f"{name} ended with status {status}" if status else None
